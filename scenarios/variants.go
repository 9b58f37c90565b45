package scenarios

import (
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
)

// WithEngine returns the scenario with every system on one engine. A role whose settings the fast
// engine does not cover runs upstream all the same, and Policy.Names says why.
func (s *Scenario) WithEngine(engine policies.Engine) *Scenario {
	variant, stale := *s, s.Policy.Fallbacks()
	variant.Policy = s.Policy.WithEngine(engine)
	remarks := slices.DeleteFunc(slices.Clone(s.Inputs.Remarks), func(remark string) bool { return slices.Contains(stale, remark) })
	variant.Inputs.Remarks = slices.Concat(remarks, variant.Policy.Fallbacks())
	return &variant
}

// Pick is one of a scenario's jobs, with other times.
type Pick struct {
	// Job is its index in Scenario.Jobs.
	Job          int
	Submit, Work units.Time
}

// Excerpt returns the scenario with only the given jobs, which are in order of submission, and with no warmup, horizon
// or limit on the drain. Its runs number jobs by their place among the picks, while Jobs stays the whole table.
func (s *Scenario) Excerpt(picks []Pick) *Scenario {
	variant := *s
	variant.excerpt, variant.Warmup, variant.Horizon, variant.Drain = append([]Pick{}, picks...), 0, 0, nil
	return &variant
}

// JobID returns the id of the job that has an index in a run.
func (s *Scenario) JobID(index int) string {
	if s.excerpt != nil {
		index = s.excerpt[index].Job
	}
	return s.Jobs.ID(index)
}

func (s *Scenario) jobCount() int {
	if s.excerpt != nil {
		return len(s.excerpt)
	}
	return s.Jobs.Len()
}

// excerpt is the picked jobs of a workload.
type excerpt struct {
	all   *workload
	picks []Pick
}

func (e excerpt) Len() int                { return len(e.picks) }
func (e excerpt) Submit(i int) units.Time { return e.picks[i].Submit }

func (e excerpt) Job(i int) sim.JobSpec {
	job := e.all.Job(e.picks[i].Job)
	job.Work = e.picks[i].Work
	return job
}
