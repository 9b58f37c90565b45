package fast

import (
	"math"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/volcano"
)

// state is a task's. Those from pipelined to evicted exist only within a cycle.
type state uint8

const (
	absent state = iota
	pending
	leaving
	running
	pipelined // It has been promised room that will be free.
	allocated // It has idle room, if its gang gets enough.
	binding
	evicted
	states
)

// stages says how each state but the first two counts on a node, and holds whether it counts against its queue and its job.
var (
	stages = [states]fit.Stage{leaving: fit.Leaving, pipelined: fit.Promised, evicted: fit.Evicted}
	holds  = [states]int64{running: 1, pipelined: 1, allocated: 1, binding: 1}
)

type task struct {
	*volcano.Task
	// job is nil once its group has been removed.
	job   *job
	queue *queue
	kind  *kind
	node  *node
	// nominated is its nominated node, and hope the one that it will be nominated to when the cycle ends.
	nominated, hope *node
	// filtered is the last cycle that ran its predicates' first step.
	filtered int64
	priority int32
	state    state
}

type job struct {
	// Group is nil once it has been removed.
	*volcano.Group
	queue *queue
	class *class
	// tasks are by number, and nil where a pod is gone.
	tasks  []*task
	counts [states]int32
	held   volcano.Amounts
	phase  volcano.Phase
	booked booking
	// nominees counts its nominated tasks, and hoping is whether this cycle has given any task a hope.
	nominees int32
	hoping   bool

	bestEffort, critical bool
	// listed is whether it is among the cycle's changed jobs.
	listed bool

	// rank is its place in its queue's order, and starved whether it may evict, as of the start of the action.
	rank    pqueue.Key
	starved bool
	// cursor is the first task that allocate has yet to try in the cycle turned.
	cursor int
	turned int64
	// line is where it waits, if it does. That is own unless it is like all others of its class.
	line           *line
	own            line
	previous, next *job
}

// move gives a task a state and a node, and keeps every count in step.
func (e *Engine) move(t *task, to state, on *node) {
	from := t.state
	if on != t.node || stages[from] != stages[to] {
		if t.node != nil {
			e.fleet.Count(t.node.Node, t.kind.Kind, stages[from], -1)
		}
		if on != nil {
			e.fleet.Count(on.Node, t.kind.Kind, stages[to], +1)
			e.anyFullNode = e.anyFullNode || on.SeenPodsLeft() < 1
		}
	}
	t.state, t.node = to, on
	j := t.job
	if j == nil {
		return
	}
	if j.spares() {
		j.queue.sparing--
	}
	j.counts[from]--
	j.counts[to]++
	if j.spares() {
		j.queue.sparing++
	}
	if gained := holds[to] - holds[from]; gained != 0 {
		j.held.Add(t.kind.request, gained)
		j.queue.held.Add(t.kind.request, gained)
	}
}

func (e *Engine) nominate(t *task, on *node) {
	if t.nominated != nil {
		t.job.nominees--
	}
	if t.nominated = on; on != nil {
		t.job.nominees++
	}
}

// placed counts the tasks that have idle room or run.
func (j *job) placed() int { return int(j.counts[running] + j.counts[allocated] + j.counts[binding]) }

// size counts all its tasks.
func (j *job) size() int { return -int(j.counts[absent]) }

// spares reports whether it has more pods than it needs.
func (j *job) spares() bool { return j.placed() > j.MinMember }

// short returns how many pods its gang lacks. One that requests nothing is taken for placed while it is pending.
func (j *job) short() int {
	if j.bestEffort {
		return j.MinMember - j.placed() - int(j.counts[pending])
	}
	return j.MinMember - j.placed()
}

func (e *Engine) isReady(j *job) bool { return !e.gangReady || j.short() <= 0 }

func (e *Engine) isPipelined(j *job) bool {
	return !e.gangPipelined || j.short() <= int(j.counts[pipelined])
}

func (e *Engine) isValid(j *job) bool {
	return !e.gangs || j.placed()+int(j.counts[pipelined]+j.counts[pending]) >= j.MinMember
}

func (e *Engine) isStarving(j *job) bool {
	has := j.placed() + int(j.counts[pipelined])
	for _, voter := range e.starvers {
		if voter == gang && has >= j.MinMember || voter == priority && has >= j.size() {
			return false
		}
	}
	return len(e.starvers) > 0
}

// dominantShare returns the greatest part that some amounts are of any resource of the fleet.
func (e *Engine) dominantShare(amounts volcano.Amounts) (greatest float64) {
	for resource, total := range e.books.Total {
		if amounts[resource] > 0 && total > 0 {
			greatest = max(greatest, float64(amounts[resource])/float64(total))
		}
	}
	return greatest
}

// rankOf packs the job order's criteria into 128 bits, and follows them with the job's age.
func (e *Engine) rankOf(j *job) pqueue.Key {
	var high, low uint64
	push := func(value uint64, bits uint) { high, low = high<<bits|low>>(64-bits), low<<bits|value }
	for _, criterion := range e.jobOrder {
		switch {
		case criterion == priority:
			push(uint64(math.MaxInt32-int64(j.Priority)), 32)
		case criterion == drf && j.held[volcano.Pods] > 0:
			push(math.Float64bits(e.dominantShare(j.held)), 63)
		case criterion == drf:
			push(0, 63)
		case j.short() <= 0:
			push(1, 1)
		default:
			push(0, 1)
		}
	}
	return pqueue.Key{A: int64(high), B: int64(low ^ 1<<63), C: j.Serial}
}

// nextPhase is what the end of a cycle makes of a job's phase. A pod that the cycle bound does not run yet.
func (e *Engine) nextPhase(j *job) volcano.Phase {
	switch runs := int(j.counts[running]); {
	case e.gangs && runs > 0 && j.short() > 0:
		return volcano.Unknown
	case runs >= j.MinMember:
		return volcano.Running
	case j.phase == volcano.Inqueue:
		return volcano.Inqueue
	}
	return volcano.Pending
}
