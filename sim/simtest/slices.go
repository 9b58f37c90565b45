package simtest

import (
	"slices"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// CutOnDemand lets a pool's GPUs be taken whole or as any of an A100's MIG profiles, whose resources start at an index.
func CutOnDemand(pool *sim.Pool, firstResource int) {
	gpu, _ := catalog.Builtin().Lookup("A100-40GB")
	geometry, _ := mig.Of(&gpu)
	var kinds []sim.SliceKind
	var places []sim.Place
	for kind, profile := range geometry.Profiles {
		kinds = append(kinds, sim.SliceKind{Resource: firstResource + kind, Share: profile.Share})
		for device := range pool.Node.WholeGPUs() {
			for _, cells := range profile.Placements {
				places = append(places, sim.Place{Device: sim.Device(device), Kind: kind, Cells: cells})
			}
		}
	}
	divide(pool, slices.Repeat([]bool{true}, int(pool.Node.WholeGPUs())), kinds, places)
}

// Replicate offers each of a pool's GPUs, but for the first few, so many times over as a resource.
func Replicate(pool *sim.Pool, spared, replicas, resource int) {
	whole := make([]bool, pool.Node.WholeGPUs())
	var places []sim.Place
	for device := range whole {
		for replica := 0; replica < replicas && device >= spared; replica++ {
			places = append(places, sim.Place{Device: sim.Device(device), Cells: 1 << replica, Mates: 1<<replicas - 1})
		}
		whole[device] = device < spared
	}
	divide(pool, whole, []sim.SliceKind{{Resource: resource, Share: units.Whole / units.Milli(replicas)}}, places)
}

func divide(pool *sim.Pool, whole []bool, kinds []sim.SliceKind, places []sim.Place) {
	extended := make([]int64, kinds[len(kinds)-1].Resource+1)
	copy(extended, pool.Node.Extended)
	pool.Node.Extended = extended
	pool.Divide(sim.NewDivision(whole, kinds, places))
}

// Slices returns a request for some of a pool's slices of one kind.
func Slices(pool *sim.Pool, kind int, count int64) sim.Resources {
	of := pool.Division.Kinds[kind]
	request := sim.Resources{GPU: of.Share * units.Milli(count), Extended: make([]int64, of.Resource+1)}
	request.Sliced, request.Extended[of.Resource] = request.GPU, count
	return request
}
