# Small jobs, which the stock scores spread over every node, and a few that need a whole one.
version: 1
name: keep-whole
fleet:
  - {name: h100, nodes: 16, gpu: H100, gpus: 8}
workload:
  - generate:
      jobs: 1000
      load: 0.7
      arrivals: {poisson: true}
      duration: {distribution: exponential, min: 30m, mean: 90m}
      sizes:
        - {gpus: 1, cpu: 8, memory: 64Gi, weight: 92}
        - {gpus: 8, cpu: 64, memory: 512Gi, weight: 8}
manifests: [scheduler.yaml]
policy:
  scheduler: kube
