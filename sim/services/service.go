package services

import (
	"math"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/serving"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// service is one in a run.
type service struct {
	*Service
	number   int
	queue    *serving.Queue
	arrivals *serving.Arrivals
	// sets has the replicas that decode, and then any that prefill.
	sets     []*replicaSet
	capacity serving.Capacity
	// played is how far the queue has come, and loadEnds when the load next changes.
	played, loadEnds units.Time
	stirred          bool
	usage
}

func (s *service) changeLoad(now units.Time) {
	var load serving.Step
	load, s.loadEnds = s.arrivals.From(now)
	s.queue.SetLoad(load)
}

// begin settles how many replicas there are at the start.
func (s *service) begin(c sim.EffectControls) {
	s.held, s.gpus = make([]float64, len(c.Fleet().Pools)), make([]units.Milli, len(c.Fleet().Pools))
	s.changeLoad(0)
	// Each grows from the fewest that could keep up, until its autoscaler would add no more.
	decode, prefill := s.Server.Shares(serving.Capacity{Decode: serving.Pool{Replicas: 1, Speed: 1}, Prefill: serving.Pool{Replicas: 1, Speed: 1}})
	var trial [2]serving.Pool
	for i, set := range s.sets {
		trial[i] = serving.Pool{Replicas: int(min(s.queue.Rate()*[...]float64{decode, prefill}[i], math.MaxInt16)) + 1, Speed: 1}
		if set.wanted = set.Replicas; set.Scaling != nil {
			set.scaler = set.Scaling.New()
		}
	}
	for grown := true; grown; {
		grown = false
		s.queue.SetCapacity(serving.Capacity{Decode: trial[0], Prefill: trial[1]})
		readings := s.read()
		for i, set := range s.sets {
			if set.Replicas != Enough {
				continue
			}
			if set.wanted = set.Scaling.Rests(&readings[i]); set.wanted > trial[i].Replicas {
				trial[i].Replicas, grown = trial[i].Replicas+1+trial[i].Replicas/50, true
			}
		}
	}
	s.queue.SetCapacity(s.capacity)
}

// read returns the metrics of each set.
func (s *service) read() (readings [2]scaling.Reading) {
	decode, prefill := s.queue.Loads()
	for i, set := range s.sets {
		load := &decode
		if i > 0 {
			load = &prefill
		}
		readings[i] = scaling.Reading{
			Values:   [scaling.Metrics]float64{scaling.Concurrency: load.Running + load.Waiting, scaling.Rate: s.queue.Rate(), scaling.Queue: load.Waiting, scaling.Busy: load.Busy},
			Replicas: set.wanted, Ready: set.ready,
		}
	}
	return readings
}

// advance brings the queue up to a time. Nothing that it depends on has changed since it was last played.
func (s *service) advance(now units.Time) {
	if span := (now - s.played).Seconds(); span > 0 {
		if s.queue.Advance(span); s.queue.Counting {
			s.note(span)
		}
	}
	s.played = now
}

// play takes in what has changed for a service, lets its autoscalers act, and files it under its next time.
func (e *Effect) play(c sim.EffectControls, s *service) {
	now, next := c.Now(), units.Forever
	s.advance(now)
	if s.queue.Counting = now >= e.window.Start && now < e.window.End; now < e.window.Start {
		next = e.window.Start
	} else if now < e.window.End {
		next = e.window.End
	}
	if now >= s.loadEnds {
		s.changeLoad(now)
	}
	s.stirred = true // Its own commands need not stir it.
	for _, set := range s.sets {
		next = min(next, set.warm(c))
	}
	s.followReplicas()
	readings := s.read()
	for i, set := range s.sets {
		next = min(next, set.scale(now, &readings[i], s.queue.Overloaded()))
		next = min(next, e.reconcile(c, set))
	}
	if s.followReplicas() {
		readings = s.read()
		for i, set := range s.sets {
			next = min(next, set.scale(now, &readings[i], s.queue.Overloaded()))
		}
	}
	s.stirred = false
	e.due.Set(s.number, pqueue.Key{A: int64(min(next, s.loadEnds)), B: int64(s.number)})
}

// followReplicas tells the queue of those that are ready, and reports whether they have changed.
func (s *service) followReplicas() bool {
	capacity := serving.Capacity{Decode: s.sets[0].pool()}
	if len(s.sets) > 1 {
		capacity.Prefill = s.sets[1].pool()
	}
	if capacity == s.capacity {
		return false
	}
	s.capacity = capacity
	s.queue.SetCapacity(capacity)
	return true
}

// scale lets the autoscaler act, and returns when it next must. A backlog changes the metrics all the time, until it levels off.
func (set *replicaSet) scale(now units.Time, reading *scaling.Reading, overloaded bool) units.Time {
	if set.scaler == nil {
		return units.Forever
	} else if now == 0 { // The first replicas have no nodes yet, so the reading is not that of the running service.
		return set.Scaling.Beat()
	}
	waiting := reading.Values[scaling.Queue]
	levelled := now > set.lastRead && math.Abs(waiting-set.lastWaiting) < 1e-6*waiting
	set.lastRead, set.lastWaiting = now, waiting
	var next units.Time
	if set.wanted, next = set.scaler.Scale(now, reading); overloaded && !levelled {
		beat := set.Scaling.Beat()
		next = min(next, (now/beat+1)*beat)
	}
	return next
}
