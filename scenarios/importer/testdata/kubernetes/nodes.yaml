apiVersion: v1
kind: NodeList
items:
  - metadata: {name: acme-g1, labels: &gpu {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, acme.io/tier: acme-training, acme.io/owner: acme-ops}}
    spec: &tainted {taints: [{key: acme.io/dedicated, value: acme-research, effect: NoSchedule}]}
    status: &offers {allocatable: {cpu: "96", memory: 1Ti, nvidia.com/gpu: "8", acme.io/rdma: "4", pods: "110"}}
  - {metadata: {name: acme-g2, labels: *gpu}, spec: *tainted, status: *offers}
  - {metadata: {name: acme-g3, labels: *gpu}, spec: {unschedulable: true}, status: *offers}
  - metadata: {name: acme-c1}
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
      conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2025-03-03T15:00:00Z"}]
