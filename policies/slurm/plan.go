package slurm

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// slot is a time, counted in backfill's resolution.
type slot int64

const never slot = math.MaxInt64 / 4

// plan is one cycle's promises. Each is of whole nodes, as Slurm's are.
type plan struct {
	forecast
	window units.Time
	// now and latest bound when a promise may begin.
	now, latest slot
	// diaries and spans are by pool and node.
	diaries [][]diary
	spans   [][][]span
	written []sim.NodeID
	// steps holds how the pods that could start change at each slot from now on.
	steps      []int32
	candidates []candidate
}

// diary sums up a node's promises: when the first begins, when the last ends, and the longest gap between two.
type diary struct{ first, tail, gap slot }

var emptyDiary = diary{first: never}

type span struct{ from, to slot }

// candidate is a node that could take some pods at any slot from one to another, inclusive.
type candidate struct {
	span
	node sim.NodeID
	pods int32
}

func (p *plan) init(s *site, endOf func(*sim.Job) units.Time) {
	pools := len(s.Fleet.Pools)
	p.forecast = forecast{resolution: s.backfill.resolution, endOf: endOf, known: map[demand]*readiness{}, releases: make([][]releases, pools)}
	p.window, p.diaries, p.spans = s.backfill.window, make([][]diary, pools), make([][][]span, pools)
}

func (p *plan) begin(c *sim.Cluster) {
	p.cluster, p.now, p.latest = c, slot(c.Now()/p.resolution), slot((c.Now()+p.window)/p.resolution)
	for _, node := range p.written {
		p.diaries[node.Pool][node.Number], p.spans[node.Pool][node.Number] = emptyDiary, p.spans[node.Pool][node.Number][:0]
	}
	p.written = p.written[:0]
	for pool := range p.diaries {
		for len(p.diaries[pool]) < len(c.Nodes(sim.PoolID(pool))) {
			p.diaries[pool], p.spans[pool] = append(p.diaries[pool], emptyDiary), append(p.spans[pool], nil)
		}
	}
}

// freeUntil reports whether a node is promised to no job before a time.
func (p *plan) freeUntil(node sim.NodeID, end units.Time) bool {
	first := p.diaries[node.Pool][node.Number].first
	return first == never || end <= units.Time(first)*p.resolution
}

// reserve promises a job the first nodes that can take it at the earliest time, unless that is past the window.
func (p *plan) reserve(job *sim.JobShape, length units.Time) bool {
	slots := max(1, slot((length+p.resolution-1)/p.resolution))
	ready := p.readinessFor(job)
	missing := int32(min(job.Pods, ready.capacity))
	start := p.survey(ready, missing, slots)
	if start > p.latest {
		return false
	}
	for i := 0; missing > 0; i++ {
		if c := &p.candidates[i]; c.from <= start && start <= c.to {
			p.write(c.node, span{start, start + slots})
			missing -= c.pods
		}
	}
	return true
}

// survey returns the first slot at which so many pods can start, and leaves their nodes among the candidates, in order.
func (p *plan) survey(ready *readiness, pods int32, slots slot) slot {
	p.candidates = p.candidates[:0]
	// No later slot is of interest once enough nodes are known that are free for good by then.
	bound := bounder{latest: p.latest, missing: pods, times: p.steps[:0], now: p.now}
	for _, pool := range ready.pools {
		diaries, spans := p.diaries[pool.id][:len(pool.from)], p.spans[pool.id]
		for number, from := range pool.from {
			d := &diaries[number]
			if from = max(from, p.now); from > bound.latest || d.tail > bound.latest && from+slots > d.first && d.gap < slots {
				continue
			}
			node := sim.NodeID{Pool: pool.id, Number: int32(number)}
			if from+slots <= d.first && d.first != never || d.gap >= slots {
				for _, promise := range spans[number] {
					if from+slots <= promise.from {
						p.candidates = append(p.candidates, candidate{span{from, promise.from - slots}, node, pool.copies})
					}
					from = max(from, promise.to)
				}
			}
			if from = max(from, d.tail); from <= bound.latest {
				p.candidates = append(p.candidates, candidate{span{from, never}, node, pool.copies})
				bound.add(from, pool.copies)
			}
		}
	}
	p.steps = bound.times
	return p.earliest(pods, bound.latest)
}

// earliest sweeps over the candidates for the first slot, up to a last, at which they have room for so many pods.
func (p *plan) earliest(pods int32, last slot) slot {
	first := never
	for i := range p.candidates {
		first = min(first, p.candidates[i].from)
	}
	if first > last || pods == 1 {
		return first
	}
	p.steps = slices.Grow(p.steps[:0], int(last-first)+2)[:last-first+2]
	clear(p.steps)
	for i := range p.candidates {
		if c := &p.candidates[i]; c.from <= last {
			p.steps[c.from-first] += c.pods
			p.steps[min(c.to, last)-first+1] -= c.pods
		}
	}
	for i, step := range p.steps {
		if pods -= step; pods <= 0 {
			return first + slot(i)
		}
	}
	return never
}

// bounder finds the slot by which some nodes have room for a job.
type bounder struct {
	now, latest slot
	missing     int32
	// times has, for each pod of those that can start soonest, its slot from now, in order.
	times []int32
}

func (b *bounder) add(from slot, pods int32) {
	const mostSorted = 64 // Beyond that the bound would cost more than it saves.
	if b.missing > mostSorted {
		return
	}
	at := int32(from - b.now)
	for range pods {
		if b.missing > 0 {
			b.missing, b.times = b.missing-1, append(b.times, at)
		} else if from == b.latest {
			return
		}
		i := len(b.times) - 1
		for ; i > 0 && b.times[i-1] > at; i-- {
			b.times[i] = b.times[i-1]
		}
		if b.times[i] = at; b.missing == 0 {
			b.latest = b.now + slot(b.times[len(b.times)-1])
		}
	}
}

func (p *plan) write(node sim.NodeID, promise span) {
	spans := &p.spans[node.Pool][node.Number]
	if len(*spans) == 0 {
		p.written = append(p.written, node)
	}
	at := len(*spans)
	for at > 0 && (*spans)[at-1].from > promise.from {
		at--
	}
	*spans = slices.Insert(*spans, at, promise)
	d := diary{first: (*spans)[0].from, tail: (*spans)[0].from}
	for _, s := range *spans {
		d.gap, d.tail = max(d.gap, s.from-d.tail), s.to
	}
	p.diaries[node.Pool][node.Number] = d
}
