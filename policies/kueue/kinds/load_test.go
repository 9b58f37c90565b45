package kinds

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// object returns a v1beta2 object as a document. Its name may be followed by more of its metadata.
func object(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

func configuration(fields string) string {
	return "---\n{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, " + fields + "}\n"
}

func asOlder(text string) string { return strings.ReplaceAll(text, "/v1beta2", "/v1beta1") }

const (
	gpuQuota = "resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: f, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}], "
	openSpec = "namespaceSelector: {}, " + gpuQuota
)

var (
	plainFlavor = object("ResourceFlavor", "f", "")
	// minimal admits the jobs of team a.
	minimal = plainFlavor + object("ClusterQueue", "a", openSpec)
	racks   = object("Topology", "racks", "levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]") +
		object("ResourceFlavor", "f", "nodeLabels: {tier: training}, topologyName: racks")
	provisioning = object("AdmissionCheck", "c", "controllerName: kueue.x-k8s.io/provisioning-request")
)

const checked = "admissionChecksStrategy: {admissionChecks: [{name: c}]}, "

// newSetting has 32 GPUs, and jobs from each team that ask for GPUs alone and name no queue.
func newSetting(teams ...string) *policies.Setting {
	setting := &policies.Setting{Teams: teams, Queues: []string{""}, Fleet: &sim.Fleet{Pools: []sim.Pool{{
		Name: "h100", Nodes: 4, Node: sim.Resources{GPU: 8000, CPU: 64_000, Memory: 512 * units.GiB}, GPUResource: "nvidia.com/gpu",
		Labels: map[string]string{"tier": "training"}, Domains: []sim.Domain{{Label: "rack", Nodes: 2}},
	}}}}
	for team := range teams {
		setting.Submitters = append(setting.Submitters, policies.Submitter{
			Team: sim.TeamID(team), Template: &manifests.Template{GPUResource: "nvidia.com/gpu"}, Most: sim.Resources{GPU: 8000},
		})
	}
	return setting
}

func load(setting *policies.Setting, text string, overrides ...string) (*kueue.Config, []string, error) {
	var err error
	if setting.Manifests, err = manifests.Parse(text, overrides...); err != nil {
		return nil, nil, err
	}
	_, unread := setting.Manifests.Review(Groups(), nil)
	config, remarks, err := Load(setting)
	return config, remarks, errors.Join(unread, err)
}

func mustLoad(t *testing.T, setting *policies.Setting, text string, overrides ...string) *kueue.Config {
	t.Helper()
	config, _, err := load(setting, text, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func expectSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("%s (-got +want):\n%s", what, cmp.Diff(got, want))
	}
}

func expectProblem(t *testing.T, err error, want string) {
	t.Helper()
	if !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("\n got %v\nwant %s", err, want)
	}
}

func TestBothVersionsGiveOneConfig(t *testing.T) {
	common := racks + object("AdmissionCheck", "c", "controllerName: example.com/budget") + object("Cohort", "lab", "parentName: all, fairSharing: {}") +
		object("LocalQueue", "main, namespace: a", "clusterQueue: q") +
		"---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 9}\n"
	const policy = openSpec + "preemption: {reclaimWithinCohort: Any}, "
	setting := newSetting("a")
	setting.Choice.Checks = map[string]units.Time{"c": units.Minute}
	newer := mustLoad(t, setting, common+
		object("ClusterQueue", "q", policy+checked+"cohortName: lab, flavorFungibility: {whenCanPreempt: MayStopSearch}")+
		configuration(`waitForPodsReady: {timeout: 5m, blockAdmission: true},
  fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}`))
	expectSame(t, "v1beta1", mustLoad(t, setting, asOlder(common+
		object("ClusterQueue", "q", policy+"admissionChecks: [c], cohort: lab, flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}")+
		configuration("waitForPodsReady: {enable: true}, fairSharing: {enable: true}"))), newer)
	expectSame(t, "values", fmt.Sprint(newer.Priorities, newer.Checks, newer.Queues[0].Spec.CohortName), "map[high:9] map[c:1m]lab")

	off := asOlder(configuration("waitForPodsReady: {enable: false, timeout: 1m}, fairSharing: {enable: false}"))
	expectSame(t, "sections that are off", mustLoad(t, newSetting("a"), minimal+off), mustLoad(t, newSetting("a"), minimal))
}

