package fast

import (
	"math"
	"slices"
)

// key orders a line: by major, then by minor.
type key struct{ major, minor int64 }

var firstKey, lastKey = key{math.MinInt64, 0}, key{math.MaxInt64, 0}

func (k key) before(other key) bool {
	return k.major < other.major || k.major == other.major && k.minor < other.minor
}

type item struct {
	key
	entry *entry
}

// line is a sorted list that can count its items by the chunk.
type line struct {
	chunks [][]item // None is empty.
	spare  []item
}

// spot is a place in a line, good until the line changes. Past the end, chunk is the number of chunks.
type spot struct{ chunk, offset int }

const chunkItems = 64

func (l *line) empty() bool { return len(l.chunks) == 0 }

// seek returns the first spot whose key is not before k.
func (l *line) seek(k key) spot {
	chunk, end := 0, len(l.chunks)
	if end == 0 || !l.chunks[0][0].before(k) {
		return spot{}
	}
	for chunk < end {
		middle := (chunk + end) / 2
		if items := l.chunks[middle]; items[len(items)-1].before(k) {
			chunk = middle + 1
		} else {
			end = middle
		}
	}
	if chunk == len(l.chunks) {
		return spot{chunk, 0}
	}
	items := l.chunks[chunk]
	offset, end := 0, len(items)-1
	for offset < end {
		if middle := (offset + end) / 2; items[middle].before(k) {
			offset = middle + 1
		} else {
			end = middle
		}
	}
	return spot{chunk, offset}
}

// at returns the item at a spot, or nil past the end.
func (l *line) at(s spot) *item {
	if s.chunk == len(l.chunks) {
		return nil
	}
	return &l.chunks[s.chunk][s.offset]
}

// forward returns the spot that is so many further on, or the end.
func (l *line) forward(s spot, steps int) spot {
	for s.offset += steps; s.chunk < len(l.chunks); s.chunk++ {
		if s.offset < len(l.chunks[s.chunk]) {
			return s
		}
		s.offset -= len(l.chunks[s.chunk])
	}
	return spot{s.chunk, 0}
}

func (l *line) distance(from, to spot) int {
	steps := to.offset - from.offset
	for _, items := range l.chunks[from.chunk:to.chunk] {
		steps += len(items)
	}
	return steps
}

func (l *line) insert(k key, e *entry) {
	if l.empty() {
		l.chunks, l.spare = append(l.chunks, append(l.spare, item{k, e})), nil
		return
	}
	s := l.seek(k)
	if s.chunk == len(l.chunks) {
		s = spot{s.chunk - 1, len(l.chunks[s.chunk-1])}
	}
	items := append(l.chunks[s.chunk], item{})
	copy(items[s.offset+1:], items[s.offset:])
	items[s.offset] = item{k, e}
	if len(items) == chunkItems {
		l.chunks = slices.Insert(l.chunks, s.chunk+1, append(slices.Grow(l.spare, chunkItems), items[chunkItems/2:]...))
		items, l.spare = items[:chunkItems/2], nil
	}
	l.chunks[s.chunk] = items
}

func (l *line) remove(k key) {
	s := l.seek(k)
	items := l.chunks[s.chunk]
	if len(items) == 1 {
		l.chunks, l.spare = slices.Delete(l.chunks, s.chunk, s.chunk+1), items[:0]
		return
	}
	copy(items[s.offset:], items[s.offset+1:])
	l.chunks[s.chunk] = items[:len(items)-1]
}
