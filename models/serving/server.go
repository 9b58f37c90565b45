// Package serving models an inference service as a queue, interval by interval, with no event for a request.
// Requests go to whichever replica has room. It leaves out a cache of prompts, limits on memory, and retries.
package serving

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Request is the work of one, in seconds on a replica at its reference speed.
type Request struct {
	// Prefill takes the whole replica. Decode takes one slot, and is the time with no other in use.
	Prefill, Decode float64
}

// Server is what a service's replicas can do. It never changes, so runs can share one.
type Server struct {
	// Slots is how many requests a replica decodes at once. With all in use, each takes Crowding times as long as alone.
	Slots    int
	Crowding float64
	// Split is whether prefill has replicas of its own. Otherwise it interrupts decoding.
	Split bool
	// Timeout is how long a request waits, in seconds, before it is dropped.
	Timeout float64

	// mix has equally likely requests. The spreads are half of one plus the squared coefficient of variation.
	mix                         []Request
	mean                        Request
	prefillSpread, decodeSpread float64
}

// mixSize resolves the slowest hundredth of requests into ten.
const mixSize = 1000

// SetMix gives the server a sample of its requests.
func (s *Server) SetMix(requests []Request) {
	var prefill, decode []float64
	for _, r := range requests {
		prefill, decode = append(prefill, r.Prefill), append(decode, r.Decode)
	}
	moments := func(values []float64) (mean, spread float64) {
		mean, variance := stat.PopMeanVariance(values, nil)
		if mean == 0 {
			return 0, 0
		}
		return mean, (1 + variance/mean/mean) / 2
	}
	s.mean.Prefill, s.prefillSpread = moments(prefill)
	s.mean.Decode, s.decodeSpread = moments(decode)
	sorted := slices.Clone(requests)
	sort.Slice(sorted, func(a, b int) bool { return sorted[a].Prefill+sorted[a].Decode < sorted[b].Prefill+sorted[b].Decode })
	s.mix = make([]Request, min(mixSize, len(sorted)))
	for i := range s.mix {
		s.mix[i] = sorted[(2*i+1)*len(sorted)/(2*len(s.mix))]
	}
}

// Sizes returns equally likely sizes with a mean of one: those of a gamma distribution with a coefficient of variation.
func Sizes(variation float64) []float64 {
	sizes := slices.Repeat([]float64{1}, mixSize)
	if variation == 0 {
		return sizes
	}
	gamma := distuv.Gamma{Alpha: 1 / variation / variation, Beta: 1 / variation / variation}
	for i := range sizes {
		sizes[i] = gamma.Quantile((float64(i) + 0.5) / mixSize)
	}
	mean := stat.Mean(sizes, nil)
	for i := range sizes {
		sizes[i] /= mean
	}
	return sizes
}

// Mix returns requests whose two parts vary apart from each other, each by some Sizes.
func Mix(mean Request, sizes []float64) []Request {
	const stride = 617 // It is near the golden section of their number, and so pairs them evenly.
	mix := make([]Request, len(sizes))
	for i := range mix {
		mix[i] = Request{mean.Prefill * sizes[i*stride%len(sizes)], mean.Decode * sizes[i]}
	}
	return mix
}

// Pool is some ready replicas, and their mean speed against the reference.
type Pool struct {
	Replicas int
	Speed    float64
}

func (p Pool) power() float64 { return float64(p.Replicas) * p.Speed }

// Capacity is a service's ready replicas. Unless its server is Split, those that decode do both.
type Capacity struct{ Decode, Prefill Pool }

// Shares returns how much of its decoding and of its prefilling replicas one request a second takes, with all slots in use.
func (s *Server) Shares(c Capacity) (decode, prefill float64) {
	decode = s.mean.Decode * s.Crowding / float64(s.Slots) / c.Decode.power()
	if s.Split {
		return decode, s.mean.Prefill / c.Prefill.power()
	}
	prefill = s.mean.Prefill / c.Decode.power()
	return decode + prefill, prefill
}

