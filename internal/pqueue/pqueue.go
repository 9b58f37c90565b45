// Package pqueue is a priority queue from which any item can be removed.
// Its keys are concrete and stored in the heap, because the calls that
// container/heap makes through an interface cost more than all the rest of an event.
package pqueue

import "math/bits"

// Key orders items: the least A first, then B, then C.
type Key struct{ A, B, C int64 }

// Less reports whether k comes before other.
func (k Key) Less(other Key) bool { return k.before(&other) == 1 }

// before is Less as 1 or 0: the borrow of a subtraction, with each sign bit flipped so that order is kept unsigned.
func (k *Key) before(other *Key) int {
	const sign = 1 << 63
	_, borrow := bits.Sub64(uint64(k.C)^sign, uint64(other.C)^sign, 0)
	_, borrow = bits.Sub64(uint64(k.B)^sign, uint64(other.B)^sign, borrow)
	_, borrow = bits.Sub64(uint64(k.A)^sign, uint64(other.A)^sign, borrow)
	return int(borrow)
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
		least := first + leastOf(heap[first:min(first+arity, size)])
		heap[hole] = heap[least]
		heap[hole].item.place = hole + 1
		hole = least
	}
	q.raise(hole, last)
}

// leastOf picks among siblings by arithmetic: which is least is a coin toss that no branch predictor wins.
func leastOf[T any](siblings []entry[T]) int {
	if len(siblings) == arity {
		left, right := siblings[1].key.before(&siblings[0].key), 2+siblings[3].key.before(&siblings[2].key)
		return left + (right-left)*siblings[right].key.before(&siblings[left].key)
	}
	least := 0
	for i := 1; i < len(siblings); i++ {
		least += (i - least) * siblings[i].key.before(&siblings[least].key)
	}
	return least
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
