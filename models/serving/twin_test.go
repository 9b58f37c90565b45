package serving_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rackcast/rackcast/models/serving"
	"github.com/rackcast/rackcast/models/units"
)

// arrival is a request, with what the twin makes of it.
type arrival struct {
	at float64
	serving.Request
	left, first, end float64
}

// replica batches continuously, and stops decoding for each prefill.
type replica struct {
	prefilling, decoding []*arrival
}

func (r *replica) load() int { return len(r.prefilling) + len(r.decoding) }

// simulate plays each request. They wait in one line, for the replica with the fewest. It returns how many were dropped.
func simulate(s *serving.Server, c serving.Capacity, requests []*arrival) (dropped int) {
	decoders, prefillers := make([]replica, c.Decode.Replicas), make([]replica, c.Prefill.Replicas)
	var forPrefill, forSlot []*arrival
	dispatch := func(now float64, line *[]*arrival, to []replica, slots int, prefill bool) {
		for len(*line) > 0 {
			next, least := (*line)[0], &to[0]
			for i := range to {
				if to[i].load() < least.load() {
					least = &to[i]
				}
			}
			switch {
			case least.load() >= slots:
				return
			case prefill && now-next.at > s.Timeout:
				next.end, next.first, dropped = math.Inf(1), math.Inf(1), dropped+1
			case prefill:
				next.left, least.prefilling = next.Prefill, append(least.prefilling, next)
			default:
				least.decoding = append(least.decoding, next)
			}
			*line = (*line)[1:]
		}
	}
	speed := func(r *replica) float64 {
		return 1 / (1 + (s.Crowding-1)*float64(len(r.decoding)-1)/float64(max(1, s.Slots-1)))
	}
	all := func(visit func(r *replica)) {
		for _, replicas := range [][]replica{prefillers, decoders} {
			for i := range replicas {
				visit(&replicas[i])
			}
		}
	}
	for now, next := 0.0, 0; ; {
		span := math.Inf(1)
		if next < len(requests) {
			span = requests[next].at - now
		}
		all(func(r *replica) {
			if len(r.prefilling) > 0 {
				span = min(span, r.prefilling[0].left)
				return
			}
			for _, each := range r.decoding {
				span = min(span, each.left/speed(r))
			}
		})
		if now += span; math.IsInf(span, 1) {
			return dropped
		}
		all(func(r *replica) {
			if len(r.prefilling) == 0 {
				done := span * speed(r)
				r.decoding = slices.DeleteFunc(r.decoding, func(each *arrival) bool { each.left, each.end = each.left-done, now; return each.left < 1e-9 })
				return
			}
			if head := r.prefilling[0]; head.left-span > 1e-9 {
				head.left -= span
			} else if head.left, head.first, r.prefilling = head.Decode, now, r.prefilling[1:]; s.Split {
				forSlot = append(forSlot, head)
			} else {
				r.decoding = append(r.decoding, head)
			}
		})
		for ; next < len(requests) && requests[next].at <= now+1e-9; next++ {
			forPrefill = append(forPrefill, requests[next])
		}
		if s.Split {
			dispatch(now, &forPrefill, prefillers, 1, true)
			dispatch(now, &forSlot, decoders, s.Slots, false)
		} else {
			dispatch(now, &forPrefill, decoders, s.Slots, true)
		}
	}
}

var quantiles = []float64{0.5, 0.95, 0.99}

// compare returns the model's error at each quantile, for the latency and for the first token. Both may have none.
func compare(s *serving.Server, c serving.Capacity, requests []*arrival, steps []serving.Step, end, memory units.Time) (latency, first []float64, dropped [2]float64) {
	dropped[0] = float64(simulate(s, c, requests)) / float64(len(requests))
	q := serving.NewQueue(s, memory.Seconds())
	q.SetCapacity(c)
	q.Counting = true
	for i, step := range append(steps, serving.Step{From: end}) {
		if q.SetLoad(step); i+1 < len(steps) {
			q.Advance((steps[i+1].From - step.From).Seconds())
		} else {
			q.Advance(max(end-step.From, units.Hour*units.Time(i+1-len(steps))).Seconds())
		}
	}
	errors := func(times *serving.Times, of func(*arrival) float64) (errors []float64) {
		var took []float64
		for _, r := range requests {
			took = append(took, of(r)-r.at)
		}
		slices.Sort(took)
		for _, share := range quantiles {
			modelled, served := times.Quantile(share)
			if actual := stat.Quantile(share, stat.Empirical, took, nil); served {
				errors = append(errors, modelled/actual-1)
			} else if errors = append(errors, 0); !math.IsInf(actual, 1) {
				errors[len(errors)-1] = math.Inf(1)
			}
		}
		return errors
	}
	whole, early := q.Close()
	if latency, dropped[1] = errors(whole, func(r *arrival) float64 { return r.end }), q.Dropped/q.Arrived; requests[0].Prefill > 0 {
		first = errors(early, func(r *arrival) float64 { return r.first })
	}
	return latency, first, dropped
}

func worst(errors []float64) (most float64) {
	for _, e := range errors {
		most = max(most, math.Abs(e))
	}
	return most
}

