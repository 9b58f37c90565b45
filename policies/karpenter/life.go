package karpenter

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

const (
	// patience is how long a consolidation waits for its replacement.
	patience = 10 * units.Minute
	// leastDrain is how long Karpenter takes over even an empty node.
	leastDrain = 5 * units.Second
)

// Method is a way to consolidate. A pass tries them in this order.
type Method uint8

// The methods.
const (
	Emptiness Method = iota
	MultiNode
	SingleNode
	Methods = int(iota)
)

func (m Method) String() string { return [...]string{"emptiness", "multi-node", "single-node"}[m] }

// lives is what nodes are waiting for.
type lives struct {
	// expiring has, by NodePool, its nodes in order of launch.
	expiring [][]*Node
	commands []command
	draining []*Node
}

// command is a consolidation whose nodes are not yet deleted.
type command struct {
	method Method
	nodes  []*Node
	// replacement may be nil.
	replacement *Node
	started     units.Time
}

func (k *Controller) node(id sim.NodeID) *Node {
	if nodes := k.nodes[id.Pool]; int(id.Number) < len(nodes) {
		return nodes[id.Number]
	}
	return nil
}

func (k *Controller) add(id sim.NodeID) *Node {
	k.nodeSerial++
	node := &Node{Offer: &k.Offers[id.Pool], ID: id, Serial: k.nodeSerial, Launched: k.now, Booting: true}
	_, node.Slot = k.slots.Get()
	for len(k.nodes[id.Pool]) <= int(id.Number) {
		k.nodes[id.Pool] = append(k.nodes[id.Pool], nil)
	}
	if k.nodes[id.Pool][id.Number] = node; node.Managed {
		if k.managed++; node.NodePool.ExpireAfter != Never {
			k.expiring[node.NodePool.Index] = append(k.expiring[node.NodePool.Index], node)
		}
	}
	k.engine.NodeChanged(node, Added)
	return node
}

func (k *Controller) initialize(node *Node) {
	node.Booting = false
	k.engine.NodeChanged(node, Initialized)
}

// follow takes in a node's new state, whoever brought it about.
func (k *Controller) follow(actual *sim.Node) {
	node, state := k.node(actual.ID), actual.State()
	if node == nil {
		if state != sim.Open {
			return
		}
		node = k.add(actual.ID)
	}
	switch {
	case state == sim.Absent:
		if node.Gone, k.nodes[node.ID.Pool][node.ID.Number] = true, nil; node.Managed {
			k.managed--
		}
		k.window.release(&node.phase)
		k.engine.NodeChanged(node, Removed)
		k.slots.Put(node.Slot)
	case state == sim.Draining:
		k.markDeleted(node)
	case node.Booting:
		k.initialize(node)
	case !node.Marked():
		node.Down = state == sim.Cordoned
		k.engine.NodeChanged(node, Flagged)
	}
}

// Launch plays the cloud: of the pools that a claim allows, it takes spot before on-demand, and then the cheapest. It returns nil if none has a node.
func (k *Controller) Launch(allowed []sim.PoolID) *Node {
	best := sim.PoolID(-1)
	for _, id := range allowed {
		if k.controls.Launchable(id) > 0 && (best < 0 || k.prefers(id, best)) {
			best = id
		}
	}
	if best < 0 {
		k.Fire(NoCapacity)
		return nil
	}
	k.Fire(Launch)
	k.figures.Launches++
	k.stayAwake(k.linger)
	return k.add(k.controls.Launch(best))
}

func (k *Controller) prefers(a, b sim.PoolID) bool {
	if spot := k.Offers[a].Spot; spot != k.Offers[b].Spot {
		return spot
	}
	return cmp.Or(cmp.Compare(k.Market[a].Price, k.Market[b].Price), cmp.Compare(a, b)) < 0
}

// Consolidate taints nodes and, if replace is true, launches one in the given pools. They are deleted once that has booted.
func (k *Controller) Consolidate(method Method, nodes []*Node, replace bool, pools []sim.PoolID) {
	for _, node := range nodes {
		node.Tainted = true
		k.cordon(node)
		k.engine.NodeChanged(node, Flagged)
	}
	started := command{method: method, nodes: slices.Clone(nodes), started: k.now}
	if replace {
		if started.replacement = k.Launch(pools); started.replacement == nil {
			k.rollBack(started)
			return
		}
	}
	k.commands = append(k.commands, started)
}

