//go:build realdata

package dra_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	resourceapi "k8s.io/api/resource/v1"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/dra"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

func read(t *testing.T, path string) *manifests.Set {
	t.Helper()
	set, _, err := manifests.Read(manifests.Input{Paths: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestRealDataDevicesAreAsTheDriverPublishesThem(t *testing.T) {
	gpu, _ := catalog.Builtin().Lookup("H100")
	fleet := &sim.Fleet{Pools: []sim.Pool{{Name: "a", Nodes: 1, Node: sim.Resources{GPU: 8 * units.Whole}}}}
	inventory := manifests.Inventory{Pools: [][]manifests.Published{dra.Publish(&fleet.Pools[0], &gpu, nil)}}
	ours, compared := inventory.Slice(fleet, sim.NodeID{}).Spec.Devices, 0
	for _, d := range read(t, filepath.Join(os.Getenv("RACKCAST_DATA"), "manifests/dra-dumps/eks-resourceslices.yaml")).InGroups(resourceapi.GroupName) {
		var slice resourceapi.ResourceSlice
		if err := d.Decode(&slice, manifests.Release); err != nil {
			t.Fatal(err)
		} else if slice.Spec.Driver != manifests.Driver {
			continue
		}
		for _, theirs := range slice.Spec.Devices {
			own := ours[slices.IndexFunc(ours, func(device resourceapi.Device) bool { return device.Name == theirs.Name })]
			memory := own.Capacity["memory"].Value
			if compared++; !slices.Equal(slices.Sorted(maps.Keys(own.Attributes)), slices.Sorted(maps.Keys(theirs.Attributes))) || !memory.Equal(theirs.Capacity["memory"].Value) {
				t.Errorf("we publish %v, and the driver %v", own, theirs)
			}
			for _, name := range []resourceapi.QualifiedName{"type", "productName", "brand", "architecture", "cudaComputeCapability", "driverVersion", "cudaDriverVersion"} {
				if !reflect.DeepEqual(own.Attributes[name], theirs.Attributes[name]) {
					t.Errorf("%s is %v, want %v", name, own.Attributes[name], theirs.Attributes[name])
				}
			}
		}
	}
	if compared != 16 {
		t.Errorf("compared %d devices, want 16", compared)
	}
}

func TestRealDataClaimsAreRead(t *testing.T) {
	folder := filepath.Join(os.Getenv("RACKCAST_DATA"), "manifests")
	paths, _ := filepath.Glob(folder + "/dra-driver/quickstart/*/*.yaml")
	for _, path := range append(paths, folder+"/dra-dumps/vks-resourceclaims.yaml", folder+"/dra-driver/extended-resources/mig-1g-12gb.yaml") {
		if _, err := dra.Read(read(t, path)); err != nil {
			t.Error(err)
		}
	}
}
