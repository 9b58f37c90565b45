package slurm

import (
	"cmp"
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// fairShare follows each user's decaying usage, and turns it into factors from 0 to 1.
type fairShare struct {
	*site
	// All are by association.
	books                    []book
	usage, factors, standing []float64
	// order keeps each account's children as they were last sorted, which is seldom far from right.
	order [][]int
	// The rank of the last user to get one, and how many have yet to.
	rank, unranked int
}

// book is one user's usage. It is brought up to date only when its rate changes.
type book struct {
	usage, rate float64
	jobs        int
	since       units.Time
	// atTick is the usage at the last recalculation before since.
	atTick float64
}

func newFairShare(s *site) *fairShare {
	n := len(s.associations)
	f := &fairShare{site: s, books: make([]book, n), usage: make([]float64, n), factors: make([]float64, n), standing: make([]float64, n)}
	for _, a := range s.associations {
		f.order = append(f.order, slices.Clone(a.children))
	}
	return f
}

func (b *book) at(then, halfLife units.Time) float64 {
	span := then - b.since
	if halfLife == 0 || span == 0 {
		return b.usage + b.rate*span.Seconds()
	}
	lifetime := halfLife.Seconds() / math.Ln2
	return b.usage - (b.rate*lifetime-b.usage)*math.Expm1(-span.Seconds()/lifetime)
}

// charge follows the start of a job or, with a negative sign, its end.
func (f *fairShare) charge(leaf int, rate float64, sign int, now units.Time) {
	b := &f.books[leaf]
	if tick := now - now%f.period; b.since <= tick {
		b.atTick = b.at(tick, f.halfLife)
	}
	b.usage, b.since = b.at(now, f.halfLife), now
	b.rate += rate * float64(sign)
	if b.jobs += sign; b.jobs == 0 {
		b.rate = 0 // Rounding may have left dust.
	}
}

// recalculate sets the factors as of the latest tick.
func (f *fairShare) recalculate(tick units.Time) {
	for i := range f.books {
		if b := &f.books[i]; b.since > tick {
			f.usage[i] = b.atTick
		} else {
			f.usage[i] = b.at(tick, f.halfLife)
		}
	}
	f.weigh()
}

// weigh turns the users' usage into their factors.
func (f *fairShare) weigh() {
	for i := len(f.usage) - 1; i > root; i-- {
		f.usage[f.associations[i].parent] += f.usage[i]
	}
	if f.algorithm == classic {
		f.weighClassic(root, 1, 1)
		return
	}
	for i := root + 1; i < len(f.usage); i++ {
		f.standing[i] = f.levelFairShare(i)
	}
	f.unranked = len(f.leafOf)
	f.rankAll(f.order[root], false)
}

// weighClassic descends from an association with the given normalized shares and effective usage.
func (f *fairShare) weighClassic(at int, shares, effective float64) {
	if f.factors[at] = 0; shares > 0 {
		f.factors[at] = math.Exp2(-effective / shares)
	}
	parent := &f.associations[at]
	for _, child := range parent.children {
		part, usage := f.associations[child].shares/max(1, parent.childShares), 0.0
		if f.usage[root] > 0 {
			usage = f.usage[child] / f.usage[root]
		}
		if at != root {
			usage += (effective - usage) * part
		}
		f.weighClassic(child, shares*part, usage)
	}
}

// levelFairShare is Fair Tree's S/U among siblings. It is rounded so that equal usage, reached by different sums, ties.
func (f *fairShare) levelFairShare(at int) float64 {
	a := &f.associations[at]
	switch {
	case a.shares == 0:
		return 0
	case f.usage[at] <= 0:
		return math.Inf(1)
	}
	return float64(float32(a.shares / f.associations[a.parent].childShares * f.usage[a.parent] / f.usage[at]))
}

// rankAll ranks the users at and below some siblings, the best first. Tied says that the first shares the last rank given.
// It reports whether that still holds, as it does if there was no user.
func (f *fairShare) rankAll(siblings []int, tied bool) bool {
	slices.SortFunc(siblings, func(a, b int) int { return cmp.Compare(f.standing[b], f.standing[a]) })
	for len(siblings) > 0 {
		equal := 1
		for equal < len(siblings) && f.standing[siblings[equal]] == f.standing[siblings[0]] {
			equal++
		}
		var below []int
		unranked := f.unranked
		for _, at := range siblings[:equal] {
			switch {
			case f.associations[at].isUser:
				if !tied {
					f.rank = f.unranked
				}
				f.factors[at], tied = float64(f.rank)/float64(len(f.leafOf)), true
				f.unranked--
			case equal == 1:
				below = f.order[at]
			default:
				below = append(below, f.order[at]...)
			}
		}
		if len(below) > 0 {
			tied = f.rankAll(below, tied)
		}
		tied, siblings = tied && f.unranked == unranked, siblings[equal:]
	}
	return tied
}
