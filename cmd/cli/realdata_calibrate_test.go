//go:build realdata

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/scenarios/study/calibrate"
)

func TestRealDataCalibrationIsAsPublished(t *testing.T) {
	page, err := os.ReadFile("../../docs/calibrate.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, log := range []struct {
		name, fleet, trace string
		jobs               int
		meanWait           float64 // Summed over the file, without Rackcast.
	}{
		{"ThetaGPU", "{nodes: 24, gpu: A100-40GB, gpus: 8}", "alcf/data_thetagpu.csv.gz", 22_606, 4593.44},
		{"HPC2N", "{name: seth, nodes: 120, cpu: 2, memory: 1Gi}", "swf/hpc2n.swf", 3145, 17_285.42},
	} {
		dir := t.TempDir()
		scenario := filepath.Join(dir, "scenario.yaml")
		text := fmt.Sprintf("fleet: [%s]\nworkload: [{trace: %q}]\npolicy: {scheduler: backfill}", log.fleet, filepath.Join(os.Getenv("RACKCAST_DATA"), "traces", log.trace))
		if err := os.WriteFile(scenario, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		status, stdout, stderr := execute(t.Context(), cli.Policies(), "calibrate", scenario, "--json", "-o", dir)
		var c calibrate.Calibration
		if err := json.Unmarshal([]byte(stdout), &c); status != 0 || err != nil {
			t.Fatalf("status %d, %v: %s", status, err, stderr)
		}
		first, held := c.Fitted.Recorded, c.HeldOut.Recorded
		if mean := (first.Mean*float64(first.Jobs) + held.Mean*float64(held.Jobs)) / float64(log.jobs); first.Jobs+held.Jobs != log.jobs || fmt.Sprintf("%.2f", mean) != fmt.Sprint(log.meanWait) {
			t.Errorf("%s: %d and %d jobs with a mean wait of %v", log.name, first.Jobs, held.Jobs, mean)
		}
		rows := fmt.Sprintf("| %s | Recorded | %.0f s | %.0f s | | |\n", log.name, held.Mean, held.P95)
		for i, f := range []calibrate.Forecast{c.HeldOut.Simulated, c.HeldOut.Replay, c.HeldOut.AsWritten, c.HeldOut.NoWait, *c.HeldOut.Earlier} {
			rows += fmt.Sprintf("| | %s | %+.0f%% | %+.0f%% | %.0f | %.0f |\n", []string{"Simulated", "Replay alone", "Before the fit", "No waits", "Earlier waits"}[i],
				100**f.MeanError, 100**f.P95Error, f.Distance, f.PeriodError)
		}
		if !strings.Contains(string(page), rows) {
			t.Errorf("docs/calibrate.md must have these rows, and prose that agrees:\n%s", rows)
		}
	}
}
