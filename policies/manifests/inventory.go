package manifests

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackcast/rackcast/sim"
)

// Driver is NVIDIA's driver for dynamic resource allocation.
const Driver = "gpu.nvidia.com"

// Inventory is a fleet's devices as that driver publishes them, and the classes by which claims ask for them.
type Inventory struct {
	Classes []*resourceapi.DeviceClass
	// Pools has the devices of a node in each. It has none for a pool that is not published.
	Pools [][]Published
}

// Published is a GPU or a MIG instance. Its attributes lack those that differ between nodes.
type Published struct {
	resourceapi.Device
	// Place is its number in the pool's sim.Division, or that of GPU if it is whole.
	Place, GPU sim.Device
}

// Slice returns the ResourceSlice of a node, or nil if it has none.
func (i *Inventory) Slice(fleet *sim.Fleet, id sim.NodeID) *resourceapi.ResourceSlice {
	if i == nil || len(i.Pools[id.Pool]) == 0 {
		return nil
	}
	node := fleet.NodeName(id)
	slice := &resourceapi.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: node + "-" + Driver},
		Spec:       resourceapi.ResourceSliceSpec{Driver: Driver, NodeName: &node, Pool: resourceapi.ResourcePool{Name: node, Generation: 1, ResourceSliceCount: 1}},
	}
	uuid := func(kind string, number sim.Device) resourceapi.DeviceAttribute {
		return resourceapi.DeviceAttribute{StringValue: new(fmt.Sprintf("%s-%08x-%04x-%04x-0000-000000000000", kind, id.Number, id.Pool, number))}
	}
	for _, published := range i.Pools[id.Pool] {
		device := published.Device
		device.Attributes = maps.Clone(device.Attributes)
		if device.Attributes["uuid"] = uuid("GPU", published.GPU); published.Place != published.GPU {
			device.Attributes["parentUUID"], device.Attributes["uuid"] = device.Attributes["uuid"], uuid("MIG", published.Place)
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	}
	return slice
}

// Claims are what a template's resourceClaims come to for each pod.
type Claims struct {
	// Specs goes with the template's resourceClaims.
	Specs []resourceapi.ResourceClaimSpec
	// Devices is the part of the pod's request that they bring.
	Devices sim.Resources
}

// Requested returns the part of a pod's request that its containers state, which is all but what its claims bring.
func (t *Template) Requested(request sim.Resources) sim.Resources {
	if t.Claims == nil {
		return request
	}
	request.GPU, request.Sliced, request.Extended = 0, 0, slices.Clone(request.Extended)
	for i := range request.Extended {
		request.Extended[i] -= t.Claims.Devices.Amount(i)
	}
	return request
}

// DevicesOf returns what the claims count against a ResourceQuota on a DeviceClass: for each request, the most that it could get.
func (c *Claims) DevicesOf(quota corev1.ResourceName) (devices int64) {
	if c == nil {
		return 0
	}
	for _, spec := range c.Specs {
		for _, request := range spec.Devices.Requests {
			var most int64
			for _, way := range Alternatives(&request) {
				if way.AllocationMode == resourceapi.DeviceAllocationModeAll {
					way.Count = resourceapi.AllocationResultsMaxSize
				}
				if way.DeviceClassName+corev1.ResourceClaimsPerClass == string(quota) {
					most = max(most, way.Count)
				}
			}
			devices += most
		}
	}
	return devices
}

// Alternatives returns the ways in which a request can be met.
func Alternatives(request *resourceapi.DeviceRequest) []resourceapi.DeviceSubRequest {
	if e := request.Exactly; e != nil {
		return []resourceapi.DeviceSubRequest{{
			DeviceClassName: e.DeviceClassName, Selectors: e.Selectors, AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations, Capacity: e.Capacity,
		}}
	}
	return request.FirstAvailable
}
