package fast

import (
	"math"

	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/volcano"
)

func (q *queue) bit() uint64 { return 1 << (q.index % 64) }

// bound returns the queues and priorities outside which the plugins would offer a job no victim.
func (e *Engine) bound(j *job, from quarry) fit.Clearing {
	if from == otherQueues {
		return fit.Clearing{Groups: e.donors(j.queue), Below: math.MaxInt64}
	}
	bound := fit.Clearing{Scored: true}
	if from == ownJob && j.counts[running] == 0 {
		return bound
	}
	for _, tier := range e.preempters {
		if offers, byPriority := e.mayOffer(tier, j.queue, j.Priority); offers && byPriority && bound.Groups == 0 {
			bound.Groups, bound.Below = j.queue.bit(), int64(j.Priority)
		} else if offers && !byPriority {
			bound.Groups, bound.Below = j.queue.bit(), math.MaxInt64
		}
	}
	return bound
}

func (e *Engine) donors(to *queue) (groups uint64) {
	for i := range e.queues {
		q := &e.queues[i]
		for t := 0; t < len(e.reclaimers) && q != to && q.reclaimable; t++ {
			if offers, _ := e.mayOffer(e.reclaimers[t], q, 0); offers {
				groups |= q.bit()
			}
		}
	}
	return groups
}

// mayOffer reports whether a tier could offer any pod of a queue, and whether only those below the evictor's priority.
// An empty intersection is forgotten, so of three or more voters only the last is sure to bind.
func (e *Engine) mayOffer(tier []plugin, q *queue, above int32) (offers, byPriority bool) {
	if len(tier) > 2 {
		tier = tier[len(tier)-1:]
	}
	offers = len(q.running) > 0
	for _, voter := range tier {
		switch voter {
		case priority:
			offers, byPriority = offers && q.running[0].priority < above, true
		case gang:
			offers = offers && q.sparing > 0
		case proportion:
			offers = offers && q.exceeds(q.held, volcano.Tolerance)
		case capacity:
			offers = offers && q.exceeds(q.held, math.SmallestNonzeroFloat64)
		}
	}
	return offers, byPriority
}

// yield is a fit.Yield.
func (e *Engine) yield(of *fit.Node, bound fit.Clearing, room *fit.Room) {
	for _, t := range e.nodes.At(of.Serial).residents {
		if t.state == running && t.queue.bit()&bound.Groups != 0 && int64(t.priority) < bound.Below && t.kind.preemptable {
			room.Regain(t.kind.Kind)
		}
	}
}
