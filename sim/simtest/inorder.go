package simtest

import "github.com/rackcast/rackcast/sim"

// InOrder is a scheduler that starts whole jobs in order of arrival.
type InOrder struct{ waiting []*sim.Job }

// Watches implements sim.Scheduler.
func (*InOrder) Watches() sim.ChangeKind { return sim.JobReady | sim.PodGone }

// Notice implements sim.Scheduler.
func (s *InOrder) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind == sim.JobReady {
		s.waiting = append(s.waiting, change.Job)
	}
}

// Act implements sim.Scheduler.
func (s *InOrder) Act(c sim.SchedulerControls) {
	for ; len(s.waiting) > 0; s.waiting = s.waiting[1:] {
		job := s.waiting[0]
		slots, fits := c.Space().Plan(nil, job.Shape, (*sim.Space).Fullest)
		if !fits {
			return
		}
		c.CreatePods(job)
		for i, slot := range slots {
			c.Bind(job.Pods[i], slot.Node)
		}
	}
}
