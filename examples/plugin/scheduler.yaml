apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
    plugins:
      score:
        enabled: [{name: KeepWhole, weight: 5}]
    pluginConfig:
      - name: KeepWhole
        args: {resource: nvidia.com/gpu}
