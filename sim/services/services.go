// Package services runs inference services beside the jobs. Each replica is a job of the engine, which any policy places or preempts.
package services

import (
	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/serving"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Service is one as described. It never changes, so runs can share it.
type Service struct {
	Name   string
	Server serving.Server
	Demand serving.Demand
	// Tokens is the mean output of a request, or zero. SLO is the latency that one should have, or zero.
	Tokens float64
	SLO    units.Time
	// Decode is its replicas, and Prefill those of the other kind, if the server is split.
	Decode, Prefill *Deployment
}

// Deployment is some replicas that are alike.
type Deployment struct {
	// Lane numbers it among those of all services.
	Lane int
	// Replicas is how many it starts with. If that is Enough, they are as many as its autoscaler wants for the first load.
	Replicas int
	// Scaling may be nil.
	Scaling scaling.Policy
	Startup units.Time
	Updates []Update
	// Surge and Unavailable are how far above and below its number a rolling update may take it.
	Surge, Unavailable Amount
}

// Enough stands for a number of replicas that is left to the autoscaler.
const Enough = -1

// Replicas have indexes from firstIndex up to endIndex, which no job has.
const firstIndex, endIndex = 1 << 28, 1 << 30

// ReplicaAt returns the lane, of so many, and the number of the replica with an index. It is false for a job.
func ReplicaAt(index, lanes int) (lane, number int, is bool) {
	if index < firstIndex {
		return 0, 0, false
	}
	return (index - firstIndex) % lanes, (index - firstIndex) / lanes, true
}

// Effect plays the services of one run.
type Effect struct {
	services []*service
	lanes    int
	replicas paged.Table[replica] // By job slot.
	// due has the services by when each must next be played, and stirred those that something has happened to.
	due     pqueue.Queue
	stirred []*service
	begun   bool
	window  sim.Window
}

// New returns the effect for one run. Spec gives the replicas of each lane, and seed each service's source of chance.
func New(all []Service, spec func(lane int) sim.JobSpec, seed func(name string) uint64) *Effect {
	e := new(Effect)
	for i := range all {
		given := &all[i]
		s := &service{Service: given, number: i, queue: serving.NewQueue(&given.Server, given.Demand.Memory.Seconds()), arrivals: given.Demand.Play(seed(given.Name))}
		for _, d := range [...]*Deployment{given.Decode, given.Prefill} {
			if d != nil {
				s.sets, e.lanes = append(s.sets, &replicaSet{Deployment: d, service: s, spec: spec(d.Lane)}), e.lanes+1
			}
		}
		e.services = append(e.services, s)
	}
	return e
}

// Watches implements sim.Effect.
func (*Effect) Watches() sim.ChangeKind {
	return sim.JobStarted | sim.JobStopped | sim.JobEnded | sim.ReplicaPaced | sim.PodBound | sim.PodGone
}

// Notice implements sim.Effect.
func (e *Effect) Notice(c *sim.Cluster, change sim.Change) {
	if !change.Job.Replica {
		return
	}
	r := e.replicas.At(change.Job.Slot)
	set := r.set
	switch change.Kind {
	case sim.PodBound:
		set.service.hold(change.Pod, e.clamp(c.Now()), +1)
		return
	case sim.PodGone:
		set.service.hold(change.Pod, e.clamp(c.Now()), -1)
		return
	case sim.JobStarted:
		if set.started(r, c.Now()); set.service.queue.Counting {
			set.service.starts++
		}
	case sim.JobStopped:
		if set.stopped(r); set.service.queue.Counting {
			set.service.evictions++
		}
	case sim.JobEnded:
		set.drop(r)
	case sim.ReplicaPaced:
		set.pace(r)
	}
	if s := set.service; !s.stirred {
		s.stirred, e.stirred = true, append(e.stirred, s)
	}
}

// clamp returns the nearest time in the window.
func (e *Effect) clamp(at units.Time) units.Time { return min(max(at, e.window.Start), e.window.End) }

// Act implements sim.Effect.
func (e *Effect) Act(c sim.EffectControls) {
	if !e.begun {
		e.begun, e.window = true, c.Window()
		for _, s := range e.services {
			s.begin(c)
			e.play(c, s)
		}
	}
	for e.due.Len() > 0 && units.Time(e.due.FirstKey().A) <= c.Now() {
		e.play(c, e.services[e.due.First()])
	}
	for i := 0; i < len(e.stirred); i++ { //nolint:intrange // Playing one may stir another.
		if s := e.stirred[i]; s.stirred {
			e.play(c, s)
		}
	}
	if e.stirred = e.stirred[:0]; e.due.Len() > 0 && units.Time(e.due.FirstKey().A) < units.Forever {
		c.WakeAt(units.Time(e.due.FirstKey().A))
	}
}
