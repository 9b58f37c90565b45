package effects

import (
	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Recut holds a job in start-up while the GPUs that are cut on demand change mode for it, and while its instances are made.
type Recut struct {
	modeSwitch, create units.Time
	starts
	numbers dirtyNodes
	// onDemand is by pool, modes by node and device, and ready by pod slot.
	onDemand []bool
	modes    [][]deviceMode
	ready    paged.Table[units.Time]
	// paused has jobs, by slot, in order of when they go on.
	paused pqueue.Queue
}

type deviceMode struct {
	cut     bool
	settled units.Time
}

// NewRecut returns the effect for one run, in which every GPU starts whole.
func NewRecut(fleet *sim.Fleet, modeSwitch, create units.Time) *Recut {
	r := &Recut{modeSwitch: modeSwitch, create: create, numbers: newDirtyNodes(fleet)}
	r.modes = make([][]deviceMode, len(r.numbers.marked))
	for id := range fleet.Pools {
		r.onDemand = append(r.onDemand, fleet.Pools[id].Division.Overlaps())
	}
	return r
}

// Watches implements sim.Effect.
func (*Recut) Watches() sim.ChangeKind {
	return placements | sim.JobStopped | sim.JobEnded | sim.NodeGone
}

// Notice implements sim.Effect.
func (r *Recut) Notice(c *sim.Cluster, change sim.Change) {
	switch r.starts.Notice(c, change); change.Kind {
	case sim.PodBound:
		*r.ready.At(change.Pod.Slot) = r.prepare(change.Pod, c.Now())
	case sim.JobStopped, sim.JobEnded:
		if r.paused.Has(change.Job.Slot) {
			r.paused.Remove(change.Job.Slot)
		}
	case sim.NodeGone:
		clear(r.modes[r.numbers.index(change.Node)])
	}
}

// prepare starts to ready a pod's devices, and returns when they will be.
func (r *Recut) prepare(pod *sim.Pod, now units.Time) units.Time {
	if !r.onDemand[pod.Node.Pool] {
		return now
	}
	modes, cut, ready := &r.modes[r.numbers.index(pod.Node)], pod.Shape.Request.Sliced > 0, now
	if *modes == nil {
		*modes = make([]deviceMode, r.numbers.gpus(pod.Node.Pool))
	}
	for _, device := range pod.Devices {
		mode := &(*modes)[device]
		if mode.cut != cut {
			*mode = deviceMode{cut, max(now, mode.settled) + r.modeSwitch}
		}
		ready = max(ready, mode.settled)
	}
	if cut {
		ready += r.create
	}
	return ready
}

// Act implements sim.Effect.
func (r *Recut) Act(c sim.EffectControls) {
	r.each(func(job *sim.Job) {
		ready := c.Now()
		for _, pod := range job.Pods {
			if pod.State() == sim.Bound {
				ready = max(ready, *r.ready.At(pod.Slot))
			}
		}
		if ready > c.Now() {
			c.Pause(job, sim.Startup)
			r.paused.Set(job.Slot, pqueue.Key{A: int64(ready), B: int64(job.Index)})
		}
	})
	for r.paused.Len() > 0 && units.Time(r.paused.FirstKey().A) <= c.Now() {
		c.Resume(c.Job(r.paused.First()))
		r.paused.Remove(r.paused.First())
	}
	if r.paused.Len() > 0 {
		c.WakeAt(units.Time(r.paused.FirstKey().A))
	}
}
