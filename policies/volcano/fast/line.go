package fast

import (
	"math/bits"

	"github.com/rackcast/rackcast/policies/volcano"
)

type classKey struct {
	class    int
	priority int32
}

// class is the jobs of one queue, shape and priority.
type class struct {
	// asking are those that await enqueueing and have no pods. waiting are those whose pods are all just pending.
	asking, waiting line
}

func newClass(q *queue, g *volcano.Group) *class {
	var gpus int64
	for _, set := range g.Grant.Shape.Gang.Sets {
		gpus += set.Pod.Request.WholeGPUs() * int64(set.Count)
	}
	size := min(bits.Len64(uint64(gpus)), len(q.asking)-1)
	return &class{line{roll: &q.asking[size]}, line{roll: &q.waiting}}
}

// line is some jobs, the oldest first, that would all be refused if the first were.
type line struct {
	first, last *job
	roll        *roll
	at          int
	// probe, if any, is no larger than its jobs' pods.
	probe *kind
}

// roll is the lines that have jobs, in no order.
type roll []*line

func (j *job) join(l *line) {
	if l.first == nil {
		l.at, *l.roll = len(*l.roll), append(*l.roll, l)
	}
	if l.roll != &j.queue.waiting {
		j.queue.askers++
	}
	// A job is either new, or was among the first.
	j.line, j.previous, j.next = l, l.last, nil
	if l.last != nil && l.last.Serial > j.Serial {
		for j.next = l.first; j.next.Serial < j.Serial; {
			j.next = j.next.next
		}
		j.previous = j.next.previous
	}
	*l.after(j.previous), *l.before(j.next) = j, j
}

// after and before return the link that leads on from a job, or from that end of the line if it is nil.
func (l *line) after(j *job) **job {
	if j == nil {
		return &l.first
	}
	return &j.next
}

func (l *line) before(j *job) **job {
	if j == nil {
		return &l.last
	}
	return &j.previous
}

func (j *job) leaveLine() {
	l := j.line
	if l == nil {
		return
	}
	if l.roll != &j.queue.waiting {
		j.queue.askers--
	}
	*l.after(j.previous), *l.before(j.next) = j.next, j.previous
	if j.line, j.previous, j.next = nil, nil, nil; l.first == nil {
		lines := *l.roll
		last := lines[len(lines)-1]
		lines[l.at], last.at, *l.roll = last, l.at, lines[:len(lines)-1]
	}
}

// standApart moves a job to a line of its own.
func (j *job) standApart(in *roll) {
	if j.line != &j.own || j.own.roll != in {
		j.leaveLine()
		j.own.roll = in
		j.join(&j.own)
	}
}

// file puts a job where its phase and its pods say that it waits, if it does.
func (e *Engine) file(j *job) {
	shared, alike := &j.class.asking, j.size() == 0
	if j.phase != volcano.Pending {
		if j.counts[pending] == 0 {
			j.leaveLine()
			return
		}
		shared, alike = &j.class.waiting, int(j.counts[pending]) == j.Grant.Shape.Pods && j.nominees == 0 && j.Grant.Nodes == nil
	}
	if !alike {
		j.standApart(shared.roll)
	} else if j.line != shared {
		j.leaveLine()
		j.join(shared)
		j.rank, j.starved = e.rankOf(j), len(e.starvers) > 0
	}
}

// head returns the first job of a line, with its rank as things stand.
func (e *Engine) head(l *line) *job {
	j := l.first
	if l == &j.own {
		j.rank, j.starved = e.rankOf(j), e.isValid(j) && e.isStarving(j)
	}
	return j
}