func TestADumpIsItsManifest(t *testing.T) {
	const dump = `{"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": [
  {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "spec": {}, "metadata": {"name": "f", "uid": "9", "generation": 1}},
  {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue",
   "metadata": {"name": "a", "finalizers": ["kueue.x-k8s.io/resource-in-use"], "creationTimestamp": "2026-01-05T10:00:00Z",
     "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{\"spec\":{}}"}, "managedFields": [{"fieldsV1": {"f:spec": {}}}]},
   "spec": {"namespaceSelector": {}, "queueingStrategy": "BestEffortFIFO", "stopPolicy": "None",
     "resourceGroups": [{"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": "f", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": "8"}]}]}]},
   "status": {"pendingWorkloads": 3, "fromALaterRelease": {}}}]}`
	expectSame(t, "config", mustLoad(t, newSetting("a"), dump), mustLoad(t, newSetting("a"), minimal))
}

func TestOverridesReachQuotasAndSettings(t *testing.T) {
	config := mustLoad(t, newSetting("a"), minimal, "manifests.ClusterQueue.a.spec.resourceGroups.0.flavors.f.resources.nvidia.com/gpu.nominalQuota=24",
		"manifests.ClusterQueue.a.spec.preemption.withinClusterQueue=LowerPriority", "manifests.Configuration.waitForPodsReady.timeout=10m")
	expectSame(t, "config", config, mustLoad(t, newSetting("a"), plainFlavor+configuration("waitForPodsReady: {timeout: 10m}")+
		object("ClusterQueue", "a", strings.Replace(openSpec, ": 8", ": 24", 1)+"preemption: {withinClusterQueue: LowerPriority}")))
}

func TestWithNoQueuesTeamsShareEqually(t *testing.T) {
	setting := newSetting("c", "a", "b/1")
	setting.Submitters[0].Most.CPU = 1000
	config := mustLoad(t, setting, "")
	var got []string
	for team := range setting.Teams {
		spec := config.Queues[config.Routes[kueue.Origin{Team: sim.TeamID(team)}].Queue].Spec
		quotas := spec.ResourceGroups[0].Flavors[0].Resources
		got = append(got, fmt.Sprintln(spec.CohortName, spec.Preemption.ReclaimWithinCohort, &quotas[0].NominalQuota, &quotas[1].NominalQuota, quotas[1].BorrowingLimit))
	}
	expectSame(t, "shares of 256 cores and 32 GPUs", got, []string{"all Never 85333m 10 <nil>\n", "all Never 85334m 11 <nil>\n", "all Never 85333m 11 <nil>\n"})
}

func TestRoutes(t *testing.T) {
	queues := minimal + object("ClusterQueue", "x", openSpec) + object("ClusterQueue", "y", openSpec)
	toX, toY := object("LocalQueue", "one, namespace: a", "clusterQueue: x"), object("LocalQueue", "default, namespace: a", "clusterQueue: y")
	for _, c := range []struct{ why, locals, queue, label, want string }{
		{"the team's name", "", "", "", "a"},
		{"another's LocalQueue", object("LocalQueue", "one", "clusterQueue: x"), "", "", "a"},
		{"the only LocalQueue", toX, "", "", "x"},
		{"the default LocalQueue", toX + toY, "", "", "y"},
		{"a LocalQueue by name", toX + toY, "one", "", "x"},
		{"a LocalQueue before its namesake", object("LocalQueue", "x, namespace: a", "clusterQueue: y"), "x", "", "y"},
		{"a ClusterQueue by name", toY, "x", "", "x"},
		{"the template's label", toX + toY, "", "one", "x"},
		{"the trace before the label", toX + toY, "default", "one", "y"},
	} {
		setting := newSetting("a")
		setting.Queues[0], setting.Submitters[0].Template.Labels = c.queue, map[string]string{"kueue.x-k8s.io/queue-name": c.label}
		config := mustLoad(t, setting, queues+c.locals)
		expectSame(t, c.why, config.Queues[config.Routes[kueue.Origin{Label: c.label}].Queue].Name, c.want)
	}
}

