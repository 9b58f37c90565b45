package effects

import (
	"math/bits"

	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Shares is what a fleet's slices are, and how its jobs take to them. Runs share it.
type Shares struct {
	sharing.Costs
	// Slices is by pool and kind, and Habits by profile.
	Slices [][]Slice
	Habits []Habits
}

// Slice is a kind of slice.
type Slice struct {
	Method sharing.Method
	// Instance is the share of a GPU that it and its mates are on, and Compute the most of a GPU that it may use.
	Instance, Compute units.Milli
}

// Habits are some jobs' traits. Busy may be nil.
type Habits struct {
	SliceSpeed float64
	Busy       *float64
}

// Sharing sets the rate of each pod that has slices by their size, and by the pods that work beside it.
type Sharing struct {
	*Shares
	dirty dirtyNodes
	// loads is by device and first mate, for the node in hand. It is zero between nodes.
	loads [][sim.MaxCells]float64
}

// NewSharing returns the effect for one run.
func NewSharing(shares *Shares, fleet *sim.Fleet) *Sharing {
	s := &Sharing{Shares: shares, dirty: newDirtyNodes(fleet)}
	for id := range fleet.Pools {
		if gpus := s.dirty.gpus(sim.PoolID(id)); fleet.Pools[id].Division != nil && gpus > len(s.loads) {
			s.loads = make([][sim.MaxCells]float64, gpus)
		}
	}
	return s
}

// Watches implements sim.Effect.
func (*Sharing) Watches() sim.ChangeKind { return workChanges }

// Notice implements sim.Effect.
func (s *Sharing) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Job.Shape.Sets[0].Pod.Request.Sliced > 0 {
		s.dirty.notice(change)
	}
}

// Act implements sim.Effect.
func (s *Sharing) Act(c sim.EffectControls) {
	for _, id := range s.dirty.list {
		node := c.Node(id)
		s.eachSlice(node, func(_ *sim.Pod, _ *Slice, job sharing.Job, load *float64) { *load += job.Busy })
		var last *sim.Pod
		var least float64
		s.eachSlice(node, func(pod *sim.Pod, slice *Slice, job sharing.Job, load *float64) {
			if speed := s.Speed(job, slice.Method, slice.Compute, max(0, *load-job.Busy)); pod != last || speed < least {
				last, least = pod, speed
				c.SetFactor(pod, sim.Sharing, max(slowest, speed))
			}
		})
		s.eachSlice(node, func(_ *sim.Pod, _ *Slice, _ sharing.Job, load *float64) { *load = 0 })
	}
	s.dirty.clear()
}

// eachSlice visits those of a node's working pods, pod by pod, with the load on the instance that each is on.
func (s *Sharing) eachSlice(node *sim.Node, visit func(*sim.Pod, *Slice, sharing.Job, *float64)) {
	division := s.dirty.fleet.Pools[node.ID.Pool].Division
	for pod := range node.Pods() {
		if pod.Shape.Request.Sliced == 0 || !working(pod) {
			continue
		}
		habits := &s.Habits[pod.Job.Profile]
		for _, number := range pod.Places {
			place := &division.Places[number]
			if place.Kind == sim.WholeDevice {
				continue
			}
			slice := &s.Slices[node.ID.Pool][place.Kind]
			recorded := min(units.Whole, pod.Job.GPUs*division.Share(number)/pod.Job.Shape.GPUs) // Its part of what the job asked for.
			job := sharing.Job{Recorded: recorded, Busy: min(1, recorded.Float()/slice.Instance.Float()), SliceSpeed: habits.SliceSpeed}
			if habits.Busy != nil {
				job.Busy = *habits.Busy
			}
			visit(pod, slice, job, &s.loads[place.Device][bits.TrailingZeros64(place.Mates)%sim.MaxCells])
		}
	}
}
