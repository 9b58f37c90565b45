package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/spot"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// spotModel interrupts the pools whose capacity is spot.
type spotModel struct {
	// The settings of every such pool, and what differs in some.
	market `yaml:",inline"`
	Pools  map[string]market `yaml:"pools"`
}

type market struct {
	Cloud    string      `yaml:"cloud"`
	Notice   *units.Time `yaml:"notice"`
	Lifetime *units.Time `yaml:"lifetime"`
	Together *float64    `yaml:"together"`
	Shortage *units.Time `yaml:"shortage"`
	Trace    string      `yaml:"trace"`
	// OneMeans is available or unavailable. Published traces differ.
	OneMeans string `yaml:"one_means"`
}

func (m *spotModel) fit(f *fitting) {
	f.losesNodes()
	f.markets = make([]spot.Market, len(f.Fleet.Pools))
	for id, own := range byPool(f, m.market, m.Pools) {
		pool := &f.pools[id]
		if _, named := m.Pools[pool.Name]; named && pool.entry.Capacity != "spot" {
			f.failf(".pools", "pool %s does not have capacity: spot", pool.Name)
		} else if pool.entry.Capacity == "spot" {
			market := &f.markets[id]
			*market = own.of(f)
			f.effects = append(f.effects, func(s *Scenario, recorder *results.Recorder) sim.Effect {
				events := market.Events(pool.MostNodes(), random.Stream(s.Seed, "spot", pool.Name))
				return effects.NewSpot(sim.PoolID(id), market.Notice, events, recorder.CountSpot())
			})
		}
	}
	if !slices.ContainsFunc(f.pools, func(p pool) bool { return p.entry.Capacity == "spot" }) {
		f.remarkf("models.spot has no effect: no pool has capacity: spot.")
	}
}

func (c market) of(f *fitting) (m spot.Market) {
	type span = setting[units.Time]
	cloud := cmp.Or(c.Cloud, "aws")
	notice, known := spot.Notices[cloud]
	if !known {
		f.failf(".cloud", "%s", problem.Unknown("cloud", cloud, slices.Sorted(maps.Keys(spot.Notices))))
	}
	m.Notice = span{"notice", "Notice of a spot interruption", 0, units.Day, notice, "the documentation of " + cloud}.of(f, c.Notice)
	switch {
	case c.Trace != "" && (c.Lifetime != nil || c.Together != nil || c.Shortage != nil):
		f.failf(".trace", "takes the place of lifetime, together and shortage; keep it or them")
	case c.Trace != "":
		c.replay(f, &m)
	case c.Lifetime == nil:
		f.failf(".lifetime", "is required, or else a trace: a node's mean time until it is taken back, such as 20h. No public figure holds for GPU nodes")
	default:
		m.Lifetime = span{field: "lifetime", least: units.Minute, most: units.MaxSpan, fallback: units.Day}.of(f, c.Lifetime)
		m.Together = setting[float64]{"together", "Share of a spot pool that goes at once", 0, 1, 0, assumed}.of(f, c.Together)
		m.Shortage = span{"shortage", "Time without spot nodes after an interruption", 0, units.Year, 0, assumed}.of(f, c.Shortage)
		if m.Together > 0 && m.Together < 0.01 {
			f.failf(".together", "%v is out of range; valid: 0, or 0.01 to 1", m.Together)
		}
	}
	return m
}

// availability is a trace in the layout of skypilot-org/spot-traces.
type availability struct {
	Metadata struct {
		Seconds float64 `json:"gap_seconds"`
	}
	Data   []*float64
	Prices []float64
}

func (c market) replay(f *fitting, m *spot.Market) {
	if c.OneMeans != "available" && c.OneMeans != "unavailable" {
		f.failf(".one_means", "must be available or unavailable: what a 1 in the trace says, since published traces differ")
		return
	}
	if !f.exists(f.path+".trace", c.Trace) {
		return
	}
	trace, err := readJSON[availability](f.resolve(c.Trace))
	if seconds := trace.Metadata.Seconds; err == nil && (len(trace.Data) == 0 || seconds < 1 || seconds*float64(len(trace.Data)) > units.MaxSpan.Seconds()) {
		err = fmt.Errorf("it has %d entries, %v s apart", len(trace.Data), seconds)
	}
	if err != nil {
		f.failf(".trace", "is not JSON, of up to 256 MiB and 100 years, with a list data and a metadata.gap_seconds of 1 or more: %v", err)
		return
	}
	tick := units.Time(trace.Metadata.Seconds * float64(units.Second))
	for i, entry := range trace.Data {
		if entry == nil || *entry != 0 && *entry != 1 {
			f.failf(".trace", "entry %d of data is neither 0 nor 1; counts of nodes are not modelled", i+1)
			return
		}
		if last := len(m.Gaps) - 1; (*entry == 1) != (c.OneMeans == "available") {
			if last < 0 || m.Gaps[last].Until < m.Period {
				m.Gaps = append(m.Gaps, spot.Gap{From: m.Period})
			}
			m.Gaps[len(m.Gaps)-1].Until = m.Period + tick
		}
		m.Period += tick
	}
	if len(trace.Prices) > 0 {
		f.remarkf("The prices in %s have no effect: a pool has one price. They are from %v to %v.", c.Trace, slices.Min(trace.Prices), slices.Max(trace.Prices))
	}
}
