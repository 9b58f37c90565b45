package figure_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

func summary(t *testing.T, text string) *results.Summary {
	s := &results.Summary{Ending: results.Finished}
	if err := json.Unmarshal([]byte(text), s); err != nil {
		t.Fatal(err)
	}
	return s
}

const busy = `{"wait_s": {"p95": 7200}, "goodput": 0.8, "cost": {"total": 1200000}, "backlog": {"growing": true}, "slowdown_gpu_hours": {"heat": 3},
	"teams": {"ml.cost": {"wait_s": {"p95": 60}, "preempted": {"count": 2}}, "cpu": {"preempted": {"count": 1}, "preempting": {"count": 1}}, "z": {"wait_s": {"p95": 9000}}},
	"sizes": {"2-4": {"jobs": {"total": 5}}}, "pools": {"h100": {"goodput": 0.5}}, "queues": {"q": {"peak_gpus": 8}},
	"preemptions": {"count": 4, "rules": {"reclaim": {"lost_cost": 9}}}}`

func TestEveryNumberOfTheSummaryIsAFigure(t *testing.T) {
	s := summary(t, busy)
	data, _ := s.JSON()
	var tree map[string]any
	if err := json.Unmarshal(data, &tree); err != nil {
		t.Fatal(err)
	}
	delete(tree, "inputs")
	delete(tree, "format")
	listed := map[string]figure.Value{}
	figure.Each(s, func(f figure.Figure, value figure.Value) { listed[f.Path] = value })
	numbers := 0
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(strings.TrimPrefix(path+"."+key, "."), child)
			}
		case float64:
			value, found := listed[path]
			if numbers++; !found || value != figure.Value(node) || figure.Must(path).Of(s) != value {
				t.Errorf("%s is %v, and listed as %v (%v)", path, node, value, found)
			}
		}
	}
	if walk("", tree); numbers < 150 {
		t.Errorf("only %d numbers were checked", numbers)
	}
}

func TestMeanings(t *testing.T) {
	for want, paths := range map[string]string{
		"seconds lower":     "wait_s.p95 makespan_s teams.cost.cpu_wait_s.max drain.duration_s",
		"count neither":     "wait_s.count jobs.total teams.a.jobs.total window.jobs_after",
		"count lower":       "jobs.failed jobs.restarts backlog.growing backlog.peak_jobs preemptions.count teams.a.preempted.count",
		"count higher":      "jobs.completed",
		"share higher":      "goodput pools.a.goodput",
		"share neither":     "allocation",
		"usd lower":         "cost.total cost.per_useful_gpu_hour cost.fragmented teams.a.cost.total preemptions.lost_cost showback.total",
		"gpu_hours lower":   "gpu_hours.lost demand_gpu_hours.unschedulable slowdown_gpu_hours.heat preemptions.lost_gpu_hours",
		"gpu_hours higher":  "gpu_hours.useful teams.a.gpu_hours.useful",
		"gpu_hours neither": "gpu_hours.capacity gpu_hours.idle demand_gpu_hours.total queues.q.gpu_hours.borrowed",
		"job_hours lower":   "wait_hours.capacity",
		"gpus lower":        "backlog.peak_gpus",
	} {
		for path := range strings.FieldsSeq(paths) {
			if f := figure.Must(path); fmt.Sprint(f.Unit, " ", f.Better) != want {
				t.Errorf("%s is %+v, want %s", path, f.Meaning, want)
			}
		}
	}
}

func TestRequirements(t *testing.T) {
	sample := figure.Sample{Runs: []*results.Summary{summary(t, busy), summary(t, `{"wait_s": {"p95": 14400}, "goodput": 0.9, "cost": {"total": 1200000}}`)}}
	for text, want := range map[string]string{
		"wait_s.p95<=3h":                "[true]",
		"wait_s.p95 < 3h":               "[false]", // The mean is 3 h.
		"wait_s.p95>=2h30m":             "[false]", // Replicate 0 is 2 h.
		"goodput ≥ 80%":                 "[true]",
		"cost.total<=$1.2M":             "[true]",
		"cost.total<1,200,000":          "[false]",
		"wait_s.p99<=100y":              "[false]",
		"wait_s.p99>=0":                 "[false]",
		"teams.*.wait_s.p95<=1h":        "[true false]",
		"teams.*.wait_s.max<=1h":        "[false]",
		"teams.ml.cost.wait_s.p95=60":   "[true]",
		"backlog.growing==false":        "[false]",
		"preemptions.rules.no.count<=0": "[true]",
		"wait_s.p95":                    "write a figure",
		"wait_s.p95=<4h":                "write a figure",
		"wait_s<=4h":                    "wait_s is several figures",
		"teams.a.wait.p95<=4h":          `unknown figure "teams.a.wait.p95" (did you mean "teams.a.wait_s.p95"?)`,
		"goodput>=80":                   "80 is above 1",
		"cost.total<=4h":                `"4h" is not an amount`,
	} {
		var met []bool
		requirement, err := figure.ParseRequirement(text)
		if err == nil {
			for _, check := range requirement.Check(sample) {
				met = append(met, check.Met)
			}
		}
		if err == nil && fmt.Sprint(met) != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives %v and %v, want %s", text, met, err, want)
		}
	}
}

func TestShedding(t *testing.T) {
	const fine, growing, misfit = `{}`, `{"backlog": {"growing": true}}`, `{"jobs": {"unschedulable": 3}}`
	for _, test := range []struct {
		runs        []string
		unavoidable []int
		want        string
	}{
		{[]string{fine, growing, fine}, nil, ""},
		{[]string{growing, fine, fine}, nil, "its backlog keeps growing on the recorded trace"},
		{[]string{fine, growing, growing}, nil, "its backlog keeps growing in 2 of 3 replicates"},
		{[]string{`{"ending": "stalled"}`}, nil, "it stalls with jobs unfinished on the recorded trace"},
		{[]string{misfit, misfit}, []int{3, 3}, ""},
		{[]string{misfit, misfit}, []int{3, 1}, "it strands 2 jobs that could otherwise run, in replicate 1"},
		{[]string{`{"window": {"unschedulable_before": 1}}`}, []int{0}, "it strands 1 job that could otherwise run"},
	} {
		sample := figure.Sample{Recorded: true}
		for _, run := range test.runs {
			sample.Runs = append(sample.Runs, summary(t, run))
		}
		if got := sample.Sheds(test.unavoidable); got != test.want {
			t.Errorf("%v: got %q, want %q", test.runs, got, test.want)
		}
	}
}
