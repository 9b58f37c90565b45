package classic

import (
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// reservation knows the earliest time at which the head is expected to fit, and what will be
// free then. It names no nodes: a job may take any room, as long as the head would still fit.
type reservation struct {
	// Every pod on a node is in one of these by its expected end. Those in sooner,
	// latest first, are gone by the reserved time; those in later, earliest first, are not.
	sooner, later pqueue.Queue[*sim.Pod]
	stays         slotted[stay] // By pod slot.
	// future is what will be free at the reserved time. It is made when first needed.
	future *sim.Draft
	// head is the shape that the time was found for, or nil if the future has since gained room for it.
	head *sim.JobShape
	at   units.Time
	// settled is whether that time still stands.
	settled bool

	// epoch changes whenever the head may have come to spare room on any node.
	epoch int
	spare
}

type stay struct {
	pqueue.Item[*sim.Pod]
	end    units.Time
	sooner bool
}

func (r *reservation) notice(now units.Time, change sim.Change) {
	switch change.Kind {
	case sim.PodBound:
		r.add(change.Pod, now+length(change.Job))
	case sim.PodEvicted:
		r.remove(change.Pod)
		r.add(change.Pod, change.Pod.Leaves)
		r.head = nil
	case sim.PodGone:
		r.remove(change.Pod)
	case sim.NodeOpened, sim.NodeClosed:
		for r.sooner.Len() > 0 {
			r.postponeLast()
		}
		r.future, r.head = nil, nil
	}
}

func (r *reservation) add(pod *sim.Pod, end units.Time) {
	s := r.stays.at(pod.Slot)
	s.Value, s.end, s.sooner = pod, end, r.future != nil && end <= r.at
	if s.sooner {
		r.sooner.Push(&s.Item, pqueue.Key{A: -int64(end)})
		return
	}
	r.later.Push(&s.Item, pqueue.Key{A: int64(end)})
	if r.future != nil {
		r.future.Take(pod.Node, pod.Shape, pod.Devices)
	}
}

func (r *reservation) remove(pod *sim.Pod) {
	s := r.stays.at(pod.Slot)
	switch {
	case !s.Queued():
	case s.sooner:
		if r.sooner.Remove(&s.Item); s.end == r.at {
			r.settled = false
		}
	default:
		if r.later.Remove(&s.Item); r.future != nil {
			r.endEarly(pod)
		}
	}
}

// endEarly frees a pod that was expected to outlast the reservation.
func (r *reservation) endEarly(pod *sim.Pod) {
	roomForHead := func() int { return r.future.Copies(pod.Node, r.head.Sets[0].Pod, r.head.Pods+1) }
	before := -1
	if r.head != nil && len(r.head.Sets) == 1 {
		before = roomForHead()
	}
	r.future.Give(pod.Node, pod.Shape, pod.Devices)
	*r.claimOn(pod.Node) = 0
	if r.settled = false; before < 0 || roomForHead() != before {
		r.head = nil
	}
}

// settle returns when a head that does not fit now is expected to, or units.Forever.
// It moves the reserved time from where it last stood, so it pays only for the difference.
func (r *reservation) settle(c *sim.Cluster, head *sim.JobShape) units.Time {
	now := c.Now()
	if r.settled && head == r.head && r.at > now {
		return r.at
	}
	if r.future == nil {
		r.future = c.Space().Draft()
		r.oneGPU = c.Shapes().Pod(sim.Resources{GPU: units.Whole}, nil, nil)
	}
	before := r.at
	r.advanceTo(now) // A job past its limit is expected to end at once.
	for r.sooner.Len() > 0 && r.lastEnd() > now && r.future.Fits(head) {
		for end := r.lastEnd(); r.sooner.Len() > 0 && r.lastEnd() == end; {
			r.postponeLast()
		}
	}
	for r.at = now; !r.future.Fits(head); {
		if r.later.Len() == 0 {
			r.at = units.Forever
			break
		}
		_, key := r.later.First()
		r.at = units.Time(key.A)
		r.advanceTo(r.at)
	}
	if head != r.head || r.at > before {
		r.epoch++
	}
	r.head, r.settled = head, true
	return r.at
}

func (r *reservation) lastEnd() units.Time {
	_, key := r.sooner.First()
	return units.Time(-key.A)
}

// advanceTo frees in the future every pod that is expected to end by then.
func (r *reservation) advanceTo(then units.Time) {
	for r.later.Len() > 0 {
		item, key := r.later.First()
		if units.Time(key.A) > then {
			return
		}
		pod := item.Value
		r.later.Remove(item)
		r.sooner.Push(item, pqueue.Key{A: -key.A})
		r.stays.at(pod.Slot).sooner = true
		r.future.Give(pod.Node, pod.Shape, pod.Devices)
	}
}

// postponeLast undoes advanceTo for one pod.
func (r *reservation) postponeLast() {
	item, key := r.sooner.First()
	pod := item.Value
	r.sooner.Remove(item)
	r.later.Push(item, pqueue.Key{A: -key.A})
	r.stays.at(pod.Slot).sooner = false
	r.future.Take(pod.Node, pod.Shape, pod.Devices)
}
