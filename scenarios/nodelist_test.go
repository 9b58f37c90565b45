//go:build realdata

package scenarios

import (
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
