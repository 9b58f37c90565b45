package fast

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/sim"
)

type classKey struct {
	// The claims begin with so many pods of a kind. If they go on with others, mix is their shape.
	kind     *kind
	count    int
	mix      *sim.JobShape
	priority int32
}

// class is the waiting claims that would all fail if one did, nominations aside.
type class struct {
	branch
	classKey
	line   *line
	claims int
	// settled are those of them with no ticket, by serial.
	settled []*claim

	// holders includes every node that has room for one of the pods. For a lone pod, its line's roomy nodes count too.
	holders nodeSet
	// stirred is whether that room may be enough, and listed whether the line knows.
	stirred, listed bool
	// failedAt is the count of changes when a claim last failed. Room for its first pods does not settle a mix.
	failedAt int
}

func (k *classKey) isLone() bool { return k.count == 1 && k.mix == nil }

func (c *class) mayUse(node *fit.Node) {
	c.holders.add(node)
	if c.stirred = true; !c.listed {
		c.listed, c.line.stirred = true, append(c.line.stirred, c)
	}
}

// copies returns how many of a class's first pods a node has room for.
func (s *Scheduler) copies(c *class, node *fit.Node) int {
	if !c.line.reach.Uses(node) {
		return 0
	}
	return s.nodes.Headroom(node, c.priority, c.line.preempts).Copies(c.kind.Kind)
}

// hasRoom reports whether the fleet has room for the first pods of a class's claim, if need be by preemption.
func (s *Scheduler) hasRoom(c *class) bool {
	return s.holdersSuffice(c) || c.isLone() && slices.ContainsFunc(c.line.roomy.nodes, func(node *fit.Node) bool { return s.copies(c, node) > 0 })
}

func (s *Scheduler) holdersSuffice(c *class) bool {
	if !c.stirred {
		return false
	}
	missing := c.count
	for i, node := range slices.Backward(c.holders.nodes) {
		copies := s.copies(c, node)
		if missing -= copies; missing <= 0 {
			return true
		}
		if copies == 0 {
			c.holders.removeAt(i)
		}
	}
	c.stirred = false
	return false
}

// search returns the index of the first settled claim from a serial on.
func (c *class) search(serial int64) int {
	if len(c.settled) == 0 || c.settled[0].Serial >= serial {
		return 0
	}
	if c.settled[len(c.settled)-1].Serial < serial {
		return len(c.settled)
	}
	at, _ := slices.BinarySearchFunc(c.settled, serial, func(other *claim, serial int64) int { return cmp.Compare(other.Serial, serial) })
	return at
}

func (c *class) insert(settling *claim) {
	c.settled = slices.Insert(c.settled, c.search(settling.Serial), settling)
	c.summarize()
}

// remove closes the gap from the nearer end, which is nearly always the front.
func (c *class) remove(leaving *claim) {
	if at := c.search(leaving.Serial); at < len(c.settled)/2 {
		copy(c.settled[1:], c.settled[:at])
		c.settled = c.settled[1:]
	} else {
		c.settled = slices.Delete(c.settled, at, at+1)
	}
	c.summarize()
}
