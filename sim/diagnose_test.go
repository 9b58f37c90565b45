package sim_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// Each job has a shape of its own, and they come at twice the pace that the fleet can take.
func overloaded(seed uint64) *simtest.Case {
	pool := simtest.Pool(8, 8)
	pool.Node.CPU = 64 * units.Whole
	c, rng := simtest.New(pool), rand.New(rand.NewPCG(seed, 10))
	c.Scheduler = new(simtest.InOrder)
	for i := range 4000 {
		gpus := units.Milli(1 << rng.IntN(4))
		pod := c.Pod(sim.Resources{GPU: gpus * units.Whole, CPU: gpus * units.Milli(rng.IntN(12_000))})
		c.Add(units.Time(i)*2*units.Minute, units.FromSeconds(3600*rng.ExpFloat64()), c.Shapes.Job(0, sim.PodSet{Pod: pod, Count: 1}))
	}
	return c
}

// About one instant in fifteen is sampled here, which is some 500. A share
// estimated from so many has a standard error of about 0.02; the bound is 0.05.
func TestSampledReasonsAreNearTheExactOnes(t *testing.T) {
	shares := func(seed uint64, credit int) (waits []units.Time, all []float64, sampled bool) {
		c := overloaded(seed)
		sim.SetCredit(&c.Config, credit)
		report := c.Run(t)
		var byReason [sim.Reasons]float64
		var total float64
		for _, record := range c.Records {
			waits, total = append(waits, record.Waited()), total+record.Waited().Hours()
			for reason, wait := range record.Wait {
				byReason[reason] += wait.Hours()
			}
		}
		for _, hours := range byReason {
			all = append(all, hours/total)
		}
		var free sim.Account
		free.Add(&report.Ledger[sim.InWindow][0].Account)
		free.Add(&report.Ledger[sim.InDrain][0].Account)
		h := free.GPUHours[sim.Fragmented:]
		for _, hours := range h {
			all = append(all, hours/(h[0]+h[1]+h[2]))
		}
		return waits, all, report.Sampled
	}
	for seed := range uint64(3) {
		exactWaits, exact, wronglySampled := shares(seed, math.MaxInt32)
		waits, estimates, sampled := shares(seed, 0)
		if wronglySampled || !sampled || !slices.Equal(waits, exactWaits) {
			t.Fatalf("seed %d: sampled %v and %v, or the waits differ", seed, wronglySampled, sampled)
		}
		for i := range exact {
			if math.Abs(estimates[i]-exact[i]) > 0.05 {
				t.Errorf("seed %d: the shares of reasons, then of free GPUs, are %.3f, and exactly %.3f", seed, estimates, exact)
			}
		}
	}
}
