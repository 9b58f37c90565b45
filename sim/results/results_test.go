package results_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/sim/simtest"
)

var teams = []string{"a", "b", "c"}

func record(t *testing.T, c *simtest.Case, prices ...*units.USD) *results.Result {
	subject := results.Subject{Fleet: c.Fleet, Prices: prices, Warmup: c.Warmup, Teams: teams, Jobs: len(c.Jobs), JobID: strconv.Itoa}
	if c.Admission != nil {
		subject.Quotas = quotas
	}
	recorder := results.NewRecorder(subject, c.JobDone)
	if c.Observer = recorder; c.Scheduler == nil {
		c.Scheduler = new(simtest.InOrder)
	}
	return recorder.Result(c.Run(t))
}

func randomCase(seed uint64) (*simtest.Case, []*units.USD) {
	rng := rand.New(rand.NewPCG(seed, 6))
	c := simtest.Random(rng, []int{4, 100}[seed%2], 300)
	if last := c.Jobs[len(c.Jobs)-1].Submit; seed%3 > 0 {
		c.Warmup, c.Horizon, c.Drain = last/5, last*4/5, []*units.Time{nil, new(units.Minute)}[seed%3-1]
	}
	var prices []*units.USD
	for range c.Fleet.Pools {
		prices = append(prices, new(units.USD(100*rng.Float64())))
	}
	return c, prices
}

func randomRun(t *testing.T, seed uint64) (*simtest.Case, []*units.USD, *results.Result) {
	c, prices := randomCase(seed)
	return c, prices, record(t, c, prices...)
}

func expectNear[T ~float64](t *testing.T, what string, got, want T) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= 1e-9*max(1, math.Abs(float64(want)))) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func all[T any](b results.Buckets[T]) []T {
	return []T{b.Useful, b.Slowdown, b.Checkpoint, b.Lost, b.Startup, b.Held, b.Fragmented, b.Blocked, b.Idle, b.Unavailable}
}

func TestTheBooksSumToCapacityAndToTheBill(t *testing.T) {
	for seed := range uint64(120) {
		c, prices, result := randomRun(t, seed)
		s := &result.Summary
		for hours, books := range map[*float64]results.Books{new((s.Window.End - s.Window.Start) / 3600): s.Books, new(s.Drain.Duration / 3600): s.Drain.Books} {
			var capacity, booked float64
			var bill units.USD
			for id, pool := range c.Fleet.Pools {
				capacity += *hours * float64(pool.Nodes) * pool.Node.GPU.Float()
				bill += units.USD(*hours*float64(pool.Nodes)) * *prices[id]
			}
			spent := *books.Cost.Other
			for i, cost := range all(books.Cost.Buckets) {
				booked, spent = booked+all(books.GPUHours.Buckets)[i], spent+*cost
			}
			expectNear(t, "capacity", books.GPUHours.Capacity, capacity)
			expectNear(t, "the sum of the buckets' hours", booked, capacity)
			expectNear(t, "the total cost", *books.Cost.Total, bill)
			expectNear(t, "the sum of the buckets' costs", spent, bill)
		}

		var useful float64
		var workload, shownBack units.USD
		for _, team := range s.Teams {
			useful, workload, shownBack = useful+team.GPUHours.Useful, workload+*team.Cost.Workload, shownBack+*team.Cost.Total
		}
		expectNear(t, "the teams' useful hours", useful, s.GPUHours.Useful)
		expectNear(t, "the teams' workload cost", workload, *s.Showback.Workload)
		expectNear(t, "workload and idle cost", *s.Showback.Total, *s.Cost.Total)
		if workload > 0 {
			expectNear(t, "the teams' cost", shownBack, *s.Cost.Total)
		}
	}
}

