package volcano

import (
	"volcano.sh/apis/pkg/apis/scheduling"

	"github.com/rackcast/rackcast/sim"
)

// Engine is Volcano's scheduler. It is told of each change after the books are, and decides only in a cycle.
// A cycle's outcome must follow from what it has been told and from the outcomes before.
type Engine interface {
	// OpenNode adds a node, or uncordons it. CloseNode cordons one that is present.
	OpenNode(sim.NodeID)
	CloseNode(sim.NodeID)
	RemoveNode(sim.NodeID)

	// EditQueue gives a queue a new weight and amounts.
	EditQueue(index int, queue *scheduling.Queue)

	// A group is added with no tasks. It is removed when it has none but terminating ones.
	AddGroup(*Group)
	RemoveGroup(*Group)

	// A task is added as pending.
	AddTask(*Task)
	BindTask(*Task)
	EvictTask(*Task)
	RemoveTask(*Task)

	// Cycle adds what it decides to an empty outcome. It keeps the phases and nominations, and will be told of the rest.
	Cycle(*Outcome)
}

// Phase is a PodGroup's.
type Phase uint8

// The phases. A group that is Pending is given no pods, and any that it has are not scheduled.
const (
	Pending Phase = iota
	Inqueue
	Running
	Unknown // Some of its pods run, and too few.
)

// Group is the PodGroup of an admitted job. A job that restarts whole gets a new one.
type Group struct {
	*sim.Job
	*Class
	// MinMember is how many pods its job needs.
	MinMember int
	// Serial counts groups in the order made. It stands for their age.
	Serial int64

	phase          Phase
	bound, pending int
	// lastTask is the serial of its newest task.
	lastTask int64
	// live is whether the engine has it, and ending whether it goes with its last bound or pending pod.
	live, ending bool
	// settled is whether no cycle could change it.
	settled bool
}

// Class is what the groups of one team, queue and granted shape have in common.
type Class struct {
	Route Route
	// ID is dense, for engines' tables.
	ID int
	// Minimum is their minResources.
	Minimum *Request
}

// Task is a pod.
type Task struct {
	*sim.Pod
	// Group is nil once it has been removed.
	Group   *Group
	Request *Request
	// Serial counts tasks in the order made. It stands for their age.
	Serial int64
	// Stage is the pod's state, but for one that is gone it is the state before.
	Stage sim.PodState
	// Preempted is whether it is terminating because a cycle evicted it.
	Preempted bool
}

// Outcome is what a cycle decided. Binds and Evictions are in the order decided, and the others in none.
type Outcome struct {
	Binds, Nominations []Placement
	Evictions          []Eviction
	Phases             []Transition
}

// Placement is a node for a pending task.
type Placement struct {
	Task *Task
	Node sim.NodeID
}

// Eviction is a bound task that must make way.
type Eviction struct {
	Victim *Task
	By     *Group
	Action string
}

// Transition is a group's new phase.
type Transition struct {
	Group *Group
	Phase Phase
}
