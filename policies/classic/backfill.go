package classic

import (
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Backfill is FIFO with EASY backfilling: a job may pass a head that does not fit, provided that
// by the jobs' expected ends the head can start no later for it.
func Backfill(placement sim.Picker) sim.Scheduler {
	return &backfill{queue: queue{order: byArrival, place: placement, usesLength: true}, reservation: newReservation(placement)}
}

type backfill struct {
	queue
	lines
	reservation *reservation
	// unfiled jobs are in no line yet: most start at once and never need one.
	unfiled []*sim.Job
	search  search
}

// search is the state of one look for the next job to backfill.
type search struct {
	space *sim.Space
	gap   units.Time // From now to the reservation.
	found *treap[ticket]
	// least is a pod of the family being searched, and longFits whether that family has room to outlast the gap.
	least    sim.PodShape
	longFits bool
}

func (b *backfill) Watches() sim.ChangeKind {
	return b.queue.Watches() | sim.PodBound | sim.NodeClosed
}

func (b *backfill) Notice(c *sim.Cluster, change sim.Change) {
	if change.Kind&requeues != 0 && b.waiting.Has(change.Job.Slot) {
		b.unfile(change.Job)
	}
	b.queue.Notice(c, change)
	b.reservation.notice(c.Now(), change)
	if change.Kind == sim.JobReady {
		b.unfiled = append(b.unfiled, change.Job)
	}
}

func (b *backfill) Act(c sim.SchedulerControls) {
	for job := b.startHead(c); job != nil; job = b.startHead(c) {
		b.unfile(job)
	}
	for _, job := range b.unfiled {
		if b.waiting.Has(job.Slot) {
			b.file(c.Cluster, job, b.order(job))
		}
	}
	b.unfiled = b.unfiled[:0]
	for b.waiting.Len() > 1 && b.findNext(c.Cluster) {
		b.try(c, b.search.found)
	}
	b.grow(c)
}

// try starts a job that the search found, or notes that its line has no placement.
func (b *backfill) try(c sim.SchedulerControls, next *treap[ticket]) {
	job, line, long := next.value.job, next.value.line, next.own.length > b.search.gap
	place := favouring(c.Favoured(job), b.place)
	if long {
		place = b.reservation.placeAround
	}
	planned := b.plan(c, line.shape, place)
	b.reservation.forgetTrial()
	switch {
	case planned:
		b.unfile(job)
		b.start(c, job)
	case long:
		line.longFailed = b.reservation.round
	default: // Only a mix of pod sets can fit and yet defeat the placement.
		line.failed = b.reservation.round
	}
}

// findNext looks for the first job in the queue that fits now, and either
// ends within the gap or may find room that the head will not need.
func (b *backfill) findNext(c *sim.Cluster) bool {
	var free units.Milli
	for pool := range c.Fleet().Pools {
		free += c.Space().FreeGPUs(sim.PoolID(pool))
	}
	s := &b.search
	s.space, s.found, s.gap = c.Space(), nil, units.Unknown
	for _, f := range b.families {
		if f.shape.GPUs > free {
			break
		}
		if !s.space.Fits(f.shape) {
			continue
		}
		if s.gap == units.Unknown {
			s.gap = b.reservation.settle(c, c.Missing(c.Job(b.waiting.First()))) - c.Now()
		}
		s.least, s.longFits = *f.shape.Sets[0].Pod, b.reservation.leavesRoom(s.space, f.shape)
		b.visit(f.lines)
	}
	return s.found != nil
}

func (b *backfill) visit(t *treap[*line]) {
	if t == nil || !b.mayStart(t) {
		return
	}
	b.visit(t.left)
	if s := &b.search; s.found == nil || t.key.Less(s.found.key) {
		b.consider(t.value)
		b.visit(t.right)
	}
}

// mayStart is false if no job in a tree of lines can start, since not even the least that they need is to be had.
func (b *backfill) mayStart(t *treap[*line]) bool {
	// So few lines are quicker to ask one by one, since each shape's last answer is remembered.
	const few = 16
	s := &b.search
	short := t.least.length <= s.gap
	if possible := short || s.longFits; !possible || t.size <= few {
		return possible
	}
	s.least.Request.CPU, s.least.Request.Memory = t.least.cpu, t.least.memory
	var accept sim.Filter
	if !short {
		accept = b.reservation.sparing(s.space, &s.least)
	}
	_, found := s.space.Emptiest(&s.least, accept)
	return found
}

func (b *backfill) consider(l *line) {
	s := &b.search
	mayOutlast := s.longFits && l.longFailed != b.reservation.round
	if l.failed == b.reservation.round || !mayOutlast && l.place.own.length > s.gap || !s.space.Fits(l.shape) {
		return
	}
	next := l.first
	if next.own.length > s.gap && (!mayOutlast || !b.reservation.leavesRoom(s.space, l.shape)) {
		next = l.jobs.firstWithin(s.gap)
	}
	if next != nil && (s.found == nil || next.key.Less(s.found.key)) {
		s.found = next
	}
}
