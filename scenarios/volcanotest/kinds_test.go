package volcanotest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano/system"
	"github.com/rackcast/rackcast/sim"
)

func TestTheConfigurationIsReadInEachFormThatItComesIn(t *testing.T) {
	text := settings("enqueue, allocate", "{name: binpack, arguments: {binpack.resources: nvidia.com/gpu}}")
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: volcano-scheduler-configmap, namespace: volcano-system}\ndata:\n  volcano-scheduler.conf: |\n    " +
		strings.ReplaceAll(text, "\n", "\n    ")
	const set = "manifests.VolcanoConfiguration.tiers.1.plugins."
	for name, s := range map[string]story{
		"bare":      {files: map[string]string{"volcano-scheduler.conf": text}},
		"CRLF":      {files: map[string]string{"volcano-scheduler.conf": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")}},
		"ConfigMap": {files: yaml(configMap)},
		"--set":     {overrides: []string{set + "nodeorder=null", set + "binpack.arguments.binpack.resources=nvidia.com/gpu"}},
		"none":      {},
	} {
		s.nodes, s.gpus, s.jobs = 2, 8, "0,1h,4,2,a,0"
		want := []int32{0, 0}
		if name == "none" { // The chart's scores spread.
			want[1] = 1
		}
		if nodes := s.play(t, policies.Fast).nodesOf(0); !slices.Equal(nodes, want) {
			t.Errorf("%s: bound on %v, want %v", name, nodes, want)
		}
	}
}

func TestWhatCannotRunIsRefusedByName(t *testing.T) {
	with := func(plugins string) story { return story{files: yaml(settings("enqueue, allocate", plugins))} }
	annotated := func(annotation string, documents ...string) story {
		s := story{templates: "{metadata: {annotations: {" + annotation + "}}}"}
		if documents != nil {
			s.files = yaml(documents...)
		}
		return s
	}
	const group = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: g}, spec: {minTaskMember: {ps: 1}}}"
	for want, s := range map[string]story{
		"all.yaml:4: VolcanoConfiguration: tiers.1.plugins.sla.name: the plugin sla decides by the wall clock": with("{name: sla}"),
		"the plugin extender needs the network": with("{name: extender}"),
		`did you mean "binpack"`:                with("{name: binpak}"),
		`did you mean "enableHierarchy"`:        with("{name: drf, enabledHierarchy: true}"),
		"needs a whole number":                  with(`{name: binpack, arguments: {binpack.weight: "10"}}`),
		"proportion and capacity":               with("{name: proportion}, {name: capacity}"),
		"gang is listed twice":                  with("{name: gang}"),
		"would not start with proportion":       with("{name: drf, enableHierarchy: true}, {name: proportion}"),
		"does not model hierarchical queues":    with("{name: capacity, enableHierarchy: true}"),
		"the action shuffle is not modelled":    {files: yaml(settings("allocate, shuffle", "{name: drf}"))},
		"without allocate":                      {files: yaml(settings("enqueue", "{name: drf}"))},
		"without the plugin predicates":         {files: yaml("{actions: allocate, tiers: [{plugins: [{name: gang}]}]}")},
		"enableTopologyAwarePreemption": {files: yaml(settings("allocate, preempt", "{name: drf}") +
			"configurations: [{name: preempt, arguments: {enableTopologyAwarePreemption: true}}]")},
		"a guarantee only with a spec.deserved":   {files: yaml(queue("a", "guarantee: {resource: {cpu: 1}}"))},
		"less than the queue's spec.deserved":     {files: yaml(queue("a", "deserved: {cpu: 2}, capability: {cpu: 1}"))},
		`unknown resource "gpu"`:                  {files: yaml(queue("a", "capability: {gpu: 1}"))},
		"leads round a cycle":                     {files: yaml(queue("a", "parent: b"), queue("b", "parent: a"))},
		"which is a parent":                       {files: yaml(settings("allocate", "{name: capacity, enableHierarchy: true}"), queue("a", ""), queue("b", "parent: a"))},
		`there is no HyperNode "r9"`:              {files: yaml(hyperNode("s", 2, "{type: HyperNode, selector: {exactMatch: {name: r9}}}"))},
		`unknown Queue "prod"`:                    annotated("scheduling.volcano.sh/queue-name: prod", queue("a", "")),
		`name the PodGroup "g"`:                   annotated("scheduling.k8s.io/group-name: g"),
		"spec.minTaskMember: is not modelled":     annotated("scheduling.k8s.io/group-name: g", group),
		"takes HyperNodes and the plugin":         annotated("volcano.sh/network-topology-mode: soft"),
		"volcano.sh/cooldown-time is not":         annotated("volcano.sh/cooldown-time: 1m"),
		`would take "yes" as false`:               annotated(`volcano.sh/preemptable: "yes"`),
		`would take "no" as false`:                {templates: `{metadata: {labels: {volcano.sh/preemptable: "no"}}}`},
		`the capability of Queue "r" above it, 4`: {files: yaml(queue("r", "capability: {cpu: 4}"), queue("m", "parent: r"), queue("b", "parent: m, capability: {cpu: 5}"))},
		`spec.deserved.cpu: brings the children of Queue "r" to 6`: {files: yaml(queue("r", "deserved: {cpu: 4}"),
			queue("b", "parent: r, deserved: {cpu: 3}"), queue("c", "parent: r, deserved: {cpu: 3}"))},
		`guarantee.resource.cpu: brings the children of Queue "r" to 1`: {files: yaml(queue("r", "deserved: {cpu: 4}"),
			queue("b", "parent: r, deserved: {cpu: 3}, guarantee: {resource: {cpu: 1}}"))},
		"would keep pods from Volcano": {templates: "{spec: {schedulerName: other}}"},
	} {
		s.nodes, s.gpus, s.jobs = 1, 8, "0,1h,1,1,a,0"
		if _, err := s.load(t, policies.Fast); err == nil || !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
}

