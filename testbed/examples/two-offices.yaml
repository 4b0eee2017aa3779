# Small and short, so that it can be played on real nodes as well as simulated:
#
#   potluck-testbed run testbed/examples/two-offices.yaml
#   potluck-testbed run testbed/examples/two-offices.yaml --real

warm_up: 2s
network:
  local: {latency: 0.2ms, bandwidth: 1Gbit/s}
  wide: {latency: 30ms, bandwidth: 40Mbit/s}
nodes:
  north: {count: 5, slots: 2}
  south: {count: 5, slots: 2, speed: 0.5}
workload:
  - bag:
      at_nodes: north-1  # Nodes are named after their group, and count from 1.
      tasks: 500
      work: {gamma: {shape: 4, scale: 75ms}}
faults:
  - {at: 1s, crash: north-2, for: 3s}   # SIGKILL, and a restart from the same home.
  - {at: 2s, sleep: south-1, for: 5s}   # SIGSTOP and SIGCONT.
  - {at: 4s, partition: [[south], [north]], one_way: true, for: 4s}  # The north hears nothing from the south.
