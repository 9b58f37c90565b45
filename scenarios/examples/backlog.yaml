# The backlog speed benchmark: 200,000 jobs, up to gangs of 32 nodes, at 150% of the fleet's
# GPU-hours. The load holds if you change fleet.h100.nodes or workload.0.generate.jobs.
version: 1
name: backlog
seed: 1
fleet:
  - {name: h100, nodes: 1000, gpu: H100, gpus: 8, cpu: 192, memory: 2Ti}
workload:
  - generate:
      jobs: 200000
      load: 1.5
      teams: [{name: a}, {name: b}, {name: c}, {name: d}]
      arrivals: {poisson: true}
      duration: {distribution: exponential, min: 30m, mean: 90m}
      priorities: [{priority: 0}, {priority: 1}, {priority: 2}]
      # Each size comes in six shapes. A node has 24 cores and 256Gi for each GPU. The last two
      # shapes of a job below 8 GPUs ask for more, so that CPU or memory can run out first.
      sizes:
        - {gpus: 1, cpu: 4, memory: 32Gi, weight: 40}
        - {gpus: 1, cpu: 8, memory: 64Gi, weight: 40}
        - {gpus: 1, cpu: 12, memory: 128Gi, weight: 40}
        - {gpus: 1, cpu: 16, memory: 192Gi, weight: 40}
        - {gpus: 1, cpu: 36, memory: 128Gi, weight: 40}
        - {gpus: 1, cpu: 12, memory: 384Gi, weight: 40}
        - {gpus: 2, cpu: 8, memory: 64Gi, weight: 20}
        - {gpus: 2, cpu: 16, memory: 128Gi, weight: 20}
        - {gpus: 2, cpu: 24, memory: 256Gi, weight: 20}
        - {gpus: 2, cpu: 32, memory: 384Gi, weight: 20}
        - {gpus: 2, cpu: 72, memory: 256Gi, weight: 20}
        - {gpus: 2, cpu: 24, memory: 768Gi, weight: 20}
        - {gpus: 4, cpu: 16, memory: 128Gi, weight: 15}
        - {gpus: 4, cpu: 32, memory: 256Gi, weight: 15}
        - {gpus: 4, cpu: 48, memory: 512Gi, weight: 15}
        - {gpus: 4, cpu: 64, memory: 768Gi, weight: 15}
        - {gpus: 4, cpu: 144, memory: 512Gi, weight: 15}
        - {gpus: 4, cpu: 48, memory: 1536Gi, weight: 15}
        - {gpus: 8, cpu: 32, memory: 256Gi, weight: 15}
        - {gpus: 8, cpu: 64, memory: 512Gi, weight: 15}
        - {gpus: 8, cpu: 96, memory: 1024Gi, weight: 15}
        - {gpus: 8, cpu: 128, memory: 1536Gi, weight: 15}
        - {gpus: 8, cpu: 192, memory: 1024Gi, weight: 15}
        - {gpus: 8, cpu: 96, memory: 2048Gi, weight: 15}
        - {gpus: 16, cpu: 64, memory: 512Gi, weight: 6}
        - {gpus: 16, cpu: 128, memory: 1024Gi, weight: 6}
        - {gpus: 16, cpu: 192, memory: 2048Gi, weight: 6}
        - {gpus: 16, cpu: 256, memory: 3072Gi, weight: 6}
        - {gpus: 16, cpu: 384, memory: 2048Gi, weight: 6}
        - {gpus: 16, cpu: 192, memory: 4096Gi, weight: 6}
        - {gpus: 64, cpu: 256, memory: 2048Gi, weight: 3}
        - {gpus: 64, cpu: 512, memory: 4096Gi, weight: 3}
        - {gpus: 64, cpu: 768, memory: 8192Gi, weight: 3}
        - {gpus: 64, cpu: 1024, memory: 12288Gi, weight: 3}
        - {gpus: 64, cpu: 1536, memory: 8192Gi, weight: 3}
        - {gpus: 64, cpu: 768, memory: 16384Gi, weight: 3}
        - {gpus: 256, cpu: 1024, memory: 8192Gi, weight: 1}
        - {gpus: 256, cpu: 2048, memory: 16384Gi, weight: 1}
        - {gpus: 256, cpu: 3072, memory: 32768Gi, weight: 1}
        - {gpus: 256, cpu: 4096, memory: 49152Gi, weight: 1}
        - {gpus: 256, cpu: 6144, memory: 32768Gi, weight: 1}
        - {gpus: 256, cpu: 3072, memory: 65536Gi, weight: 1}
