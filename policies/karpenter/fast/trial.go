package fast

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/sim"
)

// trial packs pods on paper: the pending ones, those of marked nodes, and those of some candidates.
type trial struct {
	trials     int
	candidates []*node
	// queue has the pods in order. A pending pod stands for the rest of its line too.
	queue []*karpenter.Pod
	// hosts are the nodes that were given a pod, and claims the new nodes that would be needed.
	hosts  []*node
	claims []*claim
	// rooms has, by NodePool, what is left of its limits in the trial roomed.
	rooms  [][]int64
	roomed int
	// unsorted is whether a claim has gained a pod since they were put in order.
	unsorted bool
	spare    []sim.PoolID
	sum      amounts
}

// claim is a node to be, of any offer that holds its pods.
type claim struct {
	pool   *nodePool
	offers []sim.PoolID
	terms
	amounts
	first int64 // The serial of its first pod.
	// freeGPUs is the most that any of its offers has left.
	freeGPUs units.Milli
}

// obstacle is why some nodes cannot be consolidated.
type obstacle uint8

const (
	none obstacle = iota
	noRoom
	stillBooting
	severalNodes
	noneCheaper
	spotToSpotOff
	tooFewSpotTypes
)

func packedFirst(a, b *karpenter.Pod) int {
	if a.Shape != b.Shape {
		if order := karpenter.LargerFirst(a.Shape, b.Shape); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.Serial, b.Serial)
}

// try packs the pods. With candidates, it stops at the first thing that rules out their consolidation.
func (e *engine) try(candidates []*node) obstacle {
	e.gather(candidates)
	for at := 0; at < len(e.queue); {
		p := e.queue[at]
		size, moved := e.sizeOf(p.Shape), p.Node != nil && !p.Node.Marked()
		if size.begun != e.trials {
			size.begun, size.next, size.failed = e.trials, [2]int{}, false
		}
		if !size.failed && (p.Node != nil || p.Provisionable()) {
			if host := e.seat(size, moved); host == nil {
				size.failed = !e.join(size) && !e.claim(size, p.Serial)
			} else if moved && host.Booting {
				return stillBooting
			}
		}
		switch {
		case candidates != nil && size.failed && p.Node != nil:
			return noRoom
		case candidates != nil && len(e.claims) > 1:
			return severalNodes
		case p.Next == nil || size.failed:
			at++
		default:
			to := at
			for ; to+1 < len(e.queue) && packedFirst(e.queue[to+1], p.Next) < 0; to++ {
				e.queue[to] = e.queue[to+1]
			}
			e.queue[to] = p.Next
		}
	}
	return none
}

func (e *engine) gather(candidates []*node) {
	e.trials++
	e.candidates, e.queue, e.hosts, e.claims = candidates, e.queue[:0], e.hosts[:0], e.claims[:0]
	for _, line := range e.Lines() {
		e.queue = append(e.queue, line.First)
	}
	for _, nodes := range [...][]*node{candidates, e.marked} {
		for _, n := range nodes {
			n.excluded = e.trials
			for _, p := range n.Pods {
				if !p.Terminating && (n.guarded == 0 || e.movable(p)) {
					e.queue = append(e.queue, p)
				}
			}
		}
	}
	slices.SortFunc(e.queue, packedFirst)
}

// movable reports whether a pod can be expected to leave its node.
func (e *engine) movable(p *karpenter.Pod) bool {
	return !e.Shielded(p) && (len(p.Budgets) == 0 || len(p.Budgets) == 1 && !forbidsAll(&p.Budgets[0].Spec))
}

func forbidsAll(spec *policyv1.PodDisruptionBudgetSpec) bool {
	is := func(given *intstr.IntOrString, text string) bool { return given != nil && given.String() == text }
	return is(spec.MaxUnavailable, "0") || is(spec.MaxUnavailable, "0%") || is(spec.MinAvailable, "100%")
}

