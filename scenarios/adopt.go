package scenarios

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

// adopt lets an autoscaler that owns pools mark those that have a max. A pool's nodes are all alike,
// so one that has several owners gets a twin, with no nodes at the start, for each after the first.
func (l *loader) adopt(pools []pool, setup *policies.Setup) []pool {
	if !setup.OwnsPools() || l.err() != nil || l.manifests == nil {
		return pools
	}
	var offers []policies.Offer
	var places []int
	for i := range pools {
		p := &pools[i]
		if p.Max > 0 && p.Max >= p.Nodes {
			offers, places = append(offers, policies.Offer{Pool: new(p.Pool), Capacity: cmp.Or(p.entry.Capacity, "on-demand")}), append(places, i)
		}
		p.Max = 0
	}
	adoptions, remarks, err := setup.Adopt(l.manifests, offers)
	l.note(remarks, err)
	for _, adoption := range adoptions {
		at, offer := places[adoption.Offer], offers[adoption.Offer]
		if pools[at].Max > 0 {
			at, pools = len(pools), append(pools, pools[at])
			pools[at].Name, pools[at].Nodes, pools[at].twinOf = offer.Name+"."+adoption.Owner, 0, offer.Name
			l.remarkf("Several NodePools can launch pool %s. Those nodes of %s are the pool %s, which has the same max again.", offer.Name, adoption.Owner, pools[at].Name)
		}
		p := &pools[at]
		p.Max, p.Labels, p.Taints = offer.Max, adoption.Labels, slices.Clone(offer.Taints)
		for _, t := range adoption.Taints {
			p.taint(t)
		}
	}
	if !l.withinLimits(pools) {
		return nil
	}
	l.checkNames(pools)
	return pools
}

// taint adds one to a pool, in place of any with its key and effect.
func (p *pool) taint(t sim.Taint) {
	p.Taints = append(slices.DeleteFunc(p.Taints, func(own sim.Taint) bool { return own.Key == t.Key && own.Effect == t.Effect }), t)
}

// quoteTariffs brings the tariffs that systems are given up to date. Models may change them after those are prepared.
func (l *loader) quoteTariffs(pools []pool) {
	l.tariffs = slices.Grow(l.tariffs, len(pools))[:len(pools)]
	for i := range pools {
		if price := pools[i].price(); price != nil {
			l.tariffs[i] = cmp.Or(l.tariffs[i], new(cost.Tariff))
			*l.tariffs[i] = *cmp.Or(pools[i].tariff(), cost.NewTariff([]cost.Step{{Price: *price}}, 0))
		}
	}
}

// originOf returns the date of time zero. A workload with no dates starts on a Monday, at midnight.
func originOf(jobs *traces.Table) time.Time {
	if origin, dated := cmp.Or(jobs, new(traces.Table)).Origin(); dated {
		return origin
	}
	return time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// onePriority reports whether no job could preempt another. Only disruption budgets make that worth finding out.
func (l *loader) onePriority(s *Scenario) bool {
	if len(l.manifests.DisruptionBudgets) == 0 || len(l.manifests.PriorityClasses) > 0 {
		return false
	}
	priorities := map[int32]bool{}
	for _, lane := range s.lanes {
		priorities[lane.job.Priority] = true
	}
	for i := 0; i < s.Jobs.Len() && len(priorities) < 2; i++ {
		priorities[s.Jobs.Job(i).Priority] = true
	}
	return len(priorities) < 2
}
