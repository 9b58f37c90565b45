package scenarios

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// billing replaces the rules of a pool's cloud.
type billing struct {
	Minimum    *units.Time `yaml:"minimum"`
	FreeWithin *units.Time `yaml:"free_within"`
}

func (l *loader) checkTerms(entry *fleetEntry, path string) {
	if l.Has(path + ".term") {
		if entry.Capacity = cmp.Or(entry.Capacity, "reserved"); entry.Capacity != "reserved" || len(entry.Capacities) > 1 {
			l.Addf(path+".term", "goes with capacity: reserved")
		}
		if entry.Term < units.Hour {
			l.Addf(path+".term", "%v is under an hour; write a unit, as in 1y", entry.Term)
		}
	} else if l.Has(path + ".upfront") {
		l.Addf(path+".upfront", "needs a term to spread it over, such as term: 1y")
	}
	checkRange(l, path+".upfront", &entry.Upfront, 0, 1000*maxPrice)
	if entry.leased() && (entry.Max > entry.Nodes || slices.Contains(entry.Capacities, "spot")) {
		l.Addf(path, "has a term or a date of delivery, which are for a fixed number of nodes; give spot nodes, and those that an autoscaler adds, a pool of their own")
	}
}

// leased reports whether its nodes come late or leave early.
func (e *fleetEntry) leased() bool { return e.Delivered != moment{} || e.Term > 0 }

// reservation is nil unless the pool has a term and a price.
func (p *pool) reservation() *cost.Reservation {
	if hourly := p.hourly(); hourly != nil && p.entry.Term > 0 {
		return &cost.Reservation{TermHours: p.entry.Term.Hours(), Upfront: p.entry.Upfront, Hourly: *hourly}
	}
	return nil
}

// lease has pools come on their dates of delivery, and go at the ends of their terms. It comes before the models, which find nodes there or not.
func (l *loader) lease(s *Scenario, pools []pool) {
	for id := range pools {
		p := &pools[id]
		if !p.entry.leased() {
			continue
		}
		if setting := s.Policy.FixedFleet(); setting != "" {
			l.once(p.path, "has a term or a date of delivery, and cannot go with %s, which needs a fleet that does not change", setting)
		}
		lease := effects.Lease{Pool: sim.PoolID(id), From: p.entry.Delivered.at, Until: units.Forever, Grace: manifests.GraceOf}
		if p.entry.Term > 0 {
			lease.Until = lease.From + p.entry.Term
		}
		s.effects = append(s.effects, func(*Scenario, *results.Recorder) sim.Effect { return lease })
	}
}

// meter gives the terms of each pool, if nodes or prices can change. It follows the models, which may name a pool's cloud and prices.
func (l *loader) meter(s *Scenario, pools []pool) {
	comeAndGo := s.Policy.Names.Autoscaler.Name != policies.None || slices.ContainsFunc(pools, func(p pool) bool { return p.entry.leased() || l.interrupted(p.entry) })
	if comeAndGo {
		s.effects = append(s.effects, func(_ *Scenario, recorder *results.Recorder) sim.Effect {
			return effects.Meter{Launched: recorder.NodeLaunched, Gone: recorder.NodeGone}
		})
	} else if !slices.ContainsFunc(pools, func(p pool) bool { return p.tariff() != nil }) {
		return
	}
	for i := range pools {
		s.terms = append(s.terms, cost.Terms{Rules: l.rulesOf(&pools[i]), Tariff: pools[i].tariff()})
	}
}

func (p *pool) tariff() *cost.Tariff {
	if p.quote == nil {
		return nil
	}
	return p.quote.tariff
}

// rulesOf lists those of a pool's cloud that can bear on its bill as assumptions.
func (l *loader) rulesOf(p *pool) (rules cost.Rules) {
	cloud, own := cost.CloudRules[p.cloud], p.entry.Billing
	rule := func(given *units.Time, applies bool, fallback units.Time, subject string) units.Time {
		if given != nil {
			return *given
		} else if !applies || fallback == 0 || p.price() == nil {
			return 0
		}
		l.modelled = appendNew(l.modelled, results.Assumption{Subject: subject + " on " + p.cloud, Value: fmt.Sprint(fallback), Source: cloud.Source})
		return fallback
	}
	rules.Minimum = rule(own.Minimum, !p.record().Committed() && (p.growsTo() > 0 || l.interrupted(p.entry)), cloud.Minimum, "Least time billed for a node")
	rules.FreeWithin = rule(own.FreeWithin, l.interrupted(p.entry), cloud.FreeWithin, "Age below which an interrupted spot node is free")
	return rules
}
