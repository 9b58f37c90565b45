package effects

import "github.com/rackcast/rackcast/sim"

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
