package workloads

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

const (
	maxSteps = 10_000
	maxLinks = 1_000_000
)

// Flow is a workflow: steps that each run a pod, once others have ended.
type Flow struct {
	// Parts are its kinds of pod.
	Parts []*Workload
	// Steps come after those that they wait for.
	Steps []Step
	// Parallelism, if above zero, is the most that may run at once.
	Parallelism int
}

// Step is one run of a part.
type Step struct {
	// Name is unique in its flow. Names are those of the templates and tasks that lead to it, the outermost first.
	Name  string
	Names []string
	Part  int
	After []int
}

// Links returns what each step waits for, given their lengths. To keep to its parallelism, it
// chains them into so many lanes, in the order in which they could start if none waited for room.
func (f *Flow) Links(lengths []units.Time) (after [][]int, chained bool) {
	ends, order := make([]units.Time, len(f.Steps)), make([]int, len(f.Steps))
	ready := func(i int) (at units.Time) {
		for _, earlier := range after[i] {
			at = max(at, ends[earlier])
		}
		return at
	}
	for i, step := range f.Steps {
		after, order[i] = append(after, step.After), i
		ends[i] = min(ready(i), units.MaxSpan) + lengths[i]
	}
	if f.Parallelism <= 0 || f.Parallelism >= len(f.Steps) {
		return after, false
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ends[a]-lengths[a], ends[b]-lengths[b]) })
	var lasts []int // Of each lane.
	for _, i := range order {
		switch lane := slices.IndexFunc(lasts, func(last int) bool { return slices.Contains(after[i], last) }); {
		case lane >= 0:
			lasts[lane] = i
		case len(lasts) < f.Parallelism:
			lasts = append(lasts, i)
		default:
			last := slices.MinFunc(lasts, func(a, b int) int { return cmp.Compare(ends[a], ends[b]) })
			after[i], lasts[slices.Index(lasts, last)], chained = append(slices.Clip(after[i]), last), i, true
		}
		ends[i] = min(ready(i), units.MaxSpan) + lengths[i]
	}
	return after, chained
}
