package fit

import "math"

// Stage is how a pod counts on a node, for a scheduler that plans with the room of pods that have yet to leave.
// Such a scheduler uses Count in place of Add and Take. To it, a node's free room is what will be free once they have.
type Stage uint8

// The stages.
const (
	Placed   Stage = iota
	Promised       // It takes free room, and none that is idle.
	Evicted        // It takes only idle room.
	Leaving        // It takes only idle room, and the scores still see it.
)

// outlook is how a node's idle room, and the room that scores see, differ from what is free.
type outlook struct{ idle, seen Room }

// Count adds so many pods of a kind to a node, or takes them off.
func (n *Nodes) Count(node *Node, kind *Kind, stage Stage, pods int64) {
	if stage != Placed {
		if node.outlook == nil {
			node.outlook = &outlook{Room{extended: make([]int64, len(node.free.extended))}, Room{extended: make([]int64, len(node.free.extended))}}
		}
		node.unsettled += int32(pods)
	}
	switch stage {
	case Promised:
		node.outlook.idle.add(&kind.request, pods)
		fallthrough
	case Placed:
		node.free.add(&kind.request, -pods)
	case Leaving:
		node.outlook.seen.add(&kind.request, -pods)
		fallthrough
	case Evicted:
		node.outlook.idle.add(&kind.request, -pods)
	}
	if stage != Evicted {
		node.padding.add(kind.padding, pods)
	}
	n.touch(node)
}

// Touch says that a node's Yield may have changed.
func (n *Nodes) Touch(node *Node) { n.touch(node) }

// rooms returns what is idle on a node and what scores see as free. They are valid until the next call.
func (n *Nodes) rooms(node *Node) (idle, seen *Room) {
	if node.unsettled == 0 {
		return &node.free, &node.free
	}
	idle, seen = &n.outlook.idle, &n.outlook.seen
	idle.set(&node.free)
	idle.add(&node.outlook.idle, +1)
	seen.set(&node.free)
	seen.add(&node.outlook.seen, +1)
	return idle, seen
}

// Free returns the node's free room, which the caller must not change.
func (node *Node) Free() *Room { return &node.free }

// SeenPodsLeft is PodsLeft, less the pods that are Leaving.
func (node *Node) SeenPodsLeft() int {
	if node.unsettled == 0 {
		return int(node.free.pods)
	}
	return int(node.free.pods + node.outlook.seen.pods)
}

// IsIdleFor reports whether a pod for which a node has free room need not wait for any to leave.
func (n *Nodes) IsIdleFor(node *Node, kind *Kind) bool {
	idle, _ := n.rooms(node)
	return node.unsettled == 0 || idle.Holds(kind)
}

// lateness is taken off the score of a node on which a pod would have to wait.
const lateness = 1 << 61

func (r rank) isLate() bool { return r.high > math.MaxInt64+lateness/2 }

// foresee ranks a node that has free room for a pod, and pods that are not Placed. A pod that requests nothing never waits.
func (n *Nodes) foresee(node *Node, kind *Kind) (rank, bool) {
	idle, seen := n.rooms(node)
	r := rankOf(kind.score(node, idle, seen))
	if kind.requests && !idle.Holds(kind) {
		r.high += lateness
	}
	return r, seen.pods >= 1
}

// Copies returns how many pods of a kind the fleet has free room for, up to most.
func (n *Nodes) Copies(kind *Kind, most int) (copies int) {
	if search := (Search{Scope: n.Scope(kind.Reach), Enough: most - 1}); n.scan(n.fittingView(kind), &search) != Exhausted {
		return most
	}
	for node := range n.inWindow {
		copies += min(node.free.Copies(kind), node.SeenPodsLeft())
	}
	return min(copies, most)
}
