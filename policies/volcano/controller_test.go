package volcano_test

import (
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube/kubetest"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/policies/volcano/kinds"
	"github.com/rackcast/rackcast/policies/volcano/upstream"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

func TestTheCyclesThatAreSkippedWouldDecideNothing(t *testing.T) {
	const settings = `{actions: "enqueue, allocate, preempt, reclaim, backfill", tiers: [{plugins: [{name: priority}, {name: gang, enablePreemptable: false}]},
  {plugins: [{name: overcommit}, {name: predicates}, {name: proportion}, {name: nodeorder}]}]}`
	const end = 90 * units.Second
	evicted := false
	for seed := range uint64(16) {
		play := func(skips bool) []sim.Decision {
			s := kubetest.Draw(seed, "")
			s.Jobs, s.Manifests = s.Jobs[:min(len(s.Jobs), 20)], append(s.Manifests, settings)
			config, _, err := kinds.Load(s.Setting(t))
			if err != nil {
				t.Fatal(err)
			}
			controller := volcano.NewController(config, upstream.New)
			if s.Scheduler = controller; !skips {
				s.Scheduler = volcano.Tireless{Controller: controller}
			}
			s.Halt = func(_, _ units.Time) units.Time { return end }
			return s.Decisions(t)
		}
		skipping := play(true)
		if difference := simtest.Difference(skipping, play(false)); difference != "" {
			t.Errorf("seed %d: %s", seed, difference)
		}
		evicted = evicted || slices.ContainsFunc(skipping, func(d sim.Decision) bool { return d.Command == sim.Evicts })
	}
	if !evicted {
		t.Error("nothing was evicted")
	}
}
