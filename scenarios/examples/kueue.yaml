# Three teams share 256 GPUs through Kueue. Each borrows what the others leave idle, and takes its own back by preemption.
# The queues are in queues.yaml. Any of their fields can be changed without editing that file:
#
#   rackcast run scenario.yaml --set manifests.ClusterQueue.research.spec.preemption.reclaimWithinCohort=Never
version: 1
name: kueue
warmup: 2d

fleet:
  - {name: h100, nodes: 32, gpu: H100, gpus: 8, price: 24.00}  # The price is illustrative.

workload:
  - generate:
      span: 30d
      teams:  # A team is a namespace. Rates are in jobs an hour.
        - name: research  # Gangs of whole nodes, now and then.
          rate: 0.8
          arrivals: {poisson: true}
          duration: {median: 5h, sigma: 0.6, max: 1d}
          sizes: [{gpus: 8, weight: 4}, {gpus: 16, weight: 4}, {gpus: 32, weight: 2}]
        - name: product  # Office hours, and some jobs that cannot wait.
          rate: 5
          duration: {median: 90m, sigma: 0.8, max: 12h}
          sizes: [{gpus: 2, weight: 2}, {gpus: 4, weight: 4}, {gpus: 8, weight: 4}]
          priorities: [{priority: 0, weight: 4}, {priority: 100, weight: 1}]
        - name: sweeps  # Asks for more than its quota, and lives on borrowing.
          rate: 20
          arrivals: {burst: 8}
          duration: {median: 1h, sigma: 0.7, max: 8h}
          sizes: [{gpus: 1, weight: 3}, {gpus: 2, weight: 4}, {gpus: 4, weight: 3}]

manifests: [queues.yaml]  # Files or folders, as you would give them to kubectl apply.

policy:
  admission: kueue
  scheduler: kube
  engine: auto  # auto, fast or upstream. `rackcast verify` compares the two.
