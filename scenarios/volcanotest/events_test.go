package volcanotest

import (
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// volcano#5805. The gang's controller replaces only the pod that it lost, as in the report.
func TestADrainLeavesAGangHalfRunning(t *testing.T) {
	s := story{nodes: 2, gpus: 1, jobs: "0,10h,2,2,a,0 60,1h,1,1,a,0 61,1h,1,1,a,0", overrides: []string{
		"models.faults.events=[{kind: drain, at: 10m, for: 10m, selector: kubernetes.io/hostname=n-1}]", "horizon=1h", "drain=0s",
	}}
	for _, engine := range []policies.Engine{policies.Fast, policies.Upstream} {
		scenario, err := s.load(t, engine)
		if err != nil {
			t.Fatal(err)
		}
		var records [3]sim.Record
		if _, err := scenario.Watch(t.Context(), scenarios.Watcher{
			Cast: func(config *sim.Config) { config.ReplaceLostPods = true }, Ended: func(r *sim.Record) { records[r.Index] = *r },
		}); err != nil {
			t.Fatal(err)
		}
		if gang := records[0].Standing; gang.State == sim.Running || gang.BoundPods != 1 || records[1].Start != 20*minute || records[2].Start != never {
			t.Errorf("%s: the gang stands at %+v, and the others start at %v and %v", engine, gang, records[1].Start, records[2].Start)
		}
	}
}

func TestACapabilityIsRaisedAndLowered(t *testing.T) {
	s := story{nodes: 2, gpus: 8, jobs: "0,1h,8,1,a,0 0,1h,16,2,a,0 5h,1h,8,1,a,0", files: yaml(queue("a", "capability: {nvidia.com/gpu: 8}")),
		overrides: []string{"policy.quota_changes=[{at: 4h, queue: a, capability: 4}, {at: 2h, queue: a, capability: 16}]"}}
	s.onBoth(t, func(t *testing.T, r replay) {
		if r.Summary.Ending != results.Stalled || r.Summary.Jobs.Completed != 2 {
			t.Errorf("the run ends %s with %+v", r.Summary.Ending, r.Summary.Jobs)
		}
	}, second, 2*hour+second, never)
	for change, want := range map[string]string{
		"{at: 1h, queue: b, weight: 2}": "unknown Queue", "{at: 1h, queue: a, deserved: 9}": "only up to its capability",
		"{at: 1h, queue: a, nominal: 9}": "needs admission: kueue", "{queue: a, weight: 2}": "at: is required", "{at: 1h, queue: a}": "needs either",
	} {
		s.overrides = []string{"policy.quota_changes=[" + change + "]"}
		if _, err := s.load(t, policies.Fast); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, not %q", change, err, want)
		}
	}
}
