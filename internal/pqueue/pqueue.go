// Package pqueue is a priority queue from which any item can be removed.
// Its keys are concrete and stored in the heap, because the calls that
// container/heap makes through an interface cost more than all the rest of an event.
package pqueue

// Key orders items: the least A first, then B, then C.
type Key struct{ A, B, C int64 }

// Less reports whether k comes before other.
func (k Key) Less(other Key) bool {
	if k.A != other.A {
		return k.A < other.A
	}
	if k.B != other.B {
		return k.B < other.B
	}
	return k.C < other.C
}

// Item is a value that can be in one queue at a time. Owners embed it, so that queueing allocates nothing.
type Item[T any] struct {
	Value T
	place int // Its index plus one, or zero.
}

// Queued reports whether the item is in a queue.
func (i *Item[T]) Queued() bool { return i.place != 0 }

type entry[T any] struct {
	key  Key
	item *Item[T]
}

// Queue is a min-heap. The zero value is empty.
type Queue[T any] struct{ heap []entry[T] }

const arity = 4

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.heap) }

// First returns the least item and its key. The queue must not be empty.
func (q *Queue[T]) First() (*Item[T], Key) { return q.heap[0].item, q.heap[0].key }

// Key returns the key of an item that is in q.
func (q *Queue[T]) Key(item *Item[T]) Key { return q.heap[item.place-1].key }

// Push adds an item that is in no queue.
func (q *Queue[T]) Push(item *Item[T], key Key) {
	q.heap = append(q.heap, entry[T]{})
	q.raise(len(q.heap)-1, entry[T]{key, item})
}

// Remove takes an item out of q. It does nothing to an item that is in no queue.
func (q *Queue[T]) Remove(item *Item[T]) {
	if !item.Queued() {
		return
	}
	hole, size := item.place-1, len(q.heap)-1
	item.place = 0
	last := q.heap[size]
	heap := q.heap[:size]
	q.heap = heap
	if hole == size {
		return
	}
	// The last entry nearly always belongs at the bottom, so sink the hole there first.
	for first := hole*arity + 1; first < size; first = hole*arity + 1 {
		least := first
		for child := first + 1; child < min(first+arity, size); child++ {
			if heap[child].key.Less(heap[least].key) {
				least = child
			}
		}
		heap[hole] = heap[least]
		heap[hole].item.place = hole + 1
		hole = least
	}
	q.raise(hole, last)
}

func (q *Queue[T]) raise(hole int, e entry[T]) {
	heap := q.heap
	for hole > 0 {
		parent := (hole - 1) / arity
		if !e.key.Less(heap[parent].key) {
			break
		}
		heap[hole] = heap[parent]
		heap[hole].item.place = hole + 1
		hole = parent
	}
	heap[hole] = e
	e.item.place = hole + 1
}
