package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

// justAfter returns a time that is after one instant and not after the next, on a whole second if it can.
func justAfter(now, next units.Time) units.Time {
	if second := (now/units.Second + 1) * units.Second; second <= next {
		return second
	}
	return now + 1
}

// peak is the first time at which a level was at its highest.
type peak struct {
	level int64
	at    units.Time
}

func (p *peak) note(level int64, from, to units.Time) {
	if level > p.level {
		// Before the next instant, so that the jobs that end then still have work left.
		*p = peak{level, justAfter(from, max(from+1, to-1))}
	}
}

// findPeak returns a time at which most jobs waited or, if none ever did, most GPUs were allocated.
// A peak in the warm-up counts only if there is none after it.
func findPeak(ctx context.Context, fast *scenarios.Scenario, budget time.Duration, effort *Effort) (units.Time, error) {
	var backlog, allocation, earlyBacklog, earlyAllocation peak
	began := time.Now()
	_, err := watch(ctx, fast, budget, scenarios.Watcher{
		Elapsed: func(period sim.Period, from, to units.Time, gauges *sim.Gauges) {
			waiting, allocated := &backlog, &allocation
			if period == sim.InWarmup {
				waiting, allocated = &earlyBacklog, &earlyAllocation
			}
			waiting.note(int64(gauges.WaitingJobs), from, to)
			allocated.note(int64(gauges.Allocated), from, to)
		},
		Halt: func(_, next units.Time) units.Time {
			if effort.SearchCut = next != units.Forever && spent(budget, began); effort.SearchCut {
				return next
			}
			return units.Forever
		},
	})
	if errors.Is(err, errOverrun) {
		effort.SearchCut = true
	} else if err != nil {
		return 0, err
	}
	if at := cmp.Or(backlog.at, earlyBacklog.at); at > 0 {
		effort.Start = AtPeakBacklog
		return at, nil
	}
	at := cmp.Or(allocation.at, earlyAllocation.at)
	if at > 0 {
		effort.Start = AtPeakAllocation
	}
	return at, nil
}

// present is a job that was in the fleet at the start of a stretch.
type present struct {
	scenarios.Pick
	// podGPUs is what its largest pod holds, or waits.
	podGPUs units.Milli
}

const waits units.Milli = -1

// resume returns the scenario as from a time. The jobs that a run has at that time are submitted again, each a microsecond
// after the last: those running first, with the work that they have left, and then those waiting. The later jobs follow.
func resume(ctx context.Context, fast *scenarios.Scenario, from units.Time) (*scenarios.Scenario, Stretch, error) {
	jobs, err := presentAt(ctx, fast, from)
	if err != nil {
		return nil, Stretch{}, err
	}
	// Large pods go first, since small ones placed afresh could leave them no node.
	slices.SortFunc(jobs, func(a, b present) int {
		return cmp.Or(cmp.Compare(b.podGPUs, a.podGPUs), cmp.Compare(a.Job, b.Job))
	})
	stretch, picks := Stretch{From: from.Seconds()}, make([]scenarios.Pick, len(jobs))
	for i, job := range jobs {
		picks[i] = scenarios.Pick{Job: job.Job, Submit: from + units.Time(i), Work: job.Work}
		if job.podGPUs != waits {
			stretch.Running++
		}
	}
	stretch.Waiting = len(jobs) - stretch.Running

	all, rebuilt := fast.Jobs, from+units.Time(len(jobs))
	later := sort.Search(all.Len(), func(i int) bool { return all.Submit(i) >= from })
	if fast.Horizon > 0 && from >= fast.Horizon {
		later = all.Len()
	}
	resumed := fast.Excerpt(picks).Then(later, rebuilt)
	if resumed.Warmup, resumed.Drain = from, fast.Drain; fast.Horizon > 0 {
		resumed.Horizon = max(fast.Horizon, rebuilt+1)
	}
	return resumed, stretch, nil
}

func presentAt(ctx context.Context, fast *scenarios.Scenario, at units.Time) (jobs []present, err error) {
	if at == 0 {
		return nil, nil
	}
	reached := false
	result, err := watch(ctx, fast, 0, scenarios.Watcher{
		Halt: func(_, next units.Time) units.Time {
			reached = next >= at
			return at
		},
		Ended: func(record *sim.Record) {
			if record.Outcome != sim.Unfinished || !record.Arrived() {
				return
			}
			job := present{Pick: scenarios.Pick{Job: record.Index, Work: record.Standing.Remaining}, podGPUs: waits}
			for _, set := range record.Shape.Sets {
				if record.Standing.State == sim.Running {
					job.podGPUs = max(job.podGPUs, set.Pod.Request.GPU)
				}
			}
			jobs = append(jobs, job)
		},
	})
	if err != nil {
		return nil, err
	}
	s, last := &result.Summary, fast.Jobs.LastSubmit()
	if arrivalsOver := at > last || fast.Horizon > 0 && at >= fast.Horizon; !reached || len(jobs) == 0 && arrivalsOver {
		return nil, problem.Problem{Field: "--from", Message: fmt.Sprintf("the run is over by %v: its last job to end does so at %v", at, units.FromSeconds(s.Makespan))}
	}
	return jobs, nil
}
