package fast

import (
	"cmp"
	"slices"

	"volcano.sh/apis/pkg/apis/scheduling"

	"github.com/rackcast/rackcast/policies/volcano"
)

type queue struct {
	*volcano.Account
	index       int
	reclaimable bool
	// held is the account's, with what the cycle has done so far. limit is how far it may go.
	held  volcano.Amounts
	limit []float64
	// promised is what its enqueued jobs have yet to get of their minResources, less what any hold beyond theirs.
	promised volcano.Amounts
	// named is whether its deserved or its guarantee lists each resource.
	named []bool
	// running counts its bound pods by priority, from the lowest. sparing counts its jobs that have more than they need.
	running []level
	sparing int

	// asking[i] has the lines whose gangs need fewer than 2^i GPUs, and no fewer than half of that.
	asking  [16]roll
	waiting roll
	// askers counts the jobs in asking.
	askers int
	turns  turns
	// share is as of the last call to weigh.
	share float64
}

type level struct {
	priority int32
	pods     int
}

func newQueue(books *volcano.Books, index int, byWeight bool) queue {
	a, r := &books.Accounts[index], books.Resources
	q := queue{Account: a, index: index, reclaimable: volcano.On(a.Spec.Reclaimable), held: r.Zero(), limit: a.Ceiling, promised: r.Zero()}
	if byWeight {
		q.limit = a.Deserved
	}
	for _, name := range r {
		_, deserved := a.Spec.Deserved[name]
		_, guaranteed := a.Spec.Guarantee.Resource[name]
		q.named = append(q.named, deserved || guaranteed)
	}
	return q
}

// EditQueue implements volcano.Engine.
func (e *Engine) EditQueue(index int, _ *scheduling.Queue) {
	e.queues[index].named, e.stirred = newQueue(e.books, index, e.byWeight).named, true
}

func (q *queue) addRunning(priority int32, pods int) {
	at, found := slices.BinarySearchFunc(q.running, priority, func(l level, priority int32) int { return cmp.Compare(l.priority, priority) })
	if !found {
		q.running = slices.Insert(q.running, at, level{priority: priority})
	}
	if q.running[at].pods += pods; q.running[at].pods == 0 {
		q.running = slices.Delete(q.running, at, at+1)
	}
}

// within reports whether some amounts, with so many more of a request, stay within a limit in all that it asks for.
func within(amounts volcano.Amounts, request *volcano.Request, times int64, limit []float64) bool {
	for _, term := range request.Terms {
		if volcano.Scaled(term.Resource, amounts[term.Resource]+term.Amount*times) > limit[term.Resource] {
			return false
		}
	}
	return true
}

func (e *Engine) isAllocatable(q *queue, k *kind, pods int) bool {
	return !e.limits || within(q.held, k.request, int64(pods), q.limit)
}

func (e *Engine) isOverused(q *queue) bool {
	for resource, deserved := range q.Deserved {
		if !e.overuses || deserved-volcano.Scaled(resource, q.held[resource]) >= volcano.Tolerance {
			return false
		}
	}
	return true
}

// exceeds reports whether some amounts are more than the queue deserves of any resource, by a margin.
func (q *queue) exceeds(amounts volcano.Amounts, margin float64) bool {
	for resource, deserved := range q.Deserved {
		if volcano.Scaled(resource, amounts[resource])-deserved >= margin {
			return true
		}
	}
	return false
}

// mayReclaim reports whether a queue may take the room for a pod from others.
func (e *Engine) mayReclaim(q *queue, k *kind) bool {
	if !e.preemptive {
		return true
	}
	return within(q.held, k.request, 1, q.limit) && (e.byWeight || slices.ContainsFunc(k.request.Terms, func(t volcano.Term) bool {
		return volcano.Scaled(t.Resource, q.held[t.Resource]+t.Amount)-q.Deserved[t.Resource] < volcano.Tolerance
	}))
}

// deservesNothing reports whether it deserves no resource but pods.
func (q *queue) deservesNothing() bool {
	for resource, deserved := range q.Deserved {
		if resource != volcano.Pods && deserved >= volcano.Tolerance {
			return false
		}
	}
	return true
}

// weigh works out a queue's share: the most that it holds of what it deserves.
func (e *Engine) weigh(q *queue) {
	if q.share = 0; !e.byWeight && q.deservesNothing() {
		q.share = 1
		return
	}
	for resource, deserved := range q.Deserved {
		if share := volcano.Scaled(resource, q.held[resource]) / deserved; deserved >= volcano.Tolerance && share > q.share {
			q.share = share
		}
	}
}

// compareQueues orders two that have been weighed.
func (e *Engine) compareQueues(a, b *queue) int {
	switch {
	case !e.ordersQueues:
	case a.Spec.Priority != b.Spec.Priority:
		return cmp.Compare(b.Spec.Priority, a.Spec.Priority)
	case a.share != b.share:
		return cmp.Compare(a.share, b.share)
	case e.byWeight || a.deservesNothing() == b.deservesNothing():
	case a.deservesNothing():
		return +1
	default:
		return -1
	}
	return a.index - b.index
}

// inOrder returns the queues that pass a test, in their order. It is valid until the next call.
func (e *Engine) inOrder(takesPart func(*queue) bool) []*queue {
	e.ordered = e.ordered[:0]
	for i := range e.queues {
		if q := &e.queues[i]; q.Groups > 0 && takesPart(q) {
			e.ordered = append(e.ordered, q)
		}
	}
	if len(e.ordered) > 1 {
		for _, q := range e.ordered {
			e.weigh(q)
		}
		slices.SortFunc(e.ordered, e.compareQueues)
	}
	return e.ordered
}
