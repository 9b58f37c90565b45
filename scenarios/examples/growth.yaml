# How many nodes keep p95 wait under four hours as demand grows? Three teams share 16 owned nodes through Kueue.
# The study at the foot asks how many more to reserve:
#
#   rackcast plan scenario.yaml
version: 1
name: growth
warmup: 3d

fleet:  # Prices are illustrative. That of an owned node is its cost spread over its life.
  - {name: owned, nodes: 16, gpu: H100, gpus: 8, capacity: owned, price: 11.00}
  - {name: reserved, nodes: 0, gpu: H100, gpus: 8, capacity: reserved, price: 20.00}

workload:
  - generate:
      span: 30d
      arrivals: {daily: 0.5, burst: 1}
      teams:  # Rates are in jobs an hour.
        - name: research  # Whole nodes.
          rate: 0.9
          duration: {median: 4h, sigma: 0.6, max: 1d}
          sizes: [{gpus: 8, weight: 3}, {gpus: 16, weight: 1}]
        - name: product
          rate: 4
          duration: {median: 90m, sigma: 0.8, max: 12h}
          sizes: [{gpus: 2, weight: 2}, {gpus: 4, weight: 2}, {gpus: 8, weight: 1}]
        - name: evals
          rate: 9
          duration: {median: 1h, sigma: 0.7, max: 8h}
          sizes: [{gpus: 1, weight: 2}, {gpus: 2, weight: 1}]

manifests: [queues.yaml]  # Its quotas are for the fleet above. A plan scales them with each fleet that it tries.

policy:
  admission: kueue
  scheduler: kube
  gangs: all-or-nothing

study:
  vary: [fleet.reserved.nodes=0..32]
  require: ["teams.*.wait_s.p95<=4h"]
  plan:
    growth: [20%, 40%, 80%]
