package explain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	kubesystem "github.com/rackcast/rackcast/policies/kube/system"
	kueuesystem "github.com/rackcast/rackcast/policies/kueue/system"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study/explain"
	"github.com/rackcast/rackcast/sim"
)

var table = policies.Table{
	Schedulers:       map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "backfill": classic.Backfill, "sjf": classic.SJF},
	Placements:       classic.Placements(),
	AdmissionSystems: map[string]policies.System[sim.Admission]{"kueue": kueuesystem.New()},
	SchedulerSystems: map[string]policies.System[sim.Scheduler]{"kube": kubesystem.New()},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// queues gives teams a and b 8 GPUs each, in one cohort.
var queues = `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: slow}, spec: {controllerName: example.com/slow}}
` + queue("a") + queue("b")

func queue(name string) string {
	return `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: ` + name + `}, spec: {cohortName: all, namespaceSelector: {},
 resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: f, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}
`
}

const (
	ofA      = "manifests.ClusterQueue.a.spec."
	quotaOfA = ofA + "resourceGroups.0.flavors.f.resources.0."
)

var kueue = []string{"policy={admission: kueue, scheduler: kube}", "manifests=[queues.yaml]"}

// load has two nodes of 8 GPUs. Jobs are rows of id, team, submit, duration, GPUs and priority.
func load(t *testing.T, jobs string, overrides ...string) *scenarios.Scenario {
	trace := filepath.Join(t.TempDir(), "jobs.csv")
	if err := os.WriteFile(trace, []byte("id,team,submit,duration,gpus,priority\n"+strings.ReplaceAll(jobs, " ", "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	return must(scenarios.Load(t.Context(), scenarios.Source{
		Path: "s.yaml", Text: fmt.Appendf(nil, "fleet: [{name: n, nodes: 2, gpu: H100}]\nworkload: [{trace: %q}]", trace), Overrides: overrides,
		Manifests: map[string][]byte{
			"queues.yaml": []byte(queues),
			"quota.yaml":  []byte("{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap, namespace: a}, spec: {hard: {requests.nvidia.com/gpu: 6}}}"),
		},
	}, table))
}

func brief(life *explain.Life) string {
	told := []string{life.State + life.Misfit}
	for _, step := range life.Steps {
		switch step.Event {
		case explain.Ran:
			told = append(told, fmt.Sprint("ran ", units.Time(step.Duration), " ", step.Nodes))
		case explain.Evicted:
			told = append(told, fmt.Sprintf("evicted for %s by %q losing %v", step.By, step.Rule, units.Time(step.Lost)))
		case explain.Admitted:
			told = append(told, "admitted "+step.Terms)
		}
		for _, cause := range step.Causes {
			told = append(told, fmt.Sprintf("%v %s: %s", units.Time(cause.Duration), cause.Cause, cause.Because))
		}
	}
	return strings.Join(append(told, "stuck: "+life.Stuck), "\n")
}

