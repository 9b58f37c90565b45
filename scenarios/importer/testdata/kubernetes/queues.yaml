apiVersion: v1
kind: Namespace
metadata: {name: acme-ml, labels: {acme.io/org: acme-labs}, annotations: {contact: hunter2}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: acme-polite}
value: 50
preemptionPolicy: Never
description: acme's own
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: acme-any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: acme-all}
spec:
  namespaceSelector: {matchLabels: {acme.io/org: acme-labs}}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu, acme.io/rdma]
      flavors:
        - name: acme-any
          resources:
            - {name: cpu, nominalQuota: 200}
            - {name: memory, nominalQuota: 2Ti}
            - {name: nvidia.com/gpu, nominalQuota: 16}
            - {name: acme.io/rdma, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: acme-main, namespace: acme-ml}
spec: {clusterQueue: acme-all}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data:
  other: hunter2
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    leaderElection: {resourceName: hunter2}
    waitForPodsReady: {timeout: 10m}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-key, namespace: acme-ml}
stringData: {password: hunter2}