// seat puts a pod on the first node that has room. One that is moved off a candidate passes over those that have not settled.
func (e *engine) seat(size *size, moved bool) *node {
	nodes, next, now := e.open, &size.next[0], e.Now()
	if size.gpus > 0 {
		nodes = e.roomy
	}
	if moved {
		next = &size.next[1]
	}
	for at := max(*next, size.next[0]); at < len(nodes); at++ {
		n := nodes[at]
		free := &n.free
		if n.drafted == e.trials {
			free = &n.draft
		}
		if !free.covers(&size.amounts) || !size.allowed[n.ID.Pool] || n.excluded == e.trials || moved && n.settles > now && n.pool.ConsolidateAfter != karpenter.Never {
			continue
		}
		if n.drafted != e.trials {
			n.drafted, e.hosts = e.trials, append(e.hosts, n)
			n.draft.set(free)
		}
		n.draft.add(&size.amounts, -1)
		*next = at
		return n
	}
	*next = len(nodes)
	return nil
}

// join adds a pod to the claim with the fewest pods that can take it. The sort is unstable, and must be that of the real code.
func (e *engine) join(size *size) bool {
	if e.unsorted {
		slices.SortFunc(e.claims, func(a, b *claim) int { return a.pods - b.pods })
		e.unsorted = false
	}
	for _, c := range e.claims {
		if c.freeGPUs < size.gpus {
			continue
		}
		e.sum.set(&c.amounts)
		e.sum.add(&size.amounts, +1)
		e.spare = e.spare[:0]
		for _, id := range c.offers {
			if size.allowed[id] && e.offers[id].room.covers(&e.sum) {
				e.spare = append(e.spare, id)
			}
		}
		if len(e.spare) > 0 {
			c.offers, e.spare, c.terms, e.unsorted = e.spare, c.offers, c.and(size.terms), true
			c.set(&e.sum)
			e.noteFreeGPUs(c)
			return true
		}
	}
	return false
}

func (e *engine) noteFreeGPUs(c *claim) {
	c.freeGPUs = 0
	for _, id := range c.offers {
		c.freeGPUs = max(c.freeGPUs, e.offers[id].room.gpus-c.gpus)
	}
}

// claim opens one for a pod, in the first NodePool that can take it.
func (e *engine) claim(size *size, serial int64) bool {
	e.workOutRooms()
	for _, pool := range e.byWeight {
		room, limited := e.rooms[pool.Index], false
		e.spare = e.spare[:0]
		for _, id := range pool.offers {
			if offer := &e.offers[id]; !e.Market[id].Available || !size.allowed[id] || !offer.room.covers(&size.amounts) {
				continue
			} else if within(offer.charges, room) {
				e.spare = append(e.spare, id)
			} else {
				limited = true
			}
		}
		if limited && e.candidates == nil {
			e.Fire(karpenter.Limit)
		}
		if len(e.spare) == 0 {
			continue
		}
		// A claim takes from each limit the most that it could come to, but nothing from that on nodes.
		for i := range len(room) - change(false, pool.limitsNodes) {
			var most int64
			for _, id := range e.spare {
				most = max(most, e.offers[id].charges[i])
			}
			room[i] -= most
		}
		c := e.newClaim()
		c.pool, c.offers, e.spare, c.terms, c.first = pool, e.spare, c.offers, pool.and(size.terms), serial
		c.set(&amounts{extended: e.nothing()})
		c.add(&size.amounts, +1)
		e.noteFreeGPUs(c)
		return true
	}
	return false
}

func (e *engine) nothing() []int64 { return make([]int64, len(e.Fleet.Extended)) }

// newClaim uses again one of an earlier trial's, if it can.
func (e *engine) newClaim() *claim {
	last := len(e.claims)
	if e.claims, e.unsorted = slices.Grow(e.claims, 1)[:last+1], true; e.claims[last] == nil {
		e.claims[last] = new(claim)
	}
	return e.claims[last]
}

func within(charges, room []int64) bool {
	for i, amount := range charges {
		if amount > room[i] {
			return false
		}
	}
	return true
}

func (e *engine) workOutRooms() {
	if e.roomed == e.trials {
		return
	}
	e.roomed, e.rooms = e.trials, slices.Grow(e.rooms[:0], len(e.pools))[:len(e.pools)]
	for i, pool := range e.pools {
		e.rooms[i] = append(e.rooms[i][:0], pool.room...)
	}
	for _, n := range e.candidates {
		charge(e.rooms[n.pool.Index], e.offers[n.ID.Pool].charges, -1)
	}
}
