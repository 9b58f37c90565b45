package calibrate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/policies/slurm"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim"
)

var table = policies.Table{
	Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "backfill": classic.Backfill}, Placements: classic.Placements(),
	Managers: map[string]func(*policies.Site) (*policies.Manager, problem.List){"slurm": slurm.Prepare},
}

type row struct{ submit, duration, gpus, user, wait int }

func requestFor(t *testing.T, nodes int, rows []row) Request {
	t.Helper()
	csv := []byte("submit,duration,gpus,user,start\n")
	for _, r := range rows {
		csv = fmt.Appendf(csv, "%d,%d,%d,u%d,%d\n", r.submit, r.duration, r.gpus, r.user, r.submit+r.wait)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "jobs.csv"), csv, 0o600); err != nil {
		t.Fatal(err)
	}
	text := fmt.Appendf(nil, "fleet: [{nodes: %d, gpu: H100, gpus: 8}]\nworkload: [{trace: jobs.csv}]\npolicy: {scheduler: backfill}", nodes)
	return Request{Source: scenarios.Source{Path: filepath.Join(dir, "s.yaml"), Text: text}, Policies: table}
}

// history returns jobs with the waits that they have on 20 nodes with some overrides.
func history(t *testing.T, overrides ...string) []row {
	t.Helper()
	rng, rows := rand.New(rand.NewPCG(3, 4)), make([]row, 2000)
	for i := range rows {
		rows[i] = row{rows[max(0, i-1)].submit + int(rng.ExpFloat64()*850), 600 + int(rng.ExpFloat64()*6000), []int{2, 8, 8, 16, 32}[rng.IntN(5)], rng.IntN(3), 0}
	}
	source := requestFor(t, 20, rows).Source
	source.Overrides = overrides
	s, err := scenarios.Load(t.Context(), source, table)
	if err == nil {
		_, err = s.Run(t.Context(), func(r *sim.Record) { rows[r.Index].wait = int(r.Waited() / units.Second) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func mustRun(t *testing.T, request Request) *Calibration {
	t.Helper()
	c, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFindsTheSettingsThatMadeTheHistory(t *testing.T) {
	for _, truth := range [][]string{
		{}, {"fleet.0.nodes=17"}, {"policy.scheduler=fifo", "fleet.0.nodes=18"},
		{"policy.scheduler=slurm", "policy.slurm.over_time_limit=100y", "policy.slurm.backfill.window=30d", "policy.slurm.per_user.jobs=4"},
	} {
		c := mustRun(t, requestFor(t, 20, history(t, truth...)))
		held := c.HeldOut
		if !slices.Equal(c.Overrides, truth) || held.Simulated.JobError != 0 || held.Recorded.Mean == 0 || held.Allocation.Simulated != held.Allocation.Recorded {
			t.Errorf("%v was fitted as %v, with waits out by %v s and the allocations %+v", truth, c.Overrides, held.Simulated.JobError, held.Allocation)
		}
	}
}

func TestFitsWhatTheUserNames(t *testing.T) {
	request := requestFor(t, 20, history(t, "fleet.0.nodes=23"))
	axis, _ := study.ParseAxis("fleet.0.nodes=2..26:3") // The first would strand the largest jobs.
	request.Axes = []study.Axis{axis}
	if c := mustRun(t, request); !slices.Equal(c.Overrides, []string{"fleet.0.nodes=23"}) || c.Runs != 9 {
		t.Errorf("%v after %d runs", c.Overrides, c.Runs)
	}
}

func TestTheFitIsBlindToHeldOutStarts(t *testing.T) {
	rows := history(t, "fleet.0.nodes=17")
	const hold = 20_000
	for i := range rows {
		if i%7 == 0 { // It was held, so it came earlier than the scheduler knew.
			rows[i].wait += hold
		} else {
			rows[i].submit += hold
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.submit - b.submit })
	before := mustRun(t, requestFor(t, 20, rows))
	for i := len(rows) / 2; i < len(rows); i++ {
		rows[i].wait = 0
	}
	after := mustRun(t, requestFor(t, 20, rows))
	if !reflect.DeepEqual(before.Settings, after.Settings) || !reflect.DeepEqual(before.HeldOut.Simulated.Waits, after.HeldOut.Simulated.Waits) {
		t.Errorf("%+v became %+v", before.Settings, after.Settings)
	}
	if got := *before.HeldOut.Simulated.MeanError; math.Abs(got) > Tolerance || before.Unexplained.Share == 0 || after.HeldOut.Simulated.MeanError != nil {
		t.Errorf("the mean is out by %v, with %v of the jobs held", got, before.Unexplained.Share)
	}
}

// Twenty jobs an hour apart each hold the one node for a quarter of it. The first ten wait 10 s, and the others 0, 100... 900 s.
func TestFiguresWorkedByHand(t *testing.T) {
	var rows []row
	for i := range 20 {
		rows = append(rows, row{i * 3600, 900, 8, 0, 10})
		if i >= 10 {
			rows[i].wait = (i - 10) * 100
		}
	}
	c := mustRun(t, requestFor(t, 1, rows))
	h := c.HeldOut
	for name, pair := range map[string][2]float64{
		"delay": {c.Unexplained.Delay, 10}, "mean": {h.Recorded.Mean, 450}, "median": {h.Recorded.P50, 400}, "p95": {h.Recorded.P95, 900},
		"error": {*h.Simulated.MeanError, 10.0/450 - 1}, "no wait": {*h.NoWait.P95Error, -1}, "its distance": {h.NoWait.Distance, 450},
		"earlier": {h.Earlier.Distance, 442}, "allocation": {c.Fitted.Allocation.Recorded.Mean, 0.25}, "split": {h.From, 36_000},
		"with room": {h.Evidence.WithRoom, 1}, "empty": {h.Evidence.WhileEmpty, 1}, "longest": {h.Evidence.Longest, 0.2},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
	if got := distance([]units.Time{0, 6 * units.Second}, []units.Time{0, 3 * units.Second, 6 * units.Second}); got != 1 {
		t.Errorf("the distance is %v", got)
	}
}

func TestWaitingWithRoomAgreesWithAScan(t *testing.T) {
	b, err := newBench(t.Context(), requestFor(t, 20, history(t, "policy.scheduler=fifo")))
	if err != nil {
		t.Fatal(err)
	}
	r, withRoom := b.record, 0.0
	for i, j := range r.jobs {
		for level, length := range r.held.within(j.submit, j.submit+r.waits[i]) {
			if level+j.size <= r.capacity {
				withRoom += length.Seconds()
			}
		}
	}
	if got, want := r.evidence(0, len(r.jobs)).WithRoom, withRoom/sum(r.waits); got != want || want == 0 || want == 1 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRefusals(t *testing.T) {
	request := requestFor(t, 20, history(t))
	for split, want := range map[string]string{"30": "needs a unit", "1y": "0 to hold out", "2025-01-01": "has no dates", "soon": "not a time"} {
		request.Split = split
		if _, err := Run(t.Context(), request); !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", split, err)
		}
	}
	request.Source.Overrides = []string{"workload=[{generate: {jobs: 50}}]"}
	if _, err := Run(t.Context(), request); !problem.IsBadInput(err) || !strings.Contains(err.Error(), "recorded start") {
		t.Error(err)
	}
}
