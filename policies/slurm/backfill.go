package slurm

import (
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// cycle is the state of backfill.
type cycle struct {
	last units.Time
	plan plan
	// considered are the jobs of this cycle, in order. One that has started is nil.
	considered []*ticket
	// merge orders the lines by their cursors.
	merge   pqueue.Queue
	cursors paged.Table[*ticket]
	// tried counts the jobs considered by user, and reserved the reservations by partition.
	tried, reserved []int
}

// fillIn is one cycle: each job in turn starts if it would be off its nodes before any is promised to an earlier job,
// and is otherwise promised the nodes where it can start soonest. It reports whether any started.
//
// Only starts outlast a cycle, and a promise never helps a later job to start. So promises are
// made only as far as a job that could still start, and only until one of them rules that job out.
func (s *scheduler) fillIn(c sim.SchedulerControls) (started bool) {
	if s.waiting < 2 || !s.anyFits(c.Space()) {
		return false
	}
	s.gather()
	s.plan.begin(c.Cluster)
	clear(s.reserved)
	var end units.Time
	unpromised := func(node sim.NodeID) bool { return s.plan.freeUntil(node, end) }
	promised := func(slot sim.Slot) bool { return !unpromised(slot.Node) }
	planned := 0
	for i, t := range s.considered {
		end = c.Now() + t.length
		fits := t.line.holdingBack() == nil && s.finds(c, t, unpromised)
		for ; fits && planned < i; planned++ {
			if s.promise(s.considered[planned]) && slices.ContainsFunc(s.slots, promised) {
				fits = s.finds(c, t, unpromised)
			}
		}
		// A placement may weigh nodes that it does not choose, so it is asked again.
		if fits && s.finds(c, t, unpromised) {
			s.start(c, t)
			s.considered[i], started = nil, true
		}
	}
	return started
}

func (s *scheduler) promise(t *ticket) bool {
	if t == nil || t.line.holdingBack() != nil {
		return false
	}
	reserved := &s.reserved[t.line.partition]
	if *reserved == s.backfill.reservations && *reserved > 0 || !s.plan.reserve(t.line.missing, t.length) {
		return false
	}
	*reserved++
	return true
}

// gather lists the first jobs of the queue that no limit holds back.
func (s *scheduler) gather() {
	s.considered = s.considered[:0]
	s.merge.Clear()
	for number := range s.lines.Made() {
		if l := s.lines.At(number); l.first != nil && !l.parked && !s.parks(l) {
			*s.cursors.At(number) = l.first
			s.merge.Set(number, s.open[l.partition].Key(number))
		}
	}
	perUser := s.backfill.maxJobsPerUser
	if perUser > 0 {
		clear(s.tried)
	}
	for s.merge.Len() > 0 && len(s.considered) < s.backfill.maxJobs {
		number := s.merge.First()
		cursor := s.cursors.At(number)
		t := *cursor
		if user := t.job.User; perUser > 0 && s.Users[user] != "" {
			if s.tried[user]++; s.tried[user] > perUser {
				s.merge.Remove(number)
				continue
			}
		}
		if s.considered, *cursor = append(s.considered, t), t.next; t.next != nil {
			s.merge.Set(number, s.keyOf(t.next))
		} else {
			s.merge.Remove(number)
		}
	}
}
