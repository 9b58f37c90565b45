// Package simtest builds fleets and workloads for tests of the engine and of policies.
package simtest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Job is a job with its time of submission.
type Job struct {
	Submit units.Time
	sim.JobSpec
}

// Case is a run being set up. It is its own sim.Workload and sim.Observer.
type Case struct {
	sim.Config
	Fleet *sim.Fleet
	Jobs  []Job
	// Records has each job's record by index, after Run.
	Records []sim.Record
	done    int
}

// New returns a case with no jobs on the given pools.
func New(pools ...sim.Pool) *Case {
	c := &Case{Fleet: &sim.Fleet{Pools: pools}}
	c.Shapes, c.Workload, c.Observer = sim.NewShapes(c.Fleet), c, c
	return c
}

// Pool returns a pool whose nodes have GPUs and nothing else.
func Pool(nodes, gpus int) sim.Pool {
	return sim.Pool{Name: "pool", Nodes: nodes, Node: sim.Resources{GPU: units.Milli(gpus) * units.Whole}}
}

// Pod returns the shape of a pod that is allowed in every pool.
func (c *Case) Pod(request sim.Resources) *sim.PodShape {
	var all []sim.PoolID
	for id := range c.Fleet.Pools {
		all = append(all, sim.PoolID(id))
	}
	return c.Shapes.Pod(request, all, nil)
}

// Gang returns the shape of so many pods with so many GPUs each.
func (c *Case) Gang(pods int, gpus float64) *sim.JobShape {
	return c.Shapes.Job(0, sim.PodSet{Pod: c.Pod(sim.Resources{GPU: units.Milli(gpus * float64(units.Whole))}), Count: pods})
}

// Add appends a job, which must not come before the last, and returns it for further changes.
func (c *Case) Add(submit, work units.Time, shape *sim.JobShape) *Job {
	job := Job{submit, sim.JobSpec{Shape: shape, GPUs: shape.GPUs, Work: work, Limit: units.Unknown}}
	if !c.Shapes.CouldFit(shape) {
		job.Shape, job.Misfit = nil, "too large"
	}
	c.Jobs = append(c.Jobs, job)
	return &c.Jobs[len(c.Jobs)-1]
}

// Run plays the case, and checks that each job submitted was recorded once.
func (c *Case) Run(t testing.TB) *sim.Report {
	t.Helper()
	c.Records, c.done = make([]sim.Record, len(c.Jobs)), 0
	report, err := sim.Run(t.Context(), c.Config)
	if err != nil {
		t.Fatal(err)
	}
	c.Records = c.Records[:report.Window.Jobs]
	for i, record := range c.Records {
		if c.done != len(c.Records) || record.Index != i || record.JobSpec != c.Jobs[i].JobSpec {
			t.Fatalf("%d records of %d jobs; that of job %d is %+v", c.done, len(c.Records), i, record)
		}
	}
	return report
}

// Len implements sim.Workload.
func (c *Case) Len() int { return len(c.Jobs) }

// Submit implements sim.Workload.
func (c *Case) Submit(i int) units.Time { return c.Jobs[i].Submit }

// Job implements sim.Workload.
func (c *Case) Job(i int) sim.JobSpec { return c.Jobs[i].JobSpec }

// Elapsed implements sim.Observer.
func (*Case) Elapsed(sim.Period, units.Time, units.Time, *sim.Gauges) {}

// NodeAllocated implements sim.Observer.
func (*Case) NodeAllocated(sim.NodeID, units.Milli) {}

// QuotaUsed implements sim.Observer.
func (*Case) QuotaUsed(sim.QuotaID, units.Milli) {}

// Preempted implements sim.Observer.
func (*Case) Preempted(*sim.Preemption) {}

// JobDone implements sim.Observer.
func (c *Case) JobDone(record *sim.Record) {
	c.Records[record.Index] = *record
	c.done++
}

// Teams is how many teams Random draws from.
const Teams = 3

// Random returns a crowded case: up to three pools of up to so many nodes, and jobs of whole and
// shared GPUs or none, gangs, remainders and pool constraints, on whole seconds so that events tie.
func Random(rng *rand.Rand, mostNodes, jobs int) *Case {
	var pools []sim.Pool
	for i := range 1 + rng.IntN(3) {
		pool := Pool(1+rng.IntN(mostNodes), pick(rng, 0, 1, 4, 8, 8, 8))
		pool.Name = "pool" + strconv.Itoa(i)
		pool.Node.CPU, pool.Node.Memory = pick[units.Milli](rng, 16, 32)*units.Whole, pick[units.Bytes](rng, 64, 128)*units.GiB
		pool.Node.Extended = pick(rng, nil, []int64{2}, []int64{0, 4})
		pools = append(pools, pool)
	}
	c := New(pools...)
	shapes := make([]*sim.JobShape, 2+rng.IntN(12))
	for i := range shapes {
		shapes[i] = c.RandomShape(rng, mostNodes)
	}
	var now units.Time
	pace := 1 + rng.IntN(8)
	for range jobs {
		now += units.Time(rng.IntN(pace+1)) * units.Second
		work := units.Time(rng.IntN(pick(rng, 2, 20, 10*mostNodes+50))) * units.Second
		job := c.Add(now, work, pick(rng, shapes...))
		job.Team, job.Priority = sim.TeamID(rng.IntN(Teams)), pick[int32](rng, 0, 0, 0, 0, 1, -1)
		job.Limit = pick(rng, units.Unknown, units.Unknown, work/2/units.Second*units.Second, 3*work, units.Minute)
	}
	return c
}

// RandomShape returns one pod, a gang of up to so many, or a gang with a smaller remainder.
func (c *Case) RandomShape(rng *rand.Rand, mostPods int) *sim.JobShape {
	request := sim.Resources{
		GPU:      pick[units.Milli](rng, 0, 250, 400, 700, 1000, 1000, 1000, 2000, 4000, 8000),
		CPU:      pick[units.Milli](rng, 0, 1, 4, 12) * units.Whole,
		Memory:   pick[units.Bytes](rng, 0, 8, 48) * units.GiB,
		Extended: pick(rng, nil, nil, nil, nil, nil, nil, []int64{1}, []int64{0, 3}),
	}
	allowed := slices.DeleteFunc(slices.Clone(c.Pod(sim.Resources{}).Pools), func(sim.PoolID) bool { return rng.IntN(6) == 0 })
	sets := []sim.PodSet{{Pod: c.Shapes.Pod(request, allowed, nil), Count: pick(rng, 1, 1, 2, 1+rng.IntN(mostPods))}}
	if request.GPU > units.Whole && rng.IntN(3) == 0 {
		request.GPU, request.CPU = request.GPU/2, request.CPU/2
		sets = append(sets, sim.PodSet{Pod: c.Shapes.Pod(request, allowed, nil), Count: 1})
	}
	return c.Shapes.Job(0, sets...)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
