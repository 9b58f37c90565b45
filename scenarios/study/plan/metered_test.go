package plan_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/autoscaler"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim"
)

func init() {
	table.Scalers = map[string]func(policies.Scaling) sim.Autoscaler{"cluster-autoscaler": autoscaler.New}
}

// Three nodes are busy for 100%, 70% and 30% of the time. Reserving costs half of renting, so the newsvendor's rule reserves two.
func TestAPlanReservesWhatIsBusyPastTheBreakEven(t *testing.T) {
	text := traced(t, "0,730h,1 0,511h,1 0,219h,1") + "horizon: 730h\npolicy: {autoscaler: cluster-autoscaler, scaling: {unneeded: 0s, delay_after_add: 0s}}\n"
	fleet := []string{"fleet.a.nodes=0", "fleet.a.capacity=reserved", "fleet.1={name: b, max: 3, boot: 0s, gpu: H100, gpus: 1, price: 4}"}
	const section = "vary: [fleet.a.nodes=0..5], require: [wait_s.max<=1m], replicates: 1"
	best := solve(t, sourceOf(text, section, fleet...)).Best
	if best.Values["fleet.a.nodes"] != "2" || best.Monthly.New != 2*2*730+4*219 {
		t.Errorf("%v at %+v", best.Values, best.Monthly)
	}
	a := solve(t, sourceOf(text, section+", plan: {budget: 3000}", fleet...)).Answers[0]
	if a.Best != nil || a.BeyondLimits == nil || a.BeyondLimits.Monthly != best.Monthly {
		t.Errorf("under a budget: %+v", a)
	}
}

func TestAPlanWithAnAutoscalerAgreesWithASweep(t *testing.T) {
	for _, limit := range []string{"2m", "10m", "1h"} {
		source := sourceOf(busy+"policy: {autoscaler: cluster-autoscaler}\n", fmt.Sprintf("vary: [fleet.a.nodes=0..9, 'fleet.b.max=0,4,16'], require: [wait_s.mean<=%s], replicates: 1", limit), "fleet.b.price=14", "fleet.c=null")
		design, runner := must(study.NewDesign(source, study.Flags{})), &study.Runner{Policies: table}
		var runs []study.Run
		for _, variant := range must(design.Grid()) {
			runs = append(runs, study.Run{Variant: variant})
		}
		least := math.Inf(1)
		for _, s := range must(runner.Run(t.Context(), runs)) {
			if s.Jobs.Completed == s.Jobs.Total && !s.Backlog.Growing && *s.Wait.Mean <= float64(design.Requirements[0].Limit) {
				least = min(least, float64(*s.Cost.Total)*730*3600/s.Window.End)
			}
		}
		if best := solve(t, source).Best; best == nil || math.Abs(float64(best.Monthly.New)-least) > 0.01 {
			t.Errorf("within %s, the sweep's least is %v, and the plan has %+v", limit, least, best)
		}
	}
}

func TestAnEntryThatMakesSeveralPoolsCostsThemAll(t *testing.T) {
	source := sourceOf(traced(t, "0,1h,4"), "vary: [fleet.a.nodes=1..4], require: [wait_s.max<=1m], replicates: 1", "fleet.a.zone=[east, west]")
	if best := solve(t, source).Best; best.Values["fleet.a.nodes"] != "2" || best.Monthly.New != 4*2*730 {
		t.Errorf("%v at %+v", best.Values, best.Monthly)
	}
}