func pool(replicas int) serving.Pool { return serving.Pool{Replicas: replicas, Speed: 1} }

func poisson(mean serving.Request, variation float64, steps []serving.Step, end units.Time) (requests []*arrival) {
	rng := rand.New(rand.NewPCG(1, 2))
	size := distuv.Gamma{Alpha: 1 / variation / variation, Beta: 1 / variation / variation, Src: rng}
	for i, step := range steps {
		until := end
		if i+1 < len(steps) {
			until = steps[i+1].From
		}
		for at := step.From.Seconds() + rng.ExpFloat64()/step.Rate; at < until.Seconds(); at += rng.ExpFloat64() / step.Rate {
			requests = append(requests, &arrival{at: at, Request: serving.Request{Prefill: mean.Prefill * size.Rand(), Decode: mean.Decode * size.Rand()}})
		}
	}
	return requests
}

func TestPoissonLoadIsWithinATenthOfTheTwin(t *testing.T) {
	plain, llm := serving.Request{Decode: 0.2}, serving.Request{Prefill: 0.06, Decode: 4}
	for name, c := range map[string]struct {
		serving.Server
		serving.Capacity
		mean      serving.Request
		variation float64
	}{
		"one server":    {serving.Server{Slots: 1, Crowding: 1}, serving.Capacity{Decode: pool(1)}, plain, 1},
		"steady times":  {serving.Server{Slots: 1, Crowding: 1}, serving.Capacity{Decode: pool(4)}, plain, 0.3},
		"varied times":  {serving.Server{Slots: 4, Crowding: 1}, serving.Capacity{Decode: pool(3)}, plain, 1.5},
		"llm":           {serving.Server{Slots: 32, Crowding: 2}, serving.Capacity{Decode: pool(1)}, llm, 0.8},
		"llm, replicas": {serving.Server{Slots: 32, Crowding: 2}, serving.Capacity{Decode: pool(4)}, llm, 0.8},
		"llm, split":    {serving.Server{Slots: 32, Crowding: 2, Split: true}, serving.Capacity{Decode: pool(4), Prefill: pool(2)}, llm, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			c.Timeout = 600
			c.SetMix(serving.Mix(c.mean, serving.Sizes(c.variation)))
			for _, load := range []float64{0.3, 0.7, 0.85} {
				steps := []serving.Step{{Rate: load * c.Throughput(c.Capacity)}}
				end := units.FromSeconds((50_000 + 2e6*load*load/float64(c.Slots*c.Decode.Replicas)) / steps[0].Rate) // A short queue under a high load wanders most.
				latency, first, _ := compare(&c.Server, c.Capacity, poisson(c.mean, c.variation, steps, end), steps, end, end)
				if t.Logf("at %.2f: latency %+.2f, first token %+.2f", load, latency, first); worst(latency) > 0.1 {
					t.Error("that is over a tenth")
				}
			}
		})
	}
}

func TestABacklogIsCarriedOverAndTimesOut(t *testing.T) {
	for _, timeout := range []float64{1000, 60} {
		s, c := serving.Server{Slots: 8, Crowding: 1, Timeout: timeout}, serving.Capacity{Decode: pool(5)}
		s.SetMix(serving.Mix(serving.Request{Decode: 1}, serving.Sizes(0.5)))
		steps := []serving.Step{{Rate: 20}, {From: 20 * units.Minute, Rate: 60}, {From: 25 * units.Minute, Rate: 1e-9}, {From: 25*units.Minute + 20*units.Second, Rate: 30}}
		latency, _, dropped := compare(&s, c, poisson(serving.Request{Decode: 1}, 0.5, steps, units.Hour), steps, units.Hour, units.Hour)
		if worst(latency) > 0.1 || math.Abs(dropped[1]-dropped[0]) > 0.1*dropped[0] || timeout == 60 && dropped[0] < 0.02 {
			t.Errorf("with a timeout of %v: errors %.2f, and dropped %.4f", timeout, latency, dropped)
		}
	}
}

// The time in an M/M/1 queue is exponential, with a rate of μ − λ.
func TestOneServerMatchesItsFormula(t *testing.T) {
	s := serving.Server{Slots: 1, Crowding: 1, Timeout: 1e4}
	s.SetMix(serving.Mix(serving.Request{Decode: 0.1}, serving.Sizes(1)))
	q := serving.NewQueue(&s, 1e9)
	q.SetCapacity(serving.Capacity{Decode: pool(1)})
	q.SetLoad(serving.Step{Rate: 8})
	q.Counting = true
	q.Advance(1000)
	if load, _ := q.Loads(); math.Abs(load.Running+load.Waiting-4) > 0.05 || math.Abs(load.Busy-0.8) > 1e-9 {
		t.Errorf("it holds %+v, want four in all", load)
	}
	times, _ := q.Close()
	for _, share := range quantiles {
		if got, _ := times.Quantile(share); math.Abs(got/(-math.Log(1-share)/2)-1) > 0.015 {
			t.Errorf("quantile %v is %v, want %v", share, got, -math.Log(1-share)/2)
		}
	}
}
