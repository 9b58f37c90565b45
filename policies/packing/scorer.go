// Package packing has the placements that know more than one node at a time: the workload's shapes, or the fleet's topology.
package packing

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// room is what is free on a node, or would be.
type room struct {
	pool sim.PoolID
	sim.Resources
	devices []uint16
}

// measure is a way to judge nodes by the GPUs that will go unused on them.
type measure interface {
	// waste is in thousandths of a GPU.
	waste(*room) float64
	// cost ranks a change in waste that leaves a room. The lowest wins, and then the lowest order.
	cost(gained float64, after *room) int64
	order(index int) uint32
}

// scorer puts each pod where a measure's cost is least. It remembers each node's cost for each shape until the node changes.
type scorer struct {
	measure
	nodes   []scoredNode
	offsets []int // By pool.
	// tables are shared by the shapes whose IDs are equal modulo their number.
	tables    []table
	seen      uint64
	pencilled []sim.NodeID
	// changes lists the last nodes to change, after so many that were dropped.
	changes []int32
	dropped int
	trial   room
}

type scoredNode struct {
	id    sim.NodeID
	order uint32
	// waste is its present one, or NaN.
	waste float64
}

// table ranks the nodes for one shape, as a tournament whose leaves are its second half.
type table struct {
	pod     *sim.PodShape
	changes int
	bids    []bid
}

type bid struct {
	cost  int64
	order uint32
	node  int32
}

const noRoom = math.MaxInt64

func better(a, b bid) bid {
	if b.cost < a.cost || b.cost == a.cost && b.order < a.order {
		return b
	}
	return a
}

func newScorer(fleet *sim.Fleet, m measure) sim.Placement {
	s := &scorer{measure: m}
	for id, pool := range fleet.Pools {
		s.offsets = append(s.offsets, len(s.nodes))
		for number := range pool.MostNodes() {
			node := sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)}
			s.nodes = append(s.nodes, scoredNode{node, m.order(len(s.nodes)), math.NaN()})
		}
	}
	const mostBids = 1 << 22
	s.tables = make([]table, max(1, min(1024, mostBids/max(1, len(s.nodes)))))
	return sim.Placement{Pick: s.pick, Share: func(space *sim.Space, node sim.NodeID, pod *sim.PodShape) sim.Device {
		_, device := s.best(space, node, pod, s.wasteOn(space, node))
		return device
	}}
}

func (s *scorer) touch(node sim.NodeID) {
	index := s.offsets[node.Pool] + int(node.Number)
	if s.nodes[index].waste, s.changes = math.NaN(), append(s.changes, int32(index)); len(s.changes) > 2*len(s.nodes) {
		s.dropped, s.changes = s.dropped+len(s.nodes), slices.Delete(s.changes, 0, len(s.nodes))
	}
}

// follow learns what has changed since the last pod.
func (s *scorer) follow(space *sim.Space) {
	var remembered bool
	if s.seen, remembered = space.Changes(s.seen, s.touch); !remembered {
		for _, node := range s.nodes {
			s.touch(node.id)
		}
	}
	_, pencilled := space.Planning()
	if len(pencilled) == 0 { // The last plan has been rubbed out.
		for _, node := range s.pencilled {
			s.touch(node)
		}
		s.pencilled = s.pencilled[:0]
	}
	for _, slot := range pencilled[min(len(s.pencilled), len(pencilled)):] {
		s.touch(slot.Node)
		s.pencilled = append(s.pencilled, slot.Node)
	}
}

func (s *scorer) pick(space *sim.Space, pod *sim.PodShape, accept sim.Filter) (sim.NodeID, bool) {
	if len(s.nodes) == 0 {
		return sim.NoNode, false
	}
	s.follow(space)
	bids := s.rank(space, pod)
	best := bids[1]
	if best.cost != noRoom && accept != nil && !accept(s.nodes[best.node].id) {
		best.cost = noRoom
		for _, b := range bids[len(s.nodes):] {
			if b.cost != noRoom && better(best, b) == b && accept(s.nodes[b.node].id) {
				best = b
			}
		}
	}
	return s.nodes[best.node].id, best.cost != noRoom
}

// rank brings a shape's table up to date.
func (s *scorer) rank(space *sim.Space, pod *sim.PodShape) []bid {
	t, count := &s.tables[pod.ID%len(s.tables)], len(s.nodes)
	if now := s.dropped + len(s.changes); t.pod != pod || now-t.changes > count {
		t.pod, t.changes, t.bids = pod, now, slices.Grow(t.bids[:0], 2*count)[:2*count]
		for index := range s.nodes {
			t.bids[count+index] = s.bid(space, index, pod)
		}
		for at := count - 1; at > 0; at-- {
			t.bids[at] = better(t.bids[2*at], t.bids[2*at+1])
		}
	}
	for _, index := range s.changes[t.changes-s.dropped:] {
		at := count + int(index)
		for t.bids[at] = s.bid(space, int(index), pod); at > 1; at /= 2 {
			t.bids[at/2] = better(t.bids[at&^1], t.bids[at|1])
		}
	}
	t.changes = s.dropped + len(s.changes)
	return t.bids
}

func (s *scorer) bid(space *sim.Space, index int, pod *sim.PodShape) bid {
	node := &s.nodes[index]
	b := bid{noRoom, node.order, int32(index)}
	if space.Holds(node.id, pod) {
		if math.IsNaN(node.waste) {
			node.waste = s.wasteOn(space, node.id)
		}
		b.cost, _ = s.best(space, node.id, pod, node.waste)
	}
	return b
}

func (s *scorer) wasteOn(space *sim.Space, node sim.NodeID) float64 {
	s.trial = room{node.Pool, space.Free(node), append(s.trial.devices[:0], space.DevicesFree(node)...)}
	return s.waste(&s.trial)
}

// best returns the cost of a pod on a node that holds it and, for a share, the device that gives it.
func (s *scorer) best(space *sim.Space, node sim.NodeID, pod *sim.PodShape, before float64) (least int64, chosen sim.Device) {
	r, wanted := &s.trial, pod.Request.Unsliced()
	*r = room{node.Pool, space.Free(node), append(r.devices[:0], space.DevicesFree(node)...)}
	r.GPU, r.CPU, r.Memory = r.GPU-pod.Request.GPU, r.CPU-pod.Request.CPU, r.Memory-pod.Request.Memory
	if wanted == 0 || wanted >= units.Whole {
		for device, free := range r.devices {
			if wanted > 0 && units.Milli(free) == units.Whole {
				r.devices[device], wanted = 0, wanted-units.Whole
			}
		}
		return s.cost(s.waste(r)-before, r), 0
	}
	least = noRoom
	for device, free := range r.devices {
		if units.Milli(free) >= wanted && !slices.Contains(r.devices[:device], free) {
			r.devices[device] -= uint16(wanted)
			if cost := s.cost(s.waste(r)-before, r); cost < least {
				least, chosen = cost, sim.Device(device)
			}
			r.devices[device] = free
		}
	}
	return least, chosen
}
