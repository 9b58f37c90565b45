package calibrate

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/rackcast/rackcast/models/units"
)

// steps is an amount over time. Once it is sealed, each step's level holds until the next.
type steps []step

type step struct {
	at    units.Time
	level units.Milli
}

func (s *steps) add(from, to units.Time, amount units.Milli) {
	if amount > 0 && to > from {
		*s = append(*s, step{from, amount}, step{to, -amount})
	}
}

func (s *steps) seal() {
	slices.SortFunc(*s, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	sealed := steps{{}}
	for _, change := range *s {
		if last := sealed[len(sealed)-1]; last.at < change.at {
			sealed = append(sealed, step{change.at, last.level})
		}
		sealed[len(sealed)-1].level += change.level
	}
	*s = sealed
}

// index returns that of the step that holds at a time.
func (s steps) index(at units.Time) int {
	return sort.Search(len(s), func(i int) bool { return s[i].at > at }) - 1
}

// within yields each level that holds in a span, and for how long.
func (s steps) within(from, to units.Time) func(func(units.Milli, units.Time) bool) {
	return func(yield func(units.Milli, units.Time) bool) {
		for i := s.index(from); from < to; i++ {
			next := to
			if i+1 < len(s) {
				next = min(to, s[i+1].at)
			}
			if !yield(s[i].level, next-from) {
				return
			}
			from = next
		}
	}
}

func (s steps) shares(from, to units.Time, capacity units.Milli) (shares Shares) {
	lengths := map[units.Milli]units.Time{}
	for level, length := range s.within(from, to) {
		lengths[level] += length
	}
	var before units.Time
	for _, level := range slices.Sorted(maps.Keys(lengths)) {
		share, span := float64(level)/float64(max(capacity, 1)), float64(to-from)
		for _, p := range [...]struct {
			figure *float64
			rank   float64
		}{{&shares.P5, 0.05}, {&shares.P50, 0.5}, {&shares.P95, 0.95}, {&shares.Peak, 1}} {
			if float64(before) < p.rank*span {
				*p.figure = share
			}
		}
		shares.Mean, before = shares.Mean+share*float64(lengths[level])/span, before+lengths[level]
	}
	return shares
}
