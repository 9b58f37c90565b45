package fast

import (
	"math"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/kube/fit"
)

const (
	highestPriority = math.MaxInt32
	// longestBackoff, in seconds, leaves room for a priority beside it in a key.
	longestBackoff = 1_000_000_000
)

// queue orders the tickets. Attempts take no time and the real scheduler tries pods that are backing off
// whenever it has no others, so backoff delays nobody: it only puts a pod behind those that are not.
type queue struct {
	now     units.Time
	tickets paged.Pool[ticket]
	spares  []*claim
	// ready holds the numbers of the tickets that are due an attempt.
	ready pqueue.Queue
	// parked heads a ring of the others, the one tried longest ago first.
	parked ticket
	// backoffs is by number of failures, up to the first that earns the longest.
	backoffs []units.Time
}

// ticket is a place in the queue, for one claim or for a stretch of a line.
type ticket struct {
	prev, next *ticket // Nil unless it is parked.
	history
	number   int
	priority int32

	claim *claim
	// A stretch is the claims of a line with serials from one number up to, but not including, another.
	line     *line
	from, to int64
}

// history is what the queue knows of a claim.
type history struct {
	// tried is when it was made or last failed.
	tried    units.Time
	failures int32 // Up to the last of the backoffs.
	refusals fit.Check
	cause    cause
}

// cause is what made a ticket ready.
type cause uint8

const (
	byArrival cause = iota
	byRoom
	byNode
	byTimer
)

// claim is a kube.Claim that waits.
type claim struct {
	kube.Claim
	// ticket is nil if the claim has settled into its class.
	ticket *ticket
	// class is nil until it fails, and always if no other claim could be like it.
	class *class
}

func (q *queue) initQueue(config *kube.Config) {
	q.parked.prev, q.parked.next = &q.parked, &q.parked
	longest := config.Settings.PodMaxBackoffSeconds
	q.backoffs = []units.Time{0}
	for seconds := config.Settings.PodInitialBackoffSeconds; seconds < longest; seconds *= 2 {
		q.backoffs = append(q.backoffs, units.Time(seconds)*units.Second)
	}
	q.backoffs = append(q.backoffs, units.Time(longest)*units.Second)
}

func (q *queue) mostFailures() int32 { return int32(len(q.backoffs) - 1) }

func (q *queue) newTicket(priority int32, history history) *ticket {
	t, number := q.tickets.Get()
	*t = ticket{history: history, number: number, priority: priority}
	return t
}

// discard takes a ticket out of the queue for good.
func (q *queue) discard(t *ticket) {
	if t.isParked() {
		t.unpark()
	} else {
		q.ready.Remove(t.number)
	}
	q.tickets.Put(t.number)
}

func (t *ticket) isParked() bool { return t.next != nil }

func (t *ticket) unpark() {
	t.prev.next, t.next.prev = t.next, t.prev
	t.prev, t.next = nil, nil
}

// park records a failure.
func (q *queue) park(t *ticket, refusals fit.Check) {
	t.tried, t.failures, t.refusals = q.now, min(t.failures+1, q.mostFailures()), refusals
	t.prev, t.next = q.parked.prev, &q.parked
	t.prev.next, t.next.prev = t, t
}

// oldest returns the parked ticket that was tried longest ago, or nil.
func (q *queue) oldest() *ticket {
	if q.parked.next == &q.parked {
		return nil
	}
	return q.parked.next
}

// secondsLeft counts the whole seconds of the clock, this one included, for which a ticket is backing off.
func (q *queue) secondsLeft(h *history) int64 {
	if h.failures == 0 {
		return 0
	}
	return max(0, int64((h.tried+q.backoffs[h.failures])/units.Second-q.now/units.Second+1))
}

// beforeAll is a stretch's place among the claims that tie with it.
const beforeAll = -1

func (q *queue) makeReady(t *ticket) {
	key := pqueue.Key{A: q.secondsLeft(&t.history)<<32 | (highestPriority - int64(t.priority)), B: int64(t.tried), C: beforeAll}
	if t.claim != nil {
		key.C = t.claim.Serial
	}
	q.ready.Set(t.number, key)
}

// wake makes ready the parked tickets that an event might help.
func (q *queue) wake(cause cause, helps func(*ticket) bool) {
	for t := q.parked.next; t != &q.parked; {
		next := t.next
		if helps(t) {
			t.unpark()
			t.cause = cause
			q.makeReady(t)
		}
		t = next
	}
}

// wakeForRoom follows the freeing of room for pods of up to some priority, wherever it is.
func (q *queue) wakeForRoom(priority int32) {
	q.wake(byRoom, func(t *ticket) bool { return t.refusals&fit.Resources != 0 && t.priority <= priority })
}

func (s *Scheduler) enqueue(made kube.Claim) {
	var c *claim
	if last := len(s.spares) - 1; last >= 0 {
		c, s.spares = s.spares[last], s.spares[:last]
	} else {
		c = new(claim)
	}
	*c = claim{Claim: made, ticket: s.newTicket(made.Pods[0].Job.Priority, history{tried: s.now})}
	c.ticket.claim = c
	for _, pod := range c.Pods {
		*s.claims.At(pod.Slot) = c
	}
	s.makeReady(c.ticket)
}

// drop forgets a claim whose pods are bound or deleted.
func (s *Scheduler) drop(c *claim) {
	for _, pod := range c.Pods {
		*s.claims.At(pod.Slot) = nil
	}
	if c.ticket != nil {
		s.discard(c.ticket)
	} else {
		s.unsettle(c)
	}
	if c.class != nil {
		s.leaveClass(c.class)
	}
	s.spares = append(s.spares, c)
}

// next takes the claim whose turn it is, and gives it a ticket of its own. It may return nil, having dealt with stretches.
func (s *Scheduler) next() *claim {
	key := s.ready.FirstKey()
	if key.C != beforeAll {
		t := s.tickets.At(s.ready.First())
		s.ready.Remove(t.number)
		return t.claim
	}

	// Stretches that tie are interleaved, with each other and with single claims, by serial.
	s.wave = s.wave[:0]
	for s.ready.Len() > 0 && s.ready.FirstKey() == key {
		s.wave = append(s.wave, s.tickets.At(s.ready.First()))
		s.ready.Remove(s.ready.First())
	}
	var chosen *claim
	var shared history
	upTo := int64(math.MaxInt64)
	if s.ready.Len() > 0 {
		if single := s.ready.FirstKey(); single.A == key.A && single.B == key.B {
			chosen, upTo = s.tickets.At(s.ready.First()).claim, single.C
		}
	}
	for _, stretch := range s.wave {
		if c := s.firstHopeful(stretch.line, stretch.from, min(upTo, stretch.to)); c != nil {
			chosen, shared, upTo = c, stretch.history, c.Serial
		}
	}
	for _, stretch := range s.wave {
		s.failThrough(stretch, upTo)
	}
	switch {
	case chosen == nil:
	case chosen.ticket != nil:
		s.ready.Remove(chosen.ticket.number)
	default:
		s.fired[settled]++
		s.unsettle(chosen)
		chosen.ticket = s.newTicket(chosen.class.line.priority, shared)
		chosen.ticket.claim = chosen
	}
	return chosen
}
