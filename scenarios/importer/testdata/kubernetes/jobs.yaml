apiVersion: v1
kind: List
items:
  # A Job, its Workload, and two attempts of its pod: an hour, a gap, then two hours.
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: acme-train, namespace: acme-ml, uid: j1, creationTimestamp: "2025-03-03T09:00:00Z", labels: {kueue.x-k8s.io/queue-name: acme-main}}
    spec:
      template:
        spec: &trainer
          priorityClassName: acme-polite
          restartPolicy: Never
          nodeSelector: {acme.io/tier: acme-training}
          tolerations: &tolerant
            - {key: acme.io/dedicated, value: acme-research, effect: NoSchedule}
            - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
          initContainers:
            - {name: proxy, image: proxy, restartPolicy: Always, resources: {requests: {cpu: "1"}}}
            - {name: fetch, image: fetch, resources: {requests: {cpu: "2", memory: 100Gi}}}
          containers:
            - name: main
              image: acme/hunter2
              command: [train, --token, hunter2]
              env: [{name: TOKEN, value: hunter2}]
              resources: {requests: {cpu: "8", memory: 64Gi}, limits: {nvidia.com/gpu: "4"}}
    status: {startTime: "2025-03-03T09:09:00Z", completionTime: "2025-03-03T12:30:00Z", succeeded: 1, failed: 1}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      {name: job-acme-train-1, namespace: acme-ml, creationTimestamp: "2025-03-03T09:00:01Z", ownerReferences: &train [{apiVersion: batch/v1, kind: Job, name: acme-train, uid: j1, controller: true}]}
    spec: {queueName: acme-main, podSets: [{name: main, count: 1, template: {spec: *trainer}}]}
    status:
      conditions: [{type: Admitted, status: "True", lastTransitionTime: "2025-03-03T09:09:00Z"}, {type: Finished, status: "True", lastTransitionTime: "2025-03-03T12:30:00Z"}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: acme-train-a, namespace: acme-ml, creationTimestamp: "2025-03-03T09:09:00Z", ownerReferences: *train}
    spec: *trainer
    status:
      phase: Failed
      conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2025-03-03T09:10:00Z"}]
      containerStatuses: [{name: main, state: {terminated: {finishedAt: "2025-03-03T10:10:00Z"}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: acme-train-b, namespace: acme-ml, creationTimestamp: "2025-03-03T10:11:00Z", ownerReferences: *train}
    spec: *trainer
    status:
      phase: Succeeded
      conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2025-03-03T10:30:00Z"}]
      containerStatuses: [{name: main, state: {terminated: {finishedAt: "2025-03-03T12:30:00Z"}}}]
  # An MPIJob of which only the Workload is left.
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: Workload
    metadata:
      {name: mpijob-acme-ring-1, namespace: acme-ml, creationTimestamp: "2025-03-03T10:00:00Z", ownerReferences: [{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, name: acme-ring, uid: m1, controller: true}]}
    spec:
      queueName: acme-main
      podSets:
        - {name: launcher, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: "2"}}}]}}}
        - name: worker
          count: 2
          template: {spec: {tolerations: [{operator: Exists}], containers: [{name: main, resources: {limits: {cpu: "95", nvidia.com/gpu: "8", acme.io/rdma: "4"}}}]}}
    status:
      accumulatedPastExexcutionTimeSeconds: 600
      conditions: [{type: Admitted, status: "True", lastTransitionTime: "2025-03-03T12:30:00Z"}, {type: Finished, status: "True", lastTransitionTime: "2025-03-03T13:30:00Z"}]
  # A service that Kueue never saw and that still runs, a Job that still waits, and a daemon.
  - apiVersion: v1
    kind: Pod
    metadata:
      {name: acme-serve-x, namespace: acme-web, creationTimestamp: "2025-03-03T13:00:00Z", ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: acme-serve, uid: r1, controller: true}]}
    spec: {nodeName: acme-g1, tolerations: *tolerant, containers: [{name: main, image: serve, resources: {limits: {nvidia.com/gpu: "1"}}}]}
    status: {phase: Running, startTime: "2025-03-03T13:30:00Z"}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: acme-next, namespace: acme-ml, uid: j2, creationTimestamp: "2025-03-03T14:00:00Z", labels: {kueue.x-k8s.io/queue-name: acme-main}}
    spec: {suspend: true, parallelism: 4, template: {spec: *trainer}}
  - apiVersion: v1
    kind: Pod
    metadata:
      {name: acme-logs-x, namespace: acme-web, creationTimestamp: "2025-01-01T00:00:00Z", ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: acme-logs, uid: d1, controller: true}]}
    spec: {nodeName: acme-g1, containers: [{name: main, image: logs, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
    status: {phase: Running}
