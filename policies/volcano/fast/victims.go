package fast

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/rackcast/rackcast/policies/volcano"
)

// ballot is the room for a vote on victims, and the rules that settled the last.
type ballot struct {
	candidates, offered, chosen []*task
	order                       victimHeap
	settledBy                   ruleSet
}

func isCandidate(t, evictor *task, from quarry) bool {
	switch {
	case t.state != running || !t.kind.preemptable:
		return false
	case from == otherQueues:
		return t.queue != evictor.queue && t.queue.reclaimable
	case evictor.kind.bestEffort && !t.kind.bestEffort:
		return false
	}
	return t.queue == evictor.queue && (t.job == evictor.job) == (from == ownJob)
}

// victims returns the pods on a node that the plugins would let a task evict. It is valid until the next call.
//
// The first tier to agree on any decides. A voter that offers none hands over to the next tier,
// and voters that offer different ones are forgotten in favour of the next voter.
func (e *Engine) victims(evictor *task, from quarry, on *node) []*task {
	b := &e.ballot
	b.candidates, b.chosen, b.settledBy = b.candidates[:0], b.chosen[:0], 0
	for _, t := range on.residents {
		if isCandidate(t, evictor, from) {
			b.candidates = append(b.candidates, t)
		}
	}
	tiers := e.preempters
	if from == otherQueues {
		tiers = e.reclaimers
	}
	for at := 0; at < len(tiers) && len(b.chosen) == 0 && len(b.candidates) > 0; at++ {
		b.settledBy = 0
		b.settledBy.add(laterTier, at > 0)
		for i, voter := range tiers[at] {
			b.settledBy.add(victimRules[voter], true)
			if e.offer(voter, evictor); len(b.offered) == 0 {
				b.chosen = b.chosen[:0]
				break
			}
			if len(b.chosen) == 0 {
				b.settledBy.add(forgottenVote, i > 0)
				b.chosen = append(b.chosen, b.offered...)
			} else {
				b.chosen = slices.DeleteFunc(b.chosen, func(t *task) bool { return !slices.Contains(b.offered, t) })
			}
		}
	}
	return b.chosen
}

// offer lists the candidates that one plugin would let go.
func (e *Engine) offer(voter plugin, evictor *task) {
	b, candidates := &e.ballot, e.candidates
	b.offered = b.offered[:0]
	var claimed float64
	switch voter {
	case drf:
		copy(e.sum, evictor.job.held)
		e.sum.Add(evictor.kind.request, 1)
		claimed = e.dominantShare(e.sum)
	case capacity:
		candidates = e.victimHeap(candidates).sorted()
	}
	for at, t := range candidates {
		var offers bool
		switch voter {
		case priority:
			offers = t.priority < evictor.priority
		case gang:
			offers = t.job.spares() && e.without(t.job.held, b.offered, t.ofSameJob)[volcano.Pods]-int64(t.job.counts[pipelined]) > int64(t.job.MinMember)
		case conformance:
			offers = !t.kind.critical && !t.job.critical
		case drf:
			const tolerance = 1e-6
			left := e.dominantShare(e.without(t.job.held, candidates[:at+1], t.ofSameJob))
			offers = claimed < left || math.Abs(claimed-left) <= tolerance
		case proportion:
			offers = t.queue.exceeds(e.without(t.queue.held, b.offered, t.ofSameQueue), volcano.Tolerance)
		case capacity:
			offers = isSurplus(t, evictor, e.without(t.queue.held, b.offered, t.ofSameQueue))
		}
		if offers {
			b.offered = append(b.offered, t)
		}
	}
}

func (t *task) ofSameJob(other *task) bool   { return t.job == other.job }
func (t *task) ofSameQueue(other *task) bool { return t.queue == other.queue }

// without returns some amounts less those of the tasks that pass a test. It is valid until the next call.
func (e *Engine) without(amounts volcano.Amounts, tasks []*task, counts func(*task) bool) volcano.Amounts {
	copy(e.sum, amounts)
	for _, t := range tasks {
		if counts(t) {
			e.sum.Add(t.kind.request, -1)
		}
	}
	return e.sum
}

// isSurplus is capacity's test of a victim whose queue holds so much: that it has something which the evictor wants, leaves
// the guarantee whole, and uses a resource of which its queue holds more than it deserves, or none of which it deserves any.
func isSurplus(t, evictor *task, held volcano.Amounts) bool {
	q := t.queue
	wanted, over, deserves := false, false, q.Deserved[volcano.Pods] >= volcano.Tolerance
	for _, term := range t.kind.request.Terms {
		r := term.Resource
		wanted = wanted || slices.ContainsFunc(evictor.kind.request.Terms, func(other volcano.Term) bool { return other.Resource == r })
		some := q.Deserved[r] >= volcano.Tolerance
		deserves = deserves || some
		over = over || (some || r >= volcano.FirstScalar && q.named[r]) && volcano.Scaled(r, held[r]) > q.Deserved[r]
	}
	held.Add(t.kind.request, -1)
	for resource, guarantee := range q.Guarantee {
		if guarantee-volcano.Scaled(resource, held[resource]) >= volcano.Tolerance {
			return false
		}
	}
	return wanted && (over || !deserves)
}

// victimHeap is victims, the first to go on top. Evictions change the order as they
// go, so which comes next depends on the heap's shape: it must be the standard one.
type victimHeap struct {
	engine *Engine
	tasks  []*task
}

// victimHeap returns a heap that is valid until the next call.
func (e *Engine) victimHeap(victims []*task) *victimHeap {
	h := &e.order
	h.engine, h.tasks = e, h.tasks[:0]
	for _, t := range victims {
		heap.Push(h, t)
	}
	return h
}

func (h *victimHeap) take() *task { return heap.Pop(h).(*task) }

// sorted empties the heap, and returns its tasks in order.
func (h *victimHeap) sorted() []*task {
	all := h.tasks
	for h.Len() > 0 {
		h.take()
	}
	slices.Reverse(all)
	return all
}

func (h *victimHeap) Len() int      { return len(h.tasks) }
func (h *victimHeap) Swap(i, j int) { h.tasks[i], h.tasks[j] = h.tasks[j], h.tasks[i] }
func (h *victimHeap) Push(t any)    { h.tasks = append(h.tasks, t.(*task)) }

func (h *victimHeap) Pop() any {
	last := h.tasks[len(h.tasks)-1]
	h.tasks = h.tasks[:len(h.tasks)-1]
	return last
}

// Less is the reverse of the order in which queues, jobs and tasks are served, but for the age of jobs.
func (h *victimHeap) Less(i, j int) bool {
	e, a, b := h.engine, h.tasks[i], h.tasks[j]
	if a.queue != b.queue {
		e.weigh(a.queue)
		e.weigh(b.queue)
		return e.compareQueues(a.queue, b.queue) > 0
	}
	ofA, ofB, byPriority := e.rankOf(a.job), e.rankOf(b.job), 0
	if e.taskPriority {
		byPriority = cmp.Compare(b.priority, a.priority)
	}
	return cmp.Or(cmp.Compare(ofA.A, ofB.A), cmp.Compare(ofA.B, ofB.B), byPriority, cmp.Compare(a.Number, b.Number), cmp.Compare(a.Serial, b.Serial)) > 0
}
