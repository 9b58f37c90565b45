package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/models/thermal"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// thermalModel gives GPUs their power, temperature and clock.
type thermalModel struct {
	Inlet    *thermal.Celsius `yaml:"inlet_c"`
	Swing    *thermal.Celsius `yaml:"daily_swing_c"`
	LoadRise *thermal.Celsius `yaml:"load_rise_c"`
	// Rack is the node label whose values name racks.
	Rack      string                     `yaml:"rack"`
	WarmRacks map[string]thermal.Celsius `yaml:"warm_racks"`
	Faults    []coolingFault             `yaml:"faults"`
	PUE       *float64                   `yaml:"pue"`
	Price     *units.USD                 `yaml:"price_per_kwh"`
	// The settings of every pool, and what differs in some.
	cooling `yaml:",inline"`
	Pools   map[string]cooling `yaml:"pools"`
}

type cooling struct {
	Cooling  string           `yaml:"cooling"`
	Rise     *thermal.Celsius `yaml:"rise_c"`
	Spread   *thermal.Celsius `yaml:"spread_c"`
	Constant *units.Time      `yaml:"time_constant"`
	Limit    *thermal.Celsius `yaml:"limit_c"`
	Idle     *thermal.Watts   `yaml:"idle_w"`
	Host     *thermal.Watts   `yaml:"host_w"`
	Cap      *thermal.Watts   `yaml:"cap_w"`
	RackCap  *thermal.Watts   `yaml:"rack_cap_w"`
}

type coolingFault struct {
	// Racks is empty for all.
	Racks []string        `yaml:"racks"`
	At    units.Time      `yaml:"at"`
	For   units.Time      `yaml:"for"`
	Rise  thermal.Celsius `yaml:"rise_c"`
}

func (m *thermalModel) fit(f *fitting) {
	type degrees = setting[thermal.Celsius]
	hall := &effects.Hall{
		Inlet:    degrees{"inlet_c", "Inlet temperature, °C", -20, 60, 25, assumed}.of(f, m.Inlet),
		Swing:    degrees{"daily_swing_c", "Daily swing of the inlet, °C", 0, 30, 0, assumed}.of(f, m.Swing),
		LoadRise: degrees{"load_rise_c", "Rise of a rack's inlet at full load, °C", 0, 50, 5, assumed}.of(f, m.LoadRise),
	}
	if origin, dated := f.Jobs.Origin(); dated {
		hour, minute, second := origin.Clock()
		hall.DayBegun = units.FromSeconds((time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second).Seconds())
	}
	for _, profile := range f.profiles {
		hall.Load = append(hall.Load, trait(f, profile.Load, 0.9, "A working GPU's share of the way from idle power to its TDP"))
		hall.ComputeBound = append(hall.ComputeBound, trait(f, profile.ComputeBound, 1, "Share of a step that slows with the clock"))
	}
	f.assume("Power above idle against the clock", fmt.Sprint("to the power of ", thermal.Exponent), "fitted to V100 training under power caps (ml-energy/zeus, 2023)")
	named := m.addRacks(f, hall)
	m.addWarmth(f, hall, named)

	pue := setting[float64]{"pue", "Power usage effectiveness", 1, 5, 1.25, "epoch-research/training-cost-trends, for others than hyperscalers (2025)"}.of(f, m.PUE)
	if m.Price != nil {
		setting[units.USD]{field: "price_per_kwh", most: 100}.of(f, m.Price)
	}
	f.effects = append(f.effects, func(s *Scenario, recorder *results.Recorder) sim.Effect {
		luck := func(pool sim.PoolID) func() float64 {
			return random.Stream(s.Seed, "cooling", s.Fleet.Pools[pool].Name).Float64
		}
		return effects.NewHeat(hall, &s.Fleet, luck, recorder.MeterPower(pue, m.Price))
	})
}

// addRacks describes each pool and its racks, and returns the parts of the rack that has each name.
func (m *thermalModel) addRacks(f *fitting, hall *effects.Hall) map[string][]int32 {
	named := map[string][]int32{}
	label := cmp.Or(m.Rack, "rack")
	if !f.labelled(label) && m.Rack != "" {
		f.failf(".rack", "no node has the label %q; add it to a pool's domains", label)
	}
	settings := byPool(f, m.cooling, m.Pools)
	for id, own := range settings {
		pool := &f.Fleet.Pools[id]
		heat, rackOf := own.of(f, pool), map[string]int32{}
		for _, o := range f.offersIn(sim.PoolID(id)) {
			heat.TakesTurns = heat.TakesTurns || o.method == sharing.TimeSlicing
		}
		for number := range pool.MostNodes() {
			name := cmp.Or(nodeLabel(pool, number, label), pool.NodeName(number))
			rack, known := rackOf[name]
			if !known {
				rack, hall.Racks = int32(len(hall.Racks)), append(hall.Racks, effects.Rack{})
				rackOf[name], named[name] = rack, append(named[name], rack)
			}
			heat.RackOf = append(heat.RackOf, rack)
			hall.Racks[rack].Nodes = append(hall.Racks[rack].Nodes, sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)})
		}
		hall.Pools = append(hall.Pools, heat)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		resting, limit, hasGPUs := thermal.Watts(0), thermal.Watts(math.Inf(1)), false
		for _, part := range named[name] {
			nodes := hall.Racks[part].Nodes
			id := nodes[0].Pool
			heat, gpus := &hall.Pools[id], f.Fleet.Pools[id].Node.GPU
			resting, hasGPUs = resting+thermal.Watts(len(nodes))*(heat.Host+heat.Idle*thermal.Watts(gpus.Float())), hasGPUs || gpus > 0
			if given := settings[id].RackCap; given != nil {
				limit = min(limit, *given)
			}
		}
		if hasGPUs && limit <= resting {
			f.failf(".rack_cap_w", "leaves nothing for work in the rack %s, which draws %.0f W at rest", name, resting)
			break
		}
		for _, part := range named[name] {
			hall.Racks[part].Parts, hall.Racks[part].Cap = named[name], limit
		}
	}
	return named
}

