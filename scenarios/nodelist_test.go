//go:build realdata

package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestRealDataAlibabaNodeList(t *testing.T) {
	data := os.Getenv("RACKCAST_DATA")
	if data == "" {
		t.Fatal("set RACKCAST_DATA to the folder of public data")
	}
	s, err := Load(t.Context(), Source{
		Path: filepath.Join(data, "traces", "alibaba-2023", "scenario.yaml"),
		Text: []byte("fleet: [{from: openb_node_list_all_node.csv}]\nworkload: [{trace: openb_pod_list_default.csv}]"),
	}, namesOnly)
	if err != nil {
		t.Fatal(err)
	}
	var nodes, gpuNodes, gpus int
	for _, p := range s.Inputs.Fleet {
		nodes, gpuNodes, gpus = nodes+p.Nodes, gpuNodes+p.Nodes*min(p.GPUs, 1), gpus+p.Nodes*p.GPUs
	}
	expectEqual(t, "nodes, those with GPUs, and GPUs", []int{nodes, gpuNodes, gpus}, []int{1523, 1213, 6212})
	expectEqual(t, "misfits", len(s.Misfits()), 0)
}

func loadNodes(t *testing.T, file string) *Scenario {
	t.Helper()
	s, err := Load(t.Context(), Source{
		Path: filepath.Join(os.Getenv("RACKCAST_DATA"), "scenario.yaml"),
		Text: []byte("fleet: [{from: " + file + "}]\nworkload: [{generate: {jobs: 1, rate: 1}}]"),
	}, namesOnly)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRealDataNodeObjectsAreTheirTable(t *testing.T) {
	const list = "traces/alibaba-2023/openb_node_list_gpu_node"
	nodesIn := func(file string) (pools []string) {
		for _, p := range loadNodes(t, file).Fleet.Pools {
			pools = append(pools, fmt.Sprint(p.NodeNames, p.GPUModel, p.Node.GPU, p.Node.CPU, p.Node.Memory))
		}
		return pools
	}
	expectEqual(t, "pools", nodesIn(list+".yaml"), nodesIn(list+".csv"))
}

func TestRealDataKubectlNodes(t *testing.T) {
	var pools []string
	for _, p := range loadNodes(t, "manifests/kubectl-dumps/nodes.json").Fleet.Pools {
		pools = append(pools, fmt.Sprint(p.Nodes, " ", p.GPUModel, p.Node))
	}
	expectEqual(t, "pools", pools, []string{"1 {0 0 8 29222Mi []}", "3 {0 0 2 3110Mi []}", "1 {0 0 1 1574Mi []}", "1 T4{1 0 1 16064760Ki []}"})
}
