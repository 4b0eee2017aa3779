# Tiny, uneven tasks on clusters that are far apart. A thief that waits for a far victim wastes its slot,
# which is what cluster-aware stealing avoids:
#
#   potluck-testbed compare testbed/examples/far-apart.yaml --policy random-stealing,crs,adaptive

network:
  local: {latency: 0.05ms}
  wide: {latency: 100ms, bandwidth: 1MB/s}
nodes:
  site: {count: 64, clusters: 4}
workload:
  - bag:
      tasks: 80000
      work: {exponential: {mean: 48ms}}  # 60 s for each slot.
