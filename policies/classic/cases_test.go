package classic_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// job has its times in hours. A limit of zero is none.
type job struct {
	submit, work, limit units.Time
	pods                int
	gpus                float64
	priority            int32
}

func TestCasesWorkedByHand(t *testing.T) {
	for _, test := range []struct {
		name, scheduler, placement string
		nodes                      int // Of 8 GPUs.
		jobs                       []job
		starts                     []units.Time
	}{
		{
			"a head that does not fit blocks a job that would", "fifo", "best-fit", 1,
			[]job{{0, 10, 0, 1, 6, 0}, {1, 1, 0, 1, 4, 0}, {2, 1, 0, 1, 1, 0}}, []units.Time{0, 10, 10},
		},
		{
			"priority comes before arrival, and preempts nothing", "fifo", "best-fit", 1,
			[]job{{0, 5, 0, 1, 8, 0}, {1, 1, 0, 1, 8, 0}, {2, 1, 0, 1, 8, 9}}, []units.Time{0, 6, 5},
		},
		{
			"an end frees GPUs for an arrival at the same instant, even with no length", "fifo", "best-fit", 1,
			[]job{{0, 2, 0, 1, 8, 0}, {2, 0, 0, 1, 8, 0}, {2, 1, 0, 1, 8, 0}}, []units.Time{0, 2, 2},
		},
		{
			"shares of a GPU do not add up across devices", "fifo", "best-fit", 1,
			[]job{{0, 4, 0, 8, 0.6, 0}, {0, 1, 0, 1, 0.4, 0}, {0, 1, 0, 1, 0.5, 0}}, []units.Time{0, 0, 4},
		},
		{
			"best fit keeps a node whole", "fifo", "best-fit", 2,
			[]job{{0, 3, 0, 1, 1, 0}, {0, 3, 0, 1, 1, 0}, {0, 1, 0, 1, 8, 0}}, []units.Time{0, 0, 0},
		},
		{
			"spread breaks it up", "fifo", "spread", 2,
			[]job{{0, 3, 0, 1, 1, 0}, {0, 3, 0, 1, 1, 0}, {0, 1, 0, 1, 8, 0}}, []units.Time{0, 0, 3},
		},
		{
			"the limit, not the duration, is the length", "sjf", "best-fit", 1,
			[]job{{0, 5, 0, 1, 8, 0}, {1, 1, 9, 1, 8, 0}, {2, 3, 0, 1, 8, 0}}, []units.Time{0, 8, 5},
		},
		{
			"a job that ends just at the reservation passes, and a longer one does not", "backfill", "best-fit", 1,
			[]job{{0, 10, 0, 1, 6, 0}, {1, 1, 0, 1, 8, 0}, {2, 9, 0, 1, 1, 0}, {2, 8, 0, 1, 1, 0}}, []units.Time{0, 10, 11, 2},
		},
		{
			"long jobs take only the GPUs that the head will not need", "backfill", "best-fit", 1,
			[]job{{0, 10, 0, 1, 5, 0}, {1, 1, 0, 1, 6, 0}, {2, 99, 0, 1, 2, 0}, {2, 99, 0, 1, 1, 0}}, []units.Time{0, 10, 2, 11},
		},
		{
			"the head has no claim on a node that it can do without", "backfill", "first-fit", 4,
			[]job{{0, 1, 0, 1, 8, 0}, {0, 10, 0, 3, 8, 0}, {2, 1, 0, 2, 8, 0}, {3, 99, 0, 1, 8, 0}}, []units.Time{0, 0, 10, 3},
		},
		{
			"a long job goes to another node than the one the head waits for", "backfill", "best-fit", 2,
			[]job{{0, 10, 0, 1, 7, 0}, {0, 50, 0, 1, 4, 0}, {1, 1, 0, 1, 8, 0}, {2, 99, 0, 1, 1, 0}}, []units.Time{0, 0, 10, 2},
		},
		{
			"only the head is protected", "backfill", "best-fit", 1,
			[]job{{0, 10, 0, 1, 6, 0}, {1, 1, 0, 1, 4, 0}, {2, 1, 0, 1, 8, 0}, {3, 20, 0, 1, 2, 0}}, []units.Time{0, 10, 23, 3},
		},
		{
			"a generous limit lets in a job that then delays the head", "backfill", "best-fit", 1,
			[]job{{0, 3, 10, 1, 6, 0}, {1, 1, 0, 1, 8, 0}, {2, 5, 0, 1, 2, 0}}, []units.Time{0, 7, 2},
		},
		{
			"a gang with spare room for only one of its pods waits", "backfill", "best-fit", 1,
			[]job{{0, 10, 2, 1, 4, 0}, {1, 1, 0, 1, 6, 0}, {3, 1, 0, 2, 2, 0}}, []units.Time{0, 10, 11},
		},
		{
			"a job past its limit is expected to end at once, and is not killed", "backfill", "best-fit", 1,
			[]job{{0, 10, 2, 1, 6, 0}, {1, 1, 0, 1, 8, 0}, {3, 1, 0, 1, 2, 0}}, []units.Time{0, 10, 11},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := simtest.New(simtest.Pool(test.nodes, 8))
			c.Scheduler = schedulers[test.scheduler](classic.Placements()[test.placement])
			for _, j := range test.jobs {
				added := c.Add(j.submit*units.Hour, j.work*units.Hour, c.Gang(j.pods, j.gpus))
				if added.Priority = j.priority; j.limit > 0 {
					added.Limit = j.limit * units.Hour
				}
			}
			c.Run(t)
			var starts []units.Time
			for _, record := range c.Records {
				starts = append(starts, record.Start/units.Hour)
			}
			if !slices.Equal(starts, test.starts) {
				t.Errorf("jobs started at hours %d, want %d", starts, test.starts)
			}
		})
	}
}

