# Poisson arrivals at every node, with exponential work: the setting of the load-sharing papers.
# Senders win while the load is light, and receivers once it is heavy:
#
#   potluck-testbed compare testbed/examples/queueing.yaml --policy sender,receiver:retry=0,k-site,adaptive \
#       --vary workload.stream.rate=25/s,35/s,45/s --seeds 3 --out queueing
#
# The load is rate × mean work ÷ slots, so those rates are 0.5, 0.7 and 0.9.

policy: {name: k-site, k: 2, choose: random}  # `--policy k-site` keeps these parameters.
network:
  local: {latency: 0.05ms, bandwidth: 10Gbit/s}  # The theory takes messages to be free,
nodes:
  servers: {count: 50, disk_latency: 0}          # and disks too.
workload:
  - stream:
      jobs: 20000
      rate: 35/s
      work: {exponential: {mean: 1s}}
