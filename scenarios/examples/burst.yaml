# Buy, reserve, or burst to spot? Each variant at the foot meets the same demand:
#
#   rackcast compare scenario.yaml
version: 1
name: burst
warmup: 3d

fleet:  # Prices and the spot market are illustrative: put your own here.
  - name: owned
    nodes: 24
    gpu: H100
    own: {purchase: 290000, life: 4y, kw: 7.7, pue: 1.3, price_per_kwh: 0.12, hosting: 1800}
  - {name: reserved, nodes: 0, gpu: H100, capacity: reserved, price: 19.00}
  - {name: spot, nodes: 0, max: 0, boot: 8m, gpu: H100, capacity: spot, price: 13.00}
  - {name: rented, nodes: 0, max: 40, boot: 8m, gpu: H100, capacity: on-demand, price: 32.00}

workload:
  - generate:
      span: 33d
      arrivals: {poisson: true, daily: 0.7, weekend: 0.5}
      teams:
        - name: training
          rate: 1.2
          duration: {median: 3h, sigma: 0.8, max: 1d}
          sizes: [{gpus: 8, weight: 3}, {gpus: 16}, {gpus: 32}]
        - name: experiments
          rate: 10
          duration: {median: 40m, sigma: 1, max: 12h}
          sizes: [{gpus: 1, weight: 2}, {gpus: 2}, {gpus: 4}]

models:
  spot: {cloud: aws, lifetime: 15h, together: 0.5, shortage: 1h}
  checkpoint: {interval: 30m, write: 30s, restore: 3m, on_sigterm: true}

policy:
  scheduler: backfill
  placement: first-fit  # The pools that are paid for come first.
  autoscaler: cluster-autoscaler
  scaling: {expander: priority}  # Spot comes before on-demand, as in the fleet.

study:
  variants:
    - {name: buy, set: [fleet.owned.nodes=24]}
    - {name: reserve, set: [fleet.owned.nodes=0, fleet.reserved.nodes=12]}
    - {name: spot, set: [fleet.owned.nodes=0, fleet.spot.max=40]}
    - {name: mix, set: [fleet.owned.nodes=12, fleet.spot.max=40]}
