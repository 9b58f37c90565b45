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

func TestRealDataPhillyUnderKueue(t *testing.T) {
	// Each virtual cluster has the whole nodes nearest its share of the trace's GPU-hours.
	quotas := map[string]int{
		"11cb48": 16, "6214e9": 64, "6c71a0": 56, "ee9e8c": 168, "103959": 32, "0e4a51": 48, "b436b2": 80, "2869ce": 56,
		"7f04ca": 104, "e13805": 8, "ed69ec": 8, "51b7ef": 0, "925e2b": 0, "795a4c": 0, "23dbec": 0,
	}
	dir := folderOf(t, map[string]string{"queues.yaml": cohortOf(quotas), "scenario.yaml": fmt.Sprintf(
		"fleet: [{nodes: 80, gpu: V100, gpus: 8}]\nworkload: [{trace: %q}]\nmanifests: [queues.yaml]\npolicy: {admission: kueue, scheduler: kube}",
		filepath.Join(os.Getenv("RACKCAST_DATA"), "traces/philly/philly.csv.gz"))})
	scenario := filepath.Join(dir, "scenario.yaml")

	status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", scenario, "--json", "--no-report", "-o", t.TempDir())
	var s results.Summary
	if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	if useful := s.GPUHours.Useful + s.Drain.GPUHours.Useful; s.Jobs.Completed != 82_247 || math.Abs(useful-978_078.47) > 0.005 || s.GPUHours.Lost == 0 {
		t.Errorf("%+v, with %.3f useful GPU-hours and %.0f lost", s.Jobs, useful, s.GPUHours.Lost)
	}

	status, stdout, stderr = execute(t.Context(), cli.Policies(), "verify", scenario, "--from=17d", "--span=7d", "--json", "-o", t.TempDir())
	var verified struct {
		Verdict string
		Rules   map[string]map[string]int
	}
	if err := json.Unmarshal([]byte(stdout), &verified); status != 0 || err != nil || verified.Verdict != "identical" {
		t.Fatalf("status %d, %v: %s%s", status, err, stdout, stderr)
	}
	if rules := verified.Rules["kueue"]; rules["borrow"] == 0 || rules["reclaim"] == 0 || rules["fair-share preemption"] == 0 {
		t.Errorf("the week exercised only %v", rules)
	}
}
