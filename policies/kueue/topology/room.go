package topology

import (
	"math"
	"slices"
)

// Room is what is free in each leaf of a tree. Amounts are vectors, with a place for each kind of resource.
type Room struct {
	tree  *Tree
	kinds int
	free  []int64
	// recent holds the leaves that changed last, so that a Gauge need look at no others.
	recent  [256]int32
	changes uint64
	order   []int32 // Scratch.
	chosen  []int32
}

// NewRoom returns a tree's room with nothing free.
func NewRoom(tree *Tree, kinds int) *Room {
	return &Room{tree: tree, kinds: kinds, free: make([]int64, kinds*len(tree.Leaves))}
}

// Add frees so many times an amount in a leaf or, if times is negative, takes it.
func (r *Room) Add(leaf int32, amount []int64, times int64) {
	for kind, each := range amount {
		r.free[int(leaf)*r.kinds+kind] += each * times
	}
	r.recent[r.changes%uint64(len(r.recent))] = leaf
	r.changes++
}

// Copies returns how many times a leaf holds an amount.
func (r *Room) Copies(leaf int32, amount []int64) int64 {
	copies := int64(math.MaxInt32)
	for kind, each := range amount {
		if each > 0 {
			copies = min(copies, r.free[int(leaf)*r.kinds+kind]/each)
		}
	}
	return max(copies, 0)
}

// Gauge counts how many pods of one kind each domain of a Room holds.
type Gauge struct {
	room   *Room
	pod    []int64
	barred []bool
	counts []int64 // By domain.
	seen   uint64
}

// Gauge returns a gauge for pods that ask for an amount. Barred, unless nil, marks the leaves that are closed to them.
func (r *Room) Gauge(pod []int64, barred []bool) *Gauge {
	return &Gauge{room: r, pod: slices.Clone(pod), barred: barred}
}

func (g *Gauge) update() {
	r := g.room
	if g.counts == nil || r.changes-g.seen > uint64(min(len(r.recent), len(r.tree.Leaves))) {
		if g.counts == nil {
			g.counts = make([]int64, len(r.tree.domains))
		}
		for leaf := range r.tree.Leaves {
			g.recount(int32(leaf))
		}
		g.seen = r.changes
	}
	for ; g.seen < r.changes; g.seen++ {
		g.recount(r.recent[g.seen%uint64(len(r.recent))])
	}
}

func (g *Gauge) recount(leaf int32) {
	if g.barred != nil && g.barred[leaf] {
		return
	}
	gained := g.room.Copies(leaf, g.pod) - g.counts[leaf]
	for at := leaf; gained != 0 && at != noDomain; at = g.room.tree.domains[at].parent {
		g.counts[at] += gained
	}
}
