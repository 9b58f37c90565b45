# The built-in instance types. A source written owner/name is a repository on GitHub.
# Prices are US dollars an hour for Linux, in the one region named. A price with no source is left out.
# Labels that follow from a type's name and size are added by instances.go.
clouds:
  - name: aws
    region: us-east-1
    source: "aws/karpenter-provider-aws, instance types reference, 2026-08-21; what its default settings leave to pods"
    price_source: "aws/karpenter-provider-aws, its list of on-demand prices, 2026-07-20"
    series:
      - gpu: T4
        labels: {category: g, generation: 4, cpu-manufacturer: intel, gpu-name: t4, gpu-manufacturer: nvidia, gpu-memory: 16384}
        types:
          - {name: g4dn.xlarge, gpus: 1, cpu: 4, gib: 16, for_pods: {cpu: 3920m, memory: 14481Mi, pods: 29}, labels: {hypervisor: nitro, network-bandwidth: 5000, local-nvme: 125}, prices: {on-demand: 0.526}}
          - {name: g4dn.2xlarge, gpus: 1, cpu: 8, gib: 32, for_pods: {cpu: 7910m, memory: 29636Mi, pods: 29}, labels: {hypervisor: nitro, network-bandwidth: 10000, local-nvme: 225}, prices: {on-demand: 0.752}}
          - {name: g4dn.4xlarge, gpus: 1, cpu: 16, gib: 64, for_pods: {cpu: 15890m, memory: 59946Mi, pods: 29}, labels: {hypervisor: nitro, network-bandwidth: 20000, local-nvme: 225}, prices: {on-demand: 1.204}}
          - {name: g4dn.8xlarge, gpus: 1, cpu: 32, gib: 128, for_pods: {cpu: 31850m, memory: 120248Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 50000, local-nvme: 900}, prices: {on-demand: 2.176}}
          - {name: g4dn.12xlarge, gpus: 4, cpu: 48, gib: 192, for_pods: {cpu: 47810m, memory: 178933Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 50000, local-nvme: 900}, prices: {on-demand: 3.912}}
          - {name: g4dn.16xlarge, gpus: 1, cpu: 64, gib: 256, for_pods: {cpu: 63770m, memory: 241490Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 50000, local-nvme: 900}, prices: {on-demand: 4.352}}
          - {name: g4dn.metal, gpus: 8, cpu: 96, gib: 384, for_pods: {cpu: 95690m, memory: 355262Mi, pods: 737}, labels: {network-bandwidth: 100000, local-nvme: 1800}, prices: {on-demand: 7.824}}
      - gpu: A10G
        labels: {category: g, generation: 5, cpu-manufacturer: amd, gpu-name: a10g, gpu-manufacturer: nvidia, gpu-memory: 22888}
        types:
          - {name: g5.xlarge, gpus: 1, cpu: 4, gib: 16, for_pods: {cpu: 3920m, memory: 14162Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 2500, local-nvme: 250}, prices: {on-demand: 1.006}}
          - {name: g5.2xlarge, gpus: 1, cpu: 8, gib: 32, for_pods: {cpu: 7910m, memory: 29317Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 5000, local-nvme: 450}, prices: {on-demand: 1.212}}
          - {name: g5.4xlarge, gpus: 1, cpu: 16, gib: 64, for_pods: {cpu: 15890m, memory: 57691Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 10000, local-nvme: 600}, prices: {on-demand: 1.624}}
          - {name: g5.8xlarge, gpus: 1, cpu: 32, gib: 128, for_pods: {cpu: 31850m, memory: 118312Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 900}, prices: {on-demand: 2.448}}
          - {name: g5.12xlarge, gpus: 4, cpu: 48, gib: 192, for_pods: {cpu: 47810m, memory: 173400Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 40000, local-nvme: 3800}, prices: {on-demand: 5.672}}
          - {name: g5.16xlarge, gpus: 1, cpu: 64, gib: 256, for_pods: {cpu: 63770m, memory: 239554Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 1900}, prices: {on-demand: 4.096}}
          - {name: g5.24xlarge, gpus: 4, cpu: 96, gib: 384, for_pods: {cpu: 95690m, memory: 355262Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 50000, local-nvme: 3800}, prices: {on-demand: 8.144}}
          - {name: g5.48xlarge, gpus: 8, cpu: 192, gib: 768, for_pods: {cpu: 191450m, memory: 723299Mi, pods: 345}, labels: {hypervisor: nitro, network-bandwidth: 100000, local-nvme: 7600}, prices: {on-demand: 16.288}}
      - gpu: L4
        labels: {category: g, generation: 6, cpu-manufacturer: amd, gpu-name: l4, gpu-manufacturer: nvidia, gpu-memory: 22888}
        types:
          - {name: g6.xlarge, gpus: 1, cpu: 4, gib: 16, for_pods: {cpu: 3920m, memory: 14162Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 2500, local-nvme: 250}, prices: {on-demand: 0.8048}}
          - {name: g6.2xlarge, gpus: 1, cpu: 8, gib: 32, for_pods: {cpu: 7910m, memory: 29317Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 5000, local-nvme: 450}, prices: {on-demand: 0.9776}}
          - {name: g6.4xlarge, gpus: 1, cpu: 16, gib: 64, for_pods: {cpu: 15890m, memory: 57691Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 10000, local-nvme: 600}, prices: {on-demand: 1.3232}}
          - {name: g6.8xlarge, gpus: 1, cpu: 32, gib: 128, for_pods: {cpu: 31850m, memory: 118312Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 900}, prices: {on-demand: 2.0144}}
          - {name: g6.12xlarge, gpus: 4, cpu: 48, gib: 192, for_pods: {cpu: 47810m, memory: 178933Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 40000, local-nvme: 3760}, prices: {on-demand: 4.6016}}
          - {name: g6.16xlarge, gpus: 1, cpu: 64, gib: 256, for_pods: {cpu: 63770m, memory: 234021Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 1880}, prices: {on-demand: 3.3968}}
          - {name: g6.24xlarge, gpus: 4, cpu: 96, gib: 384, for_pods: {cpu: 95690m, memory: 355262Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 50000, local-nvme: 3760}, prices: {on-demand: 6.6752}}
          - {name: g6.48xlarge, gpus: 8, cpu: 192, gib: 768, for_pods: {cpu: 191450m, memory: 718987Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 100000, local-nvme: 7520}, prices: {on-demand: 13.3504}}
      - gpu: L40S
        labels: {category: g, generation: 6, cpu-manufacturer: amd, gpu-name: l40s, gpu-manufacturer: nvidia, gpu-memory: 45776}
        types:
          - {name: g6e.xlarge, gpus: 1, cpu: 4, gib: 32, for_pods: {cpu: 3920m, memory: 29317Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 2500, local-nvme: 250}, prices: {on-demand: 1.861}}
          - {name: g6e.2xlarge, gpus: 1, cpu: 8, gib: 64, for_pods: {cpu: 7910m, memory: 59627Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 5000, local-nvme: 450}, prices: {on-demand: 2.24208}}
          - {name: g6e.4xlarge, gpus: 1, cpu: 16, gib: 128, for_pods: {cpu: 15890m, memory: 118312Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 20000, local-nvme: 600}, prices: {on-demand: 3.00424}}
          - {name: g6e.8xlarge, gpus: 1, cpu: 32, gib: 256, for_pods: {cpu: 31850m, memory: 239554Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 900}, prices: {on-demand: 4.52856}}
          - {name: g6e.12xlarge, gpus: 4, cpu: 48, gib: 384, for_pods: {cpu: 47810m, memory: 360157Mi, pods: 292}, labels: {hypervisor: nitro, network-bandwidth: 100000, local-nvme: 3800}, prices: {on-demand: 10.49264}}
          - {name: g6e.16xlarge, gpus: 1, cpu: 64, gib: 512, for_pods: {cpu: 63770m, memory: 476504Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 35000, local-nvme: 1900}, prices: {on-demand: 7.57719}}
          - {name: g6e.24xlarge, gpus: 4, cpu: 96, gib: 768, for_pods: {cpu: 95690m, memory: 721682Mi, pods: 492}, labels: {hypervisor: nitro, network-bandwidth: 200000, local-nvme: 3800}, prices: {on-demand: 15.06559}}
          - {name: g6e.48xlarge, gpus: 8, cpu: 192, gib: 1536, for_pods: {cpu: 191450m, memory: 1449132Mi, pods: 492}, labels: {hypervisor: nitro, network-bandwidth: 400000, local-nvme: 7600}, prices: {on-demand: 30.13118}}
      - gpu: L4
        labels: {category: gr, generation: 6, cpu-manufacturer: amd, gpu-name: l4, gpu-manufacturer: nvidia, gpu-memory: 22888}
        types:
          - {name: gr6.4xlarge, gpus: 1, cpu: 16, gib: 128, for_pods: {cpu: 15890m, memory: 118312Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 10000, local-nvme: 600}, prices: {on-demand: 1.5392}}
          - {name: gr6.8xlarge, gpus: 1, cpu: 32, gib: 256, for_pods: {cpu: 31850m, memory: 239554Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 25000, local-nvme: 900}, prices: {on-demand: 2.4464}}
      - gpu: Inferentia2
        labels: {category: inf, generation: 2, cpu-manufacturer: amd, accelerator-name: inferentia2, accelerator-manufacturer: aws}
        types:
          - {name: inf2.xlarge, gpus: 1, cpu: 4, gib: 16, for_pods: {cpu: 3920m, memory: 14162Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 2083}, prices: {on-demand: 0.7582}}
          - {name: inf2.8xlarge, gpus: 1, cpu: 32, gib: 128, for_pods: {cpu: 31850m, memory: 118312Mi, pods: 234}, labels: {hypervisor: nitro, network-bandwidth: 16667}, prices: {on-demand: 1.96786}}
          - {name: inf2.24xlarge, gpus: 6, cpu: 96, gib: 384, for_pods: {cpu: 95690m, memory: 355262Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 50000}, prices: {on-demand: 6.49063}}
          - {name: inf2.48xlarge, gpus: 12, cpu: 192, gib: 768, for_pods: {cpu: 191450m, memory: 718987Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 100000}, prices: {on-demand: 12.98127}}
      - gpu: V100
        labels: {category: p, generation: 3, cpu-manufacturer: intel, gpu-name: v100, gpu-manufacturer: nvidia, gpu-memory: 32768}
        types:
          - {name: p3dn.24xlarge, gpus: 8, cpu: 96, gib: 768, for_pods: {cpu: 95690m, memory: 718987Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 100000, local-nvme: 1800}, prices: {on-demand: 31.212}}
      - gpu: A100-40GB
        labels: {category: p, generation: 4, cpu-manufacturer: intel, gpu-name: a100, gpu-manufacturer: nvidia, gpu-memory: 40960}
        types:
          - {name: p4d.24xlarge, gpus: 8, cpu: 96, gib: 1152, for_pods: {cpu: 95690m, memory: 1082712Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 400000, local-nvme: 8000}, prices: {on-demand: 21.957642}}
      - gpu: A100-80GB
        labels: {category: p, generation: 4, cpu-manufacturer: intel, gpu-name: a100, gpu-manufacturer: nvidia, gpu-memory: 81920}
        types:
          - {name: p4de.24xlarge, gpus: 8, cpu: 96, gib: 1152, for_pods: {cpu: 95690m, memory: 1082712Mi, pods: 737}, labels: {hypervisor: nitro, network-bandwidth: 400000, local-nvme: 8000}, prices: {on-demand: 27.44705}}
      - gpu: H100
        labels: {category: p, generation: 5, cpu-manufacturer: amd, gpu-name: h100, gpu-manufacturer: nvidia, gpu-memory: 81920}
        types:
          - {name: p5.4xlarge, gpus: 1, cpu: 16, gib: 256, for_pods: {cpu: 15890m, memory: 240830Mi, pods: 118}, labels: {hypervisor: nitro, network-bandwidth: 100000, local-nvme: 3800}, prices: {on-demand: 6.88}}
          - {name: p5.48xlarge, gpus: 8, cpu: 192, gib: 2048, for_pods: {cpu: 191450m, memory: 1938410Mi, pods: 100}, labels: {hypervisor: nitro, network-bandwidth: 3200000, local-nvme: 30400}, prices: {on-demand: 55.04}}
      - gpu: H200
        labels: {category: p, generation: 5, cpu-manufacturer: amd, gpu-name: h200, gpu-manufacturer: nvidia, gpu-memory: 144384}
        types:
          - {name: p5e.48xlarge, gpus: 8, cpu: 192, gib: 2048, for_pods: {cpu: 191450m, memory: 1938410Mi, pods: 100}, labels: {hypervisor: nitro, network-bandwidth: 3200000, local-nvme: 30400}}
      - gpu: H200
        labels: {category: p, generation: 5, cpu-manufacturer: intel, gpu-name: h200, gpu-manufacturer: nvidia, gpu-memory: 144384}
        types:
          - {name: p5en.48xlarge, gpus: 8, cpu: 192, gib: 2048, for_pods: {cpu: 191450m, memory: 1937332Mi, pods: 198}, labels: {hypervisor: nitro, network-bandwidth: 3200000, local-nvme: 30400}, prices: {on-demand: 63.296}}
      - gpu: B200
        labels: {category: p, generation: 6, cpu-manufacturer: intel, gpu-name: b200, gpu-manufacturer: nvidia, gpu-memory: 183359}
        types:
          - {name: p6-b200.48xlarge, gpus: 8, cpu: 192, gib: 2048, for_pods: {cpu: 191450m, memory: 1937332Mi, pods: 198}, labels: {hypervisor: nitro, network-bandwidth: 3200000, local-nvme: 30400}, prices: {on-demand: 113.9328}}
      - gpu: Trainium
        labels: {category: trn, generation: 1, cpu-manufacturer: intel, accelerator-name: trainium, accelerator-manufacturer: aws}
        types:
          - {name: trn1.2xlarge, gpus: 1, cpu: 8, gib: 32, for_pods: {cpu: 7910m, memory: 29317Mi, pods: 58}, labels: {hypervisor: nitro, network-bandwidth: 3125, local-nvme: 474}, prices: {on-demand: 1.34375}}
          - {name: trn1.32xlarge, gpus: 16, cpu: 128, gib: 512, for_pods: {cpu: 127610m, memory: 481894Mi, pods: 247}, labels: {hypervisor: nitro, network-bandwidth: 800000, local-nvme: 7600}, prices: {on-demand: 21.5}}
      - gpu: Trainium
        labels: {category: trn, generation: 1, cpu-manufacturer: intel, accelerator-name: trainium, accelerator-manufacturer: aws}
        types:
          - {name: trn1n.32xlarge, gpus: 16, cpu: 128, gib: 512, for_pods: {cpu: 127610m, memory: 481894Mi, pods: 247}, labels: {hypervisor: nitro, network-bandwidth: 1600000, local-nvme: 7600}, prices: {on-demand: 24.78}}
      - gpu: Trainium2
        labels: {category: trn, generation: 2, cpu-manufacturer: intel, accelerator-name: trainium2, accelerator-manufacturer: aws}
        types:
          - {name: trn2.48xlarge, gpus: 16, cpu: 192, gib: 2048, for_pods: {cpu: 191450m, memory: 1938410Mi, pods: 100}, labels: {hypervisor: nitro, network-bandwidth: 3200000, local-nvme: 7600}}

  - name: gcp
    region: us-central1
    source: "Cyclenerd/google-cloud-pricing-cost-calculator, pricing.yml, 2026-07-30; the whole machine, with nothing reserved"
    price_source: "Cyclenerd/google-cloud-pricing-cost-calculator, pricing.yml, 2026-07-30"
    series:
      - gpu: L4
        labels: {gke-accelerator: nvidia-l4}
        types:
          - {name: g2-standard-4, gpus: 1, cpu: 4, gib: 16, prices: {on-demand: 0.706832, spot: 0.397336, reserved-1y: 0.445304, reserved-3y: 0.318075}}
          - {name: g2-standard-8, gpus: 1, cpu: 8, gib: 32, prices: {on-demand: 0.853624, spot: 0.479872, reserved-1y: 0.537783, reserved-3y: 0.384131}}
          - {name: g2-standard-12, gpus: 1, cpu: 12, gib: 48, prices: {on-demand: 1.000416, spot: 0.562408, reserved-1y: 0.630262, reserved-3y: 0.450187}}
          - {name: g2-standard-16, gpus: 1, cpu: 16, gib: 64, prices: {on-demand: 1.147208, spot: 0.644944, reserved-1y: 0.722741, reserved-3y: 0.516244}}
          - {name: g2-standard-24, gpus: 2, cpu: 24, gib: 96, prices: {on-demand: 2.000833, spot: 1.124816, reserved-1y: 1.260525, reserved-3y: 0.900375}}
          - {name: g2-standard-32, gpus: 1, cpu: 32, gib: 128, prices: {on-demand: 1.734376, spot: 0.975088, reserved-1y: 1.092657, reserved-3y: 0.780469}}
          - {name: g2-standard-48, gpus: 4, cpu: 48, gib: 192, prices: {on-demand: 4.001665, spot: 2.249632, reserved-1y: 2.521049, reserved-3y: 1.800749}}
          - {name: g2-standard-96, gpus: 8, cpu: 96, gib: 384, prices: {on-demand: 8.00333, spot: 4.499264, reserved-1y: 5.042098, reserved-3y: 3.601498}}
      - gpu: A100-40GB
        labels: {gke-accelerator: nvidia-tesla-a100}
        types:
          - {name: a2-highgpu-1g, gpus: 1, cpu: 12, gib: 85, prices: {on-demand: 3.673385, spot: 1.92802, reserved-1y: 2.314207, reserved-3y: 1.285708}}
          - {name: a2-highgpu-2g, gpus: 2, cpu: 24, gib: 170, prices: {on-demand: 7.34677, spot: 3.85604, reserved-1y: 4.628414, reserved-3y: 2.571417}}
          - {name: a2-highgpu-4g, gpus: 4, cpu: 48, gib: 340, prices: {on-demand: 14.69354, spot: 7.71208, reserved-1y: 9.256828, reserved-3y: 5.142833}}
          - {name: a2-highgpu-8g, gpus: 8, cpu: 96, gib: 680, prices: {on-demand: 29.38708, spot: 15.42416, reserved-1y: 18.513656, reserved-3y: 10.285667}}
          - {name: a2-megagpu-16g, gpus: 16, cpu: 96, gib: 1360, prices: {on-demand: 55.739504, spot: 29.25568, reserved-1y: 35.115473, reserved-3y: 19.5092}}
      - gpu: A100-80GB
        labels: {gke-accelerator: nvidia-a100-80gb}
        types:
          - {name: a2-ultragpu-1g, gpus: 1, cpu: 12, gib: 170, prices: {on-demand: 5.068798, spot: 2.759546}}
          - {name: a2-ultragpu-2g, gpus: 2, cpu: 24, gib: 340, prices: {on-demand: 10.137596, spot: 5.519093}}
          - {name: a2-ultragpu-4g, gpus: 4, cpu: 48, gib: 680, prices: {on-demand: 20.275192, spot: 11.038185}}
          - {name: a2-ultragpu-8g, gpus: 8, cpu: 96, gib: 1360, prices: {on-demand: 40.550383, spot: 22.07637}}
      - gpu: H100
        labels: {gke-accelerator: nvidia-h100-80gb}
        types:
          - {name: a3-highgpu-1g, gpus: 1, cpu: 26, gib: 234, prices: {on-demand: 11.06125, spot: 6.326193, reserved-1y: 7.672959, reserved-3y: 4.858048}}
          - {name: a3-highgpu-2g, gpus: 2, cpu: 52, gib: 468, prices: {on-demand: 22.1225, spot: 12.652385, reserved-1y: 15.345918, reserved-3y: 9.716095}}
          - {name: a3-highgpu-4g, gpus: 4, cpu: 104, gib: 936, prices: {on-demand: 44.245, spot: 25.30477, reserved-1y: 30.691836, reserved-3y: 19.432191}}
          - {name: a3-highgpu-8g, gpus: 8, cpu: 208, gib: 1872, prices: {on-demand: 88.49, spot: 50.609541, reserved-1y: 61.383672, reserved-3y: 38.864381}}
      - gpu: H100
        labels: {gke-accelerator: nvidia-h100-mega-80gb}
        types:
          - {name: a3-megagpu-8g, gpus: 8, cpu: 208, gib: 1872}

  - name: azure
    region: eastus
    source: "MicrosoftDocs/azure-compute-docs, the pages of each size series; the whole machine, with nothing reserved"
    price_source: "Azure/karpenter-provider-azure, its list of on-demand prices, 2026-06-18"
    series:
      - gpu: T4
        labels: {gpu-manufacturer: nvidia, gpu-name: T4}
        types:
          - {name: Standard_NC4as_T4_v3, gpus: 1, cpu: 4, gib: 28, prices: {on-demand: 0.526}}
          - {name: Standard_NC8as_T4_v3, gpus: 1, cpu: 8, gib: 56, prices: {on-demand: 0.752}}
          - {name: Standard_NC16as_T4_v3, gpus: 1, cpu: 16, gib: 110, prices: {on-demand: 1.204}}
          - {name: Standard_NC64as_T4_v3, gpus: 4, cpu: 64, gib: 440, prices: {on-demand: 4.352}}
      - gpu: V100
        labels: {gpu-manufacturer: nvidia}
        types:
          - {name: Standard_ND40rs_v2, gpus: 8, cpu: 40, gib: 672, prices: {on-demand: 22.032}}
      - gpu: A100-40GB
        labels: {gpu-manufacturer: nvidia}
        types:
          - {name: Standard_ND96asr_v4, gpus: 8, cpu: 96, gib: 900, prices: {on-demand: 27.197}}
      - gpu: A100-80GB-PCIe
        labels: {gpu-manufacturer: nvidia, gpu-name: A100}
        types:
          - {name: Standard_NC24ads_A100_v4, gpus: 1, cpu: 24, gib: 220, prices: {on-demand: 3.673}}
          - {name: Standard_NC48ads_A100_v4, gpus: 2, cpu: 48, gib: 440, prices: {on-demand: 7.346}}
          - {name: Standard_NC96ads_A100_v4, gpus: 4, cpu: 96, gib: 880, prices: {on-demand: 14.692}}
      - gpu: A100-80GB
        labels: {gpu-manufacturer: nvidia, gpu-name: A100}
        types:
          - {name: Standard_ND96amsr_A100_v4, gpus: 8, cpu: 96, gib: 1900, prices: {on-demand: 32.77}}
      - gpu: H100-NVL
        labels: {gpu-manufacturer: nvidia, gpu-name: H100}
        types:
          - {name: Standard_NC40ads_H100_v5, gpus: 1, cpu: 40, gib: 320, prices: {on-demand: 6.98}}
          - {name: Standard_NC80adis_H100_v5, gpus: 2, cpu: 80, gib: 640, prices: {on-demand: 13.96}}
      - gpu: H100
        labels: {gpu-manufacturer: nvidia, gpu-name: H100}
        types:
          - {name: Standard_ND96isr_H100_v5, gpus: 8, cpu: 96, gib: 1900, prices: {on-demand: 98.32}}
      - gpu: H200
        labels: {gpu-manufacturer: nvidia, gpu-name: H200}
        types:
          - {name: Standard_ND96isr_H200_v5, gpus: 8, cpu: 96, gib: 1850}
      - gpu: MI300X
        labels: {gpu-manufacturer: amd, gpu-name: MI300X}
        types:
          - {name: Standard_ND96isr_MI300X_v5, gpus: 8, cpu: 96, gib: 1850}