func (k *Controller) cordon(node *Node) {
	if k.window.hold(&node.phase, k.now); !k.controls.Cordons(node.ID) {
		k.controls.Cordon(node.ID)
	}
}

func (k *Controller) rollBack(given command) {
	k.Fire(RollBack)
	k.stayAwake(k.linger)
	for _, node := range given.nodes {
		if !node.Deleting {
			k.controls.Uncordon(node.ID)
			k.window.release(&node.phase)
			node.Tainted, node.Down = false, k.controls.Node(node.ID).State() == sim.Cordoned
			k.engine.NodeChanged(node, Flagged)
		}
	}
}

func (k *Controller) markDeleted(node *Node) {
	if !node.Deleting {
		node.Deleting, node.deleted = true, k.now
		k.window.hold(&node.phase, k.now)
		k.engine.NodeChanged(node, Deleted)
	}
}

// terminate deletes a node's claim, which starts its drain.
func (k *Controller) terminate(node *Node) {
	if k.markDeleted(node); node.Booting {
		k.controls.Drain(node.ID, 0)
		return
	}
	k.cordon(node)
	k.stayAwake(k.linger)
	k.draining = append(k.draining, node)
}

// age does what has come due in the lives of nodes.
func (k *Controller) age() {
	for i, nodes := range k.expiring {
		for ; len(nodes) > 0 && (nodes[0].Deleting || nodes[0].Launched+nodes[0].NodePool.ExpireAfter <= k.now); nodes = nodes[1:] {
			if !nodes[0].Deleting {
				k.Fire(Expiry)
				k.figures.Expired.Nodes++
				k.terminate(nodes[0])
			}
		}
		k.expiring[i] = nodes
	}
	if len(k.commands) > 0 {
		k.commands = slices.DeleteFunc(k.commands, k.carryOut)
	}
	if len(k.draining) > 0 {
		k.draining = slices.DeleteFunc(k.draining, k.drain)
	}
}

// carryOut reports whether a command is over.
func (k *Controller) carryOut(given command) bool {
	if next := given.replacement; next != nil && next.Booting {
		over := next.Gone || k.now-given.started > patience
		if over {
			k.rollBack(given)
		}
		return over
	}
	given.nodes = slices.DeleteFunc(given.nodes, func(node *Node) bool { return node.Deleting })
	k.credit(given)
	for _, node := range given.nodes {
		node.consolidated = true
		k.terminate(node)
	}
	return true
}

// drain evicts those of a node's pods that it may, and reports whether the node is in the cloud's hands.
func (k *Controller) drain(node *Node) bool {
	if node.Gone || k.controls.Node(node.ID).State() == sim.Draining {
		return true
	}
	left, deadline := false, node.deleted+node.NodePool.DrainLimit
	for _, p := range node.Pods {
		switch grace := manifests.GraceOf(p.Shape); {
		case p.Terminating:
		case !k.Blocks(p) || k.now+grace >= deadline:
			k.evict(p, min(grace, max(0, deadline-k.now)))
		default:
			left = true
		}
	}
	if left || k.now < node.deleted+leastDrain {
		return false
	}
	k.controls.Drain(node.ID, 0)
	return true
}

// nextInLives returns when age next has something to do, if nothing changes.
func (k *Controller) nextInLives() units.Time {
	next := units.Forever
	consider := func(at units.Time) {
		if at > k.now {
			next = min(next, at)
		}
	}
	for _, nodes := range k.expiring {
		if len(nodes) > 0 {
			consider(nodes[0].Launched + nodes[0].NodePool.ExpireAfter)
		}
	}
	if len(k.commands) > 0 {
		consider(k.commands[0].started + patience + units.Second)
	}
	for _, node := range k.draining {
		consider(node.deleted + leastDrain)
		for _, p := range node.Pods {
			if !p.Terminating {
				consider(p.Started + p.Shield)
				consider(node.deleted + node.NodePool.DrainLimit - manifests.GraceOf(p.Shape))
			}
		}
	}
	return next
}