// Throughput returns the most requests that it can serve in a second.
func (s *Server) Throughput(c Capacity) float64 {
	if c.Decode.Replicas == 0 || s.Split && c.Prefill.Replicas == 0 {
		return 0
	}
	decode, prefill := s.Shares(c)
	return 1 / max(decode, prefill)
}

// wait is none or, by some chance, exponential with a mean.
type wait struct{ chance, mean float64 }

func (w wait) overall() float64 { return w.chance * w.mean }

func (w wait) plus(v wait) wait {
	chance := w.chance + v.chance - w.chance*v.chance
	if chance == 0 {
		return wait{}
	}
	return wait{chance, (w.overall() + v.overall()) / chance}
}

// pace is how many times longer than alone at the reference speed each part of a request takes.
type pace Request

func (p pace) of(r Request) float64 { return p.Prefill*r.Prefill + p.Decode*r.Decode }

// state is what a request meets under a steady Poisson load.
type state struct {
	pace
	forPrefill, forSlot wait
}

// crowded returns the pace with every slot in use.
func (s *Server) crowded(c Capacity) pace {
	if s.Split {
		return pace{1 / c.Prefill.Speed, s.Crowding / c.Decode.Speed}
	}
	decode, prefill := s.Shares(c)
	return pace{1 / c.Decode.Speed, s.Crowding / c.Decode.Speed * decode / (decode - prefill)}
}

// steady takes a rate below the throughput. The chance of a wait is that of exponential service, and its length is scaled as Allen and Cunneen do.
func (s *Server) steady(rate float64, c Capacity) (st state) {
	decode, prefill := s.Shares(c)
	st.pace = pace{1 / c.Decode.Speed, 1 / c.Decode.Speed}
	if s.Split {
		st.Prefill = 1 / c.Prefill.Speed
		each := s.mean.Prefill * st.Prefill
		chance, _ := queue(rate, c.Prefill.Replicas, func(busy int) float64 { return float64(busy) / each })
		st.forPrefill = wait{chance, s.prefillSpread / (1/prefill - rate)}
	} else if busy := rate * prefill; busy > 0 {
		st.forPrefill = wait{busy, s.prefillSpread * s.mean.Prefill * st.Prefill / (1 - busy)}
		st.Decode /= 1 - busy
	}
	alone, slope := s.mean.Decode*st.Decode, (s.Crowding-1)/float64(max(1, s.Slots-1))
	chance, inUse := queue(rate, c.Decode.Replicas*s.Slots, func(busy int) float64 {
		return float64(busy) / (alone * (1 + slope*max(0, float64(busy)/float64(c.Decode.Replicas)-1)))
	})
	st.forSlot = wait{chance, s.decodeSpread / (1/decode - rate)}
	st.Decode = inUse / rate / s.mean.Decode
	return st
}

// queue solves a chain of births and deaths with so many slots, whose rate of service rises with those in use.
// It returns the chance that all are, and their mean number. It sums outwards from the likeliest, as far as matters.
func queue(rate float64, slots int, serves func(inUse int) float64) (full, inUse float64) {
	const negligible = 1e-12
	likeliest := sort.Search(slots-1, func(k int) bool { return serves(k+1) >= rate })
	total, sum := 1.0, float64(likeliest)
	for k, weight := likeliest, 1.0; k > 0 && weight > negligible; k-- {
		weight *= serves(k) / rate
		total, sum = total+weight, sum+weight*float64(k-1)
	}
	for k, weight := likeliest+1, 1.0; k <= slots && (weight > negligible || k == 2); k++ {
		if weight *= rate / serves(k); k == slots {
			weight /= math.Max(1-rate/serves(k), negligible)
			full = weight
		}
		total, sum = total+weight, sum+weight*float64(k)
	}
	return full / total, sum / total
}
