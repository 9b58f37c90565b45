package classic

import (
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// line holds the waiting jobs of one shape in queue order. It is a treap in which each
// ticket knows the shortest job below it, so the first short enough job is found without a scan.
type line struct {
	shape       *sim.JobShape
	root, first *ticket
}

// ticket is a job's place in a line.
type ticket struct {
	key              pqueue.Key
	rank             uint64
	left, right      *ticket
	length, shortest units.Time
	job              *sim.Job
	line             *line
}

func (l *line) add(t *ticket, job *sim.Job, key pqueue.Key) {
	*t = ticket{key: key, rank: scatter(uint64(job.Index)), length: length(job), job: job, line: l}
	l.root = l.root.with(t)
	if l.first == nil || key.Less(l.first.key) {
		l.first = t
	}
}

func (l *line) remove(t *ticket) {
	l.root, t.line = l.root.without(t), nil
	if t == l.first {
		l.first = l.firstWithin(units.Forever)
	}
}

// firstWithin returns the first job that is no longer than the gap, or nil.
func (l *line) firstWithin(gap units.Time) *ticket {
	t := l.root
	if t == nil || t.shortest > gap {
		return nil
	}
	for {
		switch {
		case t.left != nil && t.left.shortest <= gap:
			t = t.left
		case t.length <= gap:
			return t
		default:
			t = t.right
		}
	}
}

// scatter gives consecutive numbers unrelated ranks, which keeps the tree shallow.
func scatter(n uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	n *= odd
	n = (n ^ n>>32) * odd
	return n ^ n>>29
}

func (t *ticket) refresh() *ticket {
	t.shortest = t.length
	if t.left != nil {
		t.shortest = min(t.shortest, t.left.shortest)
	}
	if t.right != nil {
		t.shortest = min(t.shortest, t.right.shortest)
	}
	return t
}

func (t *ticket) with(added *ticket) *ticket {
	switch {
	case t == nil || added.rank > t.rank:
		added.left, added.right = t.split(added.key)
		return added.refresh()
	case added.key.Less(t.key):
		t.left = t.left.with(added)
	default:
		t.right = t.right.with(added)
	}
	t.shortest = min(t.shortest, added.length)
	return t
}

func (t *ticket) without(removed *ticket) *ticket {
	switch {
	case t == removed:
		return join(t.left, t.right)
	case removed.key.Less(t.key):
		t.left = t.left.without(removed)
	default:
		t.right = t.right.without(removed)
	}
	if t.shortest == removed.length {
		t.refresh()
	}
	return t
}

func (t *ticket) split(key pqueue.Key) (before, after *ticket) {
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

func join(before, after *ticket) *ticket {
	switch {
	case before == nil:
		return after
	case after == nil:
		return before
	case before.rank > after.rank:
		before.right = join(before.right, after)
		return before.refresh()
	default:
		after.left = join(before, after.left)
		return after.refresh()
	}
}
