package results

import (
	"cmp"

	"github.com/rackcast/rackcast/sim"
)

// Faults counts the losses of nodes or GPUs in the window, and the running jobs that they stopped.
type Faults struct {
	Count         int `json:"count"`
	Interruptions int `json:"interruptions"`
}

// CountFaults returns the function that is told of each fault.
func (r *Recorder) CountFaults() func(jobs int) {
	r.faults = new(Faults)
	return r.counter(r.faults)
}

// CountSpot returns the function that is told of each spot node that is taken back.
func (r *Recorder) CountSpot() func(node sim.NodeID, jobs int) {
	r.spot = cmp.Or(r.spot, new(Faults))
	count := r.counter(r.spot)
	return func(node sim.NodeID, jobs int) {
		r.meter.lifeOf(node).taken = true
		count(jobs)
	}
}

func (r *Recorder) counter(f *Faults) func(jobs int) {
	return func(jobs int) {
		if t := r.timeline; t.now >= r.subject.Warmup && t.period != sim.InDrain {
			f.Count, f.Interruptions = f.Count+1, f.Interruptions+jobs
		}
	}
}
