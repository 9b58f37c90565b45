package calibrate

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

func sum(spans []units.Time) (seconds float64) {
	for _, span := range spans {
		seconds += span.Seconds()
	}
	return seconds
}

func mean(spans []units.Time) float64 { return sum(spans) / float64(max(1, len(spans))) }

func sorted(spans []units.Time) []units.Time { return slices.Sorted(slices.Values(spans)) }

func percentile(sorted []units.Time, percent int) units.Time {
	return sorted[(percent*len(sorted)+99)/100-1]
}

func delayed(waits []units.Time, delay units.Time) []units.Time {
	waits = slices.Clone(waits)
	for i := range waits {
		waits[i] += delay
	}
	return waits
}

func describe(sorted []units.Time) Waits {
	return Waits{Jobs: len(sorted), Mean: mean(sorted), P50: percentile(sorted, 50).Seconds(), P95: percentile(sorted, 95).Seconds()}
}

func describeFully(sorted []units.Time) Waits {
	w := describe(sorted)
	for percent := 1; percent < 100; percent++ {
		w.Percentiles = append(w.Percentiles, percentile(sorted, percent).Seconds())
	}
	return w
}

func relativeError(forecast, recorded float64) *float64 {
	switch {
	case forecast == recorded:
		return new(0.0)
	case recorded == 0:
		return nil
	}
	return new(forecast/recorded - 1)
}

// distance is the mean gap between two distributions' quantiles: Wasserstein's.
func distance(a, b []units.Time) (seconds float64) {
	// On a scale of len(a)*len(b), a's quantile steps at each multiple of len(b), and b's at each of len(a).
	for i, j, at := 0, 0, 0; i < len(a) && j < len(b); {
		next := min((i+1)*len(b), (j+1)*len(a))
		seconds += math.Abs((a[i] - b[j]).Seconds()) * float64(next-at)
		i, j, at = next/len(b), next/len(a), next
	}
	return seconds / float64(len(a)) / float64(len(b))
}

// forecast judges a distribution, and for each job of some periods a forecast of its period's mean and of its own wait.
func (r *record) forecast(bounds []int, recorded, distribution []units.Time, ofPeriod func(from, to int) float64, ofJob func(int) units.Time) Forecast {
	f := Forecast{Waits: describeFully(distribution), Distance: distance(distribution, recorded)}
	f.MeanError, f.P95Error = relativeError(f.Mean, mean(recorded)), relativeError(f.P95, percentile(recorded, 95).Seconds())
	jobs := float64(len(recorded))
	for i, to := range bounds[1:] {
		from := bounds[i]
		f.PeriodError += math.Abs(ofPeriod(from, to)-mean(r.waits[from:to])) * float64(to-from) / jobs
		for j := from; j < to; j++ {
			f.JobError += math.Abs((ofJob(j) - r.waits[j]).Seconds()) / jobs
		}
	}
	return f
}

// judge is forecast for waits that go job by job.
func (r *record) judge(from, to int, waits []units.Time) Forecast {
	return r.forecast(r.periods(from, to), sorted(r.waits[from:to]), sorted(waits[from:to]),
		func(from, to int) float64 { return mean(waits[from:to]) }, func(i int) units.Time { return waits[i] })
}

func (r *record) compare(c *Calibration, replayed, asWritten []units.Time, held steps) {
	simulated := r.withUnexplained(replayed, &c.Unexplained)
	part := func(from, to int, begins, ends units.Time) Part {
		return Part{
			From: begins.Seconds(), To: ends.Seconds(), Recorded: describeFully(sorted(r.waits[from:to])),
			Simulated: r.judge(from, to, simulated), Replay: r.judge(from, to, replayed),
			AsWritten: r.judge(from, to, asWritten), NoWait: r.judge(from, to, make([]units.Time, to)),
			MeanErrorRange: r.meanErrorRange(r.periods(from, to), simulated), Sizes: r.sizes(from, to, simulated), Evidence: r.evidence(from, to),
			Allocation: Allocation{r.held.shares(begins, ends, r.capacity), held.shares(begins, ends, r.capacity)},
		}
	}
	begins, all := r.jobs[0].submit, len(r.jobs)
	c.Fitted, c.HeldOut = part(0, r.split, begins, r.splitAt), part(r.split, all, r.splitAt, r.end())
	earlier := sorted(r.waits[:r.split])
	c.HeldOut.Earlier = new(r.forecast(r.periods(r.split, all), sorted(r.waits[r.split:]), earlier,
		func(int, int) float64 { return c.Fitted.Recorded.Mean }, func(int) units.Time { return percentile(earlier, 50) }))

	for start, from := r.periodStart(begins), 0; start < r.end(); start += r.period {
		opens, closes, to := max(start, begins), min(start+r.period, r.end()), from
		for to < all && r.jobs[to].submit < closes {
			to++
		}
		c.Periods = append(c.Periods, Period{
			From: opens.Seconds(), To: closes.Seconds(), HeldOut: start >= r.splitAt, Jobs: to - from,
			RecordedWait: mean(r.waits[from:to]), SimulatedWait: mean(simulated[from:to]),
			RecordedAllocation: r.held.shares(opens, closes, r.capacity).Mean, SimulatedAllocation: held.shares(opens, closes, r.capacity).Mean,
		})
		from = to
	}
}

func (j job) class() int {
	return slices.IndexFunc(results.SizeClasses[:], func(class results.SizeClass) bool { return max(j.size, 1) <= class.MostGPUs })
}

func (r *record) sizes(from, to int, simulated []units.Time) (sizes []Size) {
	var recordedIn, simulatedIn [len(results.SizeClasses)][]units.Time
	for i := from; i < to; i++ {
		class := r.jobs[i].class()
		recordedIn[class], simulatedIn[class] = append(recordedIn[class], r.waits[i]), append(simulatedIn[class], simulated[i])
	}
	for class, recorded := range recordedIn {
		if len(recorded) > 0 {
			sizes = append(sizes, Size{results.SizeClasses[class].Name, describe(sorted(recorded)), describe(sorted(simulatedIn[class]))})
		}
	}
	return sizes
}

// meanErrorRange redraws whole periods, since the waits within one move together. It is nil if there are too few.
func (r *record) meanErrorRange(bounds []int, simulated []units.Time) *[2]float64 {
	const draws, fewestPeriods = 2000, 4
	var totals [][2]float64
	for i, to := range bounds[1:] {
		totals = append(totals, [2]float64{sum(simulated[bounds[i]:to]), sum(r.waits[bounds[i]:to])})
	}
	var errors []float64
	chance := random.Stream(1, "calibrate", "")
	for range draws {
		var forecast, recorded float64
		for range totals {
			drawn := totals[chance.IntN(len(totals))]
			forecast, recorded = forecast+drawn[0], recorded+drawn[1]
		}
		if e := relativeError(forecast, recorded); e != nil {
			errors = append(errors, *e)
		}
	}
	if slices.Sort(errors); len(totals) < fewestPeriods || len(errors) < draws/2 {
		return nil
	}
	return &[2]float64{errors[len(errors)/20], errors[len(errors)*19/20]}
}
