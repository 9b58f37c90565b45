package upstream

import "github.com/rackcast/rackcast/sim"

// Explain implements sim.Explainer.
func (s *Scheduler) Explain(_ *sim.Cluster, job *sim.Job, reason sim.Reason, _ func(int) string) sim.Hold {
	return s.controller.Explain(job, reason)
}
