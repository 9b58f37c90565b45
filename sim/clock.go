package sim

import (
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
)

// event is something that can be due: a kind, and the number of its job, pod, node or role.
type event int

const (
	jobEnds event = iota
	graceEnds
	bootEnds
	roleWakes
	eventKinds
)

func (kind event) of(number int) event { return event(number)*eventKinds + kind }

// clock holds the pending events. Those due together fire in the order in which they were set.
type clock struct {
	pending pqueue.Queue
	serial  int64
}

func (c *clock) set(e event, at units.Time) {
	c.serial++
	c.pending.Set(int(e), pqueue.Key{A: int64(at), B: c.serial})
}

func (c *clock) cancel(e event) { c.pending.Remove(int(e)) }

// due returns when an event is due, or units.Forever.
func (c *clock) due(e event) units.Time {
	if !c.pending.Has(int(e)) {
		return units.Forever
	}
	return units.Time(c.pending.Key(int(e)).A)
}

// next returns when the first event is due, or units.Forever.
func (c *clock) next() units.Time {
	if c.pending.Len() == 0 {
		return units.Forever
	}
	return units.Time(c.pending.FirstKey().A)
}

// fireNext makes the first event happen.
func (c *Cluster) fireNext() {
	e := event(c.clock.pending.First())
	c.clock.cancel(e)
	switch number := int(e / eventKinds); e % eventKinds {
	case jobEnds:
		c.end(c.Job(number), Completed)
	case graceEnds:
		c.endGrace(c.Pod(number))
	case bootEnds:
		c.setState(c.nodes.At(number), Open)
	case roleWakes:
		c.roles[number].due = true
	}
}
