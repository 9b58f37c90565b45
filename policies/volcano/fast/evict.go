package fast

import (
	"slices"

	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/volcano"
)

// quarry is whose pods a task may evict.
type quarry uint8

const (
	ownQueue quarry = iota // Those of other jobs.
	ownJob
	otherQueues
)

// evicting is the room for the work of preempt and reclaim.
type evicting struct {
	// refused are the first jobs, of those yet to have their turn, in the lines that are refused as things stand.
	refused []*job
	ballot
}

// preempt has each queue's starving jobs evict within it. Then each may evict its own pods, with no regard to its gang.
func (e *Engine) preempt() {
	for _, q := range e.starving() {
		e.giveTurns(q, ownQueue)
		e.giveTurns(q, ownJob)
	}
}

// reclaim has each queue's starving jobs evict from the others.
func (e *Engine) reclaim() {
	for _, q := range e.starving() {
		if !e.isOverused(q) {
			e.giveTurns(q, otherQueues)
		}
	}
}

// starving fixes the order of the jobs, and returns the queues that have starving ones.
func (e *Engine) starving() []*queue {
	if !e.stirred {
		return nil
	}
	return e.inOrder(func(q *queue) (some bool) {
		for _, l := range q.waiting {
			some = e.head(l).starved || some
		}
		return some
	})
}

// giveTurns gives one to each starving job of a queue. A line whose job achieves nothing is passed over until another job does.
func (e *Engine) giveTurns(q *queue, from quarry) {
	q.turns.reset()
	e.refused = e.refused[:0]
	for _, l := range q.waiting {
		if l.first.starved {
			e.refused = append(e.refused, l.first)
		}
	}
	e.reconsider(q, from, nil)
	for q.turns.any() {
		j, mark := q.turns.take(), len(e.log)
		next := j.next
		if from == ownJob {
			e.evictWithin(j)
		} else {
			e.evictFor(j, from)
		}
		if len(e.log) > mark || j.hoping {
			q.turns.add(next)
		} else if next != nil {
			e.refused = append(e.refused, next)
		}
		if len(e.log) > mark {
			e.reconsider(q, from, j)
		}
	}
}

// reconsider gives turns to the refused lines that might now achieve something, from after a job on.
func (e *Engine) reconsider(q *queue, from quarry, after *job) {
	kept := e.refused[:0]
	for _, j := range e.refused {
		for after != nil && j != nil && j.rank.Less(after.rank) {
			j = j.next
		}
		if j != nil && e.mayEvict(j, from) {
			q.turns.add(j)
		} else if j != nil {
			kept = append(kept, j)
		}
	}
	e.refused = kept
}

// mayEvict reports whether a job's turn could leave a trace. Unlike allocate, it may use a node that is full of pods, if some are leaving.
func (e *Engine) mayEvict(j *job, from quarry) bool {
	if j.nominees > 0 && (from == ownQueue || from == otherQueues && e.preemptsLast) { // Its predicates run, which bears on preempt's next pass.
		return true
	}
	for _, set := range j.Grant.Shape.Sets {
		if k := e.kind(set.Pod); k.preempts && e.queueAllows(j, k, from) && (e.bound(j, from).Groups != 0 || e.anyFullNode || e.hasRoom(k, 1)) {
			return true
		}
	}
	return false
}

// queueAllows reports whether a job's queue could take a pod, if all of one node's victims were to go.
func (e *Engine) queueAllows(j *job, k *kind, from quarry) bool {
	q := j.queue
	switch {
	case from == otherQueues:
		return e.mayReclaim(q, k)
	case e.isAllocatable(q, k, 1):
		return true
	case e.bound(j, from).Groups == 0:
		return false
	}
	return !slices.ContainsFunc(k.request.Terms, func(t volcano.Term) bool {
		return volcano.Scaled(t.Resource, q.held[t.Resource]+t.Amount-e.largest[t.Resource]) > q.limit[t.Resource]
	})
}

