# Will a 512-GPU, 30-day run finish on time, and with how many spare nodes? It needs 64 nodes, and takes any others as spares.
#
#   rackcast plan scenario.yaml
version: 1
name: deadline

fleet:
  - {name: h100, nodes: 64, gpu: H100, gpus: 8, price: 20.00}  # The price is illustrative.

workload:
  - generate:
      jobs: 1
      sizes: [{gpus: 512}]
      duration: {distribution: fixed, mean: 30d}

models:
  faults: {node_rate: 6.5}  # In 1,000 node-days, as on one of Meta's clusters.
  checkpoint: {interval: optimal, write: 2m, restore: 10m}

study:
  vary: [fleet.h100.nodes=64..80]
  require: [makespan_s<=32d]
  replicates: 100
