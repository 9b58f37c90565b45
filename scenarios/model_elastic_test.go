package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnElasticJobFollowsItsCurve(t *testing.T) {
	const fleet = "fleet: [{name: a, nodes: 2, gpu: H100}, {name: b, nodes: 2, gpu: H100}]\n"
	const class = "classes: [{name: e, elastic: {min: 1, max: 4, speedup: {1: 1, 2: 2, 4: 3}, resize: 100s}}]\n"
	const head = "submit,duration,gpus,class\n"

	took, s := modelled(t, fleet+class, head+"0,3000,16,e\n")
	expectNear(t, "on an empty fleet", took, 1e-3, 2000)
	expectNear(t, "useful and lost to scaling", []float64{s.GPUHours.Useful, s.SlowdownHours["scaling"]}, 1e-6, 16*3000.0/3600, 8*2000.0/3600)

	for _, scheduler := range []string{"fifo", "backfill"} {
		// It does 500 of its 3,000 on one node, pauses, and does the rest on four.
		took, s = modelled(t, fleet+class+"policy: {scheduler: "+scheduler+"}", head+"0,1000,24,\n0,3000,16,e\n")
		expectNear(t, "growing under "+scheduler, took, 1e-3, 1000, 1000+100+2500/1.5)
		expectNear(t, "its pause", []float64{s.GPUHours.Startup}, 1e-6, 32*100.0/3600)
	}

	// It does 1,500 on four nodes, 900 on two and 600 on four again.
	took, s = modelled(t, fleet+class+"models: {faults: {detect: 0s, events: [{kind: outage, pool: b, at: 1000s, for: 1000s}]}}", head+"0,3000,16,e\n")
	expectNear(t, "through an outage", append(took, float64(s.Jobs.Restarts), s.GPUHours.Lost), 1e-3, 2000+100+400, 0, 0)

	took, _ = modelled(t, fleet+"classes: [{name: e, elastic: {max: 1000}}]", head+"0,3000,16,e\n")
	expectNear(t, "with no curve, and more workers than fit", took, 1e-3, 1500)
}

func TestElasticSettingsAreChecked(t *testing.T) {
	_, err := loadModelled(t, "fleet: [{nodes: 2, gpu: H100}]\nclasses: [{name: e, elastic: {min: 4, max: 2}}]", "submit,duration,gpus\n0,1,1\n")
	expectProblem(t, fmt.Sprint(err), "classes.e.elastic.max: 2 is out of range")
	_, s := modelled(t, "fleet: [{nodes: 2, gpu: H100}]\nclasses: [{match: {}, elastic: {min: 3}}]", "submit,duration,gpus\n0,1,8\n")
	expectProblem(t, fmt.Sprint(s.Misfits), "needs 3 workers as an elastic job, and the fleet has room for 2 workers")
}

func expectProblem(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}
