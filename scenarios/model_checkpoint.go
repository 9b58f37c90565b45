package scenarios

import (
	"cmp"

	"github.com/rackcast/rackcast/internal/overlay"
	"github.com/rackcast/rackcast/models/faults"
	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// checkpointModel lets jobs keep their work. A class's checkpoint is laid over it.
type checkpointModel traits.Checkpoint

func (m *checkpointModel) fit(f *fitting) {
	troubles, markets, pools := f.troubles, f.markets, f.Fleet.Pools
	hazard := func(pool sim.PoolID, nodes int) (rate faults.Rate) {
		if troubles != nil {
			rate = troubles.Pools[pool].Hazard(int(pools[pool].Node.GPU/units.Whole)) * faults.Rate(nodes)
		}
		if markets != nil {
			rate += markets[pool].Hazard(nodes)
		}
		return rate
	}
	var anyHazard bool
	for id := range pools {
		anyHazard = anyHazard || hazard(sim.PoolID(id), 1) > 0
	}
	var savings []effects.Saving
	for _, profile := range f.profiles {
		saving := savingOf(f, overlay.Over(traits.Checkpoint(*m), *cmp.Or(profile.Checkpoint, new(traits.Checkpoint))))
		if saving.Interval == effects.Optimal && !anyHazard {
			f.failf(".interval", "optimal needs a rate of failure, under models.faults or models.spot; or give a time")
		}
		savings = append(savings, saving)
	}
	f.effects = append(f.effects, func(*Scenario, *results.Recorder) sim.Effect {
		return &effects.Checkpoints{Savings: savings, Hazard: hazard}
	})
}

func savingOf(f *fitting, c traits.Checkpoint) effects.Saving {
	type span = setting[units.Time]
	s := effects.Saving{OnStop: c.OnStop != nil && *c.OnStop, MostRestarts: -1}
	switch interval := c.Interval; {
	case interval != nil && interval.Optimal:
		s.Interval = effects.Optimal
	case interval != nil && interval.Never:
		s.Interval = units.Forever
	case interval != nil:
		s.Interval = span{field: "interval", least: units.Second, most: units.MaxSpan}.of(f, &interval.Every)
	default:
		s.Interval = span{subject: "Time between checkpoints", fallback: units.Hour, source: assumed}.of(f, nil)
	}

	var transfer units.Time
	if c.Size != nil {
		rate := setting[units.Bandwidth]{"bandwidth", "Rate at which a job writes and reads a checkpoint", units.GBs / 1000, 1e6 * units.GBs, 2 * units.GBs, assumed}.of(f, c.Bandwidth)
		transfer = rate.For(setting[units.Bytes]{field: "size", least: units.MiB, most: 1000 * units.TiB}.of(f, c.Size))
		c.Write, c.Restore = cmp.Or(c.Write, &transfer), cmp.Or(c.Restore, &transfer)
	}
	s.Write = span{"write", "Time to write a checkpoint", 0, units.Week, units.Minute, assumed}.of(f, c.Write)
	s.Restore = span{"restore", "Time to restart from a checkpoint", 0, units.Week, 5 * units.Minute, "the least of 5 to 20 minutes on Meta's clusters (arXiv 2410.21680)"}.of(f, c.Restore)
	if s.Stall = s.Write; c.Stall != nil {
		s.Stall = min(s.Write, *c.Stall)
	}
	if c.MostRestarts != nil {
		s.MostRestarts = setting[int]{field: "max_restarts", most: 1 << 30}.of(f, c.MostRestarts)
	}
	return s
}
