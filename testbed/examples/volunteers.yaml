# A workflow on home machines that come and go as Overnet's hosts did, on three continents.
# Paths are relative to this file. `potluck-testbed inspect` says what a trace holds.

network:
  local: {latency: 5ms, bandwidth: 50Mbit/s}
  wide: {latency: {matrix: continents.csv}, bandwidth: 200Mbit/s}  # Round trips, in milliseconds.
nodes:
  project: {count: 1, cluster: europe, slots: 0}
  homes:
    count: 60
    clusters: [europe, america, asia]  # Rows of the matrix.
    slots: 2
    speed: {lognormal: {mean: 1, sigma: 0.5}}
    churn: {preset: overnet03, how: sleep}  # Or {trace: FILE.avt, from: 24h}.
workload:
  - workflow: {file: mosaic.dax, at_nodes: project}
  - log: {file: morning.swf, at_nodes: project, load: 2}  # Its jobs arrive twice as fast.
