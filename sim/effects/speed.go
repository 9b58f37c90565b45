// Package effects plugs the pure models into a run, as changes to jobs' rates and pauses in their work.
package effects

import "github.com/rackcast/rackcast/sim"

// starts gathers the running jobs whose pods are new to an effect.
type starts struct{ jobs []*sim.Job }

// placements are the changes after which a running job may be on other devices.
const placements = sim.JobStarted | sim.PodBound

func (s *starts) Watches() sim.ChangeKind { return placements }

func (s *starts) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind&placements != 0 && change.Job.State() == sim.Running {
		s.jobs = append(s.jobs, change.Job)
	}
}

// each passes on those that are still running, and forgets them all.
func (s *starts) each(visit func(*sim.Job)) {
	for i, job := range s.jobs {
		if job.State() == sim.Running && (i == 0 || job != s.jobs[i-1]) {
			visit(job)
		}
	}
	s.jobs = s.jobs[:0]
}

// Speed runs each pod at the rate of its type of GPU.
type Speed struct {
	starts
	// Ratios is by profile and then by pool.
	Ratios [][]float64
}

// Act implements sim.Effect.
func (s *Speed) Act(c sim.EffectControls) {
	s.each(func(job *sim.Job) {
		for _, pod := range job.Pods {
			if pod.State() == sim.Bound && pod.Shape.Request.GPU > 0 {
				c.SetFactor(pod, sim.GPUType, s.Ratios[job.Profile][pod.Node.Pool])
			}
		}
	})
}
