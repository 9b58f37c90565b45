# More 8-GPU nodes or NVL72 racks, within 400 kW? The two variants at the foot each fill the room:
#
#   rackcast compare scenario.yaml
version: 1
name: racks
warmup: 3d

fleet:  # Prices are illustrative.
  - {name: nodes, nodes: 34, gpu: B200, gpus: 8, capacity: owned, price: 22.00}
  - {name: nvl72, nodes: 0, gpu: GB200, gpus: 4, capacity: owned, price: 13.00, domains: {nvidia.com/gpu.clique: 18}}

workload:
  - generate:  # Durations are those on today's H100s.
      span: 30d
      arrivals: {poisson: true}
      teams:
        - name: pretraining
          rate: 0.3
          duration: {median: 12h, sigma: 0.6, max: 3d}
          sizes: [{gpus: 32, class: llm}, {gpus: 64, class: llm}]
        - name: finetuning
          rate: 8
          duration: {median: 2h, sigma: 0.8, max: 12h}
          sizes: [{gpus: 2, weight: 2}, {gpus: 4, weight: 2}, {gpus: 8}]

classes:  # Put your own measurements here.
  - {name: llm, communication: 0.35, speed: {H100: 1, B200: 2.1, GB200: 2.3}}
  - {match: {team: finetuning}, communication: 0.1, speed: {H100: 1, B200: 1.8, GB200: 1.9}}

models:
  speed: {reference: H100}
  fabric: {reference: {gpus: 8}}  # The ratios above were measured on nodes of 8, joined by InfiniBand.
  thermal: {price_per_kwh: 0.12, pools: {nvl72: {cooling: liquid}}}

policy:
  scheduler: backfill

study:
  variants:
    - {name: nodes, set: [fleet.nodes.nodes=34]}
    - {name: racks, set: [fleet.nodes.nodes=0, fleet.nvl72.nodes=54]}  # Three racks of 72 GPUs.
