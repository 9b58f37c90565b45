package packing

import (
	"slices"

	"github.com/rackcast/rackcast/sim"
)

// span is a run of one pool's nodes.
type span struct {
	pool       sim.PoolID
	first, end int
}

// closest keeps a gang's pods in as few and as narrow domains as it can.
type closest struct {
	// widths has the sizes of each pool's domains, from one node to all of them.
	widths [][]int
	// The pod being placed, and how many pods are left, with it.
	space  *sim.Space
	pod    *sim.PodShape
	accept sim.Filter
	left   int
}

// Topology places a gang in the tightest of the narrowest domains that hold it, and a single pod by best fit.
func Topology(fleet *sim.Fleet, _ []sim.Demand) sim.Placement {
	c := &closest{}
	for _, pool := range fleet.Pools {
		widths := []int{1, max(1, pool.MostNodes())}
		for _, domain := range pool.Domains {
			widths = append(widths, min(domain.Nodes, widths[1]))
		}
		slices.Sort(widths)
		c.widths = append(c.widths, slices.Compact(widths))
	}
	return sim.Placement{Pick: c.pick}
}

func (c *closest) pick(space *sim.Space, pod *sim.PodShape, accept sim.Filter) (sim.NodeID, bool) {
	job, placed := space.Planning()
	if job.Pods == 1 {
		return space.Fullest(pod, accept)
	}
	c.space, c.pod, c.accept, c.left = space, pod, accept, job.Pods-len(placed)
	if len(placed) > 0 {
		last := placed[len(placed)-1].Node
		for level, width := range c.widths[last.Pool] {
			first := int(last.Number) / width * width
			if around := (span{last.Pool, first, first + width}); c.room(around, 1) > 0 {
				return c.descend(around, level), true
			}
		}
	}

	var best span
	bestLevel, bestRoom := 0, 0
	for _, pool := range pod.Pools {
		all := span{pool, 0, space.Nodes(pool)}
		for level, width := range c.widths[pool] {
			domain, room := c.choose(all, width)
			if room < c.left && level < len(c.widths[pool])-1 {
				continue
			}
			if narrower := domain.end-domain.first < best.end-best.first; room > 0 && (bestRoom < c.left && room > bestRoom || room >= c.left && narrower) {
				best, bestLevel, bestRoom = domain, level, room
			}
			break
		}
	}
	if bestRoom == 0 {
		return sim.NoNode, false
	}
	return c.descend(best, bestLevel), true
}

// descend returns the node to start on, in a domain that has room.
func (c *closest) descend(domain span, level int) sim.NodeID {
	for _, width := range slices.Backward(c.widths[domain.pool][:level]) {
		domain, _ = c.choose(domain, width)
	}
	return sim.NodeID{Pool: domain.pool, Number: int32(domain.first)}
}

// choose returns the tightest part of a domain that holds the pods that are left, or else the roomiest.
func (c *closest) choose(domain span, width int) (best span, bestRoom int) {
	for first := domain.first / width * width; first < domain.end && bestRoom != c.left; first += width {
		part := span{domain.pool, max(first, domain.first), min(first+width, domain.end)}
		if room := c.room(part, 2*c.left); bestRoom < c.left && room > bestRoom || room >= c.left && room < bestRoom {
			best, bestRoom = part, room
		}
	}
	return best, bestRoom
}

// room counts the pods that a domain holds, and stops soon after it reaches most.
func (c *closest) room(domain span, most int) (pods int) {
	for number := domain.first; number < domain.end && pods < most; number++ {
		node := sim.NodeID{Pool: domain.pool, Number: int32(number)}
		if copies := c.space.Copies(node, c.pod, most); copies > 0 && (c.accept == nil || c.accept(node)) {
			pods += copies
		}
	}
	return pods
}
