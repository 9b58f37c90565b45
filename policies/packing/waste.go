package packing

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// leftover measures the free GPU that a pod could not use, and a little of what a node full of such pods would leave.
type leftover struct{ allowed [][]typical }

// These were chosen on the Alibaba 2023 pod lists.
const (
	// A request counts by its number of pods over its size to this power. Only small shares can fill the last of a device, so they need room kept for them most.
	smallness = 3
	// smallest keeps a few tiny shares from outweighing all the rest.
	smallest = 0.1
	// unfilledWeight keeps CPU and memory in proportion to GPUs before any has run out.
	unfilledWeight = 0.05
)

// LeastWaste places a pod where it leaves the least GPU that the workload's pods cannot use.
// If only whole GPUs can run out, nothing is wasted but by spreading, and it is best fit.
func LeastWaste(fleet *sim.Fleet, demands []sim.Demand) sim.Placement {
	if !slices.ContainsFunc(demands, func(d sim.Demand) bool { return canStrand(fleet, d.Pod) }) {
		return sim.Placement{Pick: (*sim.Space).Fullest}
	}
	allowed, _ := typicals(fleet, slices.DeleteFunc(slices.Clone(demands), func(d sim.Demand) bool { return d.Pod.Request.Unsliced() == 0 }), 0.99, true)
	for _, list := range allowed {
		var total float64
		for i := range list {
			list[i].weight /= math.Pow(min(max(list[i].gpu.Float(), smallest), 1), smallness)
			total += list[i].weight
		}
		for i := range list {
			list[i].weight /= total
		}
	}
	return newScorer(fleet, &leftover{allowed})
}

// canStrand reports whether a pod takes part of a GPU, or more of some node's CPU or memory than of its GPUs.
func canStrand(fleet *sim.Fleet, pod *sim.PodShape) bool {
	r := &pod.Request
	return r.Unsliced()%units.Whole != 0 || slices.ContainsFunc(pod.Pools, func(pool sim.PoolID) bool {
		node := &fleet.Pools[pool].Node
		share := r.GPU.Float() / node.GPU.Float()
		return node.GPU > 0 && (r.CPU.Float() > share*node.CPU.Float() || float64(r.Memory) > share*float64(node.Memory))
	})
}

func (m *leftover) waste(r *room) (waste float64) {
	free := float64(r.GPU)
	var f fit
	for _, t := range m.allowed[r.pool] {
		if t.gpu != f.gpu {
			f = r.fitOf(t.gpu)
		}
		copies := f.copies
		if int64(t.cpu)*copies > int64(r.CPU) {
			copies = int64(r.CPU / t.cpu)
		}
		if int64(t.memory)*copies > int64(r.Memory) {
			copies = int64(r.Memory / t.memory)
		}
		unusable := f.tooSmall
		if copies == 0 {
			unusable = free
		}
		waste += t.weight * (unusable + unfilledWeight*(free-float64(copies)*float64(t.gpu)))
	}
	return waste
}

// cost rounds off the noise of floats, and then breaks ties by best fit.
func (*leftover) cost(gained float64, after *room) int64 {
	const precision = 1e5
	return int64(math.Round(gained*precision))*(sim.MaxGPUsPerNode*int64(units.Whole)) + int64(after.GPU)
}

func (*leftover) order(index int) uint32 { return uint32(index) }
