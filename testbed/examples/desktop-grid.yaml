# A thousand unequal desktops, switched off without warning every two hours or so, the submitter's too.
# Several hours pass in about half a minute.

network:
  wide: {latency: 20ms, bandwidth: 100Mbit/s}
nodes:
  pc:
    count: 1000
    clusters: 10
    speed: {lognormal: {mean: 1, sigma: 0.7}}
    churn: {up: {exponential: {mean: 2h}}, down: {exponential: {mean: 30min}}}
workload:
  - bag: {tasks: 10000, work: {lognormal: {mean: 10min, sigma: 0.5}}}
