package fast

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/sim"
)

// lines groups the claims that have failed.
type lines struct {
	byKey   map[lineKey]*line
	active  []*line
	classes map[classKey]*class
	// gained are the nodes that have more room than the lines know of.
	gained []*fit.Node
	wave   []*ticket
}

// lineKey is all that decides which events wake a claim, and how much room a node has for it.
type lineKey struct {
	priority int32
	preempts bool
	reach    *fit.Reach
}

// line is the classes that have one key.
type line struct {
	lineKey
	// classes are in order of GPUs for each pod. Those stirred may have room.
	classes, stirred []*class
	// stretches cover every serial, in order, while there are settled claims. Between instants there is one.
	stretches []*ticket
	settled   int
}

func (s *Scheduler) gain(node *fit.Node) {
	if len(s.active) > 0 {
		s.gained = append(s.gained, node)
	}
}

// catchUp stirs the classes whose pods fit a node that has gained room.
func (s *Scheduler) catchUp() {
	for _, node := range s.gained {
		for _, l := range s.active {
			if !l.reach.Uses(node) {
				continue
			}
			room := s.nodes.Headroom(node, l.priority, l.preempts)
			for _, c := range l.classes {
				if c.gpus > max(0, room.GPUs()) {
					break
				}
				if room.Holds(c.kind.Kind) {
					c.mayUse(node)
				}
			}
		}
	}
	s.gained = s.gained[:0]
}

// firstHopeful returns the first of a line's settled claims, within a range of serials, that an attempt might help.
func (s *Scheduler) firstHopeful(l *line, from, to int64) (first *claim) {
	s.catchUp()
	for i := 0; i < len(l.stirred); {
		c := l.stirred[i]
		if !s.hasRoom(c) {
			last := len(l.stirred) - 1
			c.listed, l.stirred[i] = false, l.stirred[last]
			l.stirred = l.stirred[:last]
			continue
		}
		if at := c.search(from); at < len(c.settled) && c.settled[at].Serial < to && c.failedAt != s.changes {
			first = c.settled[at]
			to = first.Serial
		}
		i++
	}
	return first
}

// failThrough parks the part of a stretch up to and including a serial, and leaves the rest ready.
func (s *Scheduler) failThrough(stretch *ticket, serial int64) {
	if serial < stretch.from {
		s.makeReady(stretch)
		return
	}
	l := stretch.line
	at := slices.Index(l.stretches, stretch)
	if serial < stretch.to-1 {
		rest := s.newTicket(l.priority, stretch.history)
		rest.line, rest.from, rest.to, stretch.to = l, serial+1, stretch.to, serial+1
		l.stretches = slices.Insert(l.stretches, at+1, rest)
		s.makeReady(rest)
	}
	s.park(stretch, s.nodes.Scope(l.reach).Refusals)
	s.join(l, at)
	s.join(l, at-1)
}

// join makes one of a stretch and the next, if the queue cannot tell them apart.
func (s *Scheduler) join(l *line, at int) {
	if at < 0 || at+1 >= len(l.stretches) || !alike(l.stretches[at], l.stretches[at+1]) {
		return
	}
	l.stretches[at].to = l.stretches[at+1].to
	s.discard(l.stretches[at+1])
	l.stretches = slices.Delete(l.stretches, at+1, at+2)
}

func alike(a, b *ticket) bool {
	return a.isParked() && b.isParked() && a.tried == b.tried && a.failures == b.failures && a.refusals == b.refusals
}

// settle has a parked claim give up its ticket, if its line's will serve.
func (s *Scheduler) settle(c *claim) {
	l, t := c.class.line, c.ticket
	switch {
	case t.failures < s.mostFailures():
		return
	case l.settled == 0:
		t.claim, t.line, t.to = nil, l, math.MaxInt64
		l.stretches = append(l.stretches, t)
	case alike(t, l.stretches[slices.IndexFunc(l.stretches, func(stretch *ticket) bool { return c.Serial < stretch.to })]):
		s.discard(t)
	default:
		return
	}
	c.ticket = nil
	c.class.insert(c)
	l.settled++
}

func (s *Scheduler) unsettle(c *claim) {
	c.class.remove(c)
	l := c.class.line
	if l.settled--; l.settled == 0 {
		for _, stretch := range l.stretches {
			s.discard(stretch)
		}
		l.stretches = l.stretches[:0]
	}
}

// classKey returns what a claim shares with all those that fail when it does, unless it is one of a kind.
func (s *Scheduler) classKey(c *claim) (key classKey, ok bool) {
	leader := c.Pods[0]
	job := leader.Job
	key = classKey{kind: s.kind(leader.Shape), priority: job.Priority, count: 1}
	for key.count < len(c.Pods) && c.Pods[key.count].Shape == leader.Shape {
		key.count++
	}
	if key.count < len(c.Pods) {
		key.mix = job.Grant.Shape.Gang
		unlike := func(set sim.PodSet) bool { return set.Pod.Template != leader.Shape.Template }
		if len(c.Pods) != key.mix.Pods || slices.ContainsFunc(key.mix.Sets, unlike) {
			return key, false
		}
	}
	return key, job.Grant.Nodes == nil
}

// joinClass gives a claim the class of its like, if there is one or it is to be made.
func (s *Scheduler) joinClass(c *claim, create bool) {
	key, ok := s.classKey(c)
	if !ok {
		return
	}
	if c.class = s.classes[key]; c.class == nil {
		if !create {
			return
		}
		c.class = s.newClass(key)
	}
	c.class.claims++
}

func (s *Scheduler) newClass(key classKey) *class {
	lk := lineKey{key.priority, key.kind.preempts, key.kind.Reach}
	l := s.byKey[lk]
	if l == nil {
		l = &line{lineKey: lk}
		s.byKey[lk], s.active = l, append(s.active, l)
	}
	c := &class{classKey: key, gpus: key.kind.GPUs(), line: l, failedAt: -1}
	at, _ := slices.BinarySearchFunc(l.classes, c.gpus, func(other *class, gpus int64) int { return int(other.gpus - gpus) })
	s.classes[key], l.classes = c, slices.Insert(l.classes, at, c)
	if key.count > 1 || key.mix != nil { // A single pod has just shown that no node has room for it.
		for _, node := range s.nodes.All() {
			if s.copies(c, node) > 0 {
				c.mayUse(node)
			}
		}
	}
	return c
}

func (s *Scheduler) leaveClass(c *class) {
	if c.claims--; c.claims > 0 {
		return
	}
	l := c.line
	delete(s.classes, c.classKey)
	if l.classes, l.stirred = without(l.classes, c), without(l.stirred, c); len(l.classes) == 0 {
		delete(s.byKey, l.lineKey)
		s.active = without(s.active, l)
	}
}

func without[T comparable](list []T, item T) []T {
	if at := slices.Index(list, item); at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}
