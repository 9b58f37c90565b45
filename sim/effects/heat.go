package effects

import (
	"math"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/thermal"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Hall is the air and power that a fleet stands in. Runs share it.
type Hall struct {
	Pools []HeatPool
	Racks []Rack
	Inlet thermal.Celsius
	// Swing is how far the inlet is above its mean at the day's warmest, and LoadRise what a rack at full power adds to its own.
	Swing, LoadRise thermal.Celsius
	// DayBegun is the time of day at the start of the run.
	DayBegun units.Time
	// Spells are in order of time.
	Spells []Spell
	// Load and ComputeBound are by profile.
	Load, ComputeBound []float64
}

// HeatPool is the thermal side of a pool's nodes.
type HeatPool struct {
	thermal.Device
	// Host is what the rest of a node draws.
	Host thermal.Watts
	// Rise is the most that a GPU at its TDP is above the inlet, and LeastRise the least.
	Rise, LeastRise thermal.Celsius
	Constant        units.Time
	// TakesTurns is whether GPUs or their instances are time-sliced, so that a pod may drive more of one than it holds.
	TakesTurns bool
	// RackOf is by node.
	RackOf []int32
}

// Rack is one pool's part of the nodes that share an inlet and a feed of power.
type Rack struct {
	Nodes []sim.NodeID
	// Parts are all the pools' parts, with this one.
	Parts []int32
	// Offset is added to the hall's inlet. Cap is for all the parts together, and infinite for none.
	Offset thermal.Celsius
	Cap    thermal.Watts
}

// Spell is the start or the end of a cooling fault.
type Spell struct {
	At    units.Time
	Racks []int32
	Rise  thermal.Celsius
}

// Heat slows the GPUs that reach their temperature limit or their power cap. A GPU's temperature is the sum of two lags with
// one time constant, its rack's inlet and its own rise, so a change of inlet need not touch the GPUs that stay clear of the limit.
type Heat struct {
	*Hall
	report func(*thermal.Reading)
	nodes  dirtyNodes
	first  []int // The index in gpus of each node's first.
	gpus   []hotGPU
	racks  []hotRack
	// stirred are the racks that have changed in this act.
	stirred   []int32
	crossings pqueue.Queue // Of nodes.
	reading   thermal.Reading
	daily     thermal.Celsius
	nextHour  units.Time
	spells    int
	loads     []float64
}

type hotGPU struct {
	rise thermal.Lag
	// resistance is in degrees for each watt.
	resistance float64
	// wanted and drawn are above idle.
	wanted, drawn thermal.Watts
	clock         float64
	atLimit       bool
}

type hotRack struct {
	inlet thermal.Lag
	// asked is what its GPUs want above idle within their own caps, and allowed the share of that which its cap leaves.
	asked, base thermal.Watts
	allowed     float64
	fault       thermal.Celsius
	working     int
	// watched is whether its GPUs were near enough to their limit to be looked at.
	watched, stirred bool
}

// NewHeat returns the effect for one run. Luck, from 0 to 1, places each GPU between the coolest and the hottest of its kind.
func NewHeat(hall *Hall, fleet *sim.Fleet, luck func(sim.PoolID) func() float64, report func(*thermal.Reading)) *Heat {
	h := &Heat{Hall: hall, report: report, nodes: newDirtyNodes(fleet), racks: make([]hotRack, len(hall.Racks))}
	for id, pool := range fleet.Pools {
		p, draw := &hall.Pools[id], luck(sim.PoolID(id))
		for number := range pool.MostNodes() {
			h.first = append(h.first, len(h.gpus))
			for range pool.Node.GPU / units.Whole {
				resistance := float64(p.LeastRise+thermal.Celsius(draw())*(p.Rise-p.LeastRise)) / float64(p.TDP)
				resting := thermal.Celsius(resistance * float64(p.Idle))
				h.gpus = append(h.gpus, hotGPU{rise: thermal.Lag{Value: resting, Target: resting}, resistance: resistance, clock: 1})
			}
			if number < pool.Nodes {
				h.plug(sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)}, +1)
			}
		}
	}
	h.first = append(h.first, len(h.gpus))
	for i := range h.racks {
		h.racks[i].inlet.Value, h.racks[i].allowed = hall.Inlet+hall.Racks[i].Offset+h.dailyAt(0), 1
		h.stir(int32(i))
	}
	return h
}

func (h *Heat) gpusOf(node sim.NodeID) []hotGPU {
	index := h.nodes.index(node)
	return h.gpus[h.first[index]:h.first[index+1]]
}

