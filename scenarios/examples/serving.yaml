# A chat service and training jobs on one fleet. The service takes GPUs from training by day, and gives them back at night.
# For two fleets, taint the pool `both`, which the service keeps to, and give `training` nodes.
version: 1
name: serving
seed: 1
warmup: 1d
horizon: 15d
fleet:
  - {name: both, nodes: 24, gpu: H100, capacity: reserved, price: 20, labels: {serves: "yes"}}
  - {name: training, nodes: 0, gpu: H100, capacity: reserved, price: 20}
services:
  - name: chat
    priority: 100
    gpus: 2
    startup: 3m
    llm: {prefill: 20000, decode: 1600, decode_alone: 60, batch: 48, prompt: 1200, output: 200}
    load: {rate: 120, daily: 0.8, peak_hour: 15, weekend: 0.7}
    autoscale: {kind: hpa, min: 2, max: 100, metric: busy, target: 0.7}
    slo: 20s
workload:
  - generate:
      span: 15d
      rate: 8
      teams: [{name: research}]
      arrivals: {poisson: true}
      duration: {distribution: exponential, min: 1h, mean: 3h}
      sizes: [{gpus: 2, weight: 60}, {gpus: 4, weight: 30}, {gpus: 8, weight: 10}]
templates:
  - match: {pod_template: chat}
    spec:
      nodeSelector: {serves: "yes"}
      tolerations: [{key: serving, operator: Exists}]
policy:
  scheduler: kube
models:
  checkpoint: {interval: 20m, write: 20s, restore: 1m}
study:
  require: ["services.chat.attainment>=99%", "teams.research.wait_s.p95<=8h"]
