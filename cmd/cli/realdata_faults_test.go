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

// The trace has 584 faults that last 5.535 days on average. Two begin on a node that is already down.
func TestRealDataFaults(t *testing.T) {
	dir := folderOf(t, map[string]string{"jobs.csv": "submit,duration,gpus\n0,1,1\n", "s.yaml": fmt.Sprintf(
		"horizon: 350d\nfleet: [{nodes: 400, gpu: H100}]\nworkload: [{trace: jobs.csv}]\nmodels: {faults: {trace: %q, trace_nodes: 400, detect: 0s}}",
		filepath.Join(os.Getenv("RACKCAST_DATA"), "faults/infinitehbd/fault_trace.json"))})
	status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "s.yaml"), "--json", "--no-report", "-o", t.TempDir())
	var s results.Summary
	if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	if days := s.GPUHours.Unavailable / 8 / 24 / 584; s.Faults.Count != 584 || math.Abs(days-5.535) > 0.005 {
		t.Errorf("%d faults, of %.4f days each", s.Faults.Count, days)
	}
}
