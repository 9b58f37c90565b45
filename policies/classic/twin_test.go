package classic_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// naive is a whole simulator of the three schedulers that shares no logic with
// them or the engine. It sorts the queue and works out the reservation anew for every decision.
type naive struct {
	scheduler  string
	prefer     simtest.Preference
	jobs       []simtest.Job
	nodes      simtest.Naive
	now        units.Time
	waiting    []int
	running    []int
	starts     map[int]units.Time
	placed     map[int][]simtest.Placed
	backfilled struct{ short, long int }
}

func (n *naive) length(job int) units.Time {
	if n.jobs[job].Limit == units.Unknown {
		return n.jobs[job].Work
	}
	return n.jobs[job].Limit
}

func (n *naive) run() {
	for arrived := 0; arrived < len(n.jobs) || len(n.running) > 0; {
		if arrived < len(n.jobs) && n.jobs[arrived].Shape == nil {
			arrived++ // A job that could never fit does not even prompt a decision.
			continue
		}
		n.now = units.Forever
		if arrived < len(n.jobs) {
			n.now = n.jobs[arrived].Submit
		}
		for _, job := range n.running {
			n.now = min(n.now, n.starts[job]+n.jobs[job].Work)
		}
		n.running = slices.DeleteFunc(n.running, func(job int) bool {
			ends := n.starts[job]+n.jobs[job].Work == n.now
			for i := 0; ends && i < len(n.placed[job]); i++ {
				n.nodes.Give(n.placed[job][i])
			}
			return ends
		})
		for ; arrived < len(n.jobs) && n.jobs[arrived].Submit == n.now; arrived++ {
			if n.jobs[arrived].Shape != nil {
				n.waiting = append(n.waiting, arrived)
			}
		}
		slices.SortFunc(n.waiting, func(a, b int) int {
			byLength := 0
			if n.scheduler == "sjf" {
				byLength = cmp.Compare(n.length(a), n.length(b))
			}
			return cmp.Or(cmp.Compare(n.jobs[b].Priority, n.jobs[a].Priority), byLength, cmp.Compare(a, b))
		})
		for started := true; started && len(n.waiting) > 0; {
			started = n.try(0, nil) || n.scheduler == "backfill" && n.backfillOne()
		}
	}
}

func (n *naive) try(position int, accept func([]simtest.Placed) bool) bool {
	job := n.waiting[position]
	plan, fits := n.nodes.Plan(n.jobs[job].Shape, n.prefer, accept)
	if fits {
		for _, pod := range plan {
			n.nodes.Take(pod)
		}
		n.starts[job], n.placed[job] = n.now, plan
		n.waiting, n.running = slices.Delete(n.waiting, position, position+1), append(n.running, job)
	}
	return fits
}

func (n *naive) backfillOne() bool {
	head := n.jobs[n.waiting[0]].Shape
	expected := func(job int) units.Time { return max(n.now, n.starts[job]+n.length(job)) }
	ending := slices.SortedFunc(slices.Values(n.running), func(a, b int) int { return cmp.Compare(expected(a), expected(b)) })
	future, reserved := n.nodes.Clone(), n.now
	for !future.Fits(head) {
		for reserved = expected(ending[0]); len(ending) > 0 && expected(ending[0]) == reserved; ending = ending[1:] {
			for _, pod := range n.placed[ending[0]] {
				future.Give(pod)
			}
		}
	}
	headStillFits := func(pods []simtest.Placed) bool {
		with := future.Clone()
		for _, pod := range pods {
			with.Take(pod)
		}
		return with.Fits(head)
	}
	for position := 1; position < len(n.waiting); position++ {
		if short := n.now+n.length(n.waiting[position]) <= reserved; short && n.try(position, nil) {
			n.backfilled.short++
			return true
		} else if !short && n.try(position, headStillFits) {
			n.backfilled.long++
			return true
		}
	}
	return false
}

// binds notes the nodes of each job's pods.
type binds map[int][]sim.NodeID

func (binds) Watches() sim.ChangeKind { return sim.PodBound }
func (binds) Act(sim.EffectControls)  {}
func (b binds) Notice(_ *sim.Cluster, change sim.Change) {
	b[change.Job.Index] = append(b[change.Job.Index], change.Node)
}

var schedulers = map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "sjf": classic.SJF, "backfill": classic.Backfill}

// varyRequests gives each job CPU and memory of its own, so that a family has many shapes waiting.
func varyRequests(c *simtest.Case, rng *rand.Rand) {
	jobs := c.Jobs
	c.Jobs = nil
	for _, job := range jobs {
		request := sim.Resources{GPU: units.Whole, CPU: units.Milli(rng.IntN(12_000)), Memory: units.Bytes(rng.IntN(60)) * units.GiB}
		added := c.Add(job.Submit/4, job.Work, c.Shapes.Job(0, sim.PodSet{Pod: c.Pod(request), Count: 1 + rng.IntN(8)/7*rng.IntN(9)}))
		added.Limit, added.Priority = job.Limit, job.Priority
	}
}

func TestDecisionsMatchANaiveSimulator(t *testing.T) {
	placements := []string{"best-fit", "first-fit", "spread"} // In the order of their preferences.
	short, long, waited := 0, 0, 0
	for seed := range uint64(900) {
		scheduler, placement := []string{"fifo", "sjf", "backfill", "backfill", "backfill"}[seed%5], int(seed%3)
		c := simtest.Random(rand.New(rand.NewPCG(seed, 4)), 2+int(seed%7), 100)
		if seed%4 == 0 {
			varyRequests(c, rand.New(rand.NewPCG(seed, 9)))
		}
		bound := binds{}
		c.Scheduler, c.Effects = schedulers[scheduler](classic.Placements()[placements[placement]]), []sim.Effect{bound}
		if report := c.Run(t); report.Ending != sim.Finished {
			t.Fatalf("seed %d: the run did not finish", seed)
		}
		twin := &naive{
			scheduler: scheduler, prefer: simtest.Preference(placement - 1), jobs: c.Jobs, nodes: simtest.NewNaive(c.Fleet),
			starts: map[int]units.Time{}, placed: map[int][]simtest.Placed{},
		}
		twin.run()

		for job, record := range c.Records {
			if record.Shape == nil {
				continue
			}
			var nodes []sim.NodeID
			for _, pod := range twin.placed[job] {
				nodes = append(nodes, twin.nodes[pod.Node].ID)
			}
			start := twin.starts[job]
			if record.Start != start || record.End != start+record.Work || record.Waited() != start-record.Submit || !slices.Equal(bound[job], nodes) {
				t.Fatalf("seed %d, %s with %s: job %d ran from %v to %v on %v, want from %v on %v",
					seed, scheduler, placements[placement], job, record.Start, record.End, bound[job], start, nodes)
			}
			if start > record.Submit {
				waited++
			}
		}
		short, long = short+twin.backfilled.short, long+twin.backfilled.long
	}
	if short < 2000 || long < 2000 || waited < 10_000 {
		t.Errorf("the test has gone easy: %d short and %d long jobs backfilled, %d waited", short, long, waited)
	}
}
