package sim

import (
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
)

// event is something that is due at a time: a job's end, a pod's, a node's boot or a role's alarm.
type event interface{ fire(*Cluster) }

// timer is an event's place on the clock.
type timer = pqueue.Item[event]

// clock holds the pending events. Those due together fire in the order in which they were set.
type clock struct {
	pending pqueue.Queue[event]
	serial  int64
}

func (c *clock) set(t *timer, at units.Time) {
	c.pending.Remove(t)
	c.serial++
	c.pending.Push(t, pqueue.Key{A: int64(at), B: c.serial})
}

func (c *clock) cancel(t *timer) { c.pending.Remove(t) }

func (c *clock) due(t *timer) units.Time { return units.Time(c.pending.Key(t).A) }

// next returns when the first event is due, or units.Forever.
func (c *clock) next() units.Time {
	if c.pending.Len() == 0 {
		return units.Forever
	}
	return units.Time(c.pending.FirstKey().A)
}

func (c *clock) pop() event {
	t := c.pending.First()
	c.pending.Remove(t)
	return t.Value
}
