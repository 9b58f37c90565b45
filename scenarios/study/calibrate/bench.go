package calibrate

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// bench loads and replays variants of one scenario.
type bench struct {
	Request
	cache  scenarios.Cache
	base   *scenarios.Scenario
	record *record
	// Of the trials asked for, so many are done, and so many of those were run.
	asked, done, runs int
}

func newBench(ctx context.Context, request Request) (b *bench, err error) {
	b = &bench{Request: request}
	if b.base, err = b.load(ctx, nil); err != nil {
		return nil, err
	}
	b.Workers = cmp.Or(b.Workers, runtime.GOMAXPROCS(0))
	b.record, err = newRecord(b.base, request.Split)
	return b, err
}

func (b *bench) load(ctx context.Context, overrides []string) (*scenarios.Scenario, error) {
	source := b.Source
	source.Overrides = slices.Concat(source.Overrides, overrides)
	s, err := b.cache.Load(ctx, source, b.Policies)
	if err != nil {
		return nil, err
	}
	names := &s.Policy.Names
	for _, role := range [...]results.Role{names.Admission, names.Scheduler, names.Autoscaler} {
		if policies.Engine(role.Engine) == policies.Upstream && !b.NoFit {
			return nil, problem.Newf("%s would run on its upstream engine, which is too slow for a fit; pass --no-fit to compare the scenario as it is", role.Name)
		}
	}
	if b.base != nil && (s.Jobs.Len() != b.base.Jobs.Len() || s.Horizon != b.base.Horizon) {
		return nil, problem.Newf("a setting that is fitted must not add or remove jobs")
	}
	return s, nil
}

// strands reports whether a variant could never run a job that is compared. That would hide its wait.
func (b *bench) strands(s *scenarios.Scenario) bool {
	workload := s.Workload(sim.NewShapes(&s.Fleet))
	return slices.ContainsFunc(b.record.jobs, func(j job) bool { return workload.Job(j.row).Shape == nil })
}

// replay is a run's side of the record.
type replay struct {
	// waits are to the first start or, for a job that had none, to the end of the run.
	waits   []units.Time
	held    steps
	summary *results.Summary
}

// replay runs the jobs submitted before a time.
func (b *bench) replay(ctx context.Context, s *scenarios.Scenario, before units.Time) (r replay, err error) {
	whole, cut := before == units.Forever, *s
	if !whole {
		cut.Horizon, cut.Drain = before, nil
	}
	byRow := make([]units.Time, s.Jobs.Len())
	watcher := scenarios.Watcher{NoHeat: true, Ended: func(job *sim.Record) {
		if byRow[job.Index] = job.Waited(); job.Start == units.Unknown {
			return
		}
		if byRow[job.Index] = job.Start - job.Submit; whole && b.record.resource != "GPU" {
			end := job.End
			if end == units.Unknown {
				end = units.Forever
			}
			r.held.add(job.Submit+job.Waited(), end, b.record.sizeOf(s.Jobs, new(s.Jobs.Job(job.Index))))
		}
	}}
	if whole && b.record.resource == "GPU" {
		watcher.Elapsed = func(_ sim.Period, from, to units.Time, gauges *sim.Gauges) { r.held.add(from, to, gauges.Allocated) }
	}
	result, err := cut.Watch(ctx, watcher)
	if err != nil {
		return r, err
	}
	for _, j := range b.record.jobs {
		r.waits = append(r.waits, byRow[j.row])
	}
	r.held.seal()
	r.summary = &result.Summary
	return r, nil
}
