# A week of fine-tuning and experiments on nodes that Karpenter launches and consolidates, by its defaults.
# To protect running jobs: --set 'templates=[{metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}]'
version: 1
name: karpenter
seed: 1
horizon: 7d
fleet:
  - {instance: [g6e.2xlarge, g6e.12xlarge, g6e.48xlarge], max: 40, boot: 4m}
workload:
  - generate:
      span: 7d
      rate: 24
      teams: [{name: vision}, {name: speech}]
      duration: {distribution: exponential, min: 20m, mean: 2h}
      sizes:
        - {gpus: 1, weight: 60}
        - {gpus: 2, weight: 20}
        - {gpus: 4, weight: 15}
        - {gpus: 8, weight: 5}
policy:
  scheduler: kube
  autoscaler: karpenter
