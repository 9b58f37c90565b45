// Package spot says when a provider takes nodes back, and when it has none to give.
package spot

import (
	"math"
	"math/rand/v2"

	"github.com/rackcast/rackcast/models/faults"
	"github.com/rackcast/rackcast/models/units"
)

// Notices is the warning that each cloud documents.
var Notices = map[string]units.Time{"aws": 2 * units.Minute, "gcp": 30 * units.Second, "azure": 30 * units.Second}

// Market is the supply of one type of node in one zone.
type Market struct {
	Notice units.Time
	// Lifetime is a node's mean time until it is taken back.
	Lifetime units.Time
	// Together is the chance that one event takes each node. At zero, nodes go one by one.
	Together float64
	// Shortage is the mean time after an event for which no node can be had.
	Shortage units.Time
	// Gaps, if Period is not zero, replace all chance: they take every node, and come again in each period.
	Gaps []Gap
	// Stocks, if given, take their place. The first is at time zero.
	Stocks []Stock
	Period units.Time
}

// Stock is how many nodes can be had in all, from a time on.
type Stock struct {
	At    units.Time
	Nodes int
}

// Hazard returns the rate at which a job on so many of its nodes is interrupted.
func (m *Market) Hazard(nodes int) faults.Rate {
	switch {
	case nodes == 0:
		return 0
	case len(m.Stocks) > 0:
		return m.stockHazard(nodes)
	case m.Lifetime == 0:
		return m.tracedHazard()
	case m.Together == 0:
		return faults.Every(m.Lifetime) * faults.Rate(nodes)
	}
	return faults.Every(m.Lifetime) * faults.Rate((1-math.Pow(1-m.Together, float64(nodes)))/m.Together)
}

func (m *Market) tracedHazard() faults.Rate {
	up := m.Period
	for _, gap := range m.Gaps {
		up -= gap.Until - gap.From
	}
	if up == 0 {
		return 0
	}
	return faults.Every(up) * faults.Rate(len(m.Gaps))
}

// stockHazard takes each fall in the stock to pick its nodes at random.
func (m *Market) stockHazard(nodes int) faults.Rate {
	var hits float64
	var up units.Time
	for i, stock := range m.Stocks {
		next := Stock{m.Period, m.Stocks[0].Nodes}
		if i+1 < len(m.Stocks) {
			next = m.Stocks[i+1]
		}
		if stock.Nodes > 0 {
			up, hits = up+next.At-stock.At, hits+1-math.Pow(min(1, float64(next.Nodes)/float64(stock.Nodes)), float64(nodes))
		}
	}
	if up == 0 {
		return 0
	}
	return faults.Every(up) * faults.Rate(hits)
}

// Gap is a time in which no node can be had.
type Gap struct{ From, Until units.Time }

// Event takes some of a pool's nodes at the start of a gap, which may be empty.
type Event struct {
	Gap
	Nodes []int32
	// Stock, if not nil, is how many the pool may have from then on. Nodes then has them all, in the order in which any excess goes.
	Stock *int
}

// Events returns a function that gives the events of a pool of so many nodes in order, and after the last, one at Forever.
// They do not depend on which nodes exist, so every policy meets the same ones.
func (m *Market) Events(nodes int, rng *rand.Rand) func() Event {
	switch {
	case nodes > 0 && len(m.Stocks) > 0:
		return m.follow(nodes, rng)
	case nodes == 0 || m.Lifetime == 0 && len(m.Gaps) == 0:
		return func() Event { return Event{Gap: Gap{From: units.Forever}} }
	case m.Period > 0:
		return m.replay(nodes)
	}
	rate := faults.Every(m.Lifetime) * faults.Rate(nodes)
	if m.Together > 0 {
		rate = faults.Every(m.Lifetime) / faults.Rate(m.Together)
	}
	var e Event
	return func() Event {
		e.From += rate.Next(rng)
		e.Until, e.Nodes = e.From+units.Time(rng.ExpFloat64()*float64(m.Shortage)), nil
		if m.Together == 0 {
			e.Nodes = []int32{int32(rng.IntN(nodes))}
			return e
		}
		for node := range int32(nodes) {
			if rng.Float64() < m.Together {
				e.Nodes = append(e.Nodes, node)
			}
		}
		return e
	}
}

func (m *Market) replay(nodes int) func() Event {
	all, played := everyNode(nodes), 0
	return func() Event {
		gap, start := m.Gaps[played%len(m.Gaps)], units.Time(played/len(m.Gaps))*m.Period
		played++
		return Event{Gap: Gap{start + gap.From, start + gap.Until}, Nodes: all}
	}
}

func (m *Market) follow(nodes int, rng *rand.Rand) func() Event {
	order, played, before := everyNode(nodes), 0, nodes
	return func() Event {
		stock, start := &m.Stocks[played%len(m.Stocks)], units.Time(played/len(m.Stocks))*m.Period
		if played++; stock.Nodes < min(before, nodes) {
			rng.Shuffle(nodes, func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		before = stock.Nodes
		return Event{Gap: Gap{From: start + stock.At}, Nodes: order, Stock: &stock.Nodes}
	}
}

func everyNode(nodes int) []int32 {
	all := make([]int32, nodes)
	for node := range all {
		all[node] = int32(node)
	}
	return all
}
