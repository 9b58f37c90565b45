package plan

import "slices"

// point numbers a fleet in a lattice.
type point int

const nowhere point = -1

// lattice is every fleet of a plan: one grid of pool sizes for each family, which is a choice on all the other axes.
// Sizes are ordered within a family, and families are not.
type lattice struct {
	// lengths and strides are by size axis, and grid is the number of points in a family.
	lengths, strides []int
	grid             int
	// fromZero marks the axes that start with no nodes. A fleet without a pool cuts and routes jobs differently
	// from one with a little of it, so neither says anything of the other.
	fromZero []bool
	// byCost has every point, the cheapest first, and rank has each one's place in it. A larger size never ranks lower.
	byCost []point
	rank   []int32
	gpus   []float64
}

func (l *lattice) family(p point) int { return int(p) / l.grid }

// step returns which of an axis's sizes a point has.
func (l *lattice) step(p point, axis int) int { return int(p) / l.strides[axis] % l.lengths[axis] }

// moved returns the point so many steps along an axis, or at its end.
func (l *lattice) moved(p point, axis, steps int) point {
	from := l.step(p, axis)
	return p + point((min(max(from+steps, 0), l.lengths[axis]-1)-from)*l.strides[axis])
}

func (l *lattice) top(family int) point { return point((family+1)*l.grid - 1) }

// within reports whether a has b's family and pools, and is no larger on any axis.
func (l *lattice) within(a, b point) bool {
	for axis := range l.lengths {
		if at, other := l.step(a, axis), l.step(b, axis); at > other || l.fromZero[axis] && at == 0 && other > 0 {
			return false
		}
	}
	return l.family(a) == l.family(b)
}

// below returns the points one step smaller on one axis, the dearest first.
func (l *lattice) below(p point) (neighbours []point) {
	for axis := range l.lengths {
		if lower := l.moved(p, axis, -1); lower != p {
			neighbours = append(neighbours, lower)
		}
	}
	slices.SortFunc(neighbours, func(a, b point) int { return int(l.rank[b] - l.rank[a]) })
	return neighbours
}

// sweep calls visit, axis by axis, with each block of values in which neighbours along that axis are stride apart.
// Those before first are of fleets without the axis's pool.
func (l *lattice) sweep(values []float32, visit func(block []float32, stride, first int)) {
	for axis, length := range l.lengths {
		stride, first := l.strides[axis], 0
		if l.fromZero[axis] {
			first = stride
		}
		for block := range slices.Chunk(values, stride*length) {
			visit(block, stride, first)
		}
	}
}

// aShade is less than any step.
const aShade = 0.5

// spread turns distances at some points into each point's distance from the nearest of them, in GPUs.
// Steps in one direction are free: down if the points are fleets too small, and up if they are large enough.
func (l *lattice) spread(distances []float32, freeDown bool) {
	l.sweep(distances, func(block []float32, stride, first int) {
		var down float32
		up := max(1, float32(l.gpus[stride]-l.gpus[0]))
		if !freeDown {
			up, down = down, up
		}
		cost := func(step float32, lower int) float32 {
			if lower < first {
				return step + aShade
			}
			return step
		}
		for i := range len(block) - stride {
			block[i+stride] = min(block[i+stride], block[i]+cost(up, i))
		}
		for i := len(block) - stride - 1; i >= 0; i-- {
			block[i] = min(block[i], block[i+stride]+cost(down, i))
		}
	})
}

// accumulate turns each point's count into the sum over those within it.
func (l *lattice) accumulate(counts []float32) {
	l.sweep(counts, func(block []float32, stride, first int) {
		for i := first + stride; i < len(block); i++ {
			block[i] += block[i-stride]
		}
	})
}
