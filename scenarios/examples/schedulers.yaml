# Which scheduler should run a training fleet? Three teams share 256 GPUs, and some jobs span several nodes.
# The study at the foot sets stock kube-scheduler against Kueue in front of it, and against Volcano:
#
#   rackcast compare scenario.yaml
version: 1
name: schedulers
warmup: 2d

fleet:
  - {name: h100, nodes: 32, gpu: H100, gpus: 8, price: 24.00}  # The price is illustrative.

workload:
  - generate:
      span: 30d
      arrivals: {daily: 0.3, burst: 1}
      shapes: [{cpu_per_gpu: 12, memory_per_gpu: 128Gi}]
      teams:  # Rates are in jobs an hour.
        - name: pretraining  # Gangs of whole nodes.
          rate: 0.6
          duration: {median: 4h, sigma: 0.6, max: 1d}
          sizes: [{gpus: 16, weight: 3}, {gpus: 32, weight: 2}, {gpus: 64, weight: 1}]
        - name: finetuning
          rate: 5
          duration: {median: 2h, sigma: 0.8, max: 1d}
          sizes: [{gpus: 2, weight: 2}, {gpus: 4, weight: 2}, {gpus: 8, weight: 1}]
        - name: notebooks
          rate: 8
          duration: {median: 3h, sigma: 0.9, max: 1d}
          sizes: [{gpus: 1}]

policy:
  scheduler: kube  # With its default profile, which spreads pods and binds a gang's one by one.

study:
  variants:  # Each is set against the first. With no manifests, every team has an equal share that the others may borrow.
    - name: kube
    - name: kueue
      set: [policy.admission=kueue]
    - name: volcano  # As its Helm chart installs it.
      set: [policy.scheduler=volcano]
    - name: volcano-packed  # With binpack weighted towards GPUs.
      set:
        - policy.scheduler=volcano
        - "manifests.VolcanoConfiguration.tiers.1.plugins.binpack.arguments={binpack.weight: 10, binpack.resources: nvidia.com/gpu}"
  figures: [gpu_hours.held, gpu_hours.fragmented, goodput, wait_s.mean, "teams.*.wait_s.mean"]
