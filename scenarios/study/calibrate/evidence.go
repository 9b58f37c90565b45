package calibrate

import (
	"cmp"
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// evidence sums up the recorded waiting of some jobs.
func (r *record) evidence(from, to int) (e Evidence) {
	sorted := slices.Sorted(slices.Values(r.waits[from:to]))
	all := sum(sorted)
	if all == 0 {
		return e
	}
	var order []int
	for i := from; i < to; i++ {
		order = append(order, i)
	}
	empty := r.timeAtMost(order, func(job) units.Milli { return 0 })
	withRoom := r.timeAtMost(order, func(j job) units.Milli { return r.capacity - j.size })
	longest := sorted[len(sorted)-int(math.Ceil(float64(len(sorted))/100)):]
	return Evidence{WithRoom: withRoom / all, WhileEmpty: empty / all, Longest: sum(longest) / all}
}

// timeAtMost returns the seconds that some jobs waited while no more was held than each one's bound. It takes the
// jobs and the steps from low to high, with the steps' lengths in a Fenwick tree, so that long waits cost no more than short ones.
func (r *record) timeAtMost(jobs []int, bound func(job) units.Milli) (seconds float64) {
	slices.SortStableFunc(jobs, func(a, b int) int { return cmp.Compare(bound(r.jobs[a]), bound(r.jobs[b])) })
	rising, tree := make([]int, len(r.held)-1), make([]units.Time, len(r.held)+1)
	for i := range rising {
		rising[i] = i
	}
	slices.SortFunc(rising, func(a, b int) int { return cmp.Compare(r.held[a].level, r.held[b].level) })
	for _, i := range jobs {
		most := bound(r.jobs[i])
		for ; len(rising) > 0 && r.held[rising[0]].level <= most; rising = rising[1:] {
			for at := rising[0] + 1; at < len(tree); at += at & -at {
				tree[at] += r.held[rising[0]+1].at - r.held[rising[0]].at
			}
		}
		upTo := func(then units.Time) (total units.Time) {
			last := r.held.index(then)
			if r.held[last].level <= most {
				total = then - r.held[last].at
			}
			for at := last; at > 0; at -= at & -at {
				total += tree[at]
			}
			return total
		}
		seconds += (upTo(r.jobs[i].submit+r.waits[i]) - upTo(r.jobs[i].submit)).Seconds()
	}
	return seconds
}
