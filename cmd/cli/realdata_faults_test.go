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

// Within its 15 files, each zone goes from available to not so many times, and is available for such a share of the time.
func TestRealDataSpot(t *testing.T) {
	for zone, want := range map[string]struct {
		losses int
		share  float64
	}{"us-east-1a": {215, 0.166}, "us-east-1f": {249, 0.596}, "us-east-2a": {122, 0.747}, "us-west-2b": {75, 0.924}} {
		files, _ := filepath.Glob(filepath.Join(os.Getenv("RACKCAST_DATA"), "spot/cant-be-late", zone+"_v100_1", "*.json")) // The pattern is sound.
		losses, share := 0, 0.0
		for _, file := range files {
			// The warm-up leaves out the loss of the first node, in a file that starts with none.
			dir := folderOf(t, map[string]string{"jobs.csv": "submit,duration,gpus\n0,1,1\n", "s.yaml": fmt.Sprintf(
				"warmup: 1s\nhorizon: %ds\ndrain: 0s\nfleet: [{nodes: 1, boot: 0s, gpu: V100, gpus: 1, capacity: spot}]\nworkload: [{trace: jobs.csv}]\nmodels: {spot: {trace: %q, one_means: unavailable, notice: 0s}}",
				1107*195-1, file)})
			status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "s.yaml"), "--json", "--no-report", "-o", t.TempDir())
			var s results.Summary
			if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
				t.Fatalf("status %d, %v: %s", status, err, stderr)
			}
			losses, share = losses+s.Spot.Count, share+s.GPUHours.Capacity*3600/(1107*195)/15
		}
		if losses != want.losses || math.Abs(share-want.share) > 0.0006 {
			t.Errorf("%s: %d losses, and available for %.4f", zone, losses, share)
		}
	}
}
