package classic

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// lines files waiting jobs by shape, and shapes by family, each in queue order.
type lines struct {
	tickets  paged.Table[treap[ticket]] // By job slot.
	byShape  paged.Table[line]
	byFamily paged.Table[family]
	// families are those with jobs, those of the fewest GPUs first.
	families []*family
}

// ticket is a waiting job. Its line is nil unless it is filed.
type ticket struct {
	job  *sim.Job
	line *line
}

// line is the waiting jobs of one shape. In its family it stands where its first job does.
type line struct {
	shape       *sim.JobShape
	family      *family
	jobs, first *treap[ticket]
	place       treap[*line]
	// The last rounds in which no placement was found for a job that outlasts the reservation, and for any job.
	longFailed, failed int
}

type family struct {
	shape *sim.JobShape
	lines *treap[*line]
}

func compareFamilies(a, b *family) int {
	return cmp.Or(cmp.Compare(a.shape.GPUs, b.shape.GPUs), cmp.Compare(a.shape.ID, b.shape.ID))
}

func (s *lines) file(c *sim.Cluster, job *sim.Job, key pqueue.Key) {
	t, shape := s.tickets.At(job.Slot), c.Missing(job)
	if t.value.line != nil {
		return
	}
	l := s.byShape.At(shape.ID)
	if l.shape == nil {
		familyShape := c.Shapes().Family(shape)
		l.shape, l.family = shape, s.byFamily.At(familyShape.ID)
		l.family.shape = familyShape
	}
	if l.family.lines == nil {
		at, _ := slices.BinarySearchFunc(s.families, l.family, compareFamilies)
		s.families = slices.Insert(s.families, at, l.family)
	}
	request := &shape.Sets[0].Pod.Request
	t.set(key, job.Index, needs{length(job), request.CPU, request.Memory}, ticket{job, l})
	if l.jobs = l.jobs.with(t); l.first == nil || key.Less(l.first.key) {
		l.first = t
	}
	l.refile()
}

func (s *lines) unfile(job *sim.Job) {
	if len(s.families) == 0 {
		return
	}
	t := s.tickets.At(job.Slot)
	l := t.value.line
	if l == nil {
		return
	}
	if l.jobs, t.value.line = l.jobs.without(t), nil; t == l.first {
		l.first = l.jobs.firstWithin(units.Forever)
	}
	if l.refile(); l.family.lines == nil {
		at, _ := slices.BinarySearchFunc(s.families, l.family, compareFamilies)
		s.families = slices.Delete(s.families, at, at+1)
	}
}

// refile brings a line's place in its family up to date.
func (l *line) refile() {
	f := l.family
	if l.place.value != nil {
		if l.first != nil && l.place.key == l.first.key && l.place.own == l.jobs.least {
			return
		}
		f.lines, l.place.value = f.lines.without(&l.place), nil
	}
	if l.first != nil {
		l.place.set(l.first.key, l.shape.ID, l.jobs.least, l)
		f.lines = f.lines.with(&l.place)
	}
}
