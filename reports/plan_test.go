package reports

import (
	"strings"
	"testing"

	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/explain"
	"github.com/rackcast/rackcast/scenarios/study/plan"
)

func awkwardPlan(t *testing.T, flags scenarios.PlanFile) *plan.Plan {
	d := awkwardDesign(study.Flags{Replicates: new(3), Require: []string{"wait_s.p95<=20m"}}, "fleet.gpu.capacity=owned")
	d.Axes = append(d.Axes, must(study.ParseAxis("fleet.gpu.nodes=1..9")))
	return must(must(plan.NewQuestion(d, flags)).Solve(t.Context(), newRunner()))
}

func TestAPlanSaysWhatToBuyOrWhatBinds(t *testing.T) {
	for _, test := range []struct {
		flags scenarios.PlanFile
		want  []string
	}{
		{scenarios.PlanFile{}, []string{"$29,200 that is sunk", "The next cheaper", "The team that binds is"}},
		{scenarios.PlanFile{Growth: []string{"-90%,100%"}}, []string{"At -90% growth, buy nothing", "saves no cash", "At 100% growth, add "}},
		{scenarios.PlanFile{Growth: []string{"100%"}, Budget: "0"}, []string{"no fleet within the limits was found to pass", "The closest has", "a month over the budget"}},
		{scenarios.PlanFile{Power: "1W"}, []string{"No fleet is within the limits", "kW over the limit on power"}},
	} {
		p := awkwardPlan(t, test.flags)
		var terminal strings.Builder
		if err := Plan(&terminal, p); err != nil {
			t.Fatal(err)
		}
		html := must(RenderPlan(p))[0].Data
		for _, text := range []string{visibleText(html), terminal.String()} {
			text = strings.Join(strings.Fields(text), " ")
			for _, want := range test.want {
				if !strings.Contains(text, want) || strings.Contains(text, "NaN") || strings.Contains(text, "\x1b") {
					t.Errorf("%+v lacks %q, or has what it should not: %s", test.flags, want, text)
				}
			}
		}
		if scripts := strings.Count(string(html), "<script") + strings.Count(string(html), "<img"); scripts != 1 {
			t.Errorf("%+v has %d scripts and images", test.flags, scripts)
		}
	}
}

func TestALongLifeIsToldByItsEnds(t *testing.T) {
	const minute = explain.Span(60e6)
	life := &explain.Life{ID: "a\x1b[2J", State: "unfinished", Ending: "stalled", Wait: 190 * minute, Stuck: "it had no quota"}
	for i := range explain.Span(100) {
		life.Steps = append(life.Steps, explain.Step{Event: explain.Evicted, At: i * minute, By: "812", Lost: minute})
	}
	var text strings.Builder
	if err := Life(&text, life); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"waited 3 h 10 min", "evicted 100 times (losing 1 h 40 min of work)", "stalled, with the job still waiting because it had no quota", "70 more steps", "day 0 01:39:00"} {
		if got := strings.Join(strings.Fields(text.String()), " "); !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}
