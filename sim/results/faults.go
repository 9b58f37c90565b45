package results

import "github.com/rackcast/rackcast/sim"

// Faults counts the failures of nodes and GPUs in the window, and the running jobs that they stopped.
type Faults struct {
	Count         int `json:"count"`
	Interruptions int `json:"interruptions"`
}

// CountFaults returns the function that is told of each fault.
func (r *Recorder) CountFaults() func(jobs int) {
	r.faults = new(Faults)
	return func(jobs int) {
		if t := r.timeline; t.now >= r.subject.Warmup && t.period != sim.InDrain {
			r.faults.Count, r.faults.Interruptions = r.faults.Count+1, r.faults.Interruptions+jobs
		}
	}
}
