# Does it reproduce last quarter? A Slurm cluster of 32 nodes, as its owners believe it to be.
# Point the workload at a trace with recorded starts, and:
#
#   rackcast calibrate scenario.yaml
version: 1
name: quarter

fleet:
  - {name: a100, nodes: 32, gpu: A100-80GB, gpus: 8}

workload:
  - generate:  # Stands in for your own history.
      span: 91d
      rate: 4
      arrivals: {daily: 0.4, weekend: 0.6, burst: 1.5}
      duration: {median: 3h, sigma: 0.9, max: 1d}
      sizes: [{gpus: 1, weight: 3}, {gpus: 4, weight: 2}, {gpus: 8, weight: 4}, {gpus: 32, weight: 1.5}]
      teams: [{name: vision, share: 3}, {name: speech, share: 2}, {name: biology}]

policy:
  scheduler: slurm
