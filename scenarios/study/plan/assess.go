package plan

import (
	"regexp"
	"slices"

	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

// clearly is the confidence at which a fleet's remaining replicates are not worth running.
const clearly = 0.99

// Check is a requirement on a fleet. Met covers the fresh replicates too.
type Check struct {
	figure.Check
	// Fresh is from the replicates that confirm a winner, which played no part in finding it.
	Fresh *figure.Estimate `json:"fresh,omitempty"`
	// Pooled is from both together.
	Pooled figure.Estimate `json:"pooled"`
	// HeldIn counts the replicates, fresh ones too, that meet the requirement on their own.
	HeldIn int `json:"held_in"`
}

// assess gives a fleet its verdict on the replicates seen.
func (t *trials) assess(f *trial, unavoidable [2][]int) {
	all := t.Design.Replicates
	f.checks, f.sheds, f.verdict = nil, t.sheds(f, unavoidable), verdict{depth: screened}
	if f.seen == (counts{all, all}) {
		f.depth = confirmed
	} else if f.seen[own] == all {
		f.depth = replicated
	}
	f.tooSmall = f.sheds != ""
	both := figure.Sample{Runs: slices.Concat(f.sample(own).Runs, f.sample(fresh).Runs), Recorded: f.hands[own].Recorded}
	for _, requirement := range t.Design.Requirements {
		for _, judged := range requirement.Check(f.sample(own)) {
			check := Check{Check: judged}
			check.Met, check.Pooled = check.Holds(check.First), both.Values(check.Figure).Estimate()
			for h := range f.hands {
				series := f.sample(hand(h)).Values(check.Figure)
				check.Met = check.Met && !fails(check.Requirement, series, all)
				check.HeldIn += len(slices.DeleteFunc(slices.Clone(series.Values), func(v figure.Value) bool { return !check.Holds(v) }))
				if hand(h) == fresh && len(series.Values) > 0 {
					check.Fresh = new(series.Estimate())
				}
			}
			if f.checks = append(f.checks, check); !check.Met {
				large := wantsFewerNodes(check)
				f.tooLarge, f.tooSmall = f.tooLarge || large, f.tooSmall || !large
			}
		}
	}
}

// sheds judges the study's own replicates, and then all together. Those not yet seen are taken to go
// as replicate 0 did, so that a fault must be in most of them all.
func (t *trials) sheds(f *trial, unavoidable [2][]int) string {
	hoped, fewest := figure.Sample{Recorded: f.hands[own].Recorded}, []int{}
	for h, seen := range f.seen {
		if seen == 0 {
			break
		}
		unseen := t.Design.Replicates - seen
		if f.seen == (counts{1, 0}) {
			unseen = 0
		}
		hoped.Runs = slices.Concat(hoped.Runs, f.sample(hand(h)).Runs, slices.Repeat(f.hands[own].Runs[:1], unseen))
		fewest = slices.Concat(fewest, unavoidable[h], slices.Repeat(unavoidable[own][:1], unseen))
		if sheds := hoped.Sheds(fewest); sheds != "" {
			return sheds
		}
	}
	return ""
}

// fails reports whether the mean of a hand misses a limit or, if only some of its replicates are in, clearly would.
func fails(r figure.Requirement, some figure.Series, all int) bool {
	e := some.Estimate().At(clearly)
	if len(some.Values) == all || e.Unserved > 0 {
		return !r.Holds(e.Mean)
	}
	var sum figure.Value
	for _, value := range some.Values {
		if !value.IsEmpty() {
			sum += value
		}
	}
	if r.Relation != figure.AtLeast && r.Relation != figure.Over && sum/figure.Value(all) > r.Limit {
		return true // No figure is below zero.
	}
	return r.Relation != figure.Equal && r.Excess(e.Low) > 0 && r.Excess(e.High) > 0
}

var (
	risesWithNodes = regexp.MustCompile(`(^|\.)(capacity|idle|per_useful_gpu_hour|(cost|showback)\.total|gpu_hours\.unused)$`)
	fallsWithNodes = regexp.MustCompile(`(^|\.)(allocation|goodput)$`)
)

// wantsFewerNodes reports whether a check that is not met is likelier to be on a smaller fleet.
func wantsFewerNodes(check Check) bool {
	if check.First.IsEmpty() {
		return false
	}
	if check.Relation == figure.AtLeast || check.Relation == figure.Over {
		return fallsWithNodes.MatchString(check.Path)
	}
	return risesWithNodes.MatchString(check.Path)
}

// meanDemand returns the GPUs that a run's jobs would keep busy throughout its window, or 0 if that has no fixed length.
func meanDemand(s *results.Summary) float64 {
	hours := (s.Window.End - s.Window.Start) / 3600
	if s.Window.Until == results.UntilBatchEnd || hours == 0 {
		return 0
	}
	return s.GPUHours.Useful / hours
}
