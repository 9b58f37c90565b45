package manifests

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

func twoPools() *sim.Fleet {
	return &sim.Fleet{Pools: []sim.Pool{
		{
			Name: "gpu", Nodes: 4, Node: sim.Resources{GPU: 8000, CPU: 64_000, Memory: 512 * units.GiB}, GPUModel: "H100", GPUResource: "nvidia.com/gpu",
			Labels: map[string]string{"tier": "training"}, Taints: []sim.Taint{{Key: "dedicated", Effect: "NoSchedule"}},
			Domains: []sim.Domain{{Label: "rack", Nodes: 2}},
		},
		{Name: "cpu", Nodes: 2, Node: sim.Resources{CPU: 8000, Memory: 32 * units.GiB}},
	}}
}

func TestNoDomainIsNamedAsANodeIs(t *testing.T) {
	var names []string
	for number := range 4 {
		labels := NodeLabels(&twoPools().Pools[0], number)
		names = append(names, labels["rack"]+" "+labels[corev1.LabelHostname])
	}
	expectEqual(t, "racks and hosts", names, []string{"gpu.0 gpu-0", "gpu.0 gpu-1", "gpu.1 gpu-2", "gpu.1 gpu-3"})
}

func TestASelectorThatMatchesNoNodeGetsTheNearestLabel(t *testing.T) {
	for label, want := range map[[2]string]string{
		{"tier", "training"}: "",
		{"rack", "gpu.1"}:    "",
		{"tier", "trainng"}:  "no node has the label tier=trainng (nearest: tier=training)",
		{"teir", "training"}: "no node has the label teir=training (nearest: tier=training)",
		{"product", "H100"}:  "no node has the label product=H100 (nearest: rackcast/gpu=H100)",
		{"colour", "blue"}:   "no node has the label colour=blue",
	} {
		expectEqual(t, label[0], new(Template).With(map[string]string{label[0]: label[1]}, nil).Unmatched(twoPools()), want)
	}
}

func TestMergedAffinitiesMustBothHold(t *testing.T) {
	anyOf := func(hosts ...string) *corev1.PodTemplateSpec {
		selector := &corev1.NodeSelector{}
		for _, host := range hosts {
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}},
			})
		}
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector},
		}}}
	}
	selected := func(template *Template) (nodes []bool) {
		for number := range 4 {
			nodes = append(nodes, template.Selects()(&twoPools().Pools[0], number))
		}
		return nodes
	}
	first := new(Template).Merged(anyOf("gpu-0", "gpu-1", "gpu-2"))
	expectEqual(t, "both", selected(first.Merged(anyOf("gpu-1", "gpu-2", "gpu-3"))), []bool{false, true, true, false})
	expectEqual(t, "the first, afterwards", selected(first), []bool{true, true, true, false})
}

func daemon(name, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {%s}}}}
`, name, spec)
}

func TestDaemonsTakeTheirRequestsFromTheNodesThatRunThem(t *testing.T) {
	fleet := twoPools()
	// Limits stand in for requests, an init container counts if it is larger, and a sidecar adds.
	remarks, err := mustParse(t, daemon("everywhere", `tolerations: [{operator: Exists}],
  containers: [{name: a, image: a, securityContext: {privileged: true}, resources: {limits: {cpu: 500m, memory: 1Gi}}}],
  initContainers: [{name: b, image: b, resources: {requests: {cpu: 2}}}, {name: c, image: c, restartPolicy: Always, resources: {requests: {memory: 1Gi}}}]`)+
		daemon("untainted", "containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]")+
		daemon("nowhere", "nodeSelector: {tier: train}, containers: [{name: a, image: a}]")).AddDaemons(fleet)
	expectEqual(t, "remarks", []any{remarks, err}, []any{[]string{
		"DaemonSet nowhere runs nowhere: no node has the label tier=train (nearest: tier=training).",
		"DaemonSets take 1 pod, 2 CPU and 2Gi of memory from each node in gpu.",
		"DaemonSets take 2 pods, 3 CPU and 2Gi of memory from each node in cpu.",
	}, nil})
	expectEqual(t, "left to jobs", fmt.Sprint(fleet.Pools[0].Node, fleet.Pools[1].Node), "{8 0 62 510Gi []} {0 0 5 30Gi []}")
	expectEqual(t, "allocatable", new(Node(fleet, sim.NodeID{Pool: 1}).Status.Allocatable).Cpu().String(), "8")

	const all = "tolerations: [{operator: Exists}], "
	for spec, want := range map[string]string{
		"containers: [{name: a, image: a, resources: {requests: {cpu: 9}}}]":                "asks for 9 of cpu, which is more than a node of the pool cpu has left",
		all + "containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]": "does not model daemons that hold GPUs",
		all + "nodeSelector: {rack: gpu.0}, containers: [{name: a, image: a}]":              "selects only some nodes of the pool gpu",
	} {
		_, err := mustParse(t, daemon("d", spec)).AddDaemons(twoPools())
		expectProblem(t, err, want)
	}
}
