package dra

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// The values of the attribute type.
const (
	wholeType = "gpu"
	migType   = "mig"
)

// The versions that every device reports, which are those of the H100 nodes in NVIDIA/aicr's dump of ResourceSlices.
const (
	DriverVersion = "580.105.8"
	CUDAVersion   = "13.0.0"
)

// chips are by catalog name or family.
var chips = map[string]struct{ architecture, capability string }{
	"V100": {"Volta", "7.0.0"}, "T4": {"Turing", "7.5.0"},
	"A30": {"Ampere", "8.0.0"}, "A100": {"Ampere", "8.0.0"}, "A10": {"Ampere", "8.6.0"}, "A10G": {"Ampere", "8.6.0"},
	"L4": {"Ada Lovelace", "8.9.0"}, "L40": {"Ada Lovelace", "8.9.0"}, "L40S": {"Ada Lovelace", "8.9.0"},
	"H100": {"Hopper", "9.0.0"}, "H200": {"Hopper", "9.0.0"}, "B200": {"Blackwell", "10.0.0"}, "GB200": {"Blackwell", "10.0.0"},
}

// reportedMiB is what real GPUs report as their memory, which is less than they are sold with.
var reportedMiB = map[string]int64{"T4": 15360, "H100": 81559, "H200": 143771}

type attributes = map[resourceapi.QualifiedName]resourceapi.DeviceAttribute

// Publish returns the devices of a pool's node. Layouts is by GPU, and has nil for one that is whole.
func Publish(pool *sim.Pool, gpu *catalog.Accelerator, layouts [][]mig.Instance) (devices []manifests.Published) {
	mebibytes, _ := strconv.ParseInt(pool.Labels["nvidia.com/gpu.memory"], 10, 32)
	if mebibytes = cmp.Or(mebibytes, reportedMiB[gpu.Name]); mebibytes == 0 && gpu.MemoryGB != nil {
		mebibytes = int64(*gpu.MemoryGB * 1024)
	}
	gpus := sim.Device(pool.Node.GPU / units.Whole)
	next := gpus // Instances have their places in order, after the whole GPUs'.
	for number := range gpus {
		common := commonAttributes(gpu, number)
		if layouts == nil || layouts[number] == nil {
			devices = append(devices, device(fmt.Sprint("gpu-", number), wholeType, common, units.Bytes(mebibytes)*units.MiB, number, number))
			continue
		}
		for _, instance := range layouts[number] {
			name := fmt.Sprintf("gpu-%d-mig-%s-%d", number, strings.ReplaceAll(instance.Tag(), ".", ""), instance.Start())
			published := device(name, migType, common, instance.Memory, next, number)
			published.Attributes["profile"] = text(instance.Name)
			devices, next = append(devices, published), next+1
		}
	}
	return devices
}

func device(name, kind string, common attributes, memory units.Bytes, place, gpu sim.Device) manifests.Published {
	d := resourceapi.Device{Name: name, Attributes: maps.Clone(common)}
	if d.Attributes["type"] = text(kind); memory > 0 {
		d.Capacity = map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{"memory": {Value: *resource.NewQuantity(int64(memory), resource.BinarySI)}}
	}
	return manifests.Published{Device: d, Place: place, GPU: gpu}
}

func text(value string) resourceapi.DeviceAttribute {
	return resourceapi.DeviceAttribute{StringValue: &value}
}

// commonAttributes gives each GPU a PCIe root of its own.
func commonAttributes(gpu *catalog.Accelerator, number sim.Device) attributes {
	// A label has dashes for the name's spaces, and some names have dashes of their own.
	product, spaces := cmp.Or(gpu.Labels["nvidia.com/gpu.product"], "NVIDIA-"+gpu.Name), -1
	if slices.ContainsFunc([]string{"-SXM", "-PCIE-"}, func(mark string) bool { return strings.Contains(product, mark) }) {
		spaces = 1
	}
	common := attributes{
		"productName": text(strings.Replace(product, "-", " ", spaces)), "brand": text("Nvidia"), "addressingMode": text("None"),
		"driverVersion": {VersionValue: new(DriverVersion)}, "cudaDriverVersion": {VersionValue: new(CUDAVersion)},
		"resource.kubernetes.io/pcieRoot": text(fmt.Sprintf("pci%04x:00", number)), "resource.kubernetes.io/pciBusID": text(fmt.Sprintf("%04x:01:00.0", number)),
	}
	if chip, known := chips[cmp.Or(gpu.Family, gpu.Name)]; known {
		common["architecture"], common["cudaComputeCapability"] = text(chip.architecture), resourceapi.DeviceAttribute{VersionValue: &chip.capability}
	}
	return common
}
