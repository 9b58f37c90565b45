package fast

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/volcano"
)

// cycle is the work of one cycle, and what passes from one to the next.
type cycle struct {
	number  int64
	actions []func()
	outcome *volcano.Outcome
	// stirred is whether anything but enqueueing could go otherwise than in the last cycle.
	stirred bool
	// changed are the jobs whose line, booking or phase may be out of date.
	changed []*job
	// log has the cycle's moves that still stand.
	log []step
	// era changes whenever a turn, or anything between cycles, may have left a node more free room.
	era int64
	// start is where the next search of the nodes begins.
	start int

	ordered []*queue
	sum     volcano.Amounts
	enqueuing
	evicting
}

// step is a move that can be taken back.
type step struct {
	*task
	// evictor, for a victim, is the job that it makes way for. cleared, for a pipelined task, is whether any did.
	evictor *job
	cleared bool
	rules   ruleSet
	// before is the stamp that its node had.
	before fit.Stamp
}

func newCycle(e *Engine) cycle {
	c := cycle{sum: e.books.Resources.Zero(), enqueuing: newEnqueuing(e.books.Resources)}
	actions := map[string]func(){
		volcano.Enqueue: e.enqueue, volcano.Allocate: e.allocate, volcano.Preempt: e.preempt, volcano.Reclaim: e.reclaim, volcano.Backfill: e.backfill,
	}
	for _, name := range e.config.Actions {
		if name == volcano.Allocate && !e.config.Runs(volcano.Enqueue) { // Then allocate lets every job in.
			c.actions, e.enqueuers = append(c.actions, e.enqueue), nil
		}
		c.actions = append(c.actions, actions[name])
	}
	return c
}

// Cycle implements volcano.Engine.
func (e *Engine) Cycle(outcome *volcano.Outcome) {
	e.number++
	e.era++
	// Enqueue sees the moves of any action before it, so none of those can be skipped.
	e.outcome, e.stirred = outcome, e.stirred || e.enqueuesLate
	e.books.Settle()
	for _, j := range e.changed {
		if j.Group != nil {
			e.book(j)
			e.file(j)
		}
	}
	for _, act := range e.actions {
		act()
	}
	e.close()
}

// list marks a job as changed.
func (e *Engine) list(j *job) {
	if !j.listed {
		j.listed, e.changed = true, append(e.changed, j)
	}
}

// close gives out phases and nominations, and takes back the moves that are not binds.
func (e *Engine) close() {
	acted, o := e.stirred, e.outcome
	e.stirred = len(o.Binds)+len(o.Evictions) > 0
	e.changed = slices.DeleteFunc(e.changed, func(j *job) bool {
		if j.Group != nil && (acted || j.counts[pending] == 0) {
			j.listed = e.conclude(j)
		}
		j.listed = j.listed && j.Group != nil
		return !j.listed
	})
	for _, s := range slices.Backward(e.log) {
		if s.state == evicted {
			e.move(s.task, running, s.node)
		} else if s.state != binding {
			e.move(s.task, pending, nil)
		}
	}
	e.log = e.log[:0]
}

// conclude ends a changed job's cycle, and reports whether the next must look at it again.
func (e *Engine) conclude(j *job) (again bool) {
	again = j.hoping || j.counts[pipelined]+j.counts[allocated] > 0
	for i := 0; j.hoping && i < len(j.tasks); i++ {
		t := j.tasks[i]
		if t == nil || t.hope == nil {
			continue
		}
		if t.hope != t.nominated {
			e.fire(nomination, true)
			e.fire(nominationRolledBack, t.state == pending)
			e.nominate(t, t.hope)
			e.outcome.Nominations, e.stirred = append(e.outcome.Nominations, volcano.Placement{Task: t.Task, Node: t.hope.ID}), true
		}
		t.hope = nil
	}
	j.hoping, j.phase = false, e.nextPhase(j)
	if j.phase == j.booked.phase {
		return again
	}
	e.fire(partialGang, j.phase == volcano.Unknown)
	e.fire(backToPending, j.phase == volcano.Pending)
	e.outcome.Phases = append(e.outcome.Phases, volcano.Transition{Group: j.Group, Phase: j.phase})
	e.stirred = e.stirred || j.size() > int(j.counts[running])
	return true
}

// do makes a move that can be taken back.
func (e *Engine) do(s step, to state, on *node) {
	s.before = e.fleet.Stamp(on.Node)
	e.move(s.task, to, on)
	e.log = append(e.log, s)
}

// undo takes back the moves from a mark in the log on. A task that had victims is nominated all the same.
func (e *Engine) undo(mark int) {
	for _, s := range slices.Backward(e.log[mark:]) {
		on := s.node
		if s.state == evicted {
			e.move(s.task, running, on)
		} else {
			e.hope(s)
			e.move(s.task, pending, nil)
		}
		e.fleet.Restored(on.Node, s.before)
	}
	e.log = e.log[:mark]
}

func (e *Engine) hope(s step) {
	if s.hope = nil; s.cleared {
		s.hope, s.job.hoping = s.node, true
		e.touch(s.job)
	}
}

// touch sets apart a job that the cycle has made unlike the others of its class.
func (e *Engine) touch(j *job) {
	if e.list(j); j.line != nil && j.line != &j.own {
		j.standApart(j.line.roll)
	}
}

// commit decides the moves from a mark in the log on, and reports whether it bound any pod.
func (e *Engine) commit(mark int, action string) (bound bool) {
	o := e.outcome
	for _, s := range e.log[mark:] {
		e.touch(s.job)
		e.count(s.rules)
		if s.state == evicted {
			e.era++
			o.Evictions = append(o.Evictions, volcano.Eviction{Victim: s.Task, By: s.evictor.Group, Action: action})
			continue
		}
		if e.hope(s); s.state == allocated {
			e.move(s.task, binding, s.node)
			o.Binds, bound = append(o.Binds, volcano.Placement{Task: s.Task, Node: s.node.ID}), true
		}
	}
	return bound
}

// hasRoom reports whether the fleet has free room for so many pods. It is for use between turns.
func (e *Engine) hasRoom(k *kind, pods int) bool {
	if k.era != e.era {
		k.era, k.mostCopies = e.era, math.MaxInt
	}
	if pods > k.mostCopies {
		return false
	}
	copies := e.fleet.Copies(k.Kind, pods)
	if copies < pods {
		k.mostCopies = copies
	}
	return copies == pods
}

// search returns a scan of the nodes that a task may use.
func (e *Engine) search(t *task, start int) fit.Search {
	nodes := e.fleet.Len()
	search := fit.Search{Start: start % max(1, nodes), Enough: volcano.SampleSize(nodes)}
	if domains := t.job.Grant.Nodes; domains != nil {
		search.Scope = e.fleet.Within(t.kind.Reach, domains[t.Number])
	} else {
		search.Scope = e.fleet.Scope(t.kind.Reach)
	}
	return search
}

// turns is the jobs that await theirs in one queue, by rank.
type turns struct {
	heap pqueue.Queue
	jobs []*job
}

func (t *turns) reset() {
	t.heap.Clear()
	t.jobs = t.jobs[:0]
}

func (t *turns) any() bool { return t.heap.Len() > 0 }

// add takes a job, or nil.
func (t *turns) add(j *job) {
	if j != nil {
		t.heap.Set(len(t.jobs), j.rank)
		t.jobs = append(t.jobs, j)
	}
}

func (t *turns) take() *job {
	first := t.heap.First()
	t.heap.Remove(first)
	return t.jobs[first]
}