func (c cooling) of(f *fitting, pool *sim.Pool) (heat effects.HeatPool) {
	type degrees = setting[thermal.Celsius]
	type watts = setting[thermal.Watts]
	const mostHostWatts = 1e6
	if pool.Node.GPU == 0 {
		heat.Host = watts{"host_w", "Power of a node without GPUs, W", 0, mostHostWatts, 500, assumed}.of(f, c.Host)
		return heat
	}
	gpu := f.gpuNamed(pool.GPUModel)
	if gpu.TDPWatts == nil {
		f.failf("", "needs the TDP of %s; give it a tdp_w under catalog", gpu.Name)
		return heat
	}
	heat.TDP = thermal.Watts(*gpu.TDPWatts)
	known, found := thermal.ByName[gpu.Name]
	if !found {
		known = thermal.Known{Idle: heat.TDP * 0.15, Limit: 85, Source: assumed}
	}
	heat.Idle = watts{"idle_w", "Idle power of " + gpu.Name + ", W", 0, heat.TDP - 1, min(known.Idle, heat.TDP/2), known.Source}.of(f, c.Idle)
	heat.Limit = degrees{"limit_c", "Temperature that " + gpu.Name + " throttles at, °C", 30, 120, known.Limit, known.Source}.of(f, c.Limit)
	// Both a DGX H100 at 75% of its rating and an NVL72 rack come near this share.
	const hostShare = 0.45
	host := hostShare * heat.TDP * thermal.Watts(pool.Node.GPU.Float())
	heat.Host = watts{"host_w", "Power of a node of pool " + pool.Name + " without its GPUs, W", 0, mostHostWatts, host, assumed}.of(f, c.Host)
	if heat.Cap = heat.TDP; c.Cap != nil {
		heat.Cap = min(heat.TDP, watts{field: "cap_w", least: heat.Idle + 1, most: mostHostWatts, fallback: heat.TDP}.of(f, c.Cap))
		if *c.Cap > heat.TDP {
			f.remarkf("%s.cap_w has no effect on pool %s: its GPUs draw at most their TDP, %.0f W.", f.path, pool.Name, heat.TDP)
		}
	}

	// Loaded H100s have been reported at 54 to 72 °C on air, and 41 to 50 on liquid.
	kinds := map[string][2]thermal.Celsius{"air": {47, 18}, "liquid": {25, 9}}
	kind := cmp.Or(c.Cooling, "air")
	usual, valid := kinds[kind]
	if !valid {
		f.failf(".cooling", "%s", problem.Unknown("cooling", kind, slices.Sorted(maps.Keys(kinds))))
	}
	heat.Rise = degrees{"rise_c", "Rise of the hottest GPU over its inlet at its TDP, on " + kind + ", °C", 1, 200, usual[0], assumed}.of(f, c.Rise)
	spread := degrees{"spread_c", "How much less the coolest GPU rises, on " + kind + ", °C", 0, heat.Rise - 1, min(usual[1], heat.Rise/2), assumed}.of(f, c.Spread)
	heat.LeastRise = heat.Rise - spread
	heat.Constant = setting[units.Time]{"time_constant", "Thermal time constant", units.Second, units.Day, units.Minute, assumed}.of(f, c.Constant)
	return heat
}

// addWarmth adds the warm racks and the cooling faults.
func (m *thermalModel) addWarmth(f *fitting, hall *effects.Hall, named map[string][]int32) {
	racksOf := func(field, name string) []int32 {
		if named[name] == nil {
			f.failf(field, "%s", problem.Unknown("rack", name, slices.Sorted(maps.Keys(named))))
		}
		return named[name]
	}
	for _, name := range slices.Sorted(maps.Keys(m.WarmRacks)) {
		offset := setting[thermal.Celsius]{field: "warm_racks", least: -30, most: 60}.of(f, new(m.WarmRacks[name]))
		for _, rack := range racksOf(".warm_racks", name) {
			hall.Racks[rack].Offset = offset
		}
	}
	var all []int32
	for rack := range hall.Racks {
		all = append(all, int32(rack))
	}
	for i, fault := range m.Faults {
		field, racks := fmt.Sprint("faults.", i), all
		if len(fault.Racks) > 0 {
			racks = nil
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(fault.Racks))) {
			racks = append(racks, racksOf("."+field+".racks", name)...)
		}
		rise := setting[thermal.Celsius]{field: field + ".rise_c", least: 0.1, most: 60}.of(f, &fault.Rise)
		span := setting[units.Time]{field: field + ".for", least: units.Second, most: units.MaxSpan}.of(f, &fault.For)
		hall.Spells = append(hall.Spells, effects.Spell{At: fault.At, Racks: racks, Rise: rise}, effects.Spell{At: fault.At + span, Racks: racks, Rise: -rise})
	}
	slices.SortStableFunc(hall.Spells, func(a, b effects.Spell) int { return cmp.Compare(a.At, b.At) })
}
