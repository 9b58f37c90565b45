package classic

import (
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
)

// treap is a node of a search tree in queue order, and the tree below it. It knows the least
// that anything in it needs, so a search passes over whole stretches of a queue. Nil is empty.
type treap[T any] struct {
	key         pqueue.Key
	rank        uint64
	left, right *treap[T]
	size        int
	own, least  needs
	value       T
}

// needs is what decides whether a job of a known family can be backfilled. CPU and memory are for one pod.
type needs struct {
	length units.Time
	cpu    units.Milli
	memory units.Bytes
}

func (n *needs) lower(other *needs) {
	n.length, n.cpu, n.memory = min(n.length, other.length), min(n.cpu, other.cpu), min(n.memory, other.memory)
}

// set readies a node to be added. Its serial number must be unique in the tree.
func (t *treap[T]) set(key pqueue.Key, serial int, own needs, value T) {
	// Consecutive numbers get unrelated ranks, which keeps the tree shallow.
	const odd = 0x9e3779b97f4a7c15
	rank := uint64(serial) * odd
	rank = (rank ^ rank>>32) * odd
	*t = treap[T]{key: key, rank: rank ^ rank>>29, own: own, value: value}
}

// firstWithin returns the first node that is no longer than the gap, or nil.
func (t *treap[T]) firstWithin(gap units.Time) *treap[T] {
	if t == nil || t.least.length > gap {
		return nil
	}
	for {
		switch {
		case t.left != nil && t.left.least.length <= gap:
			t = t.left
		case t.own.length <= gap:
			return t
		default:
			t = t.right
		}
	}
}

func (t *treap[T]) refresh() *treap[T] {
	t.size, t.least = 1, t.own
	for _, child := range [...]*treap[T]{t.left, t.right} {
		if child != nil {
			t.size += child.size
			t.least.lower(&child.least)
		}
	}
	return t
}

func (t *treap[T]) with(added *treap[T]) *treap[T] {
	switch {
	case t == nil || added.rank > t.rank:
		added.left, added.right = t.split(added.key)
		return added.refresh()
	case added.key.Less(t.key):
		t.left = t.left.with(added)
	default:
		t.right = t.right.with(added)
	}
	t.size++
	t.least.lower(&added.own)
	return t
}

func (t *treap[T]) without(removed *treap[T]) *treap[T] {
	switch {
	case t == removed:
		return t.left.join(t.right)
	case removed.key.Less(t.key):
		t.left = t.left.without(removed)
	default:
		t.right = t.right.without(removed)
	}
	return t.refresh()
}

func (t *treap[T]) split(key pqueue.Key) (before, after *treap[T]) {
	switch {
	case t == nil:
		return nil, nil
	case t.key.Less(key):
		t.right, after = t.right.split(key)
		return t.refresh(), after
	default:
		before, t.left = t.left.split(key)
		return before, t.refresh()
	}
}

func (t *treap[T]) join(after *treap[T]) *treap[T] {
	switch {
	case t == nil:
		return after
	case after == nil:
		return t
	case t.rank > after.rank:
		t.right = t.right.join(after)
		return t.refresh()
	default:
		after.left = t.join(after.left)
		return after.refresh()
	}
}
