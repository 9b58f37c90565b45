package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

// mostMeteredFleets bounds a plan in which a fleet's cost is known only once it has run.
const mostMeteredFleets = 5000

// transferLine stands for the transfers between sites, among a fleet's pools.
const transferLine = "data transfer"

// linesIn returns a fleet's lines, with the metered ones at their means over some runs.
func (t *trials) linesIn(p point, runs []*results.Summary) []Line {
	lines := t.lines(p, nil)
	if !t.metered {
		return lines
	}
	transfer := Line{Pool: transferLine, Metered: true}
	for _, run := range runs {
		hours := float64(len(runs)) * (run.Window.End - run.Window.Start) / units.Hour.Seconds()
		for _, pool := range run.Inputs.Fleet {
			at, total := slices.IndexFunc(lines, func(l Line) bool { return l.Pool == pool.Name }), run.Pools[pool.Name].Cost.Total
			if at < 0 { // The autoscaler made it.
				at, lines = len(lines), append(lines, Line{Pool: pool.Name, GPU: pool.GPU, GPUs: pool.GPUs, Capacity: pool.Capacity, Max: pool.Max, Price: *cmp.Or(pool.Price, new(units.USD)), Metered: true})
			}
			if lines[at].Metered && total != nil {
				lines[at].billed += *total * units.USD(cost.HoursPerMonth/hours)
			}
		}
		for _, site := range slices.Sorted(maps.Keys(run.Sites)) {
			transfer.billed += run.Sites[site].TransferCost * units.USD(cost.HoursPerMonth/hours)
		}
	}
	if transfer.billed > 0 {
		lines = append(lines, transfer)
	}
	return lines
}

// measured returns a fleet's lines on those of the study's own replicates that it has been judged on.
func (t *trials) measured(p point) []Line { return t.linesIn(p, t.all[p].sample(own).Runs) }

func (t *trials) spending(p point) float64 { return totalsOf(t.measured(p)).spending }

func (t *trials) compareSpending(p, q point) int {
	return cmp.Or(cmp.Compare(t.spending(p), t.spending(q)), cmp.Compare(t.rank[p], t.rank[q]))
}

// clearlyDearer pairs the replicates that a fleet has had with the best one's.
func (t *trials) clearlyDearer(p, best point) bool {
	if best == nowhere || t.all[p].seen[own] < 3 {
		return false
	}
	var more figure.Series
	for i := range t.all[p].seen[own] {
		in := func(p point) float64 { return totalsOf(t.linesIn(p, t.all[p].hands[own].Runs[i:i+1])).spending }
		more.Values = append(more.Values, figure.Value(in(p)-in(best)))
	}
	return more.Estimate().At(clearly).Low > 0
}

// race returns the cheapest fleet that passes, within the limits or regardless of them. More nodes may cost more or less,
// so it presumes nothing: it runs every fleet whose fixed nodes alone cost less than the best so far.
func (t *trials) race(deepest depth, limited bool) (point, error) {
	const width = 8
	best := nowhere
	for batch := range slices.Chunk(t.byCost, width) {
		batch = slices.DeleteFunc(slices.Clone(batch), func(p point) bool {
			return limited && !t.allowed[p] || best != nowhere && totalsOf(t.lines(p, nil)).spending >= t.spending(best)
		})
		t.of(batch...)
		for open := slices.Clone(batch); len(open) > 0; {
			open = slices.DeleteFunc(open, func(p point) bool {
				f := t.all[p]
				return f.failed() || f.seen[own] == t.Design.Replicates || t.clearlyDearer(p, best)
			})
			if err := t.look(t.of(open...), func(f *trial) counts { return t.nextLook(f.seen, replicated) }); err != nil {
				return nowhere, err
			}
		}
		slices.SortFunc(batch, t.compareSpending)
		for _, p := range batch {
			f := t.all[p]
			if f.failed() || f.seen[own] < t.Design.Replicates || best != nowhere && t.compareSpending(p, best) > 0 || limited && !t.affordable(p) {
				continue
			}
			if _, err := t.test([]point{p}, deepest); err != nil {
				return nowhere, err
			} else if !f.failed() {
				best = p
			}
		}
	}
	return best, nil
}

func (t *trials) affordable(p point) bool { return t.Limits.exceeded(totalsOf(t.measured(p))) == nil }

// judged returns the fleets that have a verdict, the cheapest first.
func (t *trials) judged() []point {
	return slices.SortedFunc(func(yield func(point) bool) {
		for p, f := range t.all {
			if f.depth > untried && !yield(p) {
				return
			}
		}
	}, t.compareSpending)
}

// answerByRuns is answer, for fleets whose costs depend on their runs.
func (t *trials) answerByRuns() (Answer, error) {
	a := Answer{Growth: t.growth}
	s, err := t.begin(0)
	if err != nil {
		return a, err
	}
	if window := t.all[t.top(0)].hands[own].Runs[0].Window; window.Until == results.UntilBatchEnd || window.End == window.Start {
		return a, problem.Problem{Field: "horizon", Message: "is required, since these fleets are billed by use, and a batch has no span over which to compare their costs"}
	}
	best, shown, misses := nowhere, nowhere, []point(nil)
	// The miss that is shown gets all its replicates, which may acquit it or change its cost.
	for reviewed := map[point]bool{}; !reviewed[shown] || len(reviewed) == 0; {
		if reviewed[shown] = true; shown != nowhere {
			if _, err = t.review(shown); err != nil {
				return a, err
			}
		}
		if best, err = t.race(s.deepest, true); err != nil {
			return a, err
		}
		misses = slices.DeleteFunc(t.judged(), func(p point) bool {
			return !t.all[p].failed() || !t.affordable(p) || best != nowhere && t.compareSpending(p, best) > 0
		})
		if shown = nowhere; len(misses) > 0 && best != nowhere {
			shown = misses[len(misses)-1]
		} else if len(misses) > 0 {
			shown = slices.MinFunc(misses, func(p, q point) int { return t.all[p].compareMisses(t.all[q]) })
		}
	}
	if a.Best, a.Failed = t.fleet(best), len(misses); best != nowhere {
		a.NextCheaper = t.fleet(shown)
	} else if a.Closest = t.fleet(shown); t.Limits != (Limits{}) {
		beyond, err := t.race(s.deepest, false)
		if a.BeyondLimits = t.fleet(beyond); err != nil {
			return a, err
		}
	}
	for _, p := range t.judged() {
		a.Tried = append(a.Tried, t.attempt(p))
	}
	return a, nil
}
