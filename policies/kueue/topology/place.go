package topology

import (
	"cmp"
	"slices"
)

// Mode is how strictly a set of pods wants to be close together.
type Mode uint8

// The modes of a request.
const (
	// Unconstrained fills the leaves with the least room.
	Unconstrained Mode = iota
	// Required needs one domain of the level.
	Required
	// Preferred tries that level, then each wider one, then several of the widest.
	Preferred
)

// Share is so many pods in one leaf.
type Share struct{ Leaf, Pods int32 }

// Place chooses leaves for so many pods and appends them to shares, in order. It takes nothing from the room.
func (g *Gauge) Place(shares []Share, pods int, mode Mode, level int) ([]Share, bool) {
	g.update()
	r, need := g.room, int64(pods)
	lowest := len(r.tree.Levels) - 1
	if mode == Unconstrained {
		level = lowest
	}
	home := g.tightest(r.tree.byLevel[level], need)
	for ; home == noDomain && mode == Preferred && level > 0; home = g.tightest(r.tree.byLevel[level], need) {
		level--
	}

	switch {
	case home != noDomain:
		r.chosen = append(r.chosen[:0], home)
	case mode == Required || g.total() < need:
		return shares, false
	default:
		g.choose(g.withRoom(r.order[:0], r.tree.byLevel[level]), need, mode)
	}
	for ; level < lowest; level++ {
		children := r.order[:0]
		for _, chosen := range r.chosen {
			children = g.withRoom(children, r.tree.domains[chosen].children)
		}
		g.choose(children, need, mode)
	}

	start := len(shares)
	for _, leaf := range r.chosen {
		taken := min(need, g.counts[leaf])
		shares, need = append(shares, Share{leaf, int32(taken)}), need-taken
	}
	slices.SortFunc(shares[start:], func(a, b Share) int { return cmp.Compare(a.Leaf, b.Leaf) })
	return shares, true
}

// tightest returns the first of the domains that hold the pods with the least to spare, or noDomain.
func (g *Gauge) tightest(domains span, need int64) int32 {
	best := int32(noDomain)
	for at := domains.first; at < domains.end; at++ {
		if count := g.counts[at]; count == need {
			return at
		} else if count > need && (best == noDomain || count < g.counts[best]) {
			best = at
		}
	}
	return best
}

func (g *Gauge) total() (pods int64) {
	widest := g.room.tree.byLevel[0]
	for _, count := range g.counts[widest.first:widest.end] {
		pods += count
	}
	return pods
}

func (g *Gauge) withRoom(list []int32, domains span) []int32 {
	for at := domains.first; at < domains.end; at++ {
		if g.counts[at] > 0 {
			list = append(list, at)
		}
	}
	return list
}

// choose picks domains that together hold the pods: the fewest, the last of them the tightest,
// or else those with the least room. All but the last are filled.
func (g *Gauge) choose(domains []int32, need int64, mode Mode) {
	direction := -1
	if mode == Unconstrained {
		direction = +1
	}
	slices.SortFunc(domains, func(a, b int32) int {
		return cmp.Or(direction*cmp.Compare(g.counts[a], g.counts[b]), cmp.Compare(a, b))
	})
	filled := 0
	for ; g.counts[domains[filled]] < need; filled++ {
		need -= g.counts[domains[filled]]
	}
	last := domains[filled]
	for _, other := range domains[filled:] {
		if count := g.counts[other]; count >= need && count < g.counts[last] {
			last = other
		}
	}
	g.room.order, g.room.chosen = domains, append(append(g.room.chosen[:0], domains[:filled]...), last)
}
