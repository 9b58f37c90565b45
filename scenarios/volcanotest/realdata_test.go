//go:build realdata

package volcanotest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies"
	kubesystem "github.com/rackcast/rackcast/policies/kube/system"
	kueuesystem "github.com/rackcast/rackcast/policies/kueue/system"
	"github.com/rackcast/rackcast/policies/volcano/system"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

func data(t *testing.T, path string) string {
	t.Helper()
	if os.Getenv("RACKCAST_DATA") == "" {
		t.Fatal("RACKCAST_DATA must name the folder of public traces")
	}
	return filepath.Join(os.Getenv("RACKCAST_DATA"), path)
}

// The GPU-hours expected are a sum over the published file, made without Rackcast.
func TestRealDataPhillyLeavesPartialGangsOnlyUnderKube(t *testing.T) {
	table := policies.Table{
		AdmissionSystems: map[string]policies.System[sim.Admission]{"kueue": kueuesystem.New()},
		SchedulerSystems: map[string]policies.System[sim.Scheduler]{"kube": kubesystem.New(), "volcano": system.New()},
	}
	for _, policy := range []string{"scheduler: kube", "scheduler: kube, admission: kueue", "scheduler: volcano", "scheduler: volcano, admission: kueue"} {
		text := fmt.Sprintf("fleet: [{nodes: 96, gpu: V100, gpus: 8}]\nworkload: [{trace: %q}]\npolicy: {%s}", data(t, "traces/philly/philly.csv.gz"), policy)
		scenario, err := scenarios.Load(t.Context(), scenarios.Source{Path: "philly.yaml", Text: []byte(text)}, table)
		if err != nil {
			t.Fatal(err)
		}
		result, err := scenario.Run(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		s := &result.Summary
		near(t, "useful GPU-hours under "+policy, s.GPUHours.Useful+s.Drain.GPUHours.Useful, 978_078.47, 0.005)
		if s.Jobs.Completed != 82_247 || (s.GPUHours.Held == 0) != strings.Contains(policy, "volcano") {
			t.Errorf("%s: %d jobs completed, and %v GPU-hours were held", policy, s.Jobs.Completed, s.GPUHours.Held)
		}
	}
}

func TestRealDataVolcanosOwnExamples(t *testing.T) {
	for path, refusal := range map[string]string{
		"volcano-scheduler.conf": "", "hierarchical-jobs/queues.yaml": "", "deployment/queue.yaml": "", "volcano-scheduler-ci.conf": "sla decides by the wall clock",
	} {
		text, err := os.ReadFile(data(t, "manifests/volcano/"+path))
		if err != nil {
			t.Fatal(err)
		}
		s := story{nodes: 1, gpus: 8, jobs: "0,1h,1,1,a,0", files: map[string]string{filepath.Base(path): string(text)}}
		if _, err := s.load(t, policies.Fast); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
