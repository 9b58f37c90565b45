package serving

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rackcast/rackcast/models/units"
)

// Step is a rate of requests a second, from a time on.
type Step struct {
	From units.Time
	Rate float64
	// Heavier is how much more work than usual its requests are: 0.2 for a fifth.
	Heavier float64
}

// Demand is a service's load. It never changes, so runs can share one.
type Demand struct {
	// Steps are in order, the first at time zero. They come again in each Period.
	Steps  []Step
	Period units.Time
	// Growth is the factor by which it rises in a year.
	Growth float64
	// Noise is the standard deviation of the logarithm of each day's level.
	Noise  float64
	Spikes []Spike
	// Counted is whether the steps are counts of real requests, and not the rate of a Poisson process.
	Counted bool
	// Memory is for how long it stays much the same.
	Memory units.Time
}

// Spike multiplies the load for a time: at a time and then Every so often, if that is not zero; or by chance, so many times a week.
type Spike struct {
	At, For, Every units.Time
	PerWeek        float64
	Factor         float64
}

// Curve is a week's load, with a mean of one.
type Curve struct {
	// Daily is how far the peak is above a day's mean, as a share of that. Weekend is Saturday's and Sunday's mean over a weekday's.
	Daily, PeakHour, Weekend float64
}

// Steps returns a week at a mean rate, which starts so long after a Monday's midnight.
func (c Curve) Steps(rate float64, step, start units.Time) (steps []Step) {
	for from := units.Time(0); from < units.Week; from += step {
		hours := ((from + step/2 + start) % units.Week).Hours()
		level := (1 + c.Daily*math.Cos(2*math.Pi*(hours-c.PeakHour)/24)) * 7 / (5 + 2*c.Weekend)
		if hours >= 5*24 {
			level *= c.Weekend
		}
		steps = append(steps, Step{From: from, Rate: rate * level})
	}
	return slices.CompactFunc(steps, func(a, b Step) bool { return a.Rate == b.Rate })
}

// Arrivals plays a demand through one run.
type Arrivals struct {
	*Demand
	luck *rand.Rand
	// at is the present step, which is in the period that began at lap.
	at  int
	lap units.Time
	// level is the day's, and factor the spikes'. Each holds until the time beside it.
	level, factor      float64
	dayEnds, factorEnd units.Time
	spikes             []spiking
}

type spiking struct {
	begins units.Time
	luck   *rand.Rand
}

// Play returns the demand for a run with a seed.
func (d *Demand) Play(seed uint64) *Arrivals {
	a := &Arrivals{Demand: d, luck: rand.New(rand.NewPCG(seed, 0)), factor: 1}
	for i, spike := range d.Spikes {
		s := spiking{spike.At, rand.New(rand.NewPCG(seed, uint64(i+1)))}
		if spike.PerWeek > 0 {
			s.begins += s.gap(spike)
		}
		a.spikes = append(a.spikes, s)
	}
	return a
}

// gap returns the time from one spike to the next, on a whole minute if that is by chance.
func (s *spiking) gap(spike Spike) units.Time {
	if spike.PerWeek > 0 {
		return (1 + units.Time(min(s.luck.ExpFloat64()*float64(units.Week/units.Minute)/spike.PerWeek, 1e9))) * units.Minute
	} else if spike.Every > 0 {
		return spike.Every
	}
	return units.Forever / 2
}

// From returns the load from a time on, and until when it holds. Each call must be at the end of the last.
func (a *Arrivals) From(now units.Time) (step Step, until units.Time) {
	for until = a.stepEnds(); until <= now; until = a.stepEnds() {
		if a.at++; a.at == len(a.Steps) {
			a.at, a.lap = 0, a.lap+a.Period
		}
	}
	if now >= a.dayEnds {
		a.level, a.dayEnds = math.Pow(a.Growth, float64(now)/float64(units.Year)), units.Forever
		if a.Noise > 0 || a.Growth != 1 {
			a.level, a.dayEnds = a.level*math.Exp(a.Noise*(a.luck.NormFloat64()-a.Noise/2)), now+units.Day
		}
	}
	if now >= a.factorEnd {
		a.followSpikes(now)
	}
	rate, until := a.Steps[a.at].Rate*a.level*a.factor, min(until, a.dayEnds, a.factorEnd)
	// A trickle has gaps, in which an autoscaler may go to zero, and a fluid would never show them.
	const trickle = 1.0 / 60
	if !a.Counted && rate > 0 && rate < trickle {
		until = min(until, now+units.Minute)
		seconds := (until - now).Seconds()
		rate = distuv.Poisson{Lambda: rate * seconds, Src: a.luck}.Rand() / seconds
	}
	return Step{now, rate, a.Steps[a.at].Heavier}, until
}

func (a *Arrivals) stepEnds() units.Time {
	switch {
	case len(a.Steps) == 1:
		return units.Forever
	case a.at == len(a.Steps)-1:
		return a.lap + a.Period
	}
	return a.lap + a.Steps[a.at+1].From
}

func (a *Arrivals) followSpikes(now units.Time) {
	a.factor, a.factorEnd = 1, units.Forever
	for i, spike := range a.Spikes {
		s := &a.spikes[i]
		for s.begins+spike.For <= now {
			s.begins += s.gap(spike)
		}
		if s.begins > now {
			a.factorEnd = min(a.factorEnd, s.begins)
		} else {
			a.factor, a.factorEnd = a.factor*spike.Factor, min(a.factorEnd, s.begins+spike.For)
		}
	}
}
