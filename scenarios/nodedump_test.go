package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

func dumped(name, labels, spec, allocatable string) string {
	return fmt.Sprintf("- {apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s.local, %s}}, spec: {%s}, "+
		"status: {allocatable: {%s}, fromALaterRelease: 1, conditions: [{type: Ready, status: 'True'}]}}\n", name, labels, spec, allocatable)
}

const (
	h100Label  = "nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, "
	h100Offers = "cpu: 191450m, pods: 100, nvidia.com/gpu: '8', vpc.amazonaws.com/efa: 32, hugepages-2Mi: 10Gi, example.com/none: 0, memory: "
	fromDump   = "fleet: [{from: c/nodes.yaml, labels: {site: x}}]\nmanifests: [c]\n" + someJobs
)

var cluster = folder{"c/a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "c/nodes.yaml": "apiVersion: v1\nkind: List\nitems:\n" +
	dumped("a", h100Label+"zone: east", "", h100Offers+"2000500Mi") +
	dumped("b", "", "", "cpu: 4, memory: 16Gi") +
	dumped("c", h100Label+"zone: west, extra: ''", "", h100Offers+"2000499Mi") +
	dumped("d", h100Label, "taints: [{key: spot, effect: NoSchedule, timeAdded: '2026-01-01T00:00:00Z'}]", h100Offers+"2000500Mi") +
	dumped("e", "cloud.google.com/gke-accelerator: nvidia-tesla-t4", "", "cpu: 4, memory: 16Gi, nvidia.com/gpu: 1") +
	dumped("f", "node.kubernetes.io/instance-type: x9.large", "", "cpu: 4, memory: 16Gi, nvidia.com/gpu: 1") +
	dumped("cordoned", "", "unschedulable: true", "cpu: 1") +
	strings.Replace(dumped("down", "", "", "cpu: 1"), "True", "Unknown", 1)}

func TestNodeDump(t *testing.T) {
	s := cluster.mustLoad(t, fromDump)
	var pools []string
	for _, p := range s.Fleet.Pools {
		pools = append(pools, fmt.Sprint(p.Name, p.NodeNames, p.MaxPods, " ", p.GPUModel, p.Node, p.Taints))
	}
	expectEqual(t, "pools", pools, []string{
		"h100-8gpu-191.45cpu-1953gi[a c] 100 H100{8 0 191.45 2000499Mi [32]} []",
		"nogpu-4cpu-16gi[b] 0 {0 0 4 16Gi [0]} []",
		"h100-8gpu-191.45cpu-1953gi-2[d] 100 H100{8 0 191.45 2000500Mi [32]} [{spot  NoSchedule}]",
		"t4-1gpu-4cpu-16gi[e] 0 T4{1 0 4 16Gi [0]} []",
		"x9.large-1gpu-4cpu-16gi[f] 0 X9.LARGE{1 0 4 16Gi [0]} []",
	})
	expectEqual(t, "a node's own labels", manifests.Node(&s.Fleet, sim.NodeID{Number: 1}).Labels, map[string]string{
		"kubernetes.io/hostname": "c.local", "kubernetes.io/os": "linux", "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3",
		"rackcast/gpu": "H100", "site": "x", "zone": "west", "extra": "",
	})
	expectEqual(t, "remarks", s.Inputs.Remarks, []string{
		"c/nodes.yaml has 2 nodes cordoned or not ready, which the fleet leaves out: cordoned and down.",
		"c/nodes.yaml has GPU models that are not in the catalog, which are taken as they are: X9.LARGE.",
	})
}

func TestSplitByMakesPoolsOfALabel(t *testing.T) {
	const west = fromDump + "templates: [{spec: {nodeSelector: {zone: west}}}]"
	_, err := cluster.load(t, west)
	expectProblem(t, err, "which the scheduler fifo cannot honour; name the label in its entry's split_by, or choose kube")
	s := cluster.mustLoad(t, west, "fleet.0.split_by=zone")
	expectEqual(t, "pools open to jobs", poolsOf(s), []string{"h100-8gpu-191.45cpu-1953gi-west", "h100-8gpu-191.45cpu-1953gi-west"})
	_, err = cluster.load(t, west, "fleet.0.split_by=zome")
	expectProblem(t, err, `no node has the label "zome", which split_by names (did you mean "zone"?)`)
}

func TestBadNodeDumps(t *testing.T) {
	node := dumped("a", "", "", "cpu: 1")
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: List, items: []}":           "n.json: lists no nodes",
		"{apiVersion: v1, kind: Pod, metadata: {name: p}}":  "n.json:1: Pod p: is not a Node",
		"{apiVersion: v1, kind: Node, metadata: {name: p}}": "status.allocatable: is required",
		node + node:                                                                      "n.json:2: Node a: is also at n.json:1",
		dumped("a", "", "", "cpu: many"):                                                 `status.allocatable.cpu: "many" is not a valid quantity`,
		dumped("a", "", "", "memory: -1"):                                                "status.allocatable.memory: is out of range",
		dumped("a", "", "", "nvidia.com/gpu: 5000"):                                      "is over the limit of 4,096 GPUs",
		dumped("a", "", "", "nvidia.com/mig-1g.5gb: 7"):                                  `counts MIG instances, but unknown GPU "GPU"`,
		dumped("a", "nvidia.com/gpu.replicas: '4'", "", "nvidia.com/gpu: 30"):            "must say how many a device has",
		dumped("a", "nvidia.com/gpu.product: H100-MIG-1g.5gb", "", "nvidia.com/gpu: 56"): `unknown MIG profile "1g.5gb"`,
		dumped("a", "", "", "nvidia.com/gpu: 1, amd.com/gpu: 1"):                         "is a second kind of accelerator",
		dumped("a", "", "taints: [{key: a, effect: Never}]", "cpu: 1"):                   `spec.taints: unknown effect "Never"`,
		dumped("a", "", "unschedulable: true", "cpu: 1"):                                 "lists only nodes that are cordoned or not ready",
	} {
		_, err := folder{"n.json": text}.load(t, "fleet: [{from: n.json}]\n"+someJobs)
		expectProblem(t, err, want)
	}
}