// Two nodes have three GPUs free each. The head is short of GPUs, and the job behind it of a node with four.
func TestOnlyAJobThatWasOfferedNodesMakesGPUsFragmented(t *testing.T) {
	for scheduler, want := range map[string][2]float64{"fifo": {0, 6}, "backfill": {4, 2}} {
		c := simtest.New(simtest.Pool(2, 8))
		c.Scheduler, c.Horizon = schedulers[scheduler]((*sim.Space).Fullest), units.Hour
		for _, gpus := range []float64{5, 5, 8, 4} {
			c.Add(0, units.Hour, c.Gang(1, gpus))
		}
		hours := c.Run(t).Ledger[sim.InWindow][0].GPUHours
		if got := [2]float64{hours[sim.Fragmented], hours[sim.Blocked]}; got != want {
			t.Errorf("%s: %v GPU-hours are fragmented and blocked, want %v", scheduler, got, want)
		}
	}
}

// Both queues are long and strict. One is of jobs whose own pool stands empty; the other of thrice what the fleet can do.
func TestTheMainReasonIsTheOneWhoseRemovalWouldHelp(t *testing.T) {
	for want, gap := range map[sim.Reason]units.Time{sim.QueueOrder: units.Minute, sim.Capacity: 12 * units.Second} {
		c := simtest.New(simtest.Pool(1, 8), simtest.Pool(1, 1))
		c.Scheduler = classic.FIFO((*sim.Space).Fullest)
		in := func(pool sim.PoolID, gpus units.Milli) *sim.JobShape {
			return c.Shapes.Job(0, sim.PodSet{Pod: c.Shapes.Pod(sim.Resources{GPU: gpus * units.Whole}, []sim.PoolID{pool}, nil), Count: 1})
		}
		if want == sim.QueueOrder {
			c.Add(0, 2*units.Day, in(1, 1))
			c.Add(0, units.Hour, in(1, 1))
		}
		for i := range units.Time(2880) {
			c.Add(i*gap, 5*units.Minute, in(0, 1+units.Milli(i%10/9)))
		}
		c.Run(t)
		var wanted, all units.Time
		for _, record := range c.Records {
			wanted, all = wanted+record.Wait[want], all+record.Waited()
		}
		if wanted < all*9/10 {
			t.Errorf("reason %d has %v of %v of waiting", want, wanted, all)
		}
	}
}

// disturbance evicts pods and cordons nodes in turn, every seven seconds for ten minutes.
type disturbance struct{ turn int }

func (*disturbance) Watches() sim.ChangeKind         { return 0 }
func (*disturbance) Notice(*sim.Cluster, sim.Change) {}
func (d *disturbance) Act(c sim.EffectControls) {
	nodes := c.Nodes(sim.PoolID(d.turn % len(c.Fleet().Pools)))
	pods := slices.Collect(nodes[d.turn%len(nodes)].Pods())
	if d.turn++; len(pods) > 0 && pods[0].State() == sim.Bound {
		c.Evict(pods[0], units.Time(d.turn%5)*units.Second)
	}
	if last := c.Nodes(0)[0]; last.State() == sim.Cordoned {
		c.Uncordon(last.ID)
	} else if c.Now() >= 10*units.Minute {
		return
	} else if d.turn%3 == 0 {
		c.Cordon(last.ID)
	}
	c.WakeAt(c.Now() + 7*units.Second)
}

func TestEveryJobCompletesThroughEvictionsAndCordons(t *testing.T) {
	restarts := 0
	for seed := range uint64(300) {
		c := simtest.Random(rand.New(rand.NewPCG(seed, 5)), 5, 80)
		c.Scheduler = schedulers[[]string{"fifo", "sjf", "backfill"}[seed%3]]((*sim.Space).Fullest)
		c.Effects, c.ReplaceLostPods = []sim.Effect{new(disturbance)}, seed%2 == 0
		c.Run(t)
		for _, record := range c.Records {
			if restarts += record.Restarts; record.Shape != nil && record.Outcome != sim.Completed {
				t.Fatalf("seed %d: job %d is %v", seed, record.Index, record.Outcome)
			}
		}
	}
	if restarts < 3000 {
		t.Errorf("only %d restarts: the test has gone easy", restarts)
	}
}