func (h *Heat) rackOf(node sim.NodeID) int32 { return h.Pools[node.Pool].RackOf[node.Number] }

// plug adds or removes what a node draws at rest.
func (h *Heat) plug(node sim.NodeID, sign thermal.Watts) {
	p := &h.Pools[node.Pool]
	base := sign * (p.Host + p.Idle*thermal.Watts(h.nodes.gpus(node.Pool)))
	h.racks[h.rackOf(node)].base += base
	h.reading.Power += base
	h.stir(h.rackOf(node))
}

func (h *Heat) stir(rack int32) {
	if h.racks[rack].stirred {
		return
	}
	for _, part := range h.Racks[rack].Parts {
		h.racks[part].stirred, h.stirred = true, append(h.stirred, part)
	}
}

// Watches implements sim.Effect.
func (*Heat) Watches() sim.ChangeKind { return workChanges | sim.NodeLaunched | sim.NodeGone }

// Notice implements sim.Effect.
func (h *Heat) Notice(_ *sim.Cluster, change sim.Change) {
	switch change.Kind {
	case sim.NodeLaunched:
		h.plug(change.Node, +1)
	case sim.NodeGone:
		h.plug(change.Node, -1)
	default:
		h.nodes.notice(change)
	}
}

// Act implements sim.Effect.
func (h *Heat) Act(c sim.EffectControls) {
	now := c.Now()
	h.reading.Hottest = 0
	h.changeWeather(now)
	for h.crossings.Len() > 0 && units.Time(h.crossings.FirstKey().A) <= now {
		key := h.crossings.FirstKey()
		h.crossings.Remove(h.crossings.First())
		h.nodes.mark(sim.NodeID{Pool: sim.PoolID(key.B), Number: int32(key.C)})
	}
	for _, node := range h.nodes.list {
		h.weigh(c, node)
	}
	for _, rack := range h.stirred {
		h.air(rack, now)
	}
	for _, node := range h.nodes.list {
		h.settle(c, node)
	}
	h.stirred = h.stirred[:0]
	h.nodes.clear()
	h.report(&h.reading)

	if h.crossings.Len() > 0 {
		c.WakeAt(units.Time(h.crossings.FirstKey().A))
	}
	if h.spells < len(h.Spells) {
		c.WakeAt(h.Spells[h.spells].At)
	}
	if h.Swing != 0 && h.reading.Working > 0 {
		c.WakeAt(h.nextHour)
	}
}

// dailyAt returns the day's part of the inlet, which steps on the hour.
func (h *Heat) dailyAt(now units.Time) thermal.Celsius {
	const warmestHour = 15
	hour := (now + h.DayBegun) % units.Day / units.Hour
	return h.Swing * thermal.Celsius(math.Cos(2*math.Pi*float64(hour-warmestHour)/24))
}

func (h *Heat) changeWeather(now units.Time) {
	if h.Swing != 0 && now >= h.nextHour {
		h.daily, h.nextHour = h.dailyAt(now), now+units.Hour-(now+h.DayBegun)%units.Hour
		for rack := range h.racks {
			h.stir(int32(rack))
		}
	}
	for ; h.spells < len(h.Spells) && h.Spells[h.spells].At <= now; h.spells++ {
		for _, rack := range h.Spells[h.spells].Racks {
			h.racks[rack].fault += h.Spells[h.spells].Rise
			h.stir(rack)
		}
	}
}

// weigh finds what each of a node's GPUs wants.
func (h *Heat) weigh(c sim.EffectControls, node sim.NodeID) {
	gpus, p, rack := h.gpusOf(node), &h.Pools[node.Pool], &h.racks[h.rackOf(node)]
	h.loads = append(h.loads[:0], make([]float64, len(gpus))...)
	var turns turns
	for pod := range c.Node(node).Pods() {
		if working(pod) {
			for i, device := range pod.Devices {
				driven := pod.Shape.Request.GPU.Float() / float64(len(pod.Devices))
				if p.TakesTurns && pod.Shape.Request.Sliced > 0 {
					driven = turns.take(c.Fleet().Pools[node.Pool].Division, pod.Places[i], effort(pod)/float64(len(pod.Devices)))
				}
				h.loads[device] += h.Load[pod.Job.Profile] * driven
			}
		}
	}
	for i := range gpus {
		g, wanted := &gpus[i], p.Wanted(min(h.loads[i], 1))
		if wanted != g.wanted {
			h.count(g, rack, -1)
			rack.asked += min(wanted, p.Cap-p.Idle) - min(g.wanted, p.Cap-p.Idle)
			g.wanted = wanted
			h.count(g, rack, +1)
			h.stir(h.rackOf(node))
		}
	}
}

