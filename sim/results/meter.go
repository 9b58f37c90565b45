package results

import (
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

const (
	month = cost.HoursPerMonth * units.Hour
	// mostMonths bounds the cash flow. The last takes all that come after it.
	mostMonths = 120
)

// usage is some node-hours, and what they cost at the prices of their times.
type usage struct {
	hours float64
	cost  units.USD
}

func (u *usage) add(other usage) { u.hours, u.cost = u.hours+other.hours, u.cost+other.cost }

// The parts of a pool's bill.
const (
	forLife    = iota
	forMinimum // What short lives are topped up by.
	forCredit  // What is given back for nodes that were taken early. It is negative.
	parts
)

// biller bills each pool's nodes as they come and go.
type biller struct {
	// start and end are the window's. End is units.Forever until that has closed.
	start, end units.Time
	pools      []poolMeter
}

type poolMeter struct {
	cost.Terms
	price units.USD
	nodes int
	since units.Time
	// lives is by node number. It may be short: a node that was there at the start was launched at zero.
	lives         []life
	window, drain [parts]usage
	// months splits the window's.
	months []usage
}

type life struct {
	launched units.Time
	taken    bool
}

func newBiller(subject *Subject, pools []pricedPool) biller {
	m := biller{start: subject.Warmup, end: units.Forever, pools: make([]poolMeter, len(pools))}
	for id, pool := range pools {
		if m.pools[id] = (poolMeter{price: pool.Price, nodes: pool.Nodes}); subject.Terms != nil {
			m.pools[id].Terms = subject.Terms[id]
		}
	}
	return m
}

func (m *biller) lifeOf(node sim.NodeID) *life {
	p := &m.pools[node.Pool]
	for len(p.lives) <= int(node.Number) {
		p.lives = append(p.lives, life{})
	}
	return &p.lives[node.Number]
}

// NodeLaunched starts a node's bill.
func (r *Recorder) NodeLaunched(node sim.NodeID, now units.Time) {
	r.meter.change(node.Pool, +1, now)
	*r.meter.lifeOf(node) = life{launched: now}
}

// NodeGone ends a node's bill.
func (r *Recorder) NodeGone(node sim.NodeID, now units.Time) {
	m := &r.meter
	m.change(node.Pool, -1, now)
	p, life := &m.pools[node.Pool], m.lifeOf(node)
	switch age := now - life.launched; {
	case life.taken && age < p.FreeWithin:
		m.book(p, forCredit, -1, life.launched, now)
	case age > 0 && age < p.Minimum: // What is lacking is spread over its life.
		m.book(p, forMinimum, float64(p.Minimum-age)/float64(age), life.launched, now)
	}
}

func (m *biller) change(pool sim.PoolID, nodes int, now units.Time) {
	p := &m.pools[pool]
	m.book(p, forLife, float64(p.nodes), p.since, now)
	p.nodes, p.since = p.nodes+nodes, now
}

func (m *biller) close(report *sim.Report) {
	m.end = report.Window.End
	for id := range m.pools {
		m.change(sim.PoolID(id), 0, report.End)
	}
}

// book charges for so many nodes between two times.
func (m *biller) book(p *poolMeter, part int, nodes float64, from, to units.Time) {
	for from = max(from, m.start); from < to && nodes != 0; {
		if from >= m.end {
			p.drain[part].add(p.over(nodes, from, to))
			return
		}
		number, until := min(int((from-m.start)/month), mostMonths-1), min(to, m.end)
		if number < mostMonths-1 {
			until = min(until, m.start+units.Time(number+1)*month)
		}
		for len(p.months) <= number {
			p.months = append(p.months, usage{})
		}
		used := p.over(nodes, from, until)
		p.window[part].add(used)
		p.months[number].add(used)
		from = until
	}
}

func (p *poolMeter) over(nodes float64, from, to units.Time) usage {
	hours := nodes * (to - from).Hours()
	if p.Tariff == nil {
		return usage{hours, units.USD(hours) * p.price}
	}
	return usage{hours, units.USD(nodes) * p.Tariff.Over(from, to)}
}

// priced returns a pool at the mean price that it was billed in the window or the drain.
func (p *poolMeter) priced(pool pricedPool, period *[parts]usage) pricedPool {
	plain := p.Tariff == nil && period[forMinimum].hours == 0 && period[forCredit].hours == 0
	if hours := period[forLife].hours; !plain && hours > 0 {
		pool.Price = max(0, period[forLife].cost+period[forMinimum].cost+period[forCredit].cost) / units.USD(hours)
	}
	return pool
}
