# The steady speed benchmark: a million small jobs at 90% of the fleet's GPU-hours.
# The load holds if you change fleet.h100.nodes or workload.0.generate.jobs.
version: 1
name: steady
seed: 1
fleet:
  - {name: h100, nodes: 1000, gpu: H100, gpus: 8, cpu: 192, memory: 2Ti}
workload:
  - generate:
      jobs: 1000000
      load: 0.9
      teams: [{name: a}, {name: b}, {name: c}, {name: d}]
      arrivals: {poisson: true}
      duration: {distribution: exponential, min: 30m, mean: 90m}
      sizes:
        - {gpus: 1, weight: 50}
        - {gpus: 2, weight: 20}
        - {gpus: 4, weight: 20}
        - {gpus: 8, weight: 10}