func TestLivesWorkedByHand(t *testing.T) {
	for _, test := range []struct {
		name, jobs string
		overrides  []string
		want       []string
	}{
		{"capacity, then fragmentation", "1,a,0,3h,5,0 2,a,0,2h,3,0 3,a,0,4h,2,0 4,a,0,1h,6,0 x,a,30m,1h,8,0", nil, []string{
			"1h30m capacity: 6 GPUs were free, and it needed 8", "1h fragmentation: 9 GPUs were free, but no node had 8", "ran 1h [n-0]",
		}},
		{"a head", "1,a,0,2h,12,0 big,a,0,1h,16,0 x,a,1h,5m,1,0", nil, []string{"1h behind_head: enough GPUs were free, but job big was at the head of the queue and its 16 GPUs", "1h capacity"}},
		{"a reservation", "1,a,0,2h,12,0 big,a,0,1h,16,0 x,a,1h,5h,1,0", []string{"policy.scheduler=backfill"}, []string{"1h behind_head: it would have fitted, but might have delayed job big"}},
		{"too large", "x,a,0,1h,24,0", nil, []string{"unschedulableneeds 24 GPUs; the fleet has 16"}},
		{"after the horizon", "1,a,0,1h,1,0 x,a,2h,1h,1,0", []string{"horizon=1h"}, []string{"not_submitted"}},
		{"cut short", "1,a,0,9h,16,0 x,a,0,1h,1,0", []string{"horizon=1h", "drain=1h"}, []string{"unfinished", "2h capacity", "stuck: no GPU was free"}},
		{"half a gang", "1,a,0,2h,4,0 x,a,1h,1h,16,0", []string{"policy.scheduler=kube"}, []string{
			"1h partial_gang: only 1 of its 2 pods had nodes, holding 8 GPUs idle; for the rest, 4 GPUs were free, and it needed 8",
		}},
		{"a victim", "x,a,0,2h,16,0 vip,b,41m,1h,16,9", []string{"policy.scheduler=kube"}, []string{
			"ran 41m", `evicted for vip by "priority" losing 41m`, "30s stopping", "1h capacity", "ran 2h",
		}},
		{"a preemptor", "1,a,0,2h,16,0 x,b,41m,1h,8,9", []string{"policy.scheduler=kube"}, []string{"30s preempting: it had preempted job 1,"}},
		{"a ResourceQuota", "1,a,0,2h,4,0 x,a,1h,1h,4,0", []string{"policy.scheduler=kube", "manifests=[quota.yaml]"}, []string{
			"1h resource_quota: ResourceQuota cap allows 6 nvidia.com/gpu, of which 4 were in use, and it needed 4",
		}},
		{"a borrowing limit", "1,a,0,2h,8,0 2,a,0,2h,2,0 x,a,1h,1h,4,0", append(kueue, quotaOfA+"borrowingLimit=4"), []string{
			"1h borrowing_limit: queue a was using 10 GPUs of flavor f, against a quota of 8, and has a borrowing limit of 4; the job needed 4", "admitted 1 of 1 pods on f",
		}},
		{"no cohort", "1,a,0,2h,6,0 x,a,1h,1h,4,0", append(kueue, ofA+"cohortName=null"), []string{"1h nominal_quota: queue a was using 6 GPUs"}},
		{"lent quota", "1,b,0,2h,14,0 x,a,1h,1h,4,0", kueue, []string{"1h quota_lent: queue a was using 0 GPUs of flavor f, against a quota of 8, and others had borrowed the rest, leaving only 2"}},
		{"a full cohort", "1,b,0,2h,8,0 2,a,0,2h,8,0 x,a,1h,1h,4,0", kueue, []string{"1h cohort_full", "cohort all had none free", "1s not_retried"}},
		{"StrictFIFO", "1,a,0,2h,12,0 big,a,1m,1h,16,0 x,a,1h,1h,1,0", append(kueue, ofA+"queueingStrategy=StrictFIFO"), []string{"1h behind_head", "job big at its head"}},
		{"reclaim", "x,b,0,2h,16,0 own,a,10m,1h,8,0", append(kueue, ofA+"preemption.reclaimWithinCohort=Any"), []string{`evicted for own by "reclaim" losing 10m`}},
		{"a check", "x,a,0,1h,4,0", append(kueue, ofA+"admissionChecksStrategy.admissionChecks=[{name: slow}]", "policy.checks.slow=5m"), []string{"5m admission_check"}},
		{"a timeout", "1,a,0,1h,5,0 2,b,0,1h,5,0 x,a,1m,1h,6,0", append(kueue, "manifests.Configuration.waitForPodsReady={timeout: 40m}"), []string{
			"40m fragmentation: 6 GPUs were free, but no node had 6", "1m backoff",
		}},
		{"the upstream engine", "1,b,0,2h,14,0 x,a,1h,1h,4,0", append(kueue, "policy.engine=upstream"), []string{"not_admitted", "ran 1h"}},
	} {
		told := brief(must(explain.Job(t.Context(), load(t, test.jobs, test.overrides...), "x")))
		for _, want := range test.want {
			if !strings.Contains(told, want) {
				t.Errorf("%s lacks %q:\n%s", test.name, want, told)
			}
		}
	}
}

