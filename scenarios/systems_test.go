package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

func expectProblem(t *testing.T, err error, want string) {
	t.Helper()
	if !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("\n got %v\nwant %s", err, want)
	}
}

// eachJob describes a scenario's jobs as a run gets them, or gives the reason why one can never run.
func eachJob(s *Scenario, describe func(sim.JobSpec, *sim.PodShape) string) (all []string) {
	jobs := s.Workload(sim.NewShapes(&s.Fleet))
	for i := range jobs.Len() {
		if job := jobs.Job(i); job.Shape == nil {
			all = append(all, job.Misfit)
		} else {
			all = append(all, describe(job, job.Shape.Sets[0].Pod))
		}
	}
	return all
}

func poolsOf(s *Scenario) []string {
	return eachJob(s, func(_ sim.JobSpec, pod *sim.PodShape) string {
		var names []string
		for _, id := range pod.Pools {
			names = append(names, s.Fleet.Pools[id].Name)
		}
		return strings.Join(names, " ")
	})
}

// withSystems has an admission, quota, and a scheduler, kube, which can be prepared but not run.
func withSystems(admission policies.Plan[sim.Admission], scheduler policies.Plan[sim.Scheduler]) policies.Table {
	table := namesOnly
	table.AdmissionSystems = map[string]policies.System[sim.Admission]{"quota": {
		Groups: []string{"quota.example.com"}, Prepare: func(*policies.Setting) (*policies.Plan[sim.Admission], error) { return &admission, nil },
	}}
	table.SchedulerSystems = map[string]policies.System[sim.Scheduler]{"kube": {
		Prepare: func(*policies.Setting) (*policies.Plan[sim.Scheduler], error) { return &scheduler, nil },
	}}
	return table
}

var plainSystems = withSystems(policies.Plan[sim.Admission]{}, policies.Plan[sim.Scheduler]{})

