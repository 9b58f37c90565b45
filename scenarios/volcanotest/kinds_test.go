package volcanotest

import (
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
		"a guarantee only with a spec.deserved": {files: yaml(queue("a", "guarantee: {resource: {cpu: 1}}"))},
		"less than the queue's spec.deserved":   {files: yaml(queue("a", "deserved: {cpu: 2}, capability: {cpu: 1}"))},
		`unknown resource "gpu"`:                {files: yaml(queue("a", "capability: {gpu: 1}"))},
		"leads round a cycle":                   {files: yaml(queue("a", "parent: b"), queue("b", "parent: a"))},
		"which is a parent":                     {files: yaml(settings("allocate", "{name: capacity, enableHierarchy: true}"), queue("a", ""), queue("b", "parent: a"))},
		`there is no HyperNode "r9"`:            {files: yaml(hyperNode("s", 2, "{type: HyperNode, selector: {exactMatch: {name: r9}}}"))},
		`unknown Queue "prod"`:                  annotated("scheduling.volcano.sh/queue-name: prod", queue("a", "")),
		`name the PodGroup "g"`:                 annotated("scheduling.k8s.io/group-name: g"),
		"spec.minTaskMember: is not modelled":   annotated("scheduling.k8s.io/group-name: g", group),
		"takes HyperNodes and the plugin":       annotated("volcano.sh/network-topology-mode: soft"),
		"volcano.sh/cooldown-time is not":       annotated("volcano.sh/cooldown-time: 1m"),
		"would keep pods from Volcano":          {templates: "{spec: {schedulerName: other}}"},
	} {
		s.nodes, s.gpus, s.jobs = 1, 8, "0,1h,1,1,a,0"
		if _, err := s.load(t, policies.Fast); err == nil || !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
}

func TestQueuesAmountsGrowWithTheFleet(t *testing.T) {
	s := story{nodes: 2, gpus: 8, jobs: "0,1h,1,1,a,0", files: yaml(queue("a", "deserved: {nvidia.com/gpu: 6}, guarantee: {resource: {nvidia.com/gpu: 2}}, capability: {nvidia.com/gpu: 12}"))}
	set, err := manifests.Parse(s.files["all.yaml"])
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
	for _, allowance := range policies.Rescale(written, fleet(2), fleet(3)) {
		s.overrides = append(s.overrides, allowance.Override())
	}
	const spec = "manifests.Queue.a.spec."
	if want := []string{spec + "deserved.nvidia.com/gpu=9", spec + "guarantee.resource.nvidia.com/gpu=3", spec + "capability.nvidia.com/gpu=18"}; !slices.Equal(s.overrides, want) {
		t.Errorf("got %q, want %q", s.overrides, want)
	}
	if _, err := s.load(t, policies.Fast); err != nil {
		t.Error(err)
	}
}
