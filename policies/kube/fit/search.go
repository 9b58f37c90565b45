package fit

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// scratch is reused by each search.
type scratch struct {
	room    Room
	outlook outlook
	window  []span
	members []*Node
	part    Scope
	bests   []contender
	victims []Resident
}

// Search is a scan of a scope, round the fleet from a position, that stops when it has found enough nodes.
type Search struct {
	Scope         *Scope
	Start, Enough int
	Priority      int32
}

// Found is the outcome of a search.
type Found struct {
	// Node is the best of those found, or nil. Ties go to the first.
	Node *Node
	// Next is the position of the first that was left out for being one too many, or Exhausted.
	Next int
	// Swayed is whether taints or affinity, as preferences, told the nodes found apart.
	Swayed bool
}

// Exhausted means that a search went round the whole fleet.
const Exhausted = -1

// Position returns where a node that is present comes in the order. It is valid after a search.
func (node *Node) Position() int { return node.position }

// Best finds the node with the highest score among those with room for a pod.
func (n *Nodes) Best(kind *Kind, search *Search) Found {
	found := Found{Next: n.scan(n.fittingView(kind), search)}
	switch {
	case len(n.window) == 0:
	case len(kind.Reach.tiers) == 1:
		found.Node = n.order[n.first(kind.fitting, nil).position]
	default:
		found.Node, found.Swayed = n.bestOfTiers(kind, search.Start), len(n.bests) > 1
	}
	return found
}

// EachHolder visits every node that has Headroom for a pod, and perhaps others or some twice.
func (n *Nodes) EachHolder(kind *Kind, priority int32, preempting bool, visit func(*Node)) {
	search := &Search{Scope: n.Scope(kind.Reach), Enough: n.present, Priority: priority}
	visitAll := func(v *view) {
		n.scan(v, search)
		for node := range n.inWindow {
			visit(node)
		}
	}
	if visitAll(n.fittingView(kind)); preempting {
		visitAll(n.preemptingView(kind, priority))
	}
}

func (n *Nodes) inWindow(yield func(*Node) bool) {
	for _, s := range n.window {
		for rest := s.nodes; rest != 0; rest &= rest - 1 {
			if !yield(n.order[s.block*blockSize+bits.TrailingZeros64(rest)]) {
				return
			}
		}
	}
}

// scan fills the window with the first so many members of a view, and returns the position of the next.
func (n *Nodes) scan(v *view, search *Search) (next int) {
	spans, wanted := search.Scope.spans, search.Enough
	if n.window = n.window[:0]; len(spans) == 0 {
		return Exhausted
	}
	startBlock, startBit := locate(search.Start)
	at := startBlock
	if at >= len(spans) || spans[at].block != startBlock {
		at = sort.Search(len(spans), func(i int) bool { return spans[i].block >= startBlock })
	}
	// The first span is visited twice if the start divides it.
	ahead := uint64(math.MaxUint64)
	if at < len(spans) && spans[at].block == startBlock {
		ahead = -startBit
	}
	for step := 0; step <= len(spans); step, at = step+1, at+1 {
		if at == len(spans) {
			at = 0
		}
		index, nodes := spans[at].block, spans[at].nodes
		b := &n.blocks[index]
		if v.vacancy != anyNode && b.vacant[v.vacancy] == 0 {
			continue
		}
		p := &v.pages[index]
		if p.seen != b.changes {
			n.refresh(v, index)
		}
		if nodes &= p.members; step == 0 {
			nodes &= ahead
		} else if step == len(spans) {
			nodes &^= ahead
		}
		if kept := nodes & b.nominated; kept != 0 && !v.preempting {
			nodes &^= n.keptFrom(v.kind, search.Priority, span{index, kept})
		}
		if count := bits.OnesCount64(nodes); count > wanted {
			extra := nodes
			for range wanted {
				extra &= extra - 1
			}
			if wanted > 0 {
				n.window = append(n.window, span{index, nodes &^ extra})
			}
			return index*blockSize + bits.TrailingZeros64(extra)
		} else if count > 0 {
			wanted -= count
			n.window = append(n.window, span{index, nodes})
		}
	}
	return Exhausted
}

// keptFrom returns those of some nodes whose nominees leave no room for a pod.
func (n *Nodes) keptFrom(kind *Kind, priority int32, nominated span) (kept uint64) {
	for rest := nominated.nodes; rest != 0; rest &= rest - 1 {
		if !n.RoomFor(n.order[nominated.block*blockSize+bits.TrailingZeros64(rest)], priority, nil).Holds(kind) {
			kept |= rest & -rest
		}
	}
	return kept
}

// contender is the best node of a tier.
type contender struct {
	rank     rank
	position int
	taste
}

// first returns the first of the best nodes in the window, among a set if one is given. With none, its rank is the worst.
func (n *Nodes) first(v *view, among []uint64) contender {
	found := contender{rank: worst}
	for _, s := range n.window {
		p := &v.pages[s.block]
		if among != nil {
			s.nodes &= among[s.block]
		}
		if s.nodes == 0 || !p.best.less(found.rank) {
			continue
		}
		if p.leaders == 0 {
			p.best, p.leaders = p.bestOf(p.members)
		}
		best, leaders := p.best, p.leaders&s.nodes
		if leaders == 0 && best.less(found.rank) {
			best, leaders = p.bestOf(s.nodes)
		}
		if best.less(found.rank) {
			found.rank, found.position = best, s.block*blockSize+bits.TrailingZeros64(leaders)
		}
	}
	return found
}

func (n *Nodes) bestOfTiers(kind *Kind, start int) *Node {
	var greatest taste
	n.bests = n.bests[:0]
	for _, tier := range kind.Reach.tiers {
		if best := n.first(kind.fitting, tier.nodes); best.rank != worst {
			best.taste = tier.taste
			n.bests = append(n.bests, best)
		}
	}
	if slices.ContainsFunc(n.bests, func(c contender) bool { return !c.rank.isLate() }) {
		n.bests = slices.DeleteFunc(n.bests, func(c contender) bool { return c.rank.isLate() })
	}
	for _, best := range n.bests {
		greatest.raise(best.taste)
	}
	var winner, soonest int
	highest := int64(math.MinInt64)
	for _, best := range n.bests {
		score := math.MaxInt64 - int64(best.rank.high) + kind.tasteScore(best.taste, greatest)
		if turn := (best.position - start + n.present) % n.present; score > highest || score == highest && turn < soonest {
			winner, soonest, highest = best.position, turn, score
		}
	}
	return n.order[winner]
}
