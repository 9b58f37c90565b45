package scenarios

import (
	"slices"
	"strconv"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/services"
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
	variant.Warmup, variant.Horizon, variant.Drain = 0, 0, nil
	variant.excerpt = &excerpt{picks: slices.Clone(picks), later: s.Jobs.Len()}
	return &variant
}

// Then returns an excerpt with all the jobs from one on after its picks. Any that are due before a time are submitted at it.
func (s *Scenario) Then(first int, earliest units.Time) *Scenario {
	variant := *s
	variant.excerpt = &excerpt{s.excerpt.picks, first, earliest}
	return &variant
}

// JobID returns the id of the job that has an index in a run.
func (s *Scenario) JobID(index int) string {
	if lane, number, is := services.ReplicaAt(index, len(s.lanes)); is {
		return s.lanes[lane].name + "/replica-" + strconv.Itoa(number)
	}
	if s.excerpt != nil {
		index = s.excerpt.job(index)
	}
	return s.Jobs.ID(index)
}

func (s *Scenario) jobCount() int {
	if s.excerpt != nil {
		return len(s.excerpt.picks) + s.Jobs.Len() - s.excerpt.later
	}
	return s.Jobs.Len()
}

// excerpt is some picked jobs, and then those from later on.
type excerpt struct {
	picks    []Pick
	later    int
	earliest units.Time
}

// job returns the index in Scenario.Jobs of a run's job.
func (e *excerpt) job(i int) int {
	if i < len(e.picks) {
		return e.picks[i].Job
	}
	return e.later + i - len(e.picks)
}

type excerptJobs struct {
	all *workload
	excerpt
}

func (e excerptJobs) Len() int { return e.all.scenario.jobCount() }

func (e excerptJobs) Submit(i int) units.Time {
	if i < len(e.picks) {
		return e.picks[i].Submit
	}
	return max(e.earliest, e.all.Submit(e.job(i)))
}

func (e excerptJobs) Job(i int) sim.JobSpec {
	job := e.all.Job(e.job(i))
	if i < len(e.picks) {
		job.Work = e.picks[i].Work
	}
	return job
}
