package serving

import (
	"math"
	"sort"

	"github.com/rackcast/rackcast/models/units"
)

const (
	// longestStep is short enough to follow a change in the size of requests.
	longestStep = units.Minute
	// LogMemory is the Memory of a demand that Count has made.
	LogMemory = 30 * units.Second
)

// Count returns the steps, and their period, of requests that came at some times, in order from zero.
// A step is as long as its requests could have come at one rate, so bursts stand out and chance does not.
func (s *Server) Count(times []units.Time, requests []Request) (steps []Step, period units.Time) {
	work := func(r Request) float64 { return r.Prefill + r.Decode*s.Crowding/float64(s.Slots) }
	var cut func(from, to units.Time, first, end int)
	cut = func(from, to units.Time, first, end int) {
		if at, before := changeIn(times[first:end], from, to); at > from {
			cut(from, at, first, first+before)
			cut(at, to, first+before, end)
			return
		}
		step, total := Step{From: from, Rate: float64(end-first) / (to - from).Seconds()}, 0.0
		for _, r := range requests[first:end] {
			total += work(r)
		}
		if total > 0 {
			step.Heavier = total/float64(end-first)/work(s.mean) - 1
		}
		if len(steps) == 0 || step.Rate > 0 || steps[len(steps)-1].Rate > 0 {
			steps = append(steps, step)
		}
	}
	period = (times[len(times)-1]/units.Second + 1) * units.Second
	for from, first := units.Time(0), 0; from < period; {
		to := min(period, max(from+longestStep, times[first]/longestStep*longestStep))
		end := first + sort.Search(len(times)-first, func(i int) bool { return times[first+i] >= to })
		cut(from, to, first, end)
		from, first = to, end
	}
	return steps, period
}

// changeIn returns the second at which the rate most likely changes, and how many came before it. It returns from if chance would do as well.
func changeIn(times []units.Time, from, to units.Time) (at units.Time, before int) {
	const convincing = 4 // In the logarithm of the ratio of likelihoods.
	likelihood := func(count int, span units.Time) float64 {
		if count == 0 {
			return 0
		}
		return float64(count) * math.Log(float64(count)/span.Seconds())
	}
	at, best := from, likelihood(len(times), to-from)+convincing
	for split, count := from+units.Second, 0; split < to && len(times) > 0; split += units.Second {
		count += sort.Search(len(times)-count, func(i int) bool { return times[count+i] >= split })
		if both := likelihood(count, split-from) + likelihood(len(times)-count, to-split); both > best {
			at, before, best = split, count, both
		}
	}
	return at, before
}
