package scenarios_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/traces"
)

func TestAStepWaitsFromWhenItsInputsAreDone(t *testing.T) {
	// The other job holds half the node until 500, so that eval waits for train from 100 to 400.
	_, s := modelled(t, "fleet: [{nodes: 1, gpu: H100}]", `id,submit,duration,gpus,after
other,0,500,4,
prep,0,100,1,
train,0,300,4,prep
eval,0,50,2,prep
ship,0,10,0,train eval
`)
	want := []results.PipelineHistory{{ID: "prep", Team: "default", Steps: 4, EndToEnd: 460, Waited: 300, Ran: 160, Path: []string{"prep", "eval", "ship"}}}
	if !reflect.DeepEqual(s.Pipelines.Slowest, want) || *s.Wait.Mean != 75 || *s.Pipelines.EndToEnd.P95 != 460 {
		t.Errorf("the mean wait is %v, and the pipelines are %+v", *s.Wait.Mean, s.Pipelines)
	}
}

func TestAStepThatDoesNotCompleteStopsWhatFollows(t *testing.T) {
	const steps = "id,submit,duration,gpus,after\na,0,2h,%d,\nb,0,1h,1,a\nc,9h,1h,1,b\nside,0,1m,0,\nd,0,1h,1,side a\n"
	for _, c := range []struct {
		settings string
		gpus     int
		jobs     results.JobCounts
		pipeline [3]int
	}{
		{"models: {checkpoint: {max_restarts: 0}, faults: {events: [{kind: outage, pool: n, at: 1h, for: 1h}]}}", 1, results.JobCounts{Failed: 4, Restarts: 1, Evictions: 1}, [3]int{1, 0, 0}},
		{"horizon: 1h\ndrain: 0s", 1, results.JobCounts{Unfinished: 3}, [3]int{0, 1, 0}},
		{"", 9, results.JobCounts{Unschedulable: 4}, [3]int{0, 0, 1}},
	} {
		_, s := modelled(t, "fleet: [{name: n, nodes: 1, gpu: H100}]\n"+c.settings, fmt.Sprintf(steps, c.gpus))
		c.jobs.Completed, c.jobs.Total = 1, s.Jobs.Total
		if p := s.Pipelines; s.Jobs != c.jobs || [3]int{p.Failed, p.Unfinished, p.Unschedulable} != c.pipeline || s.Wait.Count > 1 {
			t.Errorf("%s: jobs %+v, %d waits, pipelines %+v", c.settings, s.Jobs, s.Wait.Count, p)
		}
	}
}

// drawPipelines returns a trace whose steps may fall due before their inputs, and each row's inputs.
func drawPipelines(seed uint64) (trace string, inputs map[string][]string) {
	rng, inputs := random.Stream(seed, "pipelines", ""), map[string][]string{}
	trace = "id,submit,duration,gpus,after\n"
	for p := range 30 {
		for step := range 1 + rng.IntN(6) {
			id := fmt.Sprint("p", p, "s", step)
			for range min(step, 1+rng.IntN(2)) {
				inputs[id] = append(inputs[id], fmt.Sprint("p", p, "s", rng.IntN(step)))
			}
			trace += fmt.Sprintf("%s,%d,%d,%d,%s\n", id, p*1000+rng.IntN(3)*200, rng.IntN(5)*150, rng.IntN(9), strings.Join(inputs[id], " "))
		}
	}
	return trace, inputs
}

func TestEveryStepArrivesAsItsLastInputEnds(t *testing.T) {
	for seed := range uint64(40) {
		trace, inputs := drawPipelines(seed)
		s, err := loadModelled(t, "fleet: [{nodes: 1, gpu: H100}]\npolicy: {scheduler: "+[]string{"fifo", "backfill"}[seed%2]+"}", trace)
		if err != nil {
			t.Fatal(err)
		}
		records := map[string]sim.Record{}
		result, err := s.Run(t.Context(), func(r *sim.Record) { records[s.JobID(r.Index)] = *r })
		if err != nil || result.Summary.Jobs.Completed != s.Jobs.Len() {
			t.Fatalf("seed %d: %v, or not every job completed", seed, err)
		}
		for id, r := range records {
			ready := r.Submit
			for _, input := range inputs[id] {
				ready = max(ready, records[input].End)
			}
			if r.Submit+r.Withheld != ready || r.Start != ready+r.Waited() {
				t.Fatalf("seed %d: %s was ready at %v, and has %+v", seed, id, ready, r)
			}
		}
		for _, p := range result.Summary.Pipelines.Slowest {
			first, last := records[p.Path[0]], records[p.Path[len(p.Path)-1]]
			if first.Withheld != 0 || (last.End-first.Submit).Seconds() != p.Waited+p.Ran || (last.End-records[p.ID].Submit).Seconds() != p.EndToEnd {
				t.Fatalf("seed %d: the path does not add up in %+v", seed, p)
			}
		}
	}
}

func TestPipelinesAreRedrawnAndScaledWhole(t *testing.T) {
	trace, inputs := drawPipelines(1)
	original := func(id string) string {
		return strings.FieldsFunc(id, func(r rune) bool { return r == '@' || r == '~' })[0]
	}
	sizes := map[string]int{}
	for line := range strings.Lines(trace) {
		pipeline, _, _ := strings.Cut(line, "s")
		sizes[pipeline]++
	}
	for _, scale := range []float64{0.5, 1, 2.5} {
		s, err := loadModelled(t, "fleet: [{nodes: 1, gpu: H100}]", trace)
		if err != nil {
			t.Fatal(err)
		}
		scaled, _, err := traces.Apply(t.Context(), s.Jobs, 1, []traces.Transform{{Scale: &scale}})
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(10) {
			jobs, last := scaled.Redraw(seed), units.Time(0)
			for row := range jobs.Len() {
				id, after := original(jobs.ID(row)), jobs.After(row)
				for i := range after {
					after[i] = original(after[i])
				}
				pipeline, _, _ := strings.Cut(id, "s")
				if steps := jobs.Graph().Steps(row); len(steps) != sizes[pipeline] || !slices.Equal(after, inputs[id]) || jobs.Submit(row) < last {
					t.Fatalf("scale %g, seed %d: %s is one of %d steps, after %q", scale, seed, jobs.ID(row), len(steps), after)
				}
				last = jobs.Submit(row)
			}
		}
	}
}
