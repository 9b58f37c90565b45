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
	// lone and gangs are the roots of two trees: the classes of one pod, and the others. Waiting counts those with claims.
	lone, gangs *class
	waiting     int
	// stirred are the classes whose holders may suffice.
	stirred []*class
	// roomy are nodes that have gained room, of which the lone classes have not been told one by one.
	roomy nodeSet
	// stretches cover every serial, in order, while there are settled claims. Between instants there is one.
	stretches []*ticket
	settled   int
}

func (s *Scheduler) gain(node *fit.Node) {
	if len(s.active) > 0 {
		s.gained = append(s.gained, node)
	}
}

// catchUp tells the lines of the nodes that have gained room.
func (s *Scheduler) catchUp() {
	if len(s.gained) == 0 {
		return
	}
	for _, l := range s.active {
		for _, node := range s.gained {
			if l.reach.Uses(node) {
				s.stir(l, l.gangs, node)
				l.roomy.add(node)
			}
		}
		// A search goes through the nodes or through the classes, so take whichever are fewer.
		if len(l.roomy.nodes) > l.waiting {
			for _, node := range l.roomy.nodes {
				s.stir(l, l.lone, node)
			}
			l.roomy.clear()
		}
	}
	s.gained = s.gained[:0]
}

// stir makes a node a holder of those classes of a tree whose first pod it has room for.
func (s *Scheduler) stir(l *line, tree *class, node *fit.Node) {
	if tree != nil && tree.least != fit.Unmeetable {
		tree.eachIn(s.nodes.Headroom(node, l.priority, l.preempts), func(c *class) bool {
			c.mayUse(node)
			return true
		})
	}
}

// firstHopeful returns the first of a line's settled claims, within a range of serials, that an attempt might help.
func (s *Scheduler) firstHopeful(l *line, from, to int64) *claim {
	s.catchUp()
	k := seeker{from: from, to: to, changes: s.changes}
	for i, c := range slices.Backward(l.stirred) {
		if s.holdersSuffice(c) {
			k.consider(c)
			continue
		}
		last := len(l.stirred) - 1
		c.listed, l.stirred[i] = false, l.stirred[last]
		l.stirred = l.stirred[:last]
	}
	for i, node := range slices.Backward(l.roomy.nodes) {
		room := s.nodes.Headroom(node, l.priority, l.preempts)
		if fitsNone := l.lone.eachIn(room, func(*class) bool { return false }); fitsNone || !l.reach.Uses(node) {
			l.roomy.removeAt(i)
		} else {
			k.descend(l.lone, room)
		}
	}
	return k.first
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

// joinClass gives a claim the class of its like, if some are waiting or it has just failed.
func (s *Scheduler) joinClass(c *claim, failed bool) {
	key, ok := s.classKey(c)
	if !ok {
		return
	}
	class := s.classes[key]
	switch {
	case class != nil && class.claims > 0:
		class.claims++
	case !failed:
		return
	default:
		if class == nil {
			class = s.newClass(key)
		}
		s.startWaiting(class)
	}
	c.class = class
}

func (s *Scheduler) newClass(key classKey) *class {
	lk := lineKey{key.priority, key.kind.preempts, key.kind.Reach}
	if s.byKey[lk] == nil {
		s.byKey[lk] = &line{lineKey: lk}
	}
	c := &class{classKey: key, line: s.byKey[lk]}
	if s.classes[key] = c; c.isLone() {
		plant(&c.line.lone, c)
	} else {
		plant(&c.line.gangs, c)
	}
	return c
}

// startWaiting gives a class its first claim, which has just failed.
func (s *Scheduler) startWaiting(c *class) {
	l := c.line
	if l.waiting++; l.waiting == 1 {
		s.active = append(s.active, l)
	}
	c.claims = 1
	if c.summarize(); !c.isLone() { // A lone pod has shown that no node has room for it.
		s.nodes.EachHolder(c.kind.Kind, c.priority, l.preempts, c.mayUse)
	}
}

func (s *Scheduler) leaveClass(c *class) {
	if c.claims--; c.claims > 0 {
		return
	}
	c.summarize()
	c.holders.clear()
	l := c.line
	if l.waiting--; l.waiting == 0 {
		l.roomy.clear()
		s.active = slices.DeleteFunc(s.active, func(other *line) bool { return other == l })
	}
}
