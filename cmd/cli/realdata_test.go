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

// The figures expected are sums over the published files, made without Rackcast.
func TestRealDataReplays(t *testing.T) {
	data := os.Getenv("RACKCAST_DATA")
	if data == "" {
		t.Fatal("RACKCAST_DATA must name the folder of public traces")
	}
	const alibaba = "alibaba-2023/openb_pod_list_default.csv"
	for _, test := range []struct {
		name, fleet, trace string
		jobs, gpuJobs      int
		gpuHours, within   float64
	}{
		{"Philly", "{nodes: 128, gpu: V100, gpus: 8}", "philly/philly.csv.gz", 82_247, 82_247, 978_078.47, 0.005},
		{"Philly on too few nodes", "{nodes: 24, gpu: V100, gpus: 8}", "philly/philly.csv.gz", 82_247, 82_247, 978_078.47, 0.005},
		{"ThetaGPU", "{nodes: 24, gpu: A100-40GB, gpus: 8}", "alcf/data_thetagpu.csv.gz", 22_606, 22_606, 8 * 60_851.42, 8 * 0.005},
		{"Alibaba", fmt.Sprintf("{from: %q}", filepath.Join(data, "traces/alibaba-2023/openb_node_list_all_node.csv")), alibaba, 8152 - 897, 6203, 51_470.67, 0.005},
		{"Alibaba on a few nodes", "{nodes: 6, gpu: T4, gpus: 8, cpu: 128, memory: 768Gi}", alibaba, 8152 - 897, 6203, 51_470.67, 0.005},
	} {
		for scheduler, placement := range map[string]string{"fifo": "best-fit", "backfill": "first-fit", "sjf": "spread"} {
			t.Run(test.name+" under "+scheduler, func(t *testing.T) {
				dir := t.TempDir()
				scenario := filepath.Join(dir, "scenario.yaml")
				text := fmt.Sprintf("fleet: [%s]\nworkload: [{trace: %q}]\npolicy: {scheduler: %s, placement: %s}",
					test.fleet, filepath.Join(data, "traces", test.trace), scheduler, placement)
				if err := os.WriteFile(scenario, []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
				status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", scenario, "--json", "-o", dir)
				var s results.Summary
				if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
					t.Fatalf("status %d, %v: %s", status, err, stderr)
				}
				if s.Jobs.Total != test.jobs || s.Jobs.Completed != test.jobs || s.Wait.Count != test.gpuJobs {
					t.Errorf("%+v with %d GPU jobs, want %d completed and %d GPU jobs", s.Jobs, s.Wait.Count, test.jobs, test.gpuJobs)
				}
				if useful := s.GPUHours.Useful + s.Drain.GPUHours.Useful; math.Abs(useful-test.gpuHours) > test.within {
					t.Errorf("%.3f useful GPU-hours, want %.2f", useful, test.gpuHours)
				}
			})
		}
	}
}
