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
	Value  T
	ticket int32 // Its number in the queue, from one, or zero.
}

// Queued reports whether the item is in a queue.
func (i *Item[T]) Queued() bool { return i.ticket != 0 }

// Queue is a min-heap. The zero value is empty.
type Queue[T any] struct {
	heap
	items []*Item[T] // By ticket.
	spare []int32
}

// heap knows items only by ticket, so that moving an entry touches no item, which would be cold.
type heap struct {
	entries []entry
	places  []int32 // By ticket.
}

type entry struct {
	key    Key
	ticket int32
}

const arity = 4

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.entries) }

// First returns the least item. The queue must not be empty.
func (q *Queue[T]) First() *Item[T] { return q.items[q.entries[0].ticket] }

// FirstKey returns the least item's key. The queue must not be empty.
func (q *Queue[T]) FirstKey() Key { return q.entries[0].key }

// Key returns the key of an item that is in q.
func (q *Queue[T]) Key(item *Item[T]) Key { return q.entries[q.places[item.ticket]].key }

// Push adds an item that is in no queue.
func (q *Queue[T]) Push(item *Item[T], key Key) {
	for len(q.spare) == 0 {
		if len(q.items) > 0 { // Ticket zero is never given.
			q.spare = append(q.spare, int32(len(q.items)))
		}
		q.items, q.places = append(q.items, nil), append(q.places, 0)
	}
	last := len(q.spare) - 1
	item.ticket, q.spare = q.spare[last], q.spare[:last]
	q.items[item.ticket] = item
	q.entries = append(q.entries, entry{})
	q.raise(len(q.entries)-1, entry{key, item.ticket})
}

// Remove takes an item out of q. It does nothing to an item that is in no queue.
func (q *Queue[T]) Remove(item *Item[T]) {
	if item.Queued() {
		q.fill(int(q.places[item.ticket]))
		q.spare, item.ticket = append(q.spare, item.ticket), 0
	}
}

// Clear removes every item.
func (q *Queue[T]) Clear() {
	for len(q.entries) > 0 {
		q.Remove(q.items[q.entries[len(q.entries)-1].ticket])
	}
}

// fill closes the hole that an entry leaves.
func (h *heap) fill(hole int) {
	size := len(h.entries) - 1
	last, entries, places := h.entries[size], h.entries[:size], h.places
	if h.entries = entries; hole == size {
		return
	}
	// The last entry nearly always belongs at the bottom, so sink the hole there first.
	for first := hole*arity + 1; first < size; first = hole*arity + 1 {
		least := first + leastOf(entries[first:min(first+arity, size)])
		places[entries[least].ticket] = int32(hole)
		entries[hole] = entries[least]
		hole = least
	}
	h.raise(hole, last)
}

// leastOf picks among siblings by arithmetic: which is least is a coin toss that no branch predictor wins.
func leastOf(siblings []entry) int {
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

func (h *heap) raise(hole int, e entry) {
	entries, places := h.entries, h.places
	for hole > 0 {
		parent := (hole - 1) / arity
		if e.key.before(&entries[parent].key) == 0 {
			break
		}
		places[entries[parent].ticket] = int32(hole)
		entries[hole] = entries[parent]
		hole = parent
	}
	entries[hole], places[e.ticket] = e, int32(hole)
}
