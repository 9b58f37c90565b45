package packing

import (
	"math/rand/v2"

	"github.com/rackcast/rackcast/sim"
)

// shuffled breaks ties by one arbitrary order of the nodes.
type shuffled struct{}

func (shuffled) order(index int) uint32 { return uint32(rand.NewPCG(uint64(index), 0).Uint64()) }

// remainder is the baseline that FGD's paper calls BestFit.
type remainder struct{ shuffled }

// LeastLeft leaves the least CPU and GPU free, counting 16 cores as one GPU.
func LeastLeft(fleet *sim.Fleet, _ []sim.Demand) sim.Placement {
	return sim.Placement{Pick: newScorer(fleet, remainder{}).Pick}
}

func (remainder) waste(*room) float64 { return 0 }

// cost is the paper's score, in which a node of 128 cores and 8 GPUs is full scale.
func (remainder) cost(_ float64, after *room) int64 {
	return -int64(100 * (1 - after.CPU.Float()/256 - after.GPU.Float()/16))
}
