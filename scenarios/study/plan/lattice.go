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

// within reports whether a is in b's family and no larger on any axis.
func (l *lattice) within(a, b point) bool {
	for axis := range l.lengths {
		if l.step(a, axis) > l.step(b, axis) {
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
func (l *lattice) sweep(values []float32, visit func(line []float32, stride int, stepLength float32)) {
	for axis, length := range l.lengths {
		stride := l.strides[axis]
		for block := 0; block < len(values); block += stride * length {
			visit(values[block:block+stride*length], stride, 1/float32(length))
		}
	}
}

// spread turns distances at some points into each point's distance from the nearest of them, where a whole axis is 1.
// Steps in one direction are free: down if the points are fleets too small, and up if they are large enough.
func (l *lattice) spread(distances []float32, freeDown bool) {
	l.sweep(distances, func(line []float32, stride int, up float32) {
		var down float32
		if !freeDown {
			up, down = down, up
		}
		for i := stride; i < len(line); i++ {
			line[i] = min(line[i], line[i-stride]+up)
		}
		for i := len(line) - stride - 1; i >= 0; i-- {
			line[i] = min(line[i], line[i+stride]+down)
		}
	})
}

// accumulate turns each point's count into the sum over those within it.
func (l *lattice) accumulate(counts []float32) {
	l.sweep(counts, func(line []float32, stride int, _ float32) {
		for i := stride; i < len(line); i++ {
			line[i] += line[i-stride]
		}
	})
}
