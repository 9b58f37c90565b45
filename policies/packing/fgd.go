package packing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// typical is a request that stands for a share of the workload's pods.
type typical struct {
	gpu, cpu units.Milli
	memory   units.Bytes
	weight   float64
}

// typicals returns the commonest requests that cover a share of the pods, for each pool those that it allows, and the weight of the rest.
func typicals(fleet *sim.Fleet, demands []sim.Demand, cover float64, byMemory bool) (allowed [][]typical, barred []float64) {
	const most = 256
	type group struct {
		typical
		pools []sim.PoolID
	}
	var groups []*group
	known, total := map[string]*group{}, 0.0
	for _, d := range demands {
		t := typical{gpu: d.Pod.Request.Unsliced(), cpu: d.Pod.Request.CPU}
		if byMemory {
			t.memory = d.Pod.Request.Memory
		}
		key := fmt.Sprint(t, d.Pod.Allowed())
		if known[key] == nil {
			known[key] = &group{t, d.Pod.Allowed()}
			groups = append(groups, known[key])
		}
		known[key].weight, total = known[key].weight+float64(d.Pods), total+float64(d.Pods)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.weight, a.weight) })
	kept, covered := 0, 0.0
	for ; kept < min(most, len(groups)) && covered < cover*total; kept++ {
		covered += groups[kept].weight
	}
	allowed, barred = make([][]typical, len(fleet.Pools)), make([]float64, len(fleet.Pools))
	for _, g := range groups[:kept] {
		g.weight /= covered
		for pool := range fleet.Pools {
			if _, found := slices.BinarySearch(g.pools, sim.PoolID(pool)); found {
				allowed[pool] = append(allowed[pool], g.typical)
			} else {
				barred[pool] += g.weight
			}
		}
	}
	for _, list := range allowed {
		slices.SortStableFunc(list, func(a, b typical) int { return cmp.Compare(a.gpu, b.gpu) })
	}
	return allowed, barred
}

// fit is how a node's devices suit one amount of GPU.
type fit struct {
	gpu units.Milli
	// tooSmall is what is free on the devices that cannot take it, and copies how many times the others can.
	tooSmall float64
	copies   int64
}

func (r *room) fitOf(gpu units.Milli) fit {
	f, each := fit{gpu: gpu}, uint16(min(gpu, units.Whole))
	for _, free := range r.devices {
		if free < each {
			f.tooSmall += float64(free)
		} else if each > 0 {
			f.copies += int64(free / each)
		}
	}
	f.copies /= max(1, int64(gpu/units.Whole))
	return f
}

// fragmentation is the measure of Weng et al., "Beware of Fragmentation" (USENIX ATC '23):
// the free GPU that a pod drawn from the typical ones could not use.
type fragmentation struct {
	allowed [][]typical
	barred  []float64
	shuffled
}

// FGD is fragmentation gradient descent.
func FGD(fleet *sim.Fleet, demands []sim.Demand) sim.Placement {
	allowed, barred := typicals(fleet, demands, 0.95, false)
	return newScorer(fleet, &fragmentation{allowed: allowed, barred: barred})
}

func (m *fragmentation) waste(r *room) float64 {
	free := float64(r.GPU)
	waste := m.barred[r.pool] * free
	var f fit
	for _, t := range m.allowed[r.pool] {
		if t.gpu != f.gpu {
			f = r.fitOf(t.gpu)
		}
		if f.copies == 0 || t.cpu > r.CPU {
			waste += t.weight * free
		} else {
			waste += t.weight * f.tooSmall
		}
	}
	return waste
}

// cost is the paper's score, truncated as kube-scheduler's are. The ties that this makes are part of its result.
func (*fragmentation) cost(gained float64, _ *room) int64 {
	return -int64(100 / (1 + math.Exp(gained/float64(units.Whole))))
}
