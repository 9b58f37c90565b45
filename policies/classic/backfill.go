package classic

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Backfill is FIFO with EASY backfilling: a job may pass a head that does not fit, provided that
// by the jobs' expected ends the head can start no later for it.
func Backfill(placement sim.Picker) sim.Scheduler {
	return &backfill{queue: queue{order: byArrival, place: placement}, reservation: newReservation(placement)}
}

type backfill struct {
	queue
	reservation *reservation
	// unfiled jobs are in no line yet: most start at once and never need one.
	unfiled []*sim.Job
	tickets slotted[ticket] // By job slot.
	lines   slotted[line]   // By job shape.
	// active are the lines with jobs, those of the fewest GPUs first.
	active  []*line
	fitting []candidate
}

// candidate is a line whose jobs fit now.
type candidate struct {
	*line
	// onlyShort means that no placement was found for a job that outlasts the reservation.
	onlyShort bool
}

func (b *backfill) Watches() sim.ChangeKind {
	return b.queue.Watches() | sim.PodBound | sim.NodeClosed
}

func (b *backfill) Notice(c *sim.Cluster, change sim.Change) {
	b.queue.Notice(c, change)
	b.reservation.notice(c.Now(), change)
	if change.Kind&requeues != 0 {
		b.unfile(change.Job)
	}
	if change.Kind == sim.JobReady {
		b.unfiled = append(b.unfiled, change.Job)
	}
}

func (b *backfill) Act(c sim.SchedulerControls) {
	for job := b.startHead(c); job != nil; job = b.startHead(c) {
		b.unfile(job)
		b.reservation.settled = false // A head pays it no heed.
	}
	for _, job := range b.unfiled {
		if b.items.at(job.Slot).Queued() {
			b.file(job, c.Missing(job))
		}
	}
	b.unfiled = b.unfiled[:0]
	if b.waiting.Len() > 1 && b.findCandidates(c) {
		b.fill(c)
	}
}

func (b *backfill) findCandidates(c sim.SchedulerControls) bool {
	var free units.Milli
	for pool := range c.Fleet().Pools {
		free += c.Space().FreeGPUs(sim.PoolID(pool))
	}
	b.fitting = b.fitting[:0]
	for _, l := range b.active {
		if l.shape.GPUs > free {
			break
		}
		if c.Space().Fits(l.shape) {
			b.fitting = append(b.fitting, candidate{line: l})
		}
	}
	return len(b.fitting) > 0
}

// fill starts, in queue order, every job that does not delay the head.
func (b *backfill) fill(c sim.SchedulerControls) {
	gap := b.reservation.settle(c.Cluster, c.Missing(b.head())) - c.Now()
	for {
		next, from := b.nextToFill(c.Space(), gap)
		if next == nil {
			return
		}
		place := b.place
		if next.length > gap {
			place = b.reservation.placeAround
		}
		planned := b.plan(c, from.shape, place)
		b.reservation.forgetTrial()
		if !planned {
			from.onlyShort = true
			if next.length <= gap { // Only a mix of pod sets can fit and yet defeat the placement.
				from.line = nil
			}
			continue
		}
		job := next.job
		b.unfile(job)
		b.start(c, job)
		still := b.fitting[:0]
		for _, f := range b.fitting {
			if f.line != nil && f.first != nil && c.Space().Fits(f.shape) {
				still = append(still, candidate{line: f.line})
			}
		}
		b.fitting = still
	}
}

// nextToFill returns the first job in the queue that fits now and
// either ends within the gap or may find room that the head will not need.
func (b *backfill) nextToFill(space *sim.Space, gap units.Time) (next *ticket, from *candidate) {
	for i := range b.fitting {
		f := &b.fitting[i]
		if f.line == nil || next != nil && next.key.Less(f.first.key) {
			continue
		}
		t := f.first
		if t.length > gap && (f.onlyShort || !b.reservation.leavesRoom(space, f.shape)) {
			t = f.firstWithin(gap)
		}
		if t != nil && (next == nil || t.key.Less(next.key)) {
			next, from = t, f
		}
	}
	return next, from
}

func compareLines(a, b *line) int {
	return cmp.Or(cmp.Compare(a.shape.GPUs, b.shape.GPUs), cmp.Compare(a.shape.ID, b.shape.ID))
}

func (b *backfill) file(job *sim.Job, missing *sim.JobShape) {
	t, l := b.tickets.at(job.Slot), b.lines.at(missing.ID)
	if t.line != nil {
		return
	}
	if l.first == nil {
		l.shape = missing
		at, _ := slices.BinarySearchFunc(b.active, l, compareLines)
		b.active = slices.Insert(b.active, at, l)
	}
	l.add(t, job, b.order(job))
}

func (b *backfill) unfile(job *sim.Job) {
	t := b.tickets.at(job.Slot)
	l := t.line
	if l == nil {
		return
	}
	if l.remove(t); l.first == nil {
		at, _ := slices.BinarySearchFunc(b.active, l, compareLines)
		b.active = slices.Delete(b.active, at, at+1)
	}
}
