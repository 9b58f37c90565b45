//go:build realdata

package cli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/sim/results"
)

func runSpot(t *testing.T, settings string) (s results.Summary) {
	t.Helper()
	dir := folderOf(t, map[string]string{"jobs.csv": "submit,duration,gpus\n0,1,1\n", "s.yaml": "drain: 0s\nworkload: [{trace: jobs.csv}]\n" + settings})
	status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "s.yaml"), "--json", "--no-report", "-o", t.TempDir())
	if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	return s
}

// A pool as large as a trace's peak loses a node at each of its removals, and a larger pool gets no more.
func TestRealDataBamboo(t *testing.T) {
	for file, want := range map[string]struct {
		horizon        string
		peak, removals int
	}{"p3-trace.csv": {"40921s", 32, 167}, "g4dn-trace.csv": {"38761s", 24, 74}} {
		run := func(nodes int) results.Summary {
			return runSpot(t, fmt.Sprintf("warmup: 1s\nhorizon: %s\nfleet: [{nodes: %d, boot: 0s, gpu: V100, gpus: 1, capacity: spot}]\nmodels: {spot: {trace: %q, notice: 0s}}",
				want.horizon, nodes, filepath.Join(os.Getenv("RACKCAST_DATA"), "spot/bamboo", file)))
		}
		if s, fewer, more := run(want.peak), run(want.peak-1), run(100); s.Spot.Count != want.removals || more.GPUHours != s.GPUHours || fewer.GPUHours.Capacity >= s.GPUHours.Capacity {
			t.Errorf("%s: %d removals, and %v, %v and %v node-hours", file, s.Spot.Count, fewer.GPUHours.Capacity, s.GPUHours.Capacity, more.GPUHours.Capacity)
		}
	}
}

// A node that is there whenever it can be pays each such tick's price.
func TestRealDataSpotPrices(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("RACKCAST_DATA"), "spot/cant-be-late/*/24.json")) // The pattern is sound.
	for _, file := range files {
		var trace struct{ Data, Prices []float64 }
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &trace) != nil {
			t.Fatal(file, err)
		}
		var want float64
		for tick, unavailable := range trace.Data {
			want += (1 - unavailable) * trace.Prices[tick] * 195 / 3600
		}
		s := runSpot(t, fmt.Sprintf("horizon: %ds\nfleet: [{nodes: 1, boot: 0s, gpu: V100, gpus: 1, capacity: spot}]\nmodels: {spot: {trace: %q, one_means: unavailable, notice: 0s}}", 195*len(trace.Data), file))
		if math.Abs(float64(*s.Cost.Total)-want) > 1e-6 {
			t.Errorf("%s: $%v, not $%v", file, *s.Cost.Total, want)
		}
	}
	if len(files) != 9 {
		t.Errorf("%d zones", len(files))
	}
}

func TestRealDataGCPPrices(t *testing.T) {
	var list struct {
		Compute struct {
			Instance map[string]struct {
				CPU, RAM int
				Cost     map[string]map[string]float64
			}
		}
	}
	if text, err := os.ReadFile(filepath.Join(os.Getenv("RACKCAST_DATA"), "prices/gcp/pricing_gpu_machines.yml")); err != nil || yaml.Unmarshal(text, &list) != nil {
		t.Fatal(err)
	}
	for _, i := range catalog.Instances() {
		listed := list.Compute.Instance[i.Name]
		cost := listed.Cost[i.Region]
		for terms, want := range map[string]float64{"on-demand": cost["hour"], "spot": cost["hour_spot"], "reserved-1y": cost["month_1y"] / 730, "reserved-3y": cost["month_3y"] / 730} {
			if i.Cloud == "gcp" && (math.Abs(float64(i.Prices[terms])-want) > 1e-6 || i.CPU != listed.CPU || i.GiB != listed.RAM) {
				t.Errorf("%s, %s: %+v", i.Name, terms, i)
			}
		}
	}
}
