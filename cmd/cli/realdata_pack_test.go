//go:build realdata

package cli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/sim/results"
)

// The paper's means are from hkust-adsl/kubernetes-scheduler-simulator.
func TestRealDataPacking(t *testing.T) {
	data := filepath.Join(os.Getenv("RACKCAST_DATA"), "traces/alibaba-2023")
	for _, test := range []struct {
		list                string
		bestFit, fgd, least float64
	}{{"default", 93.08, 95.39, 96}, {"gpushare100", 85.01, 86.90, 88}} {
		dir := folderOf(t, map[string]string{"s.yaml": fmt.Sprintf("fleet: [{from: %q}]\nworkload: [{trace: %q}]",
			filepath.Join(data, "openb_node_list_gpu_node.csv"), filepath.Join(data, "openb_pod_list_"+test.list+".csv"))})
		percent := func(placement string) float64 {
			status, stdout, stderr := execute(t.Context(), cli.Policies(), "pack", filepath.Join(dir, "s.yaml"), "--set=policy.placement="+placement, "--json", "-o", dir)
			var packing struct{ Allocation float64 }
			if err := json.Unmarshal([]byte(stdout), &packing); status != 0 || err != nil {
				t.Fatalf("status %d, %v: %s", status, err, stderr)
			}
			t.Logf("%s, %s: %.2f", test.list, placement, 100*packing.Allocation)
			return 100 * packing.Allocation
		}
		if bestFit, fgd := percent("least-left"), percent("fgd"); math.Abs(bestFit-test.bestFit) > 0.3 || math.Abs(fgd-test.fgd) > 0.3 || percent("least-waste") < test.least {
			t.Errorf("%s: want %+v", test.list, test)
		}
	}
}

func TestRealDataLeastWasteIsNoWorseOnPhilly(t *testing.T) {
	dir := folderOf(t, map[string]string{"s.yaml": fmt.Sprintf("fleet: [{nodes: 96, gpu: V100, gpus: 8}]\nworkload: [{trace: %q}]",
		filepath.Join(os.Getenv("RACKCAST_DATA"), "traces/philly/philly.csv.gz"))})
	waits := map[string]results.Waits{}
	for _, placement := range []string{"best-fit", "least-waste"} {
		status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "s.yaml"), "--set=policy.placement="+placement, "--json", "--no-report", "-o", dir)
		var s results.Summary
		if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
			t.Fatalf("status %d, %v: %s", status, err, stderr)
		}
		waits[placement] = s.Wait
	}
	if ours, theirs := waits["least-waste"], waits["best-fit"]; *ours.Mean > *theirs.Mean || *ours.P95 > *theirs.P95 || *theirs.Mean == 0 {
		t.Errorf("mean %v and p95 %v, against %v and %v", *ours.Mean, *ours.P95, *theirs.Mean, *theirs.P95)
	}
}
