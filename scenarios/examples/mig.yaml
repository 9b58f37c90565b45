# Should notebooks move to MIG, and in which layout? Today each notebook holds a whole H100 and leaves it idle most of the time.
# The study at the foot looks for the cheapest pool for them, among five ways to cut its GPUs:
#
#   rackcast plan scenario.yaml
version: 1
name: mig
warmup: 2d

fleet:
  - {name: notebooks, nodes: 10, gpu: H100, gpus: 8, price: 24.00}  # The price is illustrative.

workload:
  - generate:
      span: 30d
      arrivals: {daily: 0.5, burst: 1}
      duration: {median: 3h, sigma: 0.8, max: 12h}
      teams:  # Rates are in jobs an hour.
        - {name: analysts, rate: 8, sizes: [{gpus: 1, class: light}]}
        - {name: researchers, rate: 3, sizes: [{gpus: 1, class: medium, weight: 3}, {gpus: 1, class: heavy}]}

classes:  # Each asks for one GPU, and takes the smallest slice that has its memory. Measure these on your own notebooks.
  - {match: {}, min_share: 0.1}
  - {name: light, gpu_memory: 8Gi, busy: 0.05}
  - {name: medium, gpu_memory: 16Gi, busy: 0.15}
  - {name: heavy, gpu_memory: 32Gi, busy: 0.3}

models:
  sharing:  # Slices turn this on. Naming it gives the fleets of whole GPUs an overrun too, of zero.

policy:
  scheduler: kube

study:
  vary:
    - fleet.notebooks.nodes=1..12
    - "fleet.notebooks.mig=none,all-1g.10gb,all-3g.40gb,all-balanced,[3g.40gb, 2x2g.20gb]"
  require: ["teams.*.wait_s.p95<=10m", "teams.*.overrun<=40%"]
