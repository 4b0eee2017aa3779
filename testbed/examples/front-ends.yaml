# Single tasks arrive at ten front ends, and would fill 90% of the whole room.
# One perfect central queue (M/M/100) would give a mean response of 10.22 s.

nodes:
  front: {count: 10, cluster: room}
  back: {count: 90, cluster: room}
workload:
  - stream: {at_nodes: front, jobs: 100000, rate: 9/s, work: {exponential: {mean: 10s}}}
