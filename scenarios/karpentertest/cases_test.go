package karpentertest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/explain"
	"github.com/rackcast/rackcast/sim"
)

const onKube = "\npolicy: {scheduler: kube, autoscaler: karpenter}\n"

func (s story) onBoth(t *testing.T, check func(*testing.T, replay)) {
	for _, engine := range []policies.Engine{policies.Fast, policies.Upstream} {
		t.Run(string(engine), func(t *testing.T) { check(t, s.play(t, engine)) })
	}
}

// log writes the decisions of some kinds, each as its second, its command and its node.
func (r replay) log(commands ...sim.Command) string {
	var lines []string
	for _, d := range r.decisions {
		if slices.Contains(commands, d.Command) {
			lines = append(lines, fmt.Sprint(d.At.Seconds(), " ", d.Command, " ", r.scenario.Fleet.NodeName(d.Node)))
		}
	}
	return strings.Join(lines, ", ")
}

func expect(want string, commands ...sim.Command) func(*testing.T, replay) {
	return func(t *testing.T, r replay) {
		t.Helper()
		if got := r.log(commands...); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// The batch closes after a second, the node boots for 90, and the loop finds it empty on its ten-second beat.
// It is deleted 15 seconds later, and drained in five.
func TestANodeComesAndGoes(t *testing.T) {
	s := story{text: "horizon: 1h\nfleet: [{name: n, max: 2, boot: 90s, gpu: H100, price: 36}]" + onKube, jobs: "0,10m,1,1,1,a,0"}
	s.onBoth(t, func(t *testing.T, r replay) {
		expect("1 launch n-0, 91 bind n-0, 715 cordon n-0, 720 drain n-0", sim.Launches, sim.Binds, sim.Cordons, sim.Drains)(t, r)
		if got := float64(*r.Summary.Cost.Total); math.Abs(got-7.19) > 0.001 {
			t.Errorf("719 seconds at a cent each cost %v", got)
		}
	})
}

// karpenter#2855 and #2600.
func TestAProtectedPodKeepsItsNode(t *testing.T) {
	const text = "fleet: [{name: n, nodes: 2, max: 2, gpu: H100, price: 32}]" + onKube
	free := story{text: text, jobs: "0,1h,1,1,1,a,0 0,1h,1,1,1,a,0", manifests: []string{nodePool("p", "", "terminationGracePeriod: 1m")}}
	t.Run("unprotected", func(t *testing.T) { free.onBoth(t, expect("15 evict n-0", sim.Evicts)) })

	annotated, budgeted := free, free
	annotated.text += `templates: [{metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}]`
	budgeted.manifests = append(budgeted.manifests, budget("a", "minAvailable: 2"))
	for because, s := range map[string]story{"pod 0 has the annotation karpenter.sh/do-not-disrupt": annotated, "pod 0 is under the PodDisruptionBudget a/b15": budgeted} {
		s.onBoth(t, func(t *testing.T, r replay) {
			expect("", sim.Evicts, sim.Cordons)(t, r)
			stay, err := explain.Node(t.Context(), r.scenario, "n-0")
			if err != nil {
				t.Fatal(err)
			}
			if keep := stay.Reasons[0]; !strings.HasPrefix(keep.Because, because) || keep.Job != r.scenario.JobID(0) || units.Time(keep.Duration) != units.Hour {
				t.Errorf("it is kept for %+v", stay.Reasons)
			}
		})
	}
}

// karpenter#1124.
func TestOneSpotNodeIsReplacedOnlyByOneOfFifteenTypes(t *testing.T) {
	with := func(capacity string, cheaper int) story {
		fleet := fmt.Sprintf("fleet:\n- {name: large, nodes: 1, max: 1, gpu: H100, gpus: 4, capacity: %s, price: 4}\n", capacity)
		for i := range cheaper {
			fleet += fmt.Sprintf("- {name: small%d, max: 1, boot: 1m, gpu: H100, gpus: 1, capacity: %s, price: 1}\n", i, capacity)
		}
		return story{text: fleet + "policy: {scheduler: kube, autoscaler: karpenter, spot_to_spot: true}", jobs: "0,20m,1,1,1,a,0"}
	}
	replaced := expect("15 launch small0-0, 75 evict large-0", sim.Launches, sim.Evicts)
	t.Run("one type", func(t *testing.T) { with("spot", 1).onBoth(t, expect("", sim.Launches, sim.Evicts)) })
	t.Run("fourteen", func(t *testing.T) { with("spot", 14).onBoth(t, expect("", sim.Launches, sim.Evicts)) })
	t.Run("fifteen", func(t *testing.T) { with("spot", 15).onBoth(t, replaced) })
	t.Run("on demand", func(t *testing.T) { with("on-demand", 1).onBoth(t, replaced) })
}

// Left alone, the large node costs 3,600 seconds at a cent. Consolidated, it costs 105, and the small one 3,690 at a tenth of that.
func TestSavingsAreMeasuredAgainstAReplay(t *testing.T) {
	scenario, err := story{
		text: "fleet: [{name: large, nodes: 1, max: 1, gpu: H100, gpus: 4, price: 36}, {name: small, max: 1, boot: 1m, gpu: H100, gpus: 1, price: 3.6}]" + onKube,
		jobs: "0,1h,1,1,1,a,0",
	}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenario.RunWithFoil(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	turnover := result.Summary.Turnover
	if harm := turnover.Consolidated; math.Abs(float64(*turnover.Saved)-(36-1.05-3.69)) > 0.001 || harm.Restarts != 1 ||
		math.Abs(harm.LostGPUHours-75.0/3600) > 1e-9 || math.Abs(float64(harm.LostCost)-0.75/4) > 1e-9 {
		t.Errorf("it saved %v, with %+v", *turnover.Saved, harm)
	}
}

func TestAnExpiredNodeWaitsForItsPodUntilTheGracePeriodEnds(t *testing.T) {
	s := story{
		text: "horizon: 21m\ndrain: 0s\nfleet: [{name: n, nodes: 1, max: 2, boot: 1m, gpu: H100}]" + onKube + `templates: [{metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}]`,
		jobs: "0,1h,8,1,1,a,0", manifests: []string{nodePool("p", "", "expireAfter: 15m, terminationGracePeriod: 5m")},
	}
	s.onBoth(t, expect("900 cordon n-0, 1170 evict n-0, 1201 launch n-0", sim.Cordons, sim.Evicts, sim.Launches))
}

func TestTheBetaSpellingsMeanTheSame(t *testing.T) {
	s := story{text: "fleet: [{name: n, nodes: 2, max: 2, boot: 1m, gpu: H100}]" + onKube + "horizon: 1h\ndrain: 0s", jobs: "0,1h,1,1,1,a,0 0,1h,1,1,1,a,0"}
	s.manifests = []string{nodePool("p", "disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s}", "expireAfter: 30m")}
	want := s.play(t, policies.Fast)
	s.manifests = []string{`{apiVersion: karpenter.sh/v1beta1, kind: NodePool, metadata: {name: p}, spec: {template: {spec: {nodeClassRef: {apiVersion: karpenter.k8s.aws/v1beta1, name: x}}},
		disruption: {consolidationPolicy: WhenUnderutilized, expireAfter: 30m}}}`}
	if got := s.play(t, policies.Fast); !slices.Equal(got.decisions, want.decisions) || got.fired["expiry"] == 0 || got.fired["single-node delete"]+got.fired["multi-node delete"] == 0 {
		t.Errorf("got  %v\nwant %v", got.decisions, want.decisions)
	}
}

func TestNodePoolsShareAPoolByWeight(t *testing.T) {
	s := story{
		text: "fleet: [{name: n, max: 9, boot: 1m, gpu: H100}]" + onKube, jobs: "0,10m,24,3,3,a,0",
		manifests: []string{nodePool("first", "weight: 9, limits: {nvidia.com/gpu: 16}", ""), nodePool("then", "", "")},
	}
	s.onBoth(t, expect("1 launch n-0, 1 launch n-1, 1 launch n.then-0", sim.Launches))
}

func TestPoolsWithOtherTaintsNeedNoNodePool(t *testing.T) {
	s := story{text: `fleet: [{name: kept, max: 1, boot: 1m, gpu: H100, taints: ["kept:NoSchedule"]}, {name: n, max: 1, boot: 1m, gpu: H100}]` + onKube, jobs: "0,10m,8,1,1,a,0"}
	s.onBoth(t, expect("1 launch n-0", sim.Launches))
}

func TestWhatOnlyUpstreamModels(t *testing.T) {
	const fleet = "fleet: [{name: n, zone: [east, west], max: 4, boot: 1m, gpu: H100, price: 32}]" + onKube
	for because, c := range map[string]struct {
		story
		launches []string
	}{
		"topology spread": {story{text: fleet + `templates: [{metadata: {labels: {app: x}}, spec: {topologySpreadConstraints:
			[{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: x}}}]}}]`}, []string{"east", "west"}},
		"Balanced":  {story{text: fleet, manifests: []string{nodePool("p", "disruption: {consolidationPolicy: Balanced, consolidateAfter: 0s}", "")}}, []string{"east"}},
		"minValues": {story{text: fleet, manifests: []string{nodePool("p", "", "requirements: [{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}]")}}, []string{"east"}},
	} {
		c.jobs = "0,5m,2,2,2,a,0"
		r := c.play(t, policies.Upstream)
		log := r.log(sim.Launches)
		if role := r.Summary.Inputs.Policy.Autoscaler; !strings.Contains(role.Because, because) || r.Summary.Jobs.Completed != 1 || strings.Count(log, "launch") != len(c.launches) ||
			slices.ContainsFunc(c.launches, func(zone string) bool { return !strings.Contains(log, zone) }) {
			t.Errorf("with %s: %+v; %s", because, role, log)
		}
	}
}

func TestRefusals(t *testing.T) {
	const fleet = "fleet: [{name: n, instance: p5.48xlarge, max: 4}]" + onKube
	for want, manifest := range map[string]string{
		"pool n has karpenter.k8s.aws/instance-category=p, and it requires c or m": nodePool("p", "", "requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [m, c]}]"),
		"on one node, which is over its limit of 100":                              nodePool("p", "limits: {cpu: 100}", ""),
		`did you mean "WhenEmpty"`:                                                 nodePool("p", "disruption: {consolidationPolicy: WhenEmty, consolidateAfter: 0s}", ""),
		"consolidateAfter: is required":                                            nodePool("p", "disruption: {consolidationPolicy: WhenEmpty}", ""),
		"needs both schedule and duration":                                         nodePool("p", `disruption: {consolidateAfter: 0s, budgets: [{nodes: "0", schedule: "@daily"}]}`, ""),
		"static NodePool":                                                          nodePool("p", "replicas: 2", ""),
		"spec.kubelet.maxPods: is not modelled":                                    "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c}, spec: {kubelet: {maxPods: 5}}}",
	} {
		if _, err := (story{fleet, "0,1m,1,1,1,a,0", "", []string{manifest}}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAGangOverTheLimitsLaunchesNothing(t *testing.T) {
	r := story{
		text: "fleet: [{name: n, instance: p5.48xlarge, max: 4}]" + onKube, jobs: "0,1h,24,3,3,a,0 0,1h,16,2,2,a,0",
		manifests: []string{nodePool("p", "limits: {nvidia.com/gpu: 20}", "")},
	}.decide(t)
	if s := r.Summary; s.Jobs.Completed != 1 || len(s.Misfits) != 1 || s.Misfits[0].Reason != "needs 3 pods at once; the NodePools' limits leave room for 2" {
		t.Errorf("it has %+v and %+v", s.Jobs, s.Misfits)
	}
}

func TestAYearInWhichNothingHappensHasFewInstants(t *testing.T) {
	count := func(s story) (instants int) {
		scenario, err := s.load(t)
		if err != nil {
			t.Fatal(err)
		}
		result, err := scenario.Watch(t.Context(), scenarios.Watcher{Halt: func(_, _ units.Time) units.Time { instants++; return units.Forever }})
		if err != nil || result.Summary.Jobs.Unfinished > 0 {
			t.Fatalf("it did not finish: %v", err)
		}
		return instants
	}
	for name, jobs := range map[string]string{"no nodes": "0,1h,1,1,1,a,0 365d,1h,1,1,1,a,0", "one long job": "0,365d,8,1,1,a,0", "a pod that waits": "0,365d,8,1,1,a,0 1h,1h,8,1,1,a,0"} {
		fixed := count(story{text: "fleet: [{name: n, nodes: 1, gpu: H100}]\npolicy: {scheduler: kube}", jobs: jobs})
		if more := count(story{"fleet: [{name: n, max: 1, gpu: H100}]" + onKube, jobs, "", []string{nodePool("p", "", "expireAfter: Never")}}) - fixed; more > 1000 {
			t.Errorf("with %s, Karpenter adds %d instants", name, more)
		}
	}
}

func TestVerifyComparesLaunchesAndDeletions(t *testing.T) {
	scenario, err := draw(1).load(t)
	if err != nil {
		t.Fatal(err)
	}
	v, err := study.Verify(t.Context(), scenario, study.VerifyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if v.Verdict != study.Identical || v.Decisions.Commands["launch"] == 0 || v.Decisions.Commands["drain"] == 0 || v.Rules["karpenter"]["launch"] == 0 {
		t.Errorf("%s, with %v", v.Verdict, v.Decisions.Commands)
	}
}
