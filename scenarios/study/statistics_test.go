package study_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
)

const trials = 300

// queue is M/M/4 at 60% load: 2.4 jobs an hour, of an hour each, from two teams.
func queue(seed int, overrides ...string) scenarios.Source {
	return scenarios.Source{Path: "queue.yaml", Overrides: overrides, Text: fmt.Appendf(nil, `
seed: %d
warmup: 1d
fleet: [{name: gpu, nodes: 4, gpu: H100, gpus: 1, price: 2}]
workload:
  - generate:
      span: 20d
      rate: 2.4
      teams: [{name: a}, {name: b}]
      arrivals: {poisson: true}
      duration: {distribution: exponential, mean: 1h}
      sizes: [{gpus: 1}]
`, seed)}
}

func compared(t *testing.T, before, after scenarios.Source) []study.Change {
	variants := []*study.Variant{{Name: "before", Source: before}, {Name: "after", Source: after}}
	return must(study.Compare(t.Context(), &study.Runner{Policies: studyPolicies()}, "queue", variants, nil, 10)).Contrasts[0].Changes
}

// A true rate of 5% gives over 22 of 300 about one time in forty.
func TestFalseAlarmsAreRare(t *testing.T) {
	t.Parallel()
	alarms := 0
	for trial := range trials {
		changes := compared(t, queue(2*trial), queue(2*trial+1))
		if slices.ContainsFunc(changes, func(change study.Change) bool { return change.Finding != study.Unclear }) {
			alarms++
		}
		for _, change := range changes {
			if holdsZero := change.Difference.Low <= 0 && change.Difference.High >= 0; holdsZero != (change.Finding == study.Unclear) {
				t.Fatalf("the verdict and the interval disagree: %+v", change)
			}
		}
	}
	if t.Logf("%d of %d comparisons have a verdict", alarms, trials); alarms > 22 {
		t.Fail()
	}
}

// Jobs that are 10% longer raise goodput by 10%, and waits by more.
func TestAPlantedEffectIsFound(t *testing.T) {
	t.Parallel()
	const longer, seeds = "workload.0.generate.duration.mean=66m", 50
	found := func(changes []study.Change, path string, finding study.Finding) int {
		return len(slices.DeleteFunc(slices.Clone(changes), func(change study.Change) bool { return change.Path != path || change.Finding != finding }))
	}
	var paired, independent int
	for trial := range seeds {
		changes := compared(t, queue(2*trial), queue(2*trial, longer))
		paired += found(changes, "goodput", study.Better) * found(changes, "wait_s.mean", study.Worse) * found(changes, "teams.b.wait_s.p95", study.Worse)
		independent += found(compared(t, queue(2*trial), queue(2*trial+1, longer)), "goodput", study.Better)
	}
	if t.Logf("found in %d of %d paired comparisons, and in %d on independent draws", paired, seeds, independent); paired < seeds || independent < seeds*3/5 {
		t.Fail()
	}
}

// 95% of 300 is 285, with a standard deviation of 3.8.
func TestIntervalsCoverErlangsMeanWait(t *testing.T) {
	t.Parallel()
	const servers, offered = 4, 2.4
	blocking := 1.0
	for k := 1.0; k <= servers; k++ {
		blocking = offered * blocking / (k + offered*blocking)
	}
	waiting := blocking / (1 - offered/servers*(1-blocking))
	want, covered := figure.Value(3600*waiting/(servers-offered)), 0
	for trial := range trials {
		runner := study.Runner{Policies: studyPolicies()}
		sample := must(runner.Sample(t.Context(), []*study.Variant{{Source: queue(1000 + trial)}}, 10))[0]
		if e := sample.Values(figure.Must("wait_s.mean")).Estimate(); e.Low <= want && want <= e.High {
			covered++
		}
	}
	if t.Logf("%d of %d intervals hold %.1f s", covered, trials, want); covered < 274 || covered > 296 {
		t.Fail()
	}
}

func ruling(t *testing.T, candidate, baseline scenarios.Source, flags study.Flags) *study.Ruling {
	gate := study.Gate{Design: must(study.NewDesign(candidate, flags)), MostReplicates: 40}
	if baseline.Text != nil {
		gate.Rival = must(study.NewDesign(baseline, study.Flags{}))
	}
	return must(gate.Run(t.Context(), &study.Runner{Policies: studyPolicies()}))
}

// The mean wait is 646 s. A limit on either side of it, and too near to tell, must seldom be called either way.
func TestNoiseNeitherFailsNorPassesAGate(t *testing.T) {
	t.Parallel()
	const seeds = 30
	outcomes := map[study.Outcome]int{}
	for seed := range seeds {
		r := ruling(t, queue(seed), scenarios.Source{}, study.Flags{Require: []string{"wait_s.mean<=646"}})
		if check := r.Requirements[0]; check.Holds(check.First) { // Otherwise replicate 0 fails it, as it must.
			outcomes[r.Outcome]++
		} else if r.Outcome != study.Failed {
			t.Errorf("replicate 0 gave %v, and the gate %s", check.First, r.Outcome)
		}
		if r.Outcome == study.Undecided && r.Replicates != 40 {
			t.Errorf("it gave up after %d replicates", r.Replicates)
		}
	}
	if outcomes[study.Passed] > 2 || outcomes[study.Failed] > 2 || outcomes[study.Undecided] < 10 {
		t.Errorf("at the limit: %v", outcomes)
	}
}

func TestAGateTellsHarmFromNoise(t *testing.T) {
	t.Parallel()
	for seed := range 10 {
		// The teams are alike, so with each other's arrivals they have other luck and the same true waits.
		swapped := ruling(t, queue(seed, "workload.0.generate.teams=[{name: b}, {name: a}]"), queue(seed), study.Flags{})
		renamed := ruling(t, queue(seed, "workload.0.generate.arrivals={poisson: true}", "name=other"), queue(seed+1), study.Flags{})
		slower := ruling(t, queue(seed, "workload.0.generate.duration.mean=66m"), queue(seed), study.Flags{})
		if swapped.Outcome == study.Failed || renamed.Outcome != study.Passed || renamed.Replicates != 10 || slower.Outcome != study.Failed {
			t.Errorf("seed %d: swapped %s, renamed %s after %d, slower %s", seed, swapped.Outcome, renamed.Outcome, renamed.Replicates, slower.Outcome)
		}
	}
}
