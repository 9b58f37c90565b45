package serving

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
)

// Times are kept on a grid with sixteen points to each doubling, from a tenth of a millisecond to a day and a half.
const (
	gridBits  = 4
	gridShift = 52 - gridBits
	gridFirst = (1023 - 13) << gridBits
	gridSize  = 30 << gridBits
)

func gridPoint(i int) float64 { return math.Float64frombits(uint64(i+gridFirst) << gridShift) }

// onGrid returns the point below a time, and how far that is towards the next.
func onGrid(seconds float64) (int, float64) {
	bits := math.Float64bits(seconds)
	i := int(bits>>gridShift) - gridFirst
	switch {
	case i < 0:
		return 0, 0
	case i >= gridSize-1:
		return gridSize - 2, 1
	}
	return i, float64(bits&(1<<gridShift-1)) / (1 << gridShift)
}

type histogram [gridSize]float64

func (h *histogram) add(seconds, weight float64) {
	i, part := onGrid(seconds)
	h[i] += weight * (1 - part)
	h[i+1] += weight * part
}

// outlasts has, for an exponential wait with each mean, the chance that it is longer than each time.
var outlasts = sync.OnceValue(func() *[gridSize]histogram {
	table := new([gridSize]histogram)
	for mean := range table {
		for time := range table[mean] {
			table[mean][time] = math.Exp(-gridPoint(time) / gridPoint(mean))
		}
	}
	return table
})

// tally gathers how long requests took, by the pace at which they were served.
type tally map[[2]uint64]*band

// band is the requests served at about one pace, with their waits: none, exponential by their mean, or known.
type band struct {
	weight, prompt float64
	pace           pace // Summed, by weight.
	random, known  histogram
}

func (t tally) band(p pace, weight float64) *band {
	key := [2]uint64{math.Float64bits(p.Prefill) >> gridShift, math.Float64bits(p.Decode) >> gridShift}
	b := t[key]
	if b == nil {
		b = new(band)
		t[key] = b
	}
	b.weight, b.pace.Prefill, b.pace.Decode = b.weight+weight, b.pace.Prefill+weight*p.Prefill, b.pace.Decode+weight*p.Decode
	return b
}

func (t tally) addRandom(p pace, w wait, weight float64) {
	b := t.band(p, weight)
	if b.prompt += weight * (1 - w.chance); w.chance > 0 {
		b.random.add(w.mean, weight*w.chance)
	}
}

// Times is a distribution of the times that requests took.
type Times struct {
	// Total is the number of requests, with those that were dropped.
	Total float64
	parts []part
}

// part is a band as two independent times. Waited has the share whose wait was no longer than each point.
type part struct {
	work   []sized
	waited histogram
}

type sized struct{ seconds, weight float64 }

func (t tally) times(s *Server, dropped float64) *Times {
	times := &Times{Total: dropped}
	for _, key := range slices.SortedFunc(maps.Keys(t), func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) }) {
		b := t[key]
		times.Total += b.weight
		times.parts = append(times.parts, part{work: b.work(s.mix), waited: b.waits(s.Timeout)})
	}
	return times
}

// work returns the times of service, in order, with those that are within a step of the grid as one.
func (b *band) work(mix []Request) (work []sized) {
	var weights, sums histogram
	mean, each := pace{b.pace.Prefill / b.weight, b.pace.Decode / b.weight}, b.weight/float64(len(mix))
	for _, r := range mix {
		i, _ := onGrid(mean.of(r))
		weights[i], sums[i] = weights[i]+each, sums[i]+each*mean.of(r)
	}
	for i, weight := range weights {
		if weight > 0 {
			work = append(work, sized{sums[i] / weight, weight})
		}
	}
	return work
}

func (b *band) waits(timeout float64) (waited histogram) {
	last, _ := onGrid(timeout)
	below := b.prompt
	for i, weight := range b.known {
		waited[i], below = (below+weight/2)/b.weight, below+weight
	}
	for mean, weight := range b.random {
		if weight == 0 {
			continue
		}
		longer, share := &outlasts()[mean], weight/b.weight
		scale := share / max(1-longer[last], 1e-12) // Those that were served did not reach the timeout.
		for i := range waited {
			waited[i] += min(share, scale*(1-longer[i]))
		}
	}
	return waited
}

// Within returns the share of requests that were served in so many seconds.
func (t *Times) Within(seconds float64) float64 {
	served := 0.0
	for i := range t.parts {
		p := &t.parts[i]
		for _, w := range p.work {
			if w.seconds > seconds {
				break
			}
			at, part := onGrid(seconds - w.seconds)
			served += w.weight * (p.waited[at] + part*(p.waited[at+1]-p.waited[at]))
		}
	}
	return min(1, served/cmp.Or(t.Total, 1))
}

// Quantile returns the time within which a share of requests were served. It is false if too many were dropped for there to be one.
func (t *Times) Quantile(share float64) (float64, bool) {
	low, high := gridPoint(0), 2*gridPoint(gridSize-1)
	if t.Within(high) < share {
		return 0, false
	}
	for high > 1.002*low {
		if middle := math.Sqrt(low * high); t.Within(middle) < share {
			low = middle
		} else {
			high = middle
		}
	}
	return high, true
}