func (f folder) mustLoadWith(t *testing.T, table policies.Table, text string, overrides ...string) *Scenario {
	t.Helper()
	s, err := f.loadWith(t, table, text, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const tiers = `fleet:
  - {name: open, nodes: 2, gpu: H100, labels: {tier: low}, domains: {rack: 1}}
  - {name: kept, nodes: 2, gpu: H100, labels: {tier: high}, taints: ['kept:NoSchedule']}
` + someJobs

const classes = `
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 90}
`

func TestTemplatesAttachByTeamQueueAndSize(t *testing.T) {
	files := folder{"m.yaml": classes, "jobs.csv": "submit,duration,gpus,team,queue\n0,1,1,a,\n1,1,1,b,\n2,1,8,b,\n3,1,1,b,fast\n4,1,8,a,fast\n"}
	const text = tiers + `manifests: [m.yaml]
templates:
  - {match: {team: b}, spec: {tolerations: [{key: kept, operator: Exists}]}}
  - {match: {gpus: 4..64}, spec: {nodeSelector: {tier: high}}}
  - {match: {queue: [fast], team: b}, spec: {priorityClassName: urgent}}
  - {name: typo, match: {team: bb}}
  - {match: {gpus: 100}}
`
	for _, scheduler := range []string{"fifo", "kube"} {
		s := files.mustLoadWith(t, plainSystems, text, "policy.scheduler="+scheduler)
		expectEqual(t, "pools under "+scheduler, poolsOf(s), []string{
			"open", "open kept", "kept", "open kept", "has a template that selects nodes and does not tolerate the taint kept:NoSchedule",
		})
		expectEqual(t, "priorities", eachJob(s, func(job sim.JobSpec, _ *sim.PodShape) string { return fmt.Sprint(job.Priority) })[:4], []string{"5", "5", "5", "90"})
		expectEqual(t, "remarks", s.Inputs.Remarks, []string{`Template "typo" matches an unknown team "bb" (did you mean "b"?); valid: a, b.`, "Template 4 matches no job."})
	}
}

func TestPodsCarryTheirConstraintsToKube(t *testing.T) {
	s := folder{}.mustLoadWith(t, plainSystems, tiers+`policy: {scheduler: kube}
templates:
  - metadata: {labels: {app: x}}
    spec:
      terminationGracePeriodSeconds: 5
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {app: x}}}]}}
  - match: {gpus: 8}
    spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]}
`)
	expectEqual(t, "templates", eachJob(s, func(_ sim.JobSpec, pod *sim.PodShape) string {
		template := manifests.TemplateOf(pod)
		return fmt.Sprint(template.Labels, template.Grace(), template.Spec.Affinity.PodAntiAffinity != nil, len(template.Spec.TopologySpreadConstraints))
	}), []string{"map[app:x] 5s true 0", "map[app:x] 5s true 1"})
}

func TestFractionsRoundUpUnderASystem(t *testing.T) {
	files := folder{"jobs.csv": "submit,duration,gpus,pods\n0,4h,0.25,\n1,1h,1,2\n2,1h,8,\n"}
	gpus := func(job sim.JobSpec, pod *sim.PodShape) string { return fmt.Sprint(job.GPUs, pod.Request.GPU) }
	expectEqual(t, "under fifo", eachJob(files.mustLoadWith(t, plainSystems, tiers), gpus), []string{"0.25 0.25", "1 0.5", "8 8"})
	s := files.mustLoadWith(t, plainSystems, tiers, "policy.scheduler=kube")
	expectEqual(t, "under kube", eachJob(s, gpus), []string{"1 1", "2 1", "8 8"})
	expectEqual(t, "remarks", s.Inputs.Remarks, []string{
		"Kubernetes gives out whole GPUs, so the fractions of 2 jobs are rounded up, which adds 4 GPU-hours to the 10 that the workload asks for.",
	})
}

func TestLimitRangesFillInAndRefuse(t *testing.T) {
	s := folder{
		"m.yaml":   "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: a}, spec: {limits: [{type: Container, defaultRequest: {cpu: 2}, max: {cpu: 16}}]}}",
		"jobs.csv": "submit,duration,gpus,team,cpu\n0,1,1,a,\n1,1,1,a,4\n2,1,1,a,17\n3,1,1,b,17\n4,1,1,b,\n",
	}.mustLoad(t, tiers+"manifests: m.yaml", "manifests.LimitRange.l.spec.limits.0.defaultRequest.cpu=3")
	expectEqual(t, "cores", eachJob(s, func(_ sim.JobSpec, pod *sim.PodShape) string { return pod.Request.CPU.String() }),
		[]string{"3", "4", "is refused by the LimitRange a/l: maximum cpu usage per Container is 16, but limit is 17", "17", "0"})
}

func TestAdmissionOpensPoolsAndScreensJobs(t *testing.T) {
	table := withSystems(policies.Plan[sim.Admission]{
		Outcomes: func(s policies.Submitter) []*manifests.Template {
			return []*manifests.Template{s.Template.With(map[string]string{"tier": "high"}, gpuToleration("kept"))}
		},
		Screen: func(job *sim.JobSpec) string { return map[bool]string{true: "is over quota"}[job.GPUs > 4000] },
	}, policies.Plan[sim.Scheduler]{})
	expectEqual(t, "pools", poolsOf(folder{}.mustLoadWith(t, table, tiers, "policy.admission=quota")), []string{"kept", "is over quota"})
}

func TestARoleRunsUpstreamOnlyIfItMust(t *testing.T) {
	table := withSystems(policies.Plan[sim.Admission]{}, policies.Plan[sim.Scheduler]{Uncovered: []string{"pod affinity"}})
	const text = tiers + "policy: {admission: quota, scheduler: kube}"
	s := folder{}.mustLoadWith(t, table, text)
	expectEqual(t, "engines", []string{s.Policy.Names.Admission.Engine, s.Policy.Names.Scheduler.Engine}, []string{"fast", "upstream"})
	expectEqual(t, "remarks", s.Inputs.Remarks, []string{"kube runs on the upstream engine, which is far slower, because the fast engine does not model pod affinity."})
	expectEqual(t, "asked for", folder{}.mustLoadWith(t, table, text, "policy.engine=upstream").Policy.Names.Admission.Engine, "upstream")
	_, err := folder{}.loadWith(t, table, text, "policy.engine=fast")
	expectProblem(t, err, "policy.engine: for kube, the fast engine does not model pod affinity; choose auto or upstream")
}

func TestWhatOnlyAnIdleSystemReadsIsRemarked(t *testing.T) {
	s := folder{"m.yaml": "{apiVersion: quota.example.com/v1, kind: Queue, metadata: {name: q}}"}.mustLoadWith(t, plainSystems,
		tiers+"manifests: m.yaml\ntemplates: [{metadata: {labels: {quota.example.com/queue: q}}}]\npolicy: {checks: {c: 1m}}")
	expectEqual(t, "remarks", s.Inputs.Remarks, []string{
		"Without admission: quota, these manifests have no effect: 1 Queue.",
		"Without admission: quota, the templates' quota.example.com/queue has no effect.", "checks has no effect with admission: none.",
	})
}

func TestProblemsOfTemplatesAndDomains(t *testing.T) {
	for override, want := range map[string]string{
		"templates.0.spec.nodeSelector={tier: hihg}":     "templates.0.spec: selects no node: no node has the label tier=hihg (nearest: tier=high)",
		"templates.0.spec.nodeSelector={rack: open.1}":   "selects only some nodes of the pool open, which the scheduler fifo cannot honour",
		"templates.0.spec.nodeSelecter={a: b}":           `(did you mean "nodeSelector"?)`,
		"templates.0.spec.tolerations=[{value: b}]":      "templates.0.spec.tolerations.0.operator: invalid value",
		"templates.0.metadata.labels={a: b c}":           "templates.0.metadata.labels: invalid value",
		"templates.0.spec.containers=[{name: a}]":        "is not modelled in a template; a pod's requests come from its job",
		"templates.0.spec.priorityClassName=urgnet":      `unknown PriorityClass "urgnet" (did you mean "urgent"?)`,
		"templates.0.spec.affinity.podAffinity={}":       "cannot be honoured by the scheduler fifo; remove it, or choose kube",
		"fleet.open.domains.rack=0":                      "needs the number of nodes in each domain, from 1",
		"fleet.open.domains.tier=2":                      "is also under labels",
		"fleet.open.max_pods=0":                          "0 is out of range; valid: 1 to 100,000",
		"fleet.open.split_by=tier":                       "goes with a from that names kubectl's JSON or YAML",
		"policy.gangs=together":                          "valid: one-by-one, all-or-nothing",
		"manifests.PriorityClass.urgent.value=very high": `PriorityClass urgent: value: "very high" is not a whole number`,
	} {
		_, err := folder{"m.yaml": classes}.loadWith(t, plainSystems, tiers+"manifests: m.yaml", override)
		expectProblem(t, err, want)
	}
	_, err := folder{}.loadWith(t, plainSystems, tiers, "fleet.open.name=größe", "policy.scheduler=kube")
	expectProblem(t, err, `gives a node the label rack, and "größe.1" is not a Kubernetes label value`)
}