// evictFor seeks room for a job's pods until it no longer starves. It stands only if the gang then has enough.
func (e *Engine) evictFor(j *job, from quarry) {
	mark, action := len(e.log), volcano.Preempt
	if from == otherQueues {
		action = volcano.Reclaim
	}
	var failed *kind
	for _, t := range j.tasks {
		if t == nil || t.state != pending {
			continue
		}
		if !e.isStarving(j) {
			break
		}
		if !t.kind.preempts || from == otherQueues && !e.mayReclaim(j.queue, t.kind) || from == ownQueue && !e.isEligible(t) {
			continue
		}
		if t.filtered = e.number; t.kind == failed {
			continue
		}
		if failed = nil; !e.makeRoom(t, from) && j.Grant.Nodes == nil {
			failed = t.kind
		}
	}
	if e.isPipelined(j) {
		e.commit(mark, action)
	} else {
		e.undo(mark)
	}
}

// evictWithin is preempt's second pass. It mostly finds no victim, and just holds free nodes for the rest of the cycle.
func (e *Engine) evictWithin(j *job) {
	for _, t := range j.tasks {
		if t == nil || t.state != pending {
			continue
		}
		if !t.kind.preempts || !e.isEligible(t) {
			return
		}
		mark := len(e.log)
		if t.filtered = e.number; !e.makeRoom(t, ownJob) {
			return
		}
		e.commit(mark, volcano.Preempt)
	}
}

// isEligible reports whether a task's nomination lets it preempt. It may not while its node passes the predicates,
// but they fail for want of their first step unless the cycle has already tried the task.
func (e *Engine) isEligible(t *task) (eligible bool) {
	switch on := t.nominated; {
	case on == nil:
		return true
	case !on.IsOpen():
		eligible = on.Present()
	case t.filtered != e.number || on.SeenPodsLeft() < 1:
		eligible = !slices.ContainsFunc(on.residents, func(other *task) bool {
			return other.state == leaving && other.Preempted && other.priority < t.priority
		})
	}
	e.fire(ineligibility, !eligible)
	e.fire(eligibleAgain, eligible)
	return eligible
}

// makeRoom pipelines a task on the first node where its victims would suffice, and evicts as few of them as it must.
func (e *Engine) makeRoom(t *task, from quarry) bool {
	j := t.job
	if !e.queueAllows(j, t.kind, from) {
		return false
	}
	search := e.search(t, e.start)
	found := e.fleet.FirstThat(t.kind.Kind, e.bound(j, from), &search, func(n *fit.Node) bool { return e.suffices(t, from, e.node(n)) })
	if found == nil {
		return false
	}
	on, s := e.node(found), step{task: t}
	satisfied := func() bool {
		return on.Free().Holds(t.kind.Kind) && (from == otherQueues || e.isAllocatable(j.queue, t.kind, 1))
	}
	if !satisfied() {
		victims := e.victimHeap(e.victims(t, from, on))
		for e.settledBy.add(evictionRules[from], true); !satisfied(); {
			victim := victims.take()
			s.cleared = s.cleared || from == otherQueues || !victim.kind.bestEffort
			e.do(step{task: victim, evictor: j, rules: e.settledBy}, evicted, on)
		}
	}
	s.rules.add(holdingFreeNodes, from == ownJob && !s.cleared)
	e.do(s, pipelined, on)
	return true
}

// suffices reports whether evicting all of a node's victims would let a task onto it.
func (e *Engine) suffices(t *task, from quarry, on *node) bool {
	q, fits := t.queue, on.Free().Holds(t.kind.Kind)
	switch {
	case fits && from == otherQueues: // Reclaim passes over a node with no candidate, even if it is free.
		return slices.ContainsFunc(on.residents, func(other *task) bool { return isCandidate(other, t, from) })
	case fits && e.isAllocatable(q, t.kind, 1):
		return true
	}
	victims, room := e.victims(t, from, on), e.fleet.Draft(on.Node)
	copy(e.sum, q.held)
	for _, victim := range victims {
		room.Regain(victim.kind.Kind)
		e.sum.Add(victim.kind.request, -1)
	}
	return room.Holds(t.kind.Kind) && (from == otherQueues || !e.limits || within(e.sum, t.kind.request, 1, q.limit))
}
