package fast

import (
	"math"

	"github.com/rackcast/rackcast/policies/kube/fit"
)

// branch is a class's place in a digital search tree, in which classes of like size lie together.
// A trace may have a shape for every job, and a search passes over those that are too large or too late.
type branch struct {
	parent   *class
	children [2]*class
	// least and earliest are the smallest size of a waiting pod and the lowest settled serial, here and below.
	least    fit.Size
	earliest int64
}

// plant adds a class that has no claims yet. It stays for the rest of the run.
func plant(root **class, c *class) {
	c.least, c.earliest = fit.Unmeetable, math.MaxInt64
	for path := c.kind.Locality(); *root != nil; path <<= 1 {
		c.parent, root = *root, &(*root).children[path>>63]
	}
	*root = c
}

// summarize follows a class's gaining or losing its first claim or its first settled one.
func (c *class) summarize() {
	for ; c != nil; c = c.parent {
		least, earliest := fit.Unmeetable, int64(math.MaxInt64)
		if c.claims > 0 {
			least = c.kind.Size()
		}
		if len(c.settled) > 0 {
			earliest = c.settled[0].Serial
		}
		for _, child := range c.children {
			if child != nil {
				least, earliest = least.Min(child.least), min(earliest, child.earliest)
			}
		}
		if least == c.least && earliest == c.earliest {
			return
		}
		c.least, c.earliest = least, earliest
	}
}

// eachIn yields the tree's classes that have claims and whose first pod fits some room. It reports whether it came to the end.
func (c *class) eachIn(room *fit.Room, yield func(*class) bool) bool {
	if c == nil || !room.Covers(c.least) {
		return true
	}
	if c.claims > 0 && room.Holds(c.kind.Kind) && !yield(c) {
		return false
	}
	return c.children[0].eachIn(room, yield) && c.children[1].eachIn(room, yield)
}

// seeker looks for the first settled claim with a serial from one number up to, but not including, another.
type seeker struct {
	from, to int64
	// changes is the trial's count. A class that has failed at this count would fail again.
	changes int
	first   *claim
}

func (k *seeker) consider(c *class) {
	if at := c.search(k.from); at < len(c.settled) && c.settled[at].Serial < k.to && c.failedAt != k.changes {
		k.first = c.settled[at]
		k.to = k.first.Serial
	}
}

// descend considers the classes of a tree whose first pod fits some room.
func (k *seeker) descend(c *class, room *fit.Room) {
	if c == nil || c.earliest >= k.to || !room.Covers(c.least) {
		return
	}
	if room.Holds(c.kind.Kind) {
		k.consider(c)
	}
	sooner, later := c.children[0], c.children[1]
	if sooner != nil && later != nil && later.earliest < sooner.earliest {
		sooner, later = later, sooner
	}
	k.descend(sooner, room)
	k.descend(later, room)
}