// count adds a GPU to the reading, or takes it out.
func (h *Heat) count(g *hotGPU, rack *hotRack, sign int) {
	r := &h.reading
	if r.Power += thermal.Watts(sign) * g.drawn; g.wanted == 0 {
		return
	}
	rack.working += sign
	r.Working, r.Clocks, r.Targets = r.Working+sign, r.Clocks+float64(sign)*g.clock, r.Targets+thermal.Celsius(sign)*(rack.inlet.Target+g.rise.Target)
	if g.clock < 1 {
		r.Slowed += sign
	}
}

// air sets a rack's inlet and its share of power, and marks its nodes if that could change their clocks.
func (h *Heat) air(index int32, now units.Time) {
	rack, r := &h.Racks[index], &h.racks[index]
	p, allowed := &h.Pools[rack.Nodes[0].Pool], 1.0
	if r.stirred = false; p.TDP == 0 {
		return
	}
	var asked, base, full thermal.Watts
	for _, part := range rack.Parts {
		nodes := h.Racks[part].Nodes
		asked, base = asked+h.racks[part].asked, base+h.racks[part].base
		full += h.Pools[nodes[0].Pool].Wanted(1) * thermal.Watts(len(nodes)*h.nodes.gpus(nodes[0].Pool))
	}
	if asked > 0 {
		allowed = max(0, min(1, float64((rack.Cap-base)/asked)))
	}
	// The load is taken before any throttling for heat, which would otherwise feed back on itself.
	load := float64(asked) * allowed / float64(full)
	inlet := h.Inlet + rack.Offset + h.daily + r.fault + h.LoadRise*thermal.Celsius(load)
	r.inlet.Advance(now, p.Constant)
	h.reading.Targets += thermal.Celsius(r.working) * (inlet - r.inlet.Target)
	hot := inlet+p.Rise > p.Limit
	if hot || r.watched || allowed != r.allowed {
		for _, node := range rack.Nodes {
			h.nodes.mark(node)
		}
	}
	r.inlet.Target, r.allowed, r.watched = inlet, allowed, hot
}

// settle sets the clocks of a node's GPUs and the rates of its pods, and finds when the next will reach its limit.
func (h *Heat) settle(c sim.EffectControls, node sim.NodeID) {
	const noise = 1e-6
	gpus, p, rack := h.gpusOf(node), &h.Pools[node.Pool], &h.racks[h.rackOf(node)]
	now, next := c.Now(), units.Forever
	rack.inlet.Advance(now, p.Constant)
	for i := range gpus {
		g := &gpus[i]
		allowed := min(g.wanted, p.Cap-p.Idle) * thermal.Watts(rack.allowed)
		if !rack.watched && !g.atLimit && g.clock == 1 && g.drawn == g.wanted && g.drawn == allowed {
			continue
		}
		g.rise.Advance(now, p.Constant)
		temperature := rack.inlet.Value + g.rise.Value
		h.reading.Hottest = max(h.reading.Hottest, temperature)
		holding := thermal.Watts(float64(p.Limit-rack.inlet.Target)/g.resistance) - p.Idle
		if g.atLimit = temperature > p.Limit-noise && holding < allowed; g.atLimit {
			allowed = holding
		}
		h.count(g, rack, -1)
		g.drawn, g.clock = thermal.Within(g.wanted, allowed)
		g.rise.Target = thermal.Celsius(g.resistance * float64(p.Idle+g.drawn))
		if h.count(g, rack, +1); !g.atLimit && g.wanted > 0 {
			next = min(next, thermal.Crossing(temperature, rack.inlet.Target+g.rise.Target, p.Limit, p.Constant))
		}
	}
	if index := h.nodes.index(node); next == units.Forever {
		h.crossings.Remove(index)
	} else {
		h.crossings.Set(index, pqueue.Key{A: int64(now + max(next, 1)), B: int64(node.Pool), C: int64(node.Number)})
	}
	if int(node.Number) >= len(c.Nodes(node.Pool)) {
		return // It has yet to be launched.
	}
	for pod := range c.Node(node).Pods() {
		if pod.State() == sim.Bound {
			clock := 1.0
			for _, device := range pod.Devices {
				clock = min(clock, gpus[device].clock)
			}
			c.SetFactor(pod, sim.Heat, thermal.Speed(clock, h.ComputeBound[pod.Job.Profile]))
		}
	}
}
