package slurm

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/sim"
)

const blockNodes = 16

// block bounds what some nodes offer one demand, so that a survey can pass over them. Promises and starts
// only take away, so within a cycle its bounds stay true, if ever looser, until they are measured again.
type block struct {
	// No node is free for good before late, nor for longer than gap between promises, nor in such a gap before early.
	late, gap, early slot
	seen             int // By which survey.
}

// survey is the search for the earliest start of one job.
type survey struct {
	number int
	slots  slot
	// last is the latest start of interest: the window's end, or that by which enough nodes are known to be free for good.
	last slot
	// soonest has when each of the pods that can do so soonest is free for good, in order, and missing how many it lacks.
	soonest    []slot
	missing    int32
	candidates []candidate
	// steps holds how the pods that could start change at each slot.
	steps []int32
}

// candidate is a node that could take some pods at any slot from one to another, inclusive.
type candidate struct {
	span
	node sim.NodeID
	pods int32
}

// earliestStart returns the first slot at which so many pods can start, or one past the window. It leaves their nodes as the candidates, in order.
func (p *plan) earliestStart(ready *readiness, pods int32, slots slot) slot {
	s := &p.survey
	s.number, s.slots, s.last, s.missing, s.soonest, s.candidates = s.number+1, slots, p.latest, pods, s.soonest[:0], s.candidates[:0]
	if ready.cycle != p.cycle {
		ready.cycle, ready.reach = p.cycle, p.now
		for i := range ready.pools {
			pool := &ready.pools[i]
			pool.blocks = pool.blocks[:0]
			for _, from := range pool.floors {
				pool.blocks = append(pool.blocks, block{late: from})
			}
		}
	}
	// Looking ever further, from where the last such job found room, keeps the blocks that are opened few.
	for reach, stride := ready.reach, slot(1); ; stride *= 2 {
		next := never
		for i := range ready.pools {
			pool := &ready.pools[i]
			for at := range pool.blocks {
				b := &pool.blocks[at]
				if b.opens(slots) <= min(reach, s.last) && b.seen != s.number {
					if p.measure(pool, at); b.opens(slots) <= min(reach, s.last) {
						p.lookInside(pool, at)
					}
				}
				if b.seen != s.number {
					next = min(next, b.opens(slots))
				}
			}
		}
		if reach = next + stride - 1; next > s.last {
			break
		}
	}
	start := s.earliest(pods)
	if s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return start < c.from || c.to < start }); pods == 1 && start != never {
		ready.reach = start
	}
	slices.SortFunc(s.candidates, func(a, b candidate) int {
		return cmp.Or(int(a.node.Pool-b.node.Pool), int(a.node.Number-b.node.Number))
	})
	return start
}

// opens returns a slot before which no job of a length can start in the block.
func (b *block) opens(slots slot) slot {
	if b.gap >= slots {
		return min(b.late, b.early)
	}
	return b.late
}

func (p *plan) nodesOf(pool *poolReadiness, block int) ([]slot, []diary) {
	first := block * blockNodes
	froms := pool.from[first:min(first+blockNodes, len(pool.from))]
	return froms, p.diaries[pool.id][first:][:len(froms)]
}

// measure makes a block's bounds tight. It has no branch to mispredict, and mostly saves a look inside.
func (p *plan) measure(pool *poolReadiness, at int) {
	froms, diaries := p.nodesOf(pool, at)
	floor, late, gap, now := never, never, slot(0), p.now
	for i, from := range froms {
		d := &diaries[i]
		floor, late, gap = min(floor, from), min(late, max(from, d.tail)), max(gap, d.gap, min(d.first, d.tail)-max(from, now))
	}
	pool.blocks[at], pool.floors[at] = block{late: late, gap: gap, early: floor}, floor
}

func (p *plan) lookInside(pool *poolReadiness, at int) {
	s := &p.survey
	froms, diaries := p.nodesOf(pool, at)
	pool.blocks[at].seen = s.number
	for i, from := range froms {
		d, node := &diaries[i], sim.NodeID{Pool: pool.id, Number: int32(at*blockNodes + i)}
		if from = max(from, p.now); max(min(d.first, d.tail)-from, d.gap) >= s.slots {
			s.addGaps(p.spans[pool.id][node.Number], from, node, pool.copies)
		}
		if from = max(from, d.tail); from <= s.last {
			s.candidates = append(s.candidates, candidate{span{from, never}, node, pool.copies})
			s.tighten(from, pool.copies)
		}
	}
}

func (s *survey) addGaps(promises []span, from slot, node sim.NodeID, pods int32) {
	for _, promise := range promises {
		if from+s.slots <= promise.from && from <= s.last {
			if s.candidates = append(s.candidates, candidate{span{from, promise.from - s.slots}, node, pods}); s.missing+int32(len(s.soonest)) == 1 {
				s.tighten(from, pods) // A lone pod needs no other node to be free at the same time.
			}
		}
		from = max(from, promise.to)
	}
}

// tighten takes note of a node that has room for some pods from a slot on.
func (s *survey) tighten(from slot, pods int32) {
	const mostSorted = 64 // Beyond that the bound would cost more than it saves.
	for ; pods > 0 && s.missing <= mostSorted && (s.missing > 0 || from < s.last); pods-- {
		if s.missing > 0 {
			s.missing, s.soonest = s.missing-1, append(s.soonest, from)
		}
		i := len(s.soonest) - 1
		for ; i > 0 && s.soonest[i-1] > from; i-- {
			s.soonest[i] = s.soonest[i-1]
		}
		if s.soonest[i] = from; s.missing == 0 {
			s.last = s.soonest[len(s.soonest)-1]
		}
	}
}

// earliest sweeps over the candidates for the first slot at which they have room for so many pods.
func (s *survey) earliest(pods int32) slot {
	first := never
	for i := range s.candidates {
		first = min(first, s.candidates[i].from)
	}
	if first > s.last || pods == 1 {
		return first
	}
	s.steps = append(s.steps[:0], make([]int32, s.last-first+2)...)
	for i := range s.candidates {
		if c := &s.candidates[i]; c.from <= s.last {
			s.steps[c.from-first] += c.pods
			s.steps[min(c.to, s.last)-first+1] -= c.pods
		}
	}
	for i, step := range s.steps {
		if pods -= step; pods <= 0 {
			return first + slot(i)
		}
	}
	return never
}
