package study_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

const serveArgument = "serve-one-run"

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, serveArgument) {
		if err := study.Serve(context.Background(), studyPolicies(), os.Stdin, os.Stdout); err != nil {
			panic(err)
		}
		return
	}
	debug.SetGCPercent(800) // The runs are small and many.
	m.Run()
}

// upstreamRuns counts those of this process.
var upstreamRuns atomic.Int64

// studyPolicies has the classic schedulers, a system that is fifo on both engines, and one that has no fast engine.
func studyPolicies() policies.Table {
	fifo := func() sim.Scheduler { return classic.FIFO(classic.Placements()["best-fit"]) }
	system := func(uncovered ...string) policies.System[sim.Scheduler] {
		return policies.System[sim.Scheduler]{Upstream: "v1", Prepare: func(*policies.Setting) (*policies.Plan[sim.Scheduler], error) {
			return &policies.Plan[sim.Scheduler]{Uncovered: uncovered, Fast: fifo, Upstream: func() sim.Scheduler {
				upstreamRuns.Add(1)
				return fifo()
			}}, nil
		}}
	}
	return policies.Table{
		Schedulers:       map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "backfill": classic.Backfill, "sjf": classic.SJF},
		Placements:       classic.Placements(),
		SchedulerSystems: map[string]policies.System[sim.Scheduler]{"real": system(), "exotic": system("a plugin")},
	}
}