func TestJobFiguresMatchTheRecords(t *testing.T) {
	for seed := range uint64(120) {
		c, _, result := randomRun(t, seed)
		s := &result.Summary
		if j := s.Jobs; j.Total+s.Window.JobsBefore+s.Window.JobsAfter != len(c.Jobs) || j.Completed+j.Failed+j.Unfinished+j.Unschedulable != j.Total {
			t.Fatalf("seed %d: %+v and %+v do not account for %d jobs", seed, j, s.Window, len(c.Jobs))
		}
		check := func(what string, got results.Waits, belongs func(*sim.Record) bool) {
			var waits []float64
			var sum float64
			for _, r := range c.Records {
				if r.Submit >= c.Warmup && r.Shape != nil && belongs(&r) {
					waits, sum = append(waits, r.Waited().Seconds()), sum+r.Waited().Seconds()
				}
			}
			if slices.Sort(waits); got.Count != len(waits) || (got.Mean == nil) != (len(waits) == 0) {
				t.Fatalf("seed %d: %s has %d waits, want %d", seed, what, got.Count, len(waits))
			} else if len(waits) == 0 {
				return
			}
			expectNear(t, what+" mean", *got.Mean, sum/float64(len(waits)))
			for percent, figure := range map[float64]*float64{50: got.P50, 95: got.P95, 99: got.P99, 100: got.Max} {
				expectNear(t, what+" percentile", *figure, waits[int(math.Ceil(percent*float64(len(waits))/100))-1])
			}
		}
		check("all", s.Wait, func(r *sim.Record) bool { return r.GPUs > 0 })
		check("cpu", s.Sizes["cpu"].Wait, func(r *sim.Record) bool { return r.GPUs == 0 })
		check("2-4", s.Sizes["2-4"].Wait, func(r *sim.Record) bool { return r.GPUs > 1000 && r.GPUs <= 4000 })
		check("team b", s.Teams["b"].Wait, func(r *sim.Record) bool { return r.GPUs > 0 && r.Team == 1 })
		check("team b's CPU jobs", s.Teams["b"].CPUWait, func(r *sim.Record) bool { return r.GPUs == 0 && r.Team == 1 })
	}
}

func TestTheTimelineAndHeatMapMatchTheRecords(t *testing.T) {
	for seed := range uint64(30) {
		c, _, result := randomRun(t, seed)
		gpusOf := map[string]float64{}
		for _, pool := range c.Fleet.Pools {
			gpusOf[pool.Name] = pool.Node.GPU.Float()
		}
		now := 0.0
		for i, interval := range result.Timeline {
			var allocated, waiting, banded float64
			during := func(from, to units.Time) float64 {
				if to == units.Unknown {
					to = units.Forever
				}
				return max(0, min(to.Seconds(), interval.End)-max(from.Seconds(), interval.Start)) / (interval.End - interval.Start)
			}
			for _, r := range c.Records {
				if r.Shape != nil {
					waiting += during(r.Submit, r.Start)
				}
				if r.Start != units.Unknown {
					allocated += r.GPUs.Float() * during(r.Start, r.End)
				}
			}
			for _, band := range result.Heat {
				banded += band.Allocation[i] * float64(band.Nodes) * gpusOf[band.Pool]
			}
			expectNear(t, "an interval's start", interval.Start, now)
			expectNear(t, "the GPUs allocated", interval.Allocated, allocated)
			expectNear(t, "the jobs waiting", interval.WaitingJobs, waiting)
			if now = interval.End; math.Abs(banded-allocated) > 1e-4*interval.Capacity { // The heat map keeps four decimals.
				t.Fatalf("seed %d: the heat map has %v GPUs allocated, want %v", seed, banded, allocated)
			}
		}
		expectNear(t, "the timeline's end", now, result.Summary.Window.End+result.Summary.Drain.Duration)
	}
}

// A GPU node at $16 an hour and a CPU node at $3, for ten hours.
func billedCase() *simtest.Case {
	cpu := sim.Pool{Name: "cpu", Nodes: 1, Node: sim.Resources{CPU: 8 * units.Whole, Memory: 32 * units.GiB}}
	c := simtest.New(simtest.Pool(1, 8), cpu)
	c.Add(0, 10*units.Hour, c.Gang(1, 3))
	c.Add(0, 5*units.Hour, c.Gang(1, 2)).Team = 1
	c.Add(0, 10*units.Hour, c.Shapes.Job(0, sim.PodSet{Pod: c.Pod(sim.Resources{CPU: 2 * units.Whole, Memory: 8 * units.GiB}), Count: 1})).Team = 2
	return c
}

func TestABillWorkedByHand(t *testing.T) {
	s := record(t, billedCase(), new(units.USD(16)), new(units.USD(3))).Summary
	for what, figure := range map[string]struct {
		got  *units.USD
		want units.USD
	}{
		"total": {s.Cost.Total, 190}, "useful": {s.Cost.Useful, 80}, "idle GPUs": {s.Cost.Idle, 80}, "other": {s.Cost.Other, 30},
		"per useful GPU-hour": {s.Cost.PerUsefulGPUHour, 190.0 / 40},
		"workload":            {s.Showback.Workload, 87.5}, "idle": {s.Showback.Idle, 102.5},
		"team a's workload": {s.Teams["a"].Cost.Workload, 60}, "team c's workload": {s.Teams["c"].Cost.Workload, 7.5},
		"team b's idle": {s.Teams["b"].Cost.Idle, 102.5 * 20 / 87.5},
	} {
		expectNear(t, what, *figure.got, figure.want)
	}
}