func TestWhatChangesNoDecisionLoads(t *testing.T) {
	setting := newSetting("a")
	setting.Submitters[0].Most.CPU, setting.Fleet.Pools[0].Nodes = 1000, 2
	config, remarks, err := load(setting, minimal+object("ClusterQueue", "idle", gpuQuota+"cohortName: all, stopPolicy: Hold")+configuration(`
  featureGates: {LocalQueueMetrics: false, PartialAdmission: true, DynamicResourceAllocation: false}, multiKueue: {gcInterval: 1m},
  resources: {excludeResourcePrefixes: [cpu], transformations: [{input: nvidia.com/mig-1g.5gb, outputs: {example.com/credits: 1}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	expectSame(t, "remarks", remarks, []string{"ClusterQueue idle is stopped, and still lends its quota to its cohort."})
	expectSame(t, "stop policy", string(*config.Queues[1].Spec.StopPolicy), "None")
}

func TestProblems(t *testing.T) {
	queue := func(spec string) string { return plainFlavor + object("ClusterQueue", "a", spec) }
	local := func(name, spec string) string { return object("LocalQueue", name+", namespace: a", spec) }
	for _, c := range [][2]string{
		// Not modelled.
		{queue(openSpec + "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}"), "spec.admissionScope.admissionMode: this version of Rackcast does not model UsageBasedAdmissionFairSharing"},
		{configuration("admissionFairSharing: {usageHalfLifeTime: 1h}"), "Configuration: admissionFairSharing: this version of Rackcast does not model"},
		{asOlder(configuration("admissionFairSharing: {usageHalfLifeTime: 1h}")), "Configuration: admissionFairSharing: this version of Rackcast does not model"},
		{configuration("featureGates: {PartialAdmission: false}"), "featureGates.PartialAdmission: Rackcast runs Kueue with its default feature gates, and this one's is true"},
		{configuration("featureGates: {TASBalancedPlacement: true}"), "featureGates.TASBalancedPlacement: Rackcast runs"},
		{configuration("featureGates: {DynamicResourceAllocation: true}"), "featureGates.DynamicResourceAllocation: Rackcast runs"},
		{configuration("resources: {transformations: [{input: nvidia.com/gpu}]}"), "resources.transformations.0: changes how jobs' nvidia.com/gpu counts"},
		{configuration("resources: {deviceClassMappings: [{name: x, deviceClassNames: [y]}]}"), "resources.deviceClassMappings: this version"},
		{object("AdmissionCheck", "c", "controllerName: kueue.x-k8s.io/multikueue"), "not MultiKueue"},
		{object("MultiKueueCluster", "w", ""), "not MultiKueue"},
		{minimal + configuration("managedJobsNamespaceSelector: {matchLabels: {batch: \"true\"}}"), `leaves out the namespace "a", whose jobs would bypass Kueue`},
		// From another release.
		{queue(openSpec + "novelty: {}"), "manifests.yaml:4: ClusterQueue a: spec.novelty: is not a field in Kueue v0.17.8's v1beta2"},
		{queue(openSpec + "cohort: all"), `(did you mean "cohortName"?)`},
		{queue(openSpec + "queueingStrategy: LIFO"), `spec.queueingStrategy: unknown value "LIFO"; valid: BestEffortFIFO, StrictFIFO (in Kueue v0.17.8)`},
		{strings.ReplaceAll(minimal, "v1beta2", "v1"), "Kueue v0.17.8, which Rackcast is built on, serves only v1beta1 and v1beta2"},
		{object("ClusterQue", "a", ""), `Kueue v0.17.8 has no such kind: unknown kind "ClusterQue" (did you mean "ClusterQueue"?)`},
		{configuration("featureGates: {Novelty: true}"), "is not a feature gate in Kueue v0.17.8"},
		// Refused by Kueue's webhooks.
		{queue(strings.Replace(openSpec, ": 8", ": -8", 1)), "resources.nvidia.com/gpu.nominalQuota: invalid value"},
		{queue(strings.Replace(openSpec, ": 8", ": 8, lendingLimit: 9", 1) + "cohortName: all"), "lendingLimit: invalid value"},
		{object("Cohort", "root", strings.Replace(gpuQuota, ": 8", ": 8, borrowingLimit: 1", 1)), "Cohort root: spec.resourceGroups.0.flavors.f.resources.nvidia.com/gpu.borrowingLimit"},
		// Valid, and could admit nothing.
		{minimal + asOlder(plainFlavor), "ResourceFlavor f: is also at manifests.yaml:2"},
		{object("ResourceFlavor", "ff", "") + object("ClusterQueue", "a", openSpec), `unknown ResourceFlavor "f"; valid: ff; or add it to the manifests`},
		{object("ResourceFlavor", "f", "nodeLabels: {a: b}, topologyName: t"), `unknown Topology "t"`},
		{queue(gpuQuota), "spec.namespaceSelector: is absent, so the queue admits no namespace's jobs; write {} to admit all"},
		{queue(gpuQuota + "namespaceSelector: {matchLabels: {org: ml}}"), `leaves out team "a", whose jobs come to this queue; add its Namespace to the manifests with labels that match org=ml`},
		{queue(strings.ReplaceAll(openSpec, "nvidia.com/gpu", "cpu")), "does not cover nvidia.com/gpu"},
		{queue(openSpec + "stopPolicy: Hold"), "ClusterQueue a: spec.stopPolicy: is Hold"},
		{minimal + local("l", "clusterQueue: a, stopPolicy: HoldAndDrain"), "LocalQueue a/l: spec.stopPolicy: is HoldAndDrain"},
		{minimal + local("l", "clusterQueue: gone"), `spec.clusterQueue: unknown ClusterQueue "gone"`},
		{local("l", "clusterQueue: q") + local("m", "clusterQueue: q") + object("ClusterQueue", "q", ""), `team "a" has jobs that name no queue, and the LocalQueues l and m`},
		{plainFlavor + object("ClusterQueue", "other", openSpec), `team "a" has no queue; add a LocalQueue`},
		{object("ResourceFlavor", "f", "nodeLabels: {tier: train}") + object("ClusterQueue", "a", openSpec), "no node has the label tier=train (nearest: tier=training)"},
		{strings.Replace(racks, "Label: rack", "Label: block", 1) + object("ClusterQueue", "a", openSpec), "none of its nodes has the label block"},
		{object("Cohort", "x", "parentName: z") + object("Cohort", "z", "parentName: x"), "makes a cycle, x > z > x"},
		{queue(openSpec + checked), `unknown AdmissionCheck "c"`},
		{queue(openSpec+checked) + provisioning, "state it in the scenario, as in policy: {checks: {c: 5m}}"},
	} {
		_, _, err := load(newSetting("a"), c[0])
		expectProblem(t, err, c[1])
	}

	timed := newSetting("a")
	timed.Choice.Checks = map[string]units.Time{"c": units.Minute}
	_, _, err := load(timed, minimal)
	expectProblem(t, err, `policy.checks.c: unknown AdmissionCheck "c"`)
	_, _, err = load(timed, racks+provisioning+object("ClusterQueue", "a", openSpec+checked))
	expectProblem(t, err, "puts off the choice of a topology on the flavor f")
}

func TestProblemsOfTemplates(t *testing.T) {
	for _, c := range []struct {
		label            bool
		key, value, want string
	}{
		{true, "priority-class", "high", `unknown WorkloadPriorityClass "high"`},
		{true, "queue-name", "b", `team "a" has jobs for no LocalQueue in its namespace and no ClusterQueue: unknown queue "b"`},
		{true, "max-exec-time-seconds", "60", "the label kueue.x-k8s.io/max-exec-time-seconds is not modelled"},
		{false, "queue-name", "a", "the annotation kueue.x-k8s.io/queue-name is not modelled"},
		{false, "job-min-parallelism", "0", "needs a whole number from 1"},
		{false, "podset-required-topology", "block", "has only the levels kubernetes.io/hostname and rack"},
	} {
		setting, given := newSetting("a"), map[string]string{"kueue.x-k8s.io/" + c.key: c.value}
		if template := setting.Submitters[0].Template; c.label {
			template.Labels = given
		} else {
			template.Annotations = given
		}
		_, _, err := load(setting, racks+object("ClusterQueue", "a", openSpec))
		expectProblem(t, err, c.want)
	}
}
