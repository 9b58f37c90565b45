# Could a change of configuration avoid a purchase? Three teams share 192 GPUs, and whole-node jobs wait too long.
# The study at the foot sets the fleet as it is against four more nodes, and against packing pods:
#
#   rackcast compare scenario.yaml
version: 1
name: tuning
warmup: 2d

fleet:
  - {name: h100, nodes: 24, gpu: H100, gpus: 8, price: 24.00}  # The price is illustrative.

workload:
  - generate:
      span: 30d
      arrivals: {daily: 0.3, burst: 1}
      shapes: [{cpu_per_gpu: 12, memory_per_gpu: 128Gi}]
      teams:  # Rates are in jobs an hour.
        - name: training  # Whole nodes.
          rate: 1.2
          duration: {median: 3h, sigma: 0.6, max: 1d}
          sizes: [{gpus: 8, weight: 3}, {gpus: 16, weight: 1}]
        - name: finetuning
          rate: 6
          duration: {median: 2h, sigma: 0.8, max: 1d}
          sizes: [{gpus: 2, weight: 2}, {gpus: 4, weight: 1}]
        - name: notebooks
          rate: 8
          duration: {median: 3h, sigma: 0.9, max: 1d}
          sizes: [{gpus: 1}]

policy:
  scheduler: kube  # With its default profile, which spreads pods over the nodes.
  gangs: all-or-nothing

study:
  variants:  # Each is set against the first.
    - name: today
    - name: buy
      set: [fleet.h100.nodes=28]
    - name: pack
      set:
        - "manifests.KubeSchedulerConfiguration.profiles=[{pluginConfig: [{name: NodeResourcesFit, args: {
            scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu, weight: 1}]}}}]}]"
