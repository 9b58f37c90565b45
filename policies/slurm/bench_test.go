package slurm

import (
	"math/rand/v2"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// BenchmarkBacklog is the backlog example in small, without the files.
func BenchmarkBacklog(b *testing.B) {
	const jobs, gap = 40_000, 4.8 * float64(units.Second)
	pool := simtest.Pool(1000, 8)
	pool.Node.CPU, pool.Node.Memory = 192*units.Whole, 2048*units.GiB
	c, rng := simtest.New(pool), rand.New(rand.NewPCG(1, 1))
	var sizes []int
	for i, gpus := range []int{1, 2, 4, 8, 16, 64, 256} {
		for range []int{40, 20, 15, 15, 6, 3, 1}[i] {
			sizes = append(sizes, gpus)
		}
	}
	var now units.Time
	for range jobs {
		gpus, each := pick(rng, sizes...), pick(rng, [2]int{4, 32}, [2]int{8, 64}, [2]int{12, 128}, [2]int{16, 192}, [2]int{36, 128}, [2]int{12, 384})
		inPod := min(gpus, 8)
		pod := c.Pod(sim.Resources{GPU: units.Milli(inPod) * units.Whole, CPU: units.Milli(min(192, inPod*each[0])) * units.Whole, Memory: units.Bytes(min(2048, inPod*each[1])) * units.GiB})
		now += units.Time(rng.ExpFloat64() * gap)
		job := c.Add(now, 30*units.Minute+units.Time(rng.ExpFloat64()*float64(90*units.Minute)), c.Shapes.Job(0, sim.PodSet{Pod: pod, Count: gpus / inPod}))
		job.Team, job.Priority = sim.TeamID(rng.IntN(4)), rng.Int32N(3)
	}
	s := newSite(&policies.Site{
		Fleet: c.Fleet, Teams: []string{"a", "b", "c", "d"}, Queues: []string{""}, Users: []string{""}, HighestPriority: 2,
		Members: []policies.Member{{Team: 0}, {Team: 1}, {Team: 2}, {Team: 3}},
	})
	var waited float64
	for b.Loop() {
		c.Scheduler, waited = newScheduler(s, (*sim.Space).Fullest), 0
		c.Run(b)
		for i := range c.Records {
			waited += c.Records[i].Waited().Seconds()
		}
	}
	b.ReportMetric(float64(b.N*jobs)/b.Elapsed().Seconds(), "jobs/s")
	b.ReportMetric(waited/jobs, "s-waited/job")
}
