package sim

import (
	"math/bits"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// nodeIndex files a pool's open nodes by their free GPUs, in thousandths.
type nodeIndex struct {
	levels   []*level
	occupied bitset
}

// level is the nodes with one amount of GPU free.
type level struct {
	nodes bitset
	count int
	// ceilings bound what is free on each 64 nodes, so that a search passes over
	// those whose GPUs are stranded. They rise as nodes join, and fall when a search fails.
	ceilings []ceiling
}

type ceiling struct {
	cpu    units.Milli
	memory units.Bytes
}

func (c *ceiling) raise(r *room) { c.cpu, c.memory = max(c.cpu, r.cpu), max(c.memory, r.memory) }

func (x *nodeIndex) add(number int, r *room) {
	x.levels = extend(x.levels, int(r.gpu)+1)
	l := x.levels[r.gpu]
	if l == nil {
		l = new(level)
		x.levels[r.gpu] = l
	}
	if l.count++; l.count == 1 {
		x.occupied.add(int(r.gpu))
	}
	l.nodes.add(number)
	l.ceilings = extend(l.ceilings, number>>6+1)
	l.ceilings[number>>6].raise(r)
}

func (x *nodeIndex) remove(number int, r *room) {
	l := x.levels[r.gpu]
	if l.count--; l.count == 0 {
		x.occupied.remove(int(r.gpu))
	}
	l.nodes.remove(number)
}

func (x *nodeIndex) clone() nodeIndex {
	levels := make([]*level, len(x.levels))
	for free := x.occupied.next(0); free != none; free = x.occupied.next(free + 1) {
		l := x.levels[free]
		levels[free] = &level{l.nodes.clone(), l.count, slices.Clone(l.ceilings)}
	}
	return nodeIndex{levels, x.occupied.clone()}
}

// nextHolder returns the first node from a given number on that has
// exactly so much GPU free and holds the request, or none.
func (p *poolSpace) nextHolder(free, from int, request *Resources) int {
	l := p.index.levels[free]
	for word := l.nodes.nextWord(from >> 6); word != none; word = l.nodes.nextWord(word + 1) {
		if c := l.ceilings[word]; c.cpu < request.CPU || c.memory < request.Memory {
			continue
		}
		members := l.nodes.words[word]
		if from > word<<6 {
			members &= ^uint64(0) << (from & 63)
		}
		var seen ceiling
		for rest := members; rest != 0; rest &= rest - 1 {
			number := word<<6 + bits.TrailingZeros64(rest)
			if p.holds(int32(number), request) {
				return number
			}
			seen.raise(&p.rooms[number])
		}
		if members == l.nodes.words[word] {
			l.ceilings[word] = seen
		}
	}
	return none
}
