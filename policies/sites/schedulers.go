package sites

import (
	"slices"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// schedulers is a scheduler for each site, so that the head of one's queue holds up no other's.
type schedulers struct {
	*Map
	bySite []sim.Scheduler
}

// Schedulers returns one scheduler that stands for one at each site. Each hears only of its own site's jobs being ready.
func (m *Map) Schedulers(newScheduler func() sim.Scheduler) sim.Scheduler {
	s := &schedulers{Map: m}
	for range m.Sites {
		s.bySite = append(s.bySite, newScheduler())
	}
	return s
}

func (s *schedulers) of(job *sim.Job) sim.Scheduler {
	return s.bySite[s.SiteOf[job.Grant.Shape.Pools[0]]]
}

func (s *schedulers) Watches() sim.ChangeKind { return s.bySite[0].Watches() }

func (s *schedulers) Notice(c *sim.Cluster, change sim.Change) {
	if change.Kind == sim.JobReady {
		s.of(change.Job).Notice(c, change)
		return
	}
	for _, scheduler := range s.bySite {
		scheduler.Notice(c, change)
	}
}

// Act lets the first site go last, since the engine keeps only the last word on which job blocks a queue.
func (s *schedulers) Act(c sim.SchedulerControls) {
	for _, scheduler := range slices.Backward(s.bySite) {
		scheduler.Act(c)
	}
}

// Explain implements sim.Explainer.
func (s *schedulers) Explain(c *sim.Cluster, job *sim.Job, reason sim.Reason, id func(int) string) sim.Hold {
	if job.Grant.Shape != nil {
		if explainer, can := s.of(job).(sim.Explainer); can {
			return explainer.Explain(c, job, reason, id)
		}
	}
	return sim.Hold{}
}

// Assumptions implements policies.Assumer.
func (s *schedulers) Assumptions() (all []results.Assumption) {
	for _, scheduler := range s.bySite {
		if assumer, can := scheduler.(policies.Assumer); can {
			all = append(all, assumer.Assumptions()...)
		}
	}
	return slices.Compact(all)
}
