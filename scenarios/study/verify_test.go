package study_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim"
)

// engine starts jobs in order, each on the first node that holds it, and calls a test's hook before it binds one.
type engine struct {
	waiting []*sim.Job
	before  hook
	started int
}

// hook may return another way to pick the job's nodes.
type hook func(now units.Time, job *sim.Job) sim.Picker

func (*engine) Watches() sim.ChangeKind { return sim.JobReady | sim.PodGone }

func (e *engine) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind == sim.JobReady {
		e.waiting = append(e.waiting, change.Job)
	}
}

func (e *engine) Act(c sim.SchedulerControls) {
	for ; len(e.waiting) > 0 && c.Space().Fits(e.waiting[0].Shape); e.waiting = e.waiting[1:] {
		job, pick := e.waiting[0], sim.Picker((*sim.Space).First)
		if e.before != nil {
			if other := e.before(c.Now(), job); other != nil {
				pick = other
			}
		}
		slots, _ := c.Space().Plan(nil, job.Shape, pick)
		c.CreatePods(job)
		e.started++
		for i, slot := range slots {
			c.Bind(job.Pods[i], slot.Node)
		}
	}
}

func (e *engine) Rules() map[string]int { return map[string]int{"started": e.started} }

// doorman admits every job, in order of arrival or the reverse.
type doorman struct {
	queued   []*sim.Job
	reversed bool
}

func (*doorman) Watches() sim.ChangeKind                    { return sim.JobArrived }
func (d *doorman) Notice(_ *sim.Cluster, change sim.Change) { d.queued = append(d.queued, change.Job) }

func (d *doorman) Act(c sim.AdmissionControls) {
	if d.reversed {
		slices.Reverse(d.queued)
	}
	for _, job := range d.queued {
		c.Admit(job, sim.Grant{})
	}
	d.queued = nil
}

// rig is a scenario of two 8-GPU nodes under the systems toy and, if it is chosen, door.
type rig struct {
	jobs           string // Rows of id, submit, duration and GPUs. If empty, they are generated.
	overrides      []string
	fast, upstream hook
	uncovered      []string // By toy's fast engine.
}

