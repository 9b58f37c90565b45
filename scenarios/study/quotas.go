package study

import "github.com/rackcast/rackcast/sim/results"

// KeepsQuotas reports whether two runs admit jobs under the same nominal quotas, though their fleets differ in GPUs.
func KeepsQuotas(a, b *results.Summary) bool {
	totals := func(s *results.Summary) (gpus int, quota float64) {
		for _, pool := range s.Inputs.Fleet {
			gpus += pool.Nodes * pool.GPUs
		}
		for _, queue := range s.Queues {
			quota += queue.Nominal
		}
		return gpus, quota
	}
	gpusA, quotaA := totals(a)
	gpusB, quotaB := totals(b)
	return a.Inputs.Policy.Admission.Upstream != "" && gpusA != gpusB && quotaA > 0 && quotaA == quotaB
}