func TestEveryLifeAddsUpToThePlainRunsRecord(t *testing.T) {
	const busy = "workload=[{generate: {jobs: 150, load: 1.1, arrivals: {poisson: true}, duration: {median: 1h, sigma: 1}, teams: [{name: a}, {name: b}], " +
		"sizes: [{gpus: 0.5}, {gpus: 1}, {gpus: 3}, {gpus: 8}, {gpus: 12, weight: 0.3}, {gpus: 24, weight: 0.1}], priorities: [{priority: 0}, {priority: 5}]}}]"
	contested := slices.Concat(kueue, []string{ofA + "preemption={reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}"})
	causes, evictions := map[string]bool{}, 0
	for _, overrides := range [][]string{
		nil, {"policy.scheduler=backfill", "horizon=1d", "drain=2h"}, {"policy.scheduler=sjf"}, {"policy.scheduler=kube"}, {"policy={scheduler: kube, gangs: all-or-nothing}"},
		contested, slices.Concat(contested, []string{"policy.scheduler=fifo"}),
		slices.Concat(contested, []string{"manifests.Configuration.waitForPodsReady={timeout: 5m, blockAdmission: true, requeuingStrategy: {backoffLimitCount: 2}}"}),
	} {
		s := load(t, "", append([]string{busy}, overrides...)...)
		must(s.Run(t.Context(), func(record *sim.Record) {
			life := must(explain.Job(t.Context(), s, s.JobID(record.Index)))
			var waited, onQuota, worked, clock = explain.Span(0), explain.Span(0), explain.Span(0), life.Submit
			runs := 0
			for _, step := range life.Steps {
				if step.At != clock {
					t.Fatalf("%v: job %s has a gap at %v:\n%s", overrides, life.ID, clock, brief(life))
				}
				if clock, worked = clock+step.Duration, worked-step.Lost; step.Event == explain.Ran {
					runs, worked = runs+1, worked+step.Duration
				} else if step.Event == explain.Evicted {
					evictions++
				}
				for _, cause := range step.Causes {
					if waited, causes[cause.Cause] = waited+cause.Duration, true; cause.Reason == "quota" {
						onQuota += cause.Duration
					}
					if cause.Because == "" {
						t.Errorf("%v: job %s has no words for %s", overrides, life.ID, cause.Cause)
					}
				}
			}
			same := life.State == record.Outcome.String() && life.Misfit == record.Misfit && life.Restarts == record.Restarts &&
				units.Time(life.Start) == record.Start && units.Time(life.End) == record.End &&
				units.Time(waited) == record.Waited() && units.Time(onQuota) == record.Wait[sim.Quota]
			for reason, wait := range record.Wait {
				same = same && units.Time(life.Booked[explain.Reasons[reason]]) == wait
			}
			if record.Outcome == sim.Completed {
				same = same && units.Time(worked) == record.Work && runs == record.Restarts+1 && clock == life.End
			}
			if !same {
				t.Fatalf("%v: job %s has the record %+v, and the life\n%s", overrides, life.ID, *record, brief(life))
			}
		}))
	}
	if len(causes) < 10 || evictions < 50 {
		t.Errorf("the runs were too calm to show much: %d evictions, and the causes %v", evictions, causes)
	}
}

// The last job would outlast the clock, which fails any run that reaches it.
func TestTheReplayStopsWithTheJob(t *testing.T) {
	s := load(t, "x,a,0,1h,1,0"+strings.Repeat(" ,a,2h,100y,16,0", 600))
	if _, err := s.Run(t.Context(), nil); err == nil {
		t.Fatal("the whole run should fail")
	}
	if life, err := explain.Job(t.Context(), s, "x"); err != nil || life.State != "completed" {
		t.Error(life, err)
	}
}

func TestAnUnknownIDGetsTheNearest(t *testing.T) {
	s := load(t, "train-bert,a,0,1h,1,0 812,a,0,1h,1,0 90,a,0,1h,1,0")
	for typed, want := range map[string]string{"train-bret": "train-bert", "799": "812"} {
		if _, err := explain.Job(t.Context(), s, typed); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("did you mean %q", want)) {
			t.Errorf("%s: %v", typed, err)
		}
	}
}