func TestWhatHasNoEffectEarnsARemark(t *testing.T) {
	with := func(plugins string, documents ...string) story {
		return story{files: yaml(append(documents, settings("enqueue, allocate", plugins))...)}
	}
	const weight, network = "binpack.resources.nvidia.com/gpu: 5", "{name: network-topology-aware}"
	rack := func(selector string) string { return hyperNode("r0", 1, "{type: Node, selector: {"+selector+"}}") }
	configured := func(action string) story {
		return story{files: yaml(settings("enqueue, allocate", "{name: drf}") + "configurations: [{name: " + action + "}]")}
	}
	grouped := func(annotation string) story {
		return story{
			templates: "{metadata: {annotations: {scheduling.k8s.io/group-name: g, " + annotation + "}}}",
			files:     yaml(queue("a", ""), "{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: g}, spec: {queue: a}}"),
		}
	}
	beside := func(name string) story {
		return story{files: map[string]string{"a.yaml": queue("a", ""), name: settings("allocate", "{name: drf}")}}
	}
	capped := func(name string) story { return story{files: yaml(queue("a", "capability: {"+name+": 4}"))} }
	// The first of each pair earns the remark, and the second does not.
	for want, pair := range map[string][2]story{
		"unless binpack.resources lists": {
			with("{name: binpack, arguments: {" + weight + "}}"), with("{name: binpack, arguments: {binpack.resources: 'a/b, nvidia.com/gpu', " + weight + "}}"),
		},
		".conf is not read":                         {beside("prod.conf"), beside("volcano.conf")},
		`did you mean "nvidia.com/gpu"`:             {capped("nvidia.com/gpus"), capped("nvidia.com/gpu")},
		"in configurations, which is not":           {configured("alocate"), configured("allocate")},
		"No node matches 1 member":                  {with(network, rack("exactMatch: {name: node-0}")), with(network, rack("exactMatch: {name: n-0}"))},
		`starting with spec.members.0 of "r0"`:      {with(network, rack("regexMatch: {pattern: node}")), with(network, rack("labelMatch: {matchLabels: {rack: n.0}}"))},
		"group-min-member has no effect":            {grouped(`scheduling.volcano.sh/group-min-member: "3"`), grouped("")},
		"queue-name has no effect":                  {grouped("scheduling.volcano.sh/queue-name: zz"), grouped("scheduling.volcano.sh/queue-name: a")},
		"Without the plugin proportion or capacity": {with("{name: drf}"), with("{name: capacity}")},
	} {
		for i, s := range pair {
			s.nodes, s.gpus, s.jobs = 2, 8, "0,1h,1,1,a,0"
			scenario, err := s.load(t, "auto")
			if err != nil {
				t.Fatal(err)
			}
			if remarks := strings.Join(scenario.Inputs.Remarks, "\n"); strings.Contains(remarks, want) != (i == 0) {
				t.Errorf("story %d for %q has the remarks %q", i, want, remarks)
			}
		}
	}
}

func TestAScaledParentStillCoversItsChildren(t *testing.T) {
	amounts := func(gpus int) string {
		return fmt.Sprintf("deserved: {nvidia.com/gpu: %d}, guarantee: {resource: {nvidia.com/gpu: %[1]d}}, capability: {nvidia.com/gpu: %[1]d}", gpus)
	}
	files := yaml(queue("top", amounts(9)), queue("r", "parent: top, "+amounts(6)),
		queue("a", "parent: r, "+amounts(3)), queue("b", "parent: r, "+amounts(3)), queue("c", "parent: top, "+amounts(3)))
	for nodes := 1; nodes < 16; nodes++ {
		s := story{nodes: nodes, gpus: 8, jobs: "0,1h,1,1,a,0", files: files, overrides: rescaled(t, files["all.yaml"], 7, nodes)}
		if _, err := s.load(t, policies.Fast); err != nil {
			t.Errorf("on %d nodes: %v", nodes, err)
		}
	}
}

// rescaled returns the overrides that take Queues from one number of nodes to another.
func rescaled(t *testing.T, queues string, from, to int) (overrides []string) {
	t.Helper()
	set, err := manifests.Parse(queues)
	if err != nil {
		t.Fatal(err)
	}
	written, err := system.New().Allowances(set)
	if err != nil {
		t.Fatal(err)
	}
	fleet := func(nodes int) *sim.Fleet {
		return &sim.Fleet{Pools: []sim.Pool{{Nodes: nodes, Node: sim.Resources{GPU: 8 * units.Whole}, GPUResource: "nvidia.com/gpu"}}}
	}
	for _, allowance := range policies.Rescale(written, fleet(from), fleet(to)) {
		overrides = append(overrides, allowance.Override())
	}
	return overrides
}

func TestQueuesAmountsGrowWithTheFleet(t *testing.T) {
	s := story{nodes: 2, gpus: 8, jobs: "0,1h,1,1,a,0", files: yaml(queue("a", "deserved: {nvidia.com/gpu: 6}, guarantee: {resource: {nvidia.com/gpu: 2}}, capability: {nvidia.com/gpu: 12}"))}
	s.overrides = rescaled(t, s.files["all.yaml"], 2, 3)
	const spec = "manifests.Queue.a.spec."
	if want := []string{spec + "deserved.nvidia.com/gpu=9", spec + "guarantee.resource.nvidia.com/gpu=3", spec + "capability.nvidia.com/gpu=18"}; !slices.Equal(s.overrides, want) {
		t.Errorf("got %q, want %q", s.overrides, want)
	}
	if _, err := s.load(t, policies.Fast); err != nil {
		t.Error(err)
	}
}
