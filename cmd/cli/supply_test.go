package cli_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/sim/results"
)

// Nodes come, go and fail under every scheduler. All work must get done, and the two engines must agree.
func TestAChangingFleetUnderEveryScheduler(t *testing.T) {
	run := func(settings ...string) (s results.Summary) {
		args := []string{"run", "--example", "burst", "--json", "--no-report", "-o", t.TempDir()}
		for _, setting := range append(settings, "warmup=0s", "workload.0.generate.span=30h", "fleet.owned.nodes=2", "fleet.1={nodes: 1, gpu: H100, price: 19, delivered: 5h, term: 9h}", "fleet.spot.max=12", "models.spot.lifetime=4h", "models.faults={node_rate: 600, repair: {median: 1h}}") {
			args = append(args, "--set", setting)
		}
		status, stdout, stderr := execute(t.Context(), cli.Policies(), args...)
		if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
			t.Fatalf("%s: status %d, %v: %s", settings, status, err, stderr)
		}
		useful := s.GPUHours.Useful + s.Drain.GPUHours.Useful
		if s.Jobs.Completed != s.Jobs.Total || math.Abs(useful-s.Demand.Total) > 1e-6 || s.Spot.Interruptions == 0 || s.Faults.Count == 0 || s.Pools["rented"].GPUHours.Useful == 0 {
			t.Errorf("%s: %+v did %v of %v GPU-hours, with %+v and %+v", settings, s.Jobs, useful, s.Demand.Total, s.Spot, s.Faults)
		}
		return s
	}
	for _, scheduler := range []string{"fifo", "backfill", "sjf"} {
		run("policy.scheduler=" + scheduler)
	}
	for _, settings := range [][]string{{"policy.scheduler=kube"}, {"policy.scheduler=kube", "policy.admission=kueue"}, {"policy.scheduler=volcano"}} {
		fast, upstream := run(settings...), run(append(settings, "policy.engine=upstream")...)
		if *fast.Cost.Total != *upstream.Cost.Total || *fast.Wait.Mean != *upstream.Wait.Mean {
			t.Errorf("%s: $%v and %v s, but upstream $%v and %v s", settings, *fast.Cost.Total, *fast.Wait.Mean, *upstream.Cost.Total, *upstream.Wait.Mean)
		}
	}
}
