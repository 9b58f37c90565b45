# The built-in accelerators. A source written owner/name is a repository on GitHub.
# TFLOPS are dense, and links are per direction. A figure with no source is left out.
# Link rates are from stas00/ml-engineering, network/README.md, and MIG support from
# docs.nvidia.com/datacenter/tesla/mig-user-guide. Labels and resource names are as public
# manifests use them; a derived label is the driver's device name with dashes for spaces.
accelerators:
  - name: T4
    aliases: [Tesla-T4]
    vendor: NVIDIA
    memory_gb: 16
    tflops: 65
    bandwidth_gb_s: 300
    tdp_w: 70
    link: PCIe 3
    link_gb_s: 16
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: Tesla-T4}
    host: {gpus: 4, cpu_per_gpu: 12, memory_gib_per_gpu: 48, source: "AWS g4dn.12xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true
    note: "TFLOPS are FP16. Memory bandwidth is also quoted as 320 GB/s."

  - name: V100
    aliases: [V100-32GB, V100M32, Tesla-V100-SXM2-32GB]
    family: V100
    vendor: NVIDIA
    memory_gb: 32
    tflops: 125
    bandwidth_gb_s: 900
    tdp_w: 300
    link: NVLink 2
    link_gb_s: 150
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    host: {gpus: 8, cpu_per_gpu: 12, memory_gib_per_gpu: 96, source: "AWS p3dn.24xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true
    derived: [labels]
    note: "SXM2. TFLOPS are FP16."

  - name: V100-16GB
    aliases: [V100M16, Tesla-V100-SXM2-16GB]
    family: V100
    vendor: NVIDIA
    memory_gb: 16
    tflops: 125
    bandwidth_gb_s: 900
    tdp_w: 300
    link: NVLink 2
    link_gb_s: 150
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-16GB}
    host: {gpus: 4, cpu_per_gpu: 8, memory_gib_per_gpu: 32, source: "the commonest V100M16 node of the Alibaba 2023 GPU trace (alibaba/clusterdata, cluster-trace-gpu-v2023)"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true
    derived: [labels]
    note: "SXM2. TFLOPS are FP16."

  - name: A10
    vendor: NVIDIA
    memory_gb: 24
    tflops: 125
    bandwidth_gb_s: 600
    tdp_w: 150
    link: PCIe 4
    link_gb_s: 31
    resource: nvidia.com/gpu
    host: {gpus: 4, cpu_per_gpu: 16, memory_gib_per_gpu: 64, source: "assumption"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true

  - name: A10G
    aliases: [NVIDIA-A10G]
    vendor: NVIDIA
    memory_gb: 24
    bandwidth_gb_s: 600
    tdp_w: 300
    link: PCIe
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A10G}
    host: {gpus: 8, cpu_per_gpu: 24, memory_gib_per_gpu: 96, source: "AWS g5.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "baseten.co/blog/nvidia-a10-vs-a10g-for-ml-model-inference; power from an nvidia-smi dump in influxdata/telegraf"
    second_hand: true
    derived: [labels]
    note: "Its TFLOPS are below those of the A10."

  - name: A30
    aliases: [NVIDIA-A30]
    vendor: NVIDIA
    memory_gb: 24
    tflops: 165
    bandwidth_gb_s: 933
    tdp_w: 165
    link: NVLink bridge, in pairs
    link_gb_s: 100
    mig_slices: 4
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A30}
    host: {gpus: 4, cpu_per_gpu: 16, memory_gib_per_gpu: 64, source: "assumption"}
    source: "copies of the NVIDIA A30 datasheet"
    second_hand: true

  - name: A100-40GB
    aliases: [A100-SXM4-40GB, NVIDIA-A100-SXM4-40GB]
    family: A100
    vendor: NVIDIA
    memory_gb: 40
    tflops: 312
    bandwidth_gb_s: 1555
    tdp_w: 400
    link: NVLink 3
    link_gb_s: 300
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB}
    host: {gpus: 8, cpu_per_gpu: 12, memory_gib_per_gpu: 144, source: "AWS p4d.24xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true

  - name: A100-40GB-PCIe
    aliases: [A100-PCIE-40GB, NVIDIA-A100-PCIE-40GB]
    family: A100
    vendor: NVIDIA
    memory_gb: 40
    tflops: 312
    bandwidth_gb_s: 1555
    tdp_w: 250
    link: PCIe 4
    link_gb_s: 31
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A100-PCIE-40GB}
    host: {gpus: 4, cpu_per_gpu: 16, memory_gib_per_gpu: 128, source: "assumption"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true

  - name: A100-80GB
    aliases: [A100-SXM4-80GB, NVIDIA-A100-SXM4-80GB]
    family: A100
    vendor: NVIDIA
    memory_gb: 80
    tflops: 312
    bandwidth_gb_s: 2039
    tdp_w: 400
    link: NVLink 3
    link_gb_s: 300
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}
    host: {gpus: 8, cpu_per_gpu: 12, memory_gib_per_gpu: 144, source: "AWS p4de.24xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "winston-zhang-orz/gpu-specs, specs.md; stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: A100-80GB-PCIe
    aliases: [NVIDIA-A100-80GB-PCIe]
    family: A100
    vendor: NVIDIA
    memory_gb: 80
    tflops: 312
    bandwidth_gb_s: 1935
    tdp_w: 300
    link: PCIe 4
    link_gb_s: 31
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-A100-80GB-PCIe}
    host: {gpus: 4, cpu_per_gpu: 16, memory_gib_per_gpu: 128, source: "assumption"}
    source: "winston-zhang-orz/gpu-specs, specs.md; stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: L4
    aliases: [NVIDIA-L4]
    vendor: NVIDIA
    memory_gb: 24
    tflops: 121
    bandwidth_gb_s: 300
    tdp_w: 72
    link: PCIe 4
    link_gb_s: 31
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-L4}
    host: {gpus: 8, cpu_per_gpu: 12, memory_gib_per_gpu: 48, source: "Google Cloud g2-standard-96 (Cyclenerd/google-cloud-pricing-cost-calculator, pricing.yml, 2026-07-30)"}
    source: "winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true

  - name: L40
    aliases: [NVIDIA-L40]
    vendor: NVIDIA
    memory_gb: 48
    tflops: 181
    bandwidth_gb_s: 864
    tdp_w: 300
    link: PCIe 4
    link_gb_s: 31
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-L40}
    host: {gpus: 8, cpu_per_gpu: 16, memory_gib_per_gpu: 128, source: "assumption"}
    source: "mullet.se/product.html?product_id=355414"
    second_hand: true

  - name: L40S
    aliases: [NVIDIA-L40S]
    vendor: NVIDIA
    memory_gb: 48
    tflops: 362
    bandwidth_gb_s: 864
    tdp_w: 350
    link: PCIe 4
    link_gb_s: 31
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-L40S}
    host: {gpus: 8, cpu_per_gpu: 24, memory_gib_per_gpu: 192, source: "AWS g6e.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: H100
    aliases: [H100-SXM, H100-80GB, NVIDIA-H100-80GB-HBM3]
    family: H100
    vendor: NVIDIA
    memory_gb: 80
    tflops: 989
    bandwidth_gb_s: 3350
    tdp_w: 700
    link: NVLink 4
    link_gb_s: 450
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    host: {gpus: 8, cpu_per_gpu: 24, memory_gib_per_gpu: 256, source: "AWS p5.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true
    derived: [labels]
    note: "SXM."

  - name: H100-PCIe
    aliases: [NVIDIA-H100-PCIe]
    family: H100
    vendor: NVIDIA
    memory_gb: 80
    tflops: 756
    bandwidth_gb_s: 2000
    tdp_w: 350
    link: PCIe 5
    link_gb_s: 63
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-H100-PCIe}
    host: {gpus: 8, cpu_per_gpu: 16, memory_gib_per_gpu: 128, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md; winston-zhang-orz/gpu-specs, specs.md"
    second_hand: true

  - name: H100-NVL
    aliases: [NVIDIA-H100-NVL]
    family: H100
    vendor: NVIDIA
    memory_gb: 94
    tflops: 835
    bandwidth_gb_s: 3900
    tdp_w: 400
    link: NVLink bridge, in pairs
    link_gb_s: 300
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-H100-NVL}
    host: {gpus: 8, cpu_per_gpu: 16, memory_gib_per_gpu: 128, source: "assumption"}
    source: "aiminingco.com/gpu/h100-nvl/specs; stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true
    note: "Its power can be set from 350 to 400 W."

  - name: H200
    aliases: [H200-SXM, NVIDIA-H200]
    vendor: NVIDIA
    memory_gb: 141
    tflops: 989
    bandwidth_gb_s: 4800
    tdp_w: 700
    link: NVLink 4
    link_gb_s: 450
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-H200}
    host: {gpus: 8, cpu_per_gpu: 24, memory_gib_per_gpu: 256, source: "AWS p5en.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true
    note: "SXM."

  - name: B200
    aliases: [B200-SXM, NVIDIA-B200]
    vendor: NVIDIA
    memory_gb: 180
    tflops: 2250
    bandwidth_gb_s: 8000
    tdp_w: 1000
    link: NVLink 5
    link_gb_s: 900
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-B200}
    host: {gpus: 8, cpu_per_gpu: 24, memory_gib_per_gpu: 256, source: "AWS p6-b200.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md; pytorch/ao pull request 4002"
    second_hand: true
    derived: [labels]
    note: "SXM. The device itself reports 7672 GB/s."

  - name: GB200
    aliases: [GB200-NVL72, NVIDIA-GB200]
    vendor: NVIDIA
    memory_gb: 186
    tflops: 2500
    bandwidth_gb_s: 8000
    tdp_w: 1200
    link: NVLink 5
    link_gb_s: 900
    mig_slices: 7
    resource: nvidia.com/gpu
    labels: {nvidia.com/gpu.product: NVIDIA-GB200}
    host: {gpus: 4, cpu_per_gpu: 36, memory_gib_per_gpu: 240, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md and network/README.md"
    second_hand: true
    note: "One GPU of an NVL72, which has 4 to a tray and 72 to an NVLink domain. The label is from NVIDIA's mock of the device."

  - name: MI300X
    aliases: [AMD_Instinct_MI300X_OAM]
    vendor: AMD
    memory_gb: 192
    tflops: 1307
    bandwidth_gb_s: 5300
    tdp_w: 750
    link: Infinity Fabric
    link_gb_s: 448
    resource: amd.com/gpu
    labels: {amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM}
    host: {gpus: 8, cpu_per_gpu: 12, memory_gib_per_gpu: 231.25, source: "Azure Standard_ND96isr_MI300X_v5 (Azure documentation, ND MI300X v5 series)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md and network/README.md"
    second_hand: true
    note: "64 GB/s to each of 7 peers."

  - name: Gaudi2
    aliases: [Gaudi-2]
    vendor: Intel
    memory_gb: 96
    tflops: 432
    bandwidth_gb_s: 2460
    tdp_w: 600
    link: RoCE
    link_gb_s: 262.5
    resource: habana.ai/gaudi
    host: {gpus: 8, cpu_per_gpu: 20, memory_gib_per_gpu: 128, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md and network/README.md"
    second_hand: true
    derived: [link_gb_s]
    note: "21 of its 24 ports of 100 Gb/s stay inside the node."

  - name: Gaudi3
    aliases: [Gaudi-3]
    vendor: Intel
    memory_gb: 128
    tflops: 1677
    bandwidth_gb_s: 3700
    tdp_w: 900
    link: RoCE
    link_gb_s: 525
    resource: habana.ai/gaudi
    host: {gpus: 8, cpu_per_gpu: 20, memory_gib_per_gpu: 128, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md and network/README.md"
    second_hand: true
    derived: [link_gb_s]
    note: "459 TFLOPS in FP16. 21 of its 24 ports of 200 Gb/s stay inside the node."

  - name: TPU-v4
    aliases: [tpu-v4-podslice]
    vendor: Google
    memory_gb: 32
    tflops: 275
    bandwidth_gb_s: 1200
    resource: google.com/tpu
    labels: {cloud.google.com/gke-tpu-accelerator: tpu-v4-podslice}
    host: {gpus: 4, cpu_per_gpu: 60, memory_gib_per_gpu: 100, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: TPU-v5e
    aliases: [tpu-v5-lite-podslice]
    vendor: Google
    memory_gb: 16
    tflops: 197
    bandwidth_gb_s: 820
    resource: google.com/tpu
    labels: {cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice}
    host: {gpus: 4, cpu_per_gpu: 28, memory_gib_per_gpu: 48, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: TPU-v5p
    aliases: [tpu-v5p-slice]
    vendor: Google
    memory_gb: 95
    tflops: 459
    bandwidth_gb_s: 2760
    resource: google.com/tpu
    labels: {cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice}
    host: {gpus: 4, cpu_per_gpu: 52, memory_gib_per_gpu: 112, source: "assumption"}
    source: "stas00/ml-engineering, compute/accelerator/README.md"
    second_hand: true

  - name: Inferentia2
    aliases: [Inf2]
    vendor: AWS
    memory_gb: 32
    tflops: 190
    bandwidth_gb_s: 880
    link: NeuronLink-v2
    resource: aws.amazon.com/neuron
    host: {gpus: 12, cpu_per_gpu: 16, memory_gib_per_gpu: 64, source: "AWS inf2.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "aws-neuron/aws-neuron-sdk, neuron-hardware/inferentia2.rst"
    derived: [bandwidth_gb_s]
    note: "AWS gives 32 GiB and 820 GiB/s."

  - name: Trainium
    aliases: [Trn1, Trainium1]
    vendor: AWS
    memory_gb: 32
    tflops: 190
    bandwidth_gb_s: 880
    link: NeuronLink-v2
    resource: aws.amazon.com/neuron
    host: {gpus: 16, cpu_per_gpu: 8, memory_gib_per_gpu: 32, source: "AWS trn1.32xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "aws-neuron/aws-neuron-sdk, neuron-hardware/trainium.rst"
    derived: [bandwidth_gb_s]
    note: "AWS gives 32 GiB and 820 GiB/s."

  - name: Trainium2
    aliases: [Trn2]
    vendor: AWS
    memory_gb: 96
    tflops: 667
    bandwidth_gb_s: 2900
    link: NeuronLink-v3
    link_gb_s: 512
    resource: aws.amazon.com/neuron
    host: {gpus: 16, cpu_per_gpu: 12, memory_gib_per_gpu: 128, source: "AWS trn2.48xlarge (aws/karpenter-provider-aws, instance types reference, 2026-08-21)"}
    source: "stas00/ml-engineering, compute/accelerator/README.md and network/README.md"
    second_hand: true
    note: "128 GB/s to each of 4 peers."
