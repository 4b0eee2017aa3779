# Most of what a scenario can say, in a pool that simulates in about a second:
#
#   potluck-testbed run testbed/examples/tour.yaml --report tour.html
#
# Only `nodes` and `workload` are needed. docs/scenarios.md is the reference.

policy: adaptive  # Or with parameters: {name: k-site, k: 3}
warm_up: 60s      # The pool forms in this time. Every other time counts from its end.

network:
  local: {latency: 0.25ms, bandwidth: 1Gbit/s}  # One way; for each node.
  wide:                                         # For each pair of clusters.
    latency: {uniform: {min: 10ms, max: 40ms}}
    bandwidth: 100Mbit/s

nodes:
  # A group is one cluster, unless it says otherwise. This node only submits.
  gateway: {count: 1, cluster: rack, slots: 0}
  rack: {count: 4, slots: 4, speed: 1.5}
  desks:
    count: 18
    clusters: 2
    slots: {choice: [1, 2]}
    speed: {lognormal: {mean: 1, sigma: 0.4}}
    background:  # Their owners use them too.
      load: {uniform: {min: 0%, max: 60%}}
      every: {exponential: {mean: 5m}}
    churn:       # One in five is down at the start.
      up: {weibull: {shape: 0.7, scale: 30m}}
      down: {exponential: {mean: 10m}}
      how: vanish

workload:
  - bag:
      at_nodes: gateway
      tasks: 900
      work: {lognormal: {mean: 40s, sigma: 0.6}}  # On a node of speed 1.
      input: 20MB                                 # Goes once to each node that runs a task.
      output: 100kB                               # Comes back from each task.
  - stream:
      at_nodes: rack
      at: 2m
      jobs: 150
      rate: 8/min
      work: {exponential: {mean: 15s}}
      deadline: 90s

faults:
  - {at: 3m, crash: {group: rack, count: 1}, for: 2m}
  - {at: 5m, sleep: {group: desks, count: 3}, for: 4m}
  - {at: 7m, partition: [[gateway, rack], [desks-c2]], for: 3m}
  - {at: 9m, slow: rack-2, by: 10, for: 5m}
  - {at: 11m, slow_disk: gateway, by: 5s, for: 1m}
  - {at: 12m, full_disk: desks-1, for: 3m}
  - {at: 13m, clock_jump: gateway, by: 30d, for: 1m}
  - {at: 15m, leave: rack-4, for: 2m}