func (r rig) load(t *testing.T) *scenarios.Scenario {
	t.Helper()
	table := policies.Table{
		Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO}, Placements: classic.Placements(),
		SchedulerSystems: map[string]policies.System[sim.Scheduler]{"toy": {Upstream: "Toy v1", Prepare: func(*policies.Setting) (*policies.Plan[sim.Scheduler], error) {
			return &policies.Plan[sim.Scheduler]{
				Fast: func() sim.Scheduler { return &engine{before: r.fast} }, Upstream: func() sim.Scheduler { return &engine{before: r.upstream} }, Uncovered: r.uncovered,
			}, nil
		}}},
		AdmissionSystems: map[string]policies.System[sim.Admission]{},
	}
	for name, reversed := range map[string]bool{"door": false, "revolving": true} {
		table.AdmissionSystems[name] = policies.System[sim.Admission]{Upstream: "Door v2", Prepare: func(*policies.Setting) (*policies.Plan[sim.Admission], error) {
			return &policies.Plan[sim.Admission]{Fast: func() sim.Admission { return &doorman{reversed: reversed} }, Upstream: func() sim.Admission { return new(doorman) }}, nil
		}}
	}
	dir, workload := t.TempDir(), "trace: jobs.csv"
	if r.jobs == "" {
		workload = "generate: {jobs: 3000, load: 0.95, arrivals: {poisson: true}, duration: {distribution: exponential, mean: 1h}, sizes: [{gpus: 1}, {gpus: 4}, {gpus: 16}]}"
	} else if err := os.WriteFile(filepath.Join(dir, "jobs.csv"), []byte("id,submit,duration,gpus\n"+strings.ReplaceAll(r.jobs, " ", "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("fleet: [{name: n, nodes: 2, gpu: H100, gpus: 8, price: 8}]\nworkload: [{%s}]\npolicy: {scheduler: toy}\n", workload)
	scenario, err := scenarios.Load(t.Context(), scenarios.Source{Path: filepath.Join(dir, "s.yaml"), Text: []byte(text), Overrides: r.overrides}, table)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func (r rig) verify(t *testing.T, options study.VerifyOptions) *study.Verification {
	t.Helper()
	v, err := study.Verify(t.Context(), r.load(t), options)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

var fromTheStart = study.VerifyOptions{From: new(units.Time(0))}

func figureNamed(v *study.Verification, name string) study.Figure {
	return v.Figures[slices.IndexFunc(v.Figures, func(f study.Figure) bool { return f.Name == name })]
}

func TestFromTheStartItIsTheWholeRun(t *testing.T) {
	for _, overrides := range [][]string{nil, {"horizon=5d", "drain=1h"}, {"policy.admission=door"}} {
		r, decisions := rig{overrides: overrides}, 0
		result, err := r.load(t).Watch(t.Context(), scenarios.Watcher{Decided: func(sim.Decision) { decisions++ }})
		if err != nil {
			t.Fatal(err)
		}
		v := r.verify(t, fromTheStart)
		if d := v.Decisions; v.Verdict != study.Identical || d.Fast != decisions || d.Upstream != decisions || d.Identical != decisions || *d.Share != 1 || !v.Stretch.ToEnd {
			t.Errorf("%v: a run makes %d decisions, and the verification is %+v", overrides, decisions, v)
		}
		if got := figureNamed(v, "wait_s.p95"); *got.Fast != *result.Summary.Wait.P95 || *got.Fast == 0 {
			t.Errorf("%v: the p95 wait is %v, and %v in a run", overrides, *got.Fast, *result.Summary.Wait.P95)
		}
		for _, f := range v.Figures {
			if *f.Difference != 0 {
				t.Errorf("%v: %s differs by %v", overrides, f.Name, *f.Difference)
			}
		}
	}
}

func TestAPlantedDifferenceIsFoundWithItsContext(t *testing.T) {
	// The fast engine spreads b, so c must wait for a. They agree again on d.
	v := rig{jobs: "a,0,2h,4 b,10m,4h,4 c,20m,1h,8 d,10h,1h,1", fast: func(_ units.Time, job *sim.Job) sim.Picker {
		return map[int]sim.Picker{1: (*sim.Space).Emptiest}[job.Index]
	}}.verify(t, fromTheStart)
	bind := func(at float64, id string, gpus float64, node string) study.Decision {
		return study.Decision{At: at, Command: "bind", Job: study.Job{ID: id, Team: "default", GPUs: gpus, Pods: 1}, Pod: new(0), Node: node}
	}
	want := &study.Difference{
		Number: 2, Before: []study.Decision{bind(0, "a", 4, "n-0")},
		Fast:     []study.Decision{bind(600, "b", 4, "n-1"), bind(7200, "c", 8, "n-0"), bind(36000, "d", 1, "n-0")},
		Upstream: []study.Decision{bind(600, "b", 4, "n-0"), bind(1200, "c", 8, "n-1"), bind(36000, "d", 1, "n-0")},
	}
	if v.Verdict != study.Different || !reflect.DeepEqual(v.First, want) || *v.Decisions.Share != 0.5 {
		text, _ := json.Marshal(v)
		t.Errorf("the verification is %s", text)
	}
	if wait := figureNamed(v, "wait_s.mean"); *wait.Difference != 6000/4 || v.Rules["toy"]["started"] != 4 {
		t.Errorf("the mean wait differs by %v, and the rules are %v", *wait.Difference, v.Rules)
	}
}

func TestTheSameDecisionsInAnotherOrderDiffer(t *testing.T) {
	v := rig{jobs: "a,0,1h,1 b,0,1h,1", overrides: []string{"policy.admission=revolving"}}.verify(t, fromTheStart)
	if v.Verdict != study.Different || v.First.Number != 1 || v.Decisions.Identical != 4 {
		t.Errorf("the verification is %+v", v)
	}
}

func TestItStartsFromTheJobsAtThePeak(t *testing.T) {
	var log []string
	record := func(now units.Time, job *sim.Job) sim.Picker {
		log = append(log, fmt.Sprint(job.GPUs.Float(), " GPUs for ", job.Work, " at ", now))
		return nil
	}
	// Two jobs wait from 3h on, behind those of 6 and 8 GPUs.
	r := rig{jobs: "done,0,1h,1 small,0,5h,6 large,2h,4h,8 x,150m,1h,5 y,3h,1h,3 late,9h,1h,2", upstream: record}
	v := r.verify(t, study.VerifyOptions{})
	want := []string{
		"8 GPUs for 2h59m59s at 3h1s", "6 GPUs for 1h59m59s at 3h1.000001s",
		"5 GPUs for 1h at 5h0.000001s", "3 GPUs for 1h at 5h0.000001s", "2 GPUs for 1h at 9h",
	}
	if !slices.Equal(log, want) {
		t.Errorf("the upstream engine started %q, want %q", log, want)
	}
	if want := (study.Stretch{From: 10801, Span: 7*3600 - 1, ToEnd: true, Flags: "--from 3h1s", Running: 2, Waiting: 2, Rebuilt: 4}); v.Stretch != want || v.Effort.Start != study.AtPeakBacklog {
		t.Errorf("the stretch is %+v, want %+v", v.Stretch, want)
	}

	v = r.verify(t, study.VerifyOptions{From: new(2 * units.Hour), Span: 3*units.Hour + 1})
	if s := v.Stretch; s.Running != 1 || s.Waiting != 0 || s.ToEnd || v.Decisions.Upstream != 4 {
		t.Errorf("the stretch is %+v, with %+v", s, v.Decisions)
	}
	v = rig{jobs: "a,0,1h,1 b,2h,2h,2 c,3h,2h,4 d,8h,1h,1"}.verify(t, study.VerifyOptions{})
	if v.Effort.Start != study.AtPeakAllocation || v.Stretch.From != 10801 || v.Stretch.Running != 2 {
		t.Errorf("with no backlog, the stretch is %+v", v.Stretch)
	}
}

// Wherever the budget happens to fall, the flags must give the same bytes with no budget.
func TestAStretchCutByTheBudgetCanBeRepeated(t *testing.T) {
	for _, budget := range []time.Duration{time.Nanosecond, 5 * time.Millisecond, 100 * time.Millisecond} {
		cut := rig{upstream: func(units.Time, *sim.Job) sim.Picker {
			time.Sleep(2 * time.Millisecond)
			return nil
		}}.verify(t, study.VerifyOptions{From: new(20 * units.Day), Budget: budget})
		var from, span string
		if _, err := fmt.Sscanf(cut.Stretch.Flags, "--from %s --span %s", &from, &span); err != nil || !cut.Effort.OutOfBudget || cut.Verdict != study.Identical {
			t.Fatalf("in %v, the verification is %+v (%v)", budget, cut, err)
		}
		options := study.VerifyOptions{From: new(units.Time)}
		if err := errors.Join(options.From.UnmarshalText([]byte(from)), options.Span.UnmarshalText([]byte(span))); err != nil {
			t.Fatal(err)
		}
		first, _ := json.Marshal(cut)
		if again, _ := json.Marshal(rig{}.verify(t, options)); !bytes.Equal(first, again) {
			t.Errorf("in %v it gave %s, and with its flags %s", budget, first, again)
		}
		if s := cut.Stretch; budget == time.Nanosecond && (s.Rebuilt != 1 || s.Running+s.Waiting < 2) {
			t.Errorf("with no time, the stretch is %+v", s)
		}
	}
}

// stuckAt is an upstream engine that does not get past a job while the test lasts.
func stuckAt(t *testing.T, index int, then func()) hook {
	over := t.Context().Done()
	return func(_ units.Time, job *sim.Job) sim.Picker {
		if job.Index == index {
			then()
			<-over
		}
		return nil
	}
}

func TestAnInstantThatNeverEndsIsComparedAsFarAsItGot(t *testing.T) {
	for index, want := range map[int]study.Agreement{0: {}, 1: {Upstream: 1}, 3: {Upstream: 3, Partial: 2}} {
		t.Run(fmt.Sprint(index), func(t *testing.T) {
			t.Parallel()
			r := rig{jobs: "a,0,1h,1 b,1m,1h,1 c,1m,1h,1 d,1m,1h,1 e,1m,1h,1", upstream: stuckAt(t, index, func() {})}
			v := r.verify(t, study.VerifyOptions{From: fromTheStart.From, Budget: 500 * time.Millisecond})
			if d := v.Decisions; d.Upstream != want.Upstream || d.Fast != want.Upstream || d.Partial != want.Partial || len(v.Figures) > 0 || v.Rules["toy"]["started"] != want.Upstream {
				t.Errorf("the verification is %+v", v)
			}
			if index == 0 && v.Verdict != study.Inconclusive || index > 0 && (v.Verdict != study.Identical || v.Stretch.Flags != "--from 0s --span 1m") {
				t.Errorf("the verdict is %s, on %+v", v.Verdict, v.Stretch)
			}
		})
	}
}

func TestAnInterruptDoesNotWaitForTheEngine(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := study.Verify(ctx, rig{upstream: stuckAt(t, 5, interrupt)}.load(t), fromTheStart); !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}

func TestAnEnginesPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "oops") {
			t.Errorf("the panic is %s", cause)
		}
	}()
	rig{upstream: func(units.Time, *sim.Job) sim.Picker { panic("oops") }}.verify(t, fromTheStart)
}

func TestARoleWithOneEngineRunsUpstreamOnBothSides(t *testing.T) {
	v := rig{
		overrides: []string{"policy.admission=door"}, uncovered: []string{"magic"},
		fast: func(units.Time, *sim.Job) sim.Picker { panic("the fast engine ran") },
	}.verify(t, study.VerifyOptions{Span: units.Day})
	want := []study.Role{{Name: "door", Upstream: "Door v2", Verified: true}, {Name: "toy", Upstream: "Toy v1", Because: "the fast engine does not model magic"}}
	if !slices.Equal(v.Roles, want) || v.Verdict != study.Identical || len(v.Rules) > 0 {
		t.Errorf("the verification is %+v", v)
	}
}

func TestWhatCannotBeVerifiedIsBadInput(t *testing.T) {
	for want, r := range map[string]rig{
		"fifo is Rackcast's own":                                   {overrides: []string{"policy.scheduler=fifo"}},
		"for toy, the fast engine does not model magic":            {uncovered: []string{"magic"}},
		"the run is over by 1d: its last job to end does so at 1h": {jobs: "a,0,1h,1"},
	} {
		if _, err := study.Verify(t.Context(), r.load(t), study.VerifyOptions{From: new(units.Day)}); !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("it ended with %v, want %q", err, want)
		}
	}
}
