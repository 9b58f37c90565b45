package classic

import (
	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// reservation knows the earliest time at which the head is expected to fit, and what will be
// free then. It names no nodes: a job may take any room, as long as the head would still fit.
type reservation struct {
	// Every pod on a node is in one of these by its expected end. Those in sooner,
	// latest first, are gone by the reserved time; those in later, earliest first, are not.
	sooner, later pqueue.Queue
	ends          paged.Table[units.Time] // All three go by pod slot.
	cluster       *sim.Cluster
	// future is what will be free at the reserved time. It and the two queues exist
	// only while they are of use: upkeep counts down the changes until they are dropped.
	future              *sim.Draft
	upkeep, rebuildCost int
	// head is the shape that the time was found for, or nil if the future has since gained room for it.
	head *sim.JobShape
	at   units.Time
	// mayBeEarlier is whether a pod has ended that could bring that time forward.
	mayBeEarlier bool

	// epoch changes whenever the head may have come to spare room on any node.
	epoch int
	// round changes with anything free now or then, which is when a placement that failed is worth another try.
	round int
	spare
}

func (r *reservation) notice(now units.Time, change sim.Change) {
	if change.Kind != sim.JobReady {
		r.round++
	}
	switch pod := change.Pod; change.Kind {
	case sim.PodBound:
		*r.ends.At(pod.Slot) = now + length(change.Job)
		if r.upkeep--; r.future != nil && r.upkeep >= 0 {
			r.add(pod)
		} else {
			r.drop()
		}
	case sim.PodEvicted:
		if r.future != nil {
			r.remove(pod)
		}
		if *r.ends.At(pod.Slot) = pod.Leaves; r.future != nil {
			r.add(pod)
			r.head = nil
		}
	case sim.PodGone:
		if r.future != nil {
			r.remove(pod)
		}
	case sim.NodeOpened, sim.NodeClosed:
		r.drop()
	}
}

func (r *reservation) build(c *sim.Cluster) {
	r.cluster, r.future, r.at, r.rebuildCost = c, c.Space().Draft(), units.Unknown, 0
	r.oneGPU = c.Shapes().Pod(sim.Resources{GPU: units.Whole}, nil, nil)
	for pool := range c.Fleet().Pools {
		for _, node := range c.Nodes(sim.PoolID(pool)) {
			for pod := range node.Pods() {
				r.later.Set(pod.Slot, pqueue.Key{A: int64(*r.ends.At(pod.Slot))})
			}
			r.rebuildCost++
		}
	}
	r.rebuildCost += r.later.Len()
}

func (r *reservation) drop() {
	if r.future != nil {
		r.sooner.Clear()
		r.later.Clear()
		r.future, r.head = nil, nil
	}
}

func (r *reservation) add(pod *sim.Pod) {
	if end := *r.ends.At(pod.Slot); end <= r.at {
		r.sooner.Set(pod.Slot, pqueue.Key{A: -int64(end)})
	} else {
		r.later.Set(pod.Slot, pqueue.Key{A: int64(end)})
		r.future.Take(pod.Node, pod.Shape, pod.Places)
	}
}

func (r *reservation) remove(pod *sim.Pod) {
	if r.sooner.Has(pod.Slot) {
		r.mayBeEarlier = r.mayBeEarlier || r.sooner.Key(pod.Slot).A == -int64(r.at)
		r.sooner.Remove(pod.Slot)
	} else if r.later.Has(pod.Slot) {
		r.later.Remove(pod.Slot)
		r.endEarly(pod)
	}
}

// endEarly frees a pod that was expected to outlast the reservation.
func (r *reservation) endEarly(pod *sim.Pod) {
	roomForHead := func() int { return r.future.Copies(pod.Node, r.head.Sets[0].Pod, r.head.Pods+1) }
	before := -1
	if r.head != nil && len(r.head.Sets) == 1 {
		before = roomForHead()
	}
	r.future.Give(pod.Node, pod.Shape, pod.Places)
	*r.claimOn(pod.Node) = 0
	if r.mayBeEarlier = true; before < 0 || roomForHead() != before {
		r.head = nil
	}
}

// settle returns when a head that does not fit now is expected to, or units.Forever.
// It moves the reserved time from where it last stood, so it pays only for the difference.
func (r *reservation) settle(c *sim.Cluster, head *sim.JobShape) units.Time {
	if r.future == nil {
		r.build(c)
	}
	r.upkeep = r.rebuildCost
	now, before := c.Now(), r.at
	if head != r.head || r.mayBeEarlier {
		for r.sooner.Len() > 0 && r.lastEnd() > now && r.future.Fits(head) {
			for end := r.lastEnd(); r.sooner.Len() > 0 && r.lastEnd() == end; {
				r.postponeLast()
			}
		}
		r.at, r.mayBeEarlier = now, false
	}
	if r.at <= now { // A job past its limit is expected to end at once.
		r.advanceTo(now)
	}
	for !r.future.Fits(head) && r.at < units.Forever {
		if r.later.Len() == 0 {
			r.advanceTo(units.Forever)
		} else {
			r.advanceTo(units.Time(r.later.FirstKey().A))
		}
	}

	if head != r.head || r.at > before {
		r.epoch++
	}
	if head != r.head || r.at != before {
		r.round++
	}
	r.head = head
	return r.at
}

func (r *reservation) lastEnd() units.Time {
	return units.Time(-r.sooner.FirstKey().A)
}

// advanceTo moves the reserved time on, and frees every pod that is expected to end by then.
func (r *reservation) advanceTo(then units.Time) {
	r.at = then
	for r.later.Len() > 0 && units.Time(r.later.FirstKey().A) <= then {
		pod := r.cluster.Pod(moveFirst(&r.later, &r.sooner))
		r.future.Give(pod.Node, pod.Shape, pod.Places)
	}
}

// postponeLast undoes advanceTo for one pod.
func (r *reservation) postponeLast() {
	pod := r.cluster.Pod(moveFirst(&r.sooner, &r.later))
	r.future.Take(pod.Node, pod.Shape, pod.Places)
}

// moveFirst moves a slot between two queues of opposite order, and returns it.
func moveFirst(from, to *pqueue.Queue) int {
	slot := from.First()
	to.Set(slot, pqueue.Key{A: -from.FirstKey().A})
	from.Remove(slot)
	return slot
}
