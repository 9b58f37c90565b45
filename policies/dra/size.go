package dra

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Sizer works out what claims come to on a fleet.
type Sizer struct {
	objects   *Objects
	fleet     *sim.Fleet
	inventory *manifests.Inventory
	programs  *cel.Cache
}

// Sizer returns one for a fleet's inventory.
func (o *Objects) Sizer(fleet *sim.Fleet, inventory *manifests.Inventory) *Sizer {
	const mostPrograms = 100
	return &Sizer{o, fleet, inventory, cel.NewCache(mostPrograms, cel.Features{})}
}

// Size is what a pod's claims bring it.
type Size struct {
	sim.Resources
	Devices int
	// Pools are those in which an empty node meets them.
	Pools []sim.PoolID
}

// Size returns what claims come to in some pools. A pod's size is fixed before it is placed,
// so it is an error if that would depend on the node or on what is free there.
func (s *Sizer) Size(claims []*Claim, pools []sim.PoolID) (size Size, err error) {
	for _, id := range pools {
		own, err := s.sizeIn(claims, id)
		switch {
		case err != nil:
			return size, err
		case own == nil:
			continue
		case size.Pools == nil:
			size = *own
		case own.GPU != size.GPU || !slices.Equal(own.Extended, size.Extended):
			return size, claims[0].Problemf("", "gives a pod other devices in the pool %s than in %s; %s", s.fleet.Pools[id].Name, s.fleet.Pools[size.Pools[0]].Name, oneSize)
		}
		size.Pools = append(size.Pools, id)
	}
	return size, nil
}

const oneSize = "Rackcast needs to know a pod's size before it is placed, so select one profile and one count"

// portion is a number of devices of one of a division's kinds.
type portion struct {
	kind  int
	count int64
}

// sizeIn returns nil if the pool's nodes could never meet the claims.
func (s *Sizer) sizeIn(claims []*Claim, id sim.PoolID) (*Size, error) {
	pool, slice := &s.fleet.Pools[id], s.inventory.Slice(s.fleet, sim.NodeID{Pool: id})
	if slice == nil {
		return nil, nil
	}
	size := &Size{Resources: sim.Resources{Extended: make([]int64, len(s.fleet.Extended))}}
	for _, claim := range claims {
		for _, request := range claim.Spec.Devices.Requests {
			portions, err := s.portions(claim, &request, slice, id)
			if len(portions) > 1 {
				err = claim.Problemf("", "the request %s matches devices of several sizes in the pool %s; %s", request.Name, pool.Name, oneSize)
			}
			if err != nil || len(portions) == 0 {
				return nil, err
			}
			count, share := portions[0].count, units.Whole
			if kind := portions[0].kind; kind != sim.WholeDevice {
				share = pool.Division.Kinds[kind].Share
				size.Sliced += share * units.Milli(count)
				size.Extended[pool.Division.Kinds[kind].Resource] += count
			}
			size.GPU, size.Devices = size.GPU+share*units.Milli(count), size.Devices+int(count)
		}
	}
	// The allocator would try every order of the devices before it found them too few.
	for i, count := range size.Extended {
		if count > pool.Node.Amount(i) {
			return nil, nil
		}
	}
	if size.Devices == 0 || size.Unsliced() > pool.Node.Unsliced() {
		return nil, nil
	}
	if met, err := s.allocates(claims, slice, id); !met {
		return nil, err
	}
	return size, nil
}

// portions returns the distinct things that a request could get on a node.
func (s *Sizer) portions(claim *Claim, request *resourceapi.DeviceRequest, slice *resourceapi.ResourceSlice, id sim.PoolID) (portions []portion, err error) {
	for _, way := range manifests.Alternatives(request) {
		class := s.objects.class(way.DeviceClassName)
		if class == nil {
			var names []string
			for _, known := range s.objects.Classes {
				names = append(names, known.Name)
			}
			return nil, claim.Problemf("", "the request %s names an %s", request.Name, problem.Unknown("DeviceClass", way.DeviceClassName, names))
		}
		var kinds []int // Of each device that matches.
		for i := range slice.Spec.Devices {
			if matches, err := s.matches(slices.Concat(class.Spec.Selectors, way.Selectors), &slice.Spec.Devices[i]); err != nil {
				return nil, claim.Problemf("", "a selector of the request %s fails on %s of the pool %s: %v", request.Name, slice.Spec.Devices[i].Name, s.fleet.Pools[id].Name, err)
			} else if division := s.fleet.Pools[id].Division; matches && division != nil {
				kinds = append(kinds, division.Places[s.inventory.Pools[id][i].Place].Kind)
			} else if matches {
				kinds = append(kinds, sim.WholeDevice)
			}
		}
		if way.AllocationMode == resourceapi.DeviceAllocationModeAll {
			way.Count = int64(len(kinds))
		}
		for _, kind := range kinds {
			if next := (portion{kind, way.Count}); int64(len(kinds)) >= way.Count && !slices.Contains(portions, next) {
				portions = append(portions, next)
			}
		}
	}
	return portions, nil
}

func (s *Sizer) matches(selectors []resourceapi.DeviceSelector, device *resourceapi.Device) (bool, error) {
	for _, selector := range selectors {
		input := cel.Device{Driver: manifests.Driver, Attributes: device.Attributes, Capacity: device.Capacity}
		if matches, _, err := s.programs.GetOrCompile(selector.CEL.Expression).DeviceMatches(context.Background(), input); !matches {
			return false, err
		}
	}
	return true, nil
}

// allocates asks the real allocator whether an empty node meets the claims, their constraints too.
func (s *Sizer) allocates(claims []*Claim, slice *resourceapi.ResourceSlice, id sim.PoolID) (bool, error) {
	ctx := logr.NewContext(context.Background(), logr.Discard())
	state := structured.AllocatedState{AllocatedDevices: sets.New[structured.DeviceID]()}
	allocator, err := structured.NewAllocator(ctx, structured.Features{PrioritizedList: true}, state, classLister{s.objects}, []*resourceapi.ResourceSlice{slice}, s.programs)
	if err != nil {
		return false, err
	}
	objects := make([]*resourceapi.ResourceClaim, len(claims))
	for i, claim := range claims {
		objects[i] = &resourceapi.ResourceClaim{Spec: claim.Spec}
		objects[i].Name = claim.Name
	}
	results, err := allocator.Allocate(ctx, manifests.Node(s.fleet, sim.NodeID{Pool: id}), objects)
	if err != nil {
		return false, claims[0].Problemf("", "cannot be allocated in the pool %s: %v", s.fleet.Pools[id].Name, err)
	}
	return len(results) == len(claims), nil
}

type classLister struct{ *Objects }

func (l classLister) List() ([]*resourceapi.DeviceClass, error) { return l.Classes, nil }

func (l classLister) Get(name string) (*resourceapi.DeviceClass, error) {
	if class := l.class(name); class != nil {
		return class, nil
	}
	return nil, fmt.Errorf("there is no DeviceClass %s", name)
}