// traced writes a scenario with six weeks of jobs, a node list and a manifest, and returns its path.
func traced(t *testing.T) string {
	dir, chance := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var trace strings.Builder
	trace.WriteString("submit,duration,gpus,team\n")
	for at := 0.0; at < 42*86400; at += chance.ExpFloat64() * 3600 {
		fmt.Fprintf(&trace, "%.0f,%.0f,%d,%c\n", at, chance.ExpFloat64()*15000, 1<<chance.IntN(4), 'a'+chance.IntN(2))
	}
	for name, text := range map[string]string{
		"jobs.csv":           trace.String(),
		"nodes.csv":          "sn,cpu_milli,memory_mib,gpu,model\nn1,96000,786432,8,T4\n",
		"cluster/class.yaml": "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}\n",
		"s.yaml":             "fleet: [{name: gpu, nodes: 2, gpu: H100, gpus: 8, price: 10}, {from: nodes.csv, price: 4}]\nworkload: [{trace: jobs.csv}]\nmanifests: [cluster]\n",
	} {
		put(t, filepath.Join(dir, name), text)
	}
	return filepath.Join(dir, "s.yaml")
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	text := string(must(os.ReadFile(path)))
	if !strings.Contains(text, old) {
		t.Fatalf("%s has no %q", path, old)
	}
	put(t, path, strings.Replace(text, old, replacement, 1))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gridOf(source scenarios.Source, vary ...string) []*study.Variant {
	return must(must(study.NewDesign(source, study.Flags{Vary: vary})).Grid())
}

func asJSON[T any](value T) string { return string(must(json.Marshal(value))) }

func TestResultsDependOnNeitherWorkersNorStoreNorCache(t *testing.T) {
	source := scenarios.Source{Path: traced(t), Overrides: []string{"workload.1={generate: {rate: 0.2, span: 40d, sizes: [{gpus: 1}]}}"}}
	runs := study.Replicates(gridOf(source, "policy.scheduler=fifo,sjf", "workload.0.transforms=null,[{scale: 1.2}]"), 4)
	var alone []*results.Summary
	for _, run := range runs {
		source := run.Variant.Source
		source.Replicate = run.Replicate
		alone = append(alone, &must(must(scenarios.Load(t.Context(), source, studyPolicies())).Run(t.Context(), nil)).Summary)
	}
	store := results.StoreIn(t.TempDir())
	for _, runner := range []*study.Runner{{Workers: 1}, {Workers: 7, Store: store}, {Workers: 3, Store: store}} {
		runner.Policies = studyPolicies()
		if asJSON(must(runner.Run(t.Context(), runs))) != asJSON(alone) {
			t.Errorf("with %d workers and %+v, the summaries are not those of separate runs", runner.Workers, runner.Tally())
		}
	}
}

func TestReplicatesArePairedAndDiffer(t *testing.T) {
	generated := scenarios.Source{Path: "s.yaml", Text: []byte("fleet: [{name: gpu, nodes: 2, gpu: H100}]\nworkload: [{generate: {load: 0.5, span: 20d}}]")}
	for _, source := range []scenarios.Source{{Path: traced(t)}, generated} {
		runner := study.Runner{Policies: studyPolicies()}
		samples := must(runner.Sample(t.Context(), gridOf(source, "fleet.gpu.nodes=2,5"), 5))
		seen := map[float64]bool{}
		for r, run := range samples[0].Runs {
			other := samples[1].Runs[r]
			if other.Jobs.Total != run.Jobs.Total || !near(other.Demand.Total, run.Demand.Total, 1e-9) {
				t.Errorf("replicate %d has %d jobs on one fleet and %d on the other", r, run.Jobs.Total, other.Jobs.Total)
			}
			if recorded := samples[0].Runs[0]; source.Text == nil && !near(run.Window.End, recorded.Window.End, 1e-9) {
				t.Errorf("replicate %d ends at %v, and the trace at %v", r, run.Window.End, recorded.Window.End)
			}
			seen[run.Demand.Total] = true
		}
		if len(seen) != 5 || samples[0].Recorded != (source.Text == nil) {
			t.Errorf("%d of 5 replicates differ, and Recorded is %v", len(seen), samples[0].Recorded)
		}
	}
}

func near(got, want, share float64) bool { return max(got-want, want-got) <= share*max(want, -want) }

func TestAnInterruptedStudyResumes(t *testing.T) {
	dir := t.TempDir()
	runs := study.Replicates(gridOf(scenarios.Source{Path: traced(t)}, "policy.scheduler=fifo,sjf"), 5)
	ctx, interrupt := context.WithCancel(t.Context())
	first := study.Runner{Policies: studyPolicies(), Store: results.StoreIn(dir), Workers: 1, Progress: func(done, _ int) {
		if done == 4 {
			interrupt()
		}
	}}
	if _, err := first.Run(ctx, runs); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// One of its files is then cut short, as by a power cut.
	stored := must(filepath.Glob(filepath.Join(dir, ".rackcast", "runs", "*", "*")))
	if err := os.Truncate(stored[0], 100); err != nil {
		t.Fatal(err)
	}
	second, whole := study.Runner{Policies: studyPolicies(), Store: results.StoreIn(dir)}, study.Runner{Policies: studyPolicies()}
	if asJSON(must(second.Run(t.Context(), runs))) != asJSON(must(whole.Run(t.Context(), runs))) {
		t.Error("the resumed study has other results")
	}
	if got := second.Tally(); got != (study.Tally{Asked: 10, Simulated: 7, Stored: 3}) {
		t.Errorf("got %+v", got)
	}
}

func TestAChangedInputIsNeverServedStale(t *testing.T) {
	path, store := traced(t), results.StoreIn(t.TempDir())
	beside := func(name string) string { return filepath.Join(filepath.Dir(path), name) }
	var overrides []string
	for _, step := range []struct {
		name   string
		change func()
		stored bool
	}{
		{"nothing yet", func() {}, false},
		{"nothing", func() {}, true},
		{"a comment and the study", func() { edit(t, path, "manifests:", "# A note.\nstudy: {replicates: 3}\nmanifests:") }, true},
		{"an override that changes nothing", func() { overrides = []string{"fleet.gpu.nodes=2"} }, true},
		{"the scenario", func() { edit(t, path, "price: 10", "price: 11") }, false},
		{"the seed", func() { overrides = []string{"seed=2"} }, false},
		{"a byte of the trace, but not its size or time", func() {
			before := must(os.Stat(beside("jobs.csv")))
			edit(t, beside("jobs.csv"), ",a\n", ",b\n")
			if err := os.Chtimes(beside("jobs.csv"), before.ModTime(), before.ModTime()); err != nil {
				t.Fatal(err)
			}
		}, false},
		{"the node list", func() { edit(t, beside("nodes.csv"), ",8,", ",4,") }, false},
		{"a manifest", func() { edit(t, beside("cluster/class.yaml"), "100", "200") }, false},
		{"a new manifest", func() { put(t, beside("cluster/a.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: a}}") }, false},
		{"an override of a manifest", func() { overrides = append(overrides, "manifests.PriorityClass.high.value=7") }, false},
	} {
		step.change()
		runner := study.Runner{Policies: studyPolicies(), Store: store}
		summaries := must(runner.Run(t.Context(), study.Replicates(gridOf(scenarios.Source{Path: path, Overrides: overrides}), 2)))
		if tally := runner.Tally(); (tally.Stored == 2) != step.stored || tally.Stored == 1 || !slices.Equal(summaries[0].Inputs.Overrides, overrides) {
			t.Errorf("after changing %s: %+v, with the overrides %q", step.name, tally, summaries[0].Inputs.Overrides)
		}
	}
}

func TestAnInputThatChangesMidwayStopsTheStudy(t *testing.T) {
	path := traced(t)
	variants, runner := gridOf(scenarios.Source{Path: path}), study.Runner{Policies: studyPolicies()}
	must(runner.Run(t.Context(), study.Replicates(variants, 1)))
	edit(t, filepath.Join(filepath.Dir(path), "jobs.csv"), ",a\n", ",another\n")
	if _, err := runner.Run(t.Context(), study.Replicates(variants, 2)); err == nil || !strings.Contains(err.Error(), "changed while the study ran") {
		t.Errorf("got %v", err)
	}
}

func TestUpstreamRunsGoToChildrenAndOnlyWhenAsked(t *testing.T) {
	source := scenarios.Source{Path: traced(t), Overrides: []string{"policy.scheduler=real"}}
	runner := study.Runner{Policies: studyPolicies(), Child: []string{must(os.Executable()), serveArgument}}
	samples := must(runner.Sample(t.Context(), gridOf(source, "policy.engine=fast,upstream"), 3))
	for r, fast := range samples[0].Runs {
		if upstream := samples[1].Runs[r]; asJSON(upstream.Teams) != asJSON(fast.Teams) || upstream.Inputs.Policy.Scheduler.Engine != "upstream" {
			t.Errorf("replicate %d is another run in the child, on %+v", r, upstream.Inputs.Policy)
		}
	}
	if here := upstreamRuns.Load(); here > 0 {
		t.Errorf("%d upstream runs were made in this process", here)
	}
	before := runner.Tally()
	_, err := runner.Sample(t.Context(), gridOf(source, "policy.scheduler=fifo,exotic"), 3)
	if !problem.IsBadInput(err) || !strings.Contains(err.Error(), "does not model a plugin") || runner.Tally() != before {
		t.Errorf("got %v after %+v", err, runner.Tally())
	}
}
