package classic_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// queueing is a run of one-GPU jobs with Poisson arrivals and a mean length of an hour.
type queueing struct {
	*simtest.Case
	// Job-hours, by the engine's gauges.
	waiting, running float64
}

func (q *queueing) Elapsed(_ sim.Period, from, to units.Time, gauges *sim.Gauges) {
	q.waiting += float64(gauges.WaitingJobs) * (to - from).Hours()
	q.running += float64(gauges.RunningJobs) * (to - from).Hours()
}

func runQueue(t *testing.T, scheduler string, pool sim.Pool, perHour float64, hours func(*rand.Rand) float64) *queueing {
	q := &queueing{Case: simtest.New(pool)}
	q.Observer, q.Scheduler = q, schedulers[scheduler](classic.Placements()["best-fit"])
	rng, shape := rand.New(rand.NewPCG(7, 7)), q.Gang(1, 1)
	var now units.Time
	for range 400_000 {
		q.Add(now, units.FromSeconds(3600*hours(rng)), shape)
		now += units.FromSeconds(3600 * rng.ExpFloat64() / perHour)
	}
	q.Run(t)
	return q
}

// expectMean compares a figure's mean over the jobs with theory. Neighbouring waits are far from
// independent, so the standard error comes from the means of 40 long batches. The tolerance
// is four such errors, and the test fails too if that is wider than a tenth of the answer.
func (q *queueing) expectMean(t *testing.T, what string, want float64, figure func(*sim.Record) float64) {
	t.Helper()
	const batches = 40
	var means [batches]float64
	for i := range q.Records {
		means[i*batches/len(q.Records)] += figure(&q.Records[i]) * batches / float64(len(q.Records))
	}
	var mean, squares float64
	for _, m := range means {
		mean += m / batches
	}
	for _, m := range means {
		squares += (m - mean) * (m - mean)
	}
	if tolerance := 4 * math.Sqrt(squares/(batches-1)/batches); math.Abs(mean-want) > tolerance || tolerance > want/10 {
		t.Errorf("%s is %.4f ± %.4f, and theory says %.4f", what, mean, tolerance, want)
	}
}

func waitHours(record *sim.Record) float64 { return record.Waited().Hours() }

func waitedOver(hours float64) func(*sim.Record) float64 {
	return func(record *sim.Record) float64 {
		if waitHours(record) > hours {
			return 1
		}
		return 0
	}
}

// erlangC is the chance of waiting in an M/M/c queue, by the recurrence for Erlang B.
func erlangC(servers int, load float64) float64 {
	blocking := 1.0
	for n := 1.0; n <= float64(servers); n++ {
		blocking = load * blocking / (n + load*blocking)
	}
	return blocking / (1 - load/float64(servers)*(1-blocking))
}

func TestMMcMatchesErlangC(t *testing.T) {
	for _, test := range []struct {
		scheduler   string
		nodes, gpus int
		load        float64
	}{{"fifo", 1, 1, 0.6}, {"fifo", 2, 2, 2.8}, {"backfill", 1, 8, 6}} {
		servers := test.nodes * test.gpus
		q := runQueue(t, test.scheduler, simtest.Pool(test.nodes, test.gpus), test.load, (*rand.Rand).ExpFloat64)
		waits, spare := erlangC(servers, test.load), float64(servers)-test.load
		q.expectMean(t, "the chance of waiting", waits, waitedOver(0))
		q.expectMean(t, "the mean wait", waits/spare, waitHours)
		q.expectMean(t, "the chance of a long wait", waits/math.E, waitedOver(1/spare))
	}
}

func TestMG1MatchesPollaczekKhinchine(t *testing.T) {
	const load = 0.6
	for name, service := range map[string]struct {
		meanSquare float64
		draw       func(*rand.Rand) float64
	}{
		"fixed":     {1, func(*rand.Rand) float64 { return 1 }},
		"uniform":   {4.0 / 3, func(rng *rand.Rand) float64 { return 2 * rng.Float64() }},
		"lognormal": {math.E, func(rng *rand.Rand) float64 { return math.Exp(rng.NormFloat64() - 0.5) }},
	} {
		q := runQueue(t, "fifo", simtest.Pool(1, 1), load, service.draw)
		q.expectMean(t, "the mean wait with "+name+" lengths", load*service.meanSquare/(2*(1-load)), waitHours)
	}
}

// With two lengths, shortest-first is a priority queue without preemption, for which Cobham gave the waits.
func TestShortestFirstMatchesCobham(t *testing.T) {
	const rate, short, long = 0.7, 0.5, 1.5
	q := runQueue(t, "sjf", simtest.Pool(1, 1), rate, func(rng *rand.Rand) float64 { return short + float64(rng.IntN(2)) })
	residual, shortLoad := rate*(short*short+long*long)/4, rate*short/2
	q.expectMean(t, "the mean wait", (residual/(1-shortLoad)+residual/(1-shortLoad)/(1-rate))/2, waitHours)
}

// Over a run that starts and ends empty, Little's law is exact: the area under the count is the sum of the stays.
func TestLittlesLaw(t *testing.T) {
	q := runQueue(t, "sjf", simtest.Pool(2, 4), 7, (*rand.Rand).ExpFloat64)
	var waits, stays float64
	for _, record := range q.Records {
		waits += record.Waited().Hours()
		stays += (record.End - record.Submit).Hours()
	}
	if math.Abs(q.waiting/waits-1) > 1e-9 || math.Abs((q.waiting+q.running)/stays-1) > 1e-9 {
		t.Errorf("the gauges give %v job-hours waiting and %v in all; the jobs give %v and %v", q.waiting, q.waiting+q.running, waits, stays)
	}
}