// By OpenCost's weights the node is 7.6 + 3.1611 + 4.237, and the CPU job holds half of its cores and memory.
func TestJobsWithoutGPUsPayForGPUNodesOutOfWhatIsIdle(t *testing.T) {
	for gpus, want := range map[float64]units.USD{1: 16 * (3.1611 + 4.237) / 2 / (7.6 + 3.1611 + 4.237), 7: 2, 8: 0} {
		pool := simtest.Pool(1, 8)
		pool.Node.CPU, pool.Node.Memory = 100*units.Whole, 1000*units.GiB
		c := simtest.New(pool)
		c.Add(0, units.Hour, c.Gang(1, gpus))
		c.Add(0, units.Hour, c.Shapes.Job(0, sim.PodSet{Pod: c.Pod(sim.Resources{CPU: 50 * units.Whole, Memory: 500 * units.GiB}), Count: 1})).Team = 1
		s := record(t, c, new(units.USD(16))).Summary
		expectNear(t, "the GPU job's cost", *s.Teams["a"].Cost.Workload, units.USD(2*gpus))
		expectNear(t, "the CPU job's cost", *s.Teams["b"].Cost.Workload, want)
		expectNear(t, "the idle cost", *s.Showback.Idle, 16-units.USD(2*gpus)-want)
	}
}

func TestAnUnknownPriceIsNeverZero(t *testing.T) {
	for _, prices := range [][]*units.USD{{nil, nil}, {new(units.USD(16)), nil}, {nil, new(units.USD(3))}} {
		s := record(t, billedCase(), prices...).Summary
		if s.Cost != (results.Cost{}) || s.Drain.Cost != (results.Cost{}) || s.Showback != (results.Showback{}) || s.Teams["a"].Cost != (results.Showback{}) {
			text, _ := s.JSON()
			t.Errorf("a cost is known without every price:\n%s", text)
		}
		if (s.Pools["pool"].Cost.Total == nil) != (prices[0] == nil) {
			t.Errorf("the GPU pool's cost is %v at the price %v", s.Pools["pool"].Cost.Total, prices[0])
		}
	}
}

func TestOnlyOverloadIsAGrowingBacklog(t *testing.T) {
	for seed := range uint64(10) {
		for load, want := range map[float64]bool{0.5: false, 0.95: false, 1.1: true, 3: true} {
			c, rng := simtest.New(simtest.Pool(1, 8)), rand.New(rand.NewPCG(seed, 8))
			shape, now := c.Gang(1, 1), units.Time(0)
			for i := range 10_000 {
				c.Add(now, units.FromSeconds(3600*rng.ExpFloat64()), shape)
				if burst := i > 9700; !burst || seed%2 == 0 || i%100 == 0 {
					now += units.FromSeconds(3600 * rng.ExpFloat64() / 8 / load)
				}
			}
			if got := record(t, c, nil).Summary.Backlog.Growing; got != want {
				t.Errorf("seed %d at a load of %v: growing is %v", seed, load, got)
			}
		}
	}
}

func TestAFolderReadsBackAsWritten(t *testing.T) {
	for i, format := range results.TableFormats {
		_, _, result := randomRun(t, uint64(i+4))
		dir := t.TempDir()
		draft, err := folder.Begin(dir)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(result.Write(draft, format), draft.Commit(), draft.Close()); err != nil {
			t.Fatal(err)
		}
		if read, err := results.Read(dir); err != nil || !reflect.DeepEqual(read, result) || len(read.Heat) == 0 {
			t.Errorf("%s: the result changed on its way through the folder (%v)", format, err)
		}
	}
}

func TestAFolderThatIsNotOursIsRefusedWithTheCause(t *testing.T) {
	for summary, want := range map[string]string{
		`{"format": 2, "jobs": []}`: "newer Rackcast", `{"name": "x"}`: "no format", `[1`: "not a Rackcast summary",
		`{"format": 1}`: "no ending", `{"format": 1, "ending": "finished"}`: "timeline",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, results.SummaryFile), []byte(summary), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := results.Read(dir); !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", summary, err, want)
		}
	}
}

// A folder of each released format stays in testdata as it was written.
func TestAFolderOfFormat1OpensWhole(t *testing.T) {
	const dir = "testdata/format1"
	result, err := results.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := os.ReadFile(filepath.Join(dir, results.SummaryFile))
	if read, _ := result.Summary.JSON(); !bytes.Equal(read, stored) {
		t.Errorf("the summary reads as:\n%s", read)
	}
	if len(result.Timeline) != 30 || len(result.Heat) != 2 || result.Timeline[5].Fragmented != 4 || result.Heat[0].Allocation[29] != 0.75 {
		t.Errorf("the tables read as %+v and %+v", result.Timeline, result.Heat)
	}
}
