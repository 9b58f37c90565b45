package karpenter

import (
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Rule is something that can decide a launch or a deletion.
type Rule uint8

// The rules.
const (
	Launch Rule = iota
	NoCapacity
	Expiry
	RollBack
	Empty
	MultiDelete
	MultiReplace
	SingleDelete
	SingleReplace
	// The rest are counted by the fast engine.
	SharedClaim
	Weight
	Limit
	Budget
	Blocked
	Settling
	Nominated
	SpotToSpotOff
	SpotToSpotTooFew
	SpotToSpot
	SameType
	Invalidated
	rules
)

var ruleNames = [rules]string{
	"launch", "no capacity", "expiry", "rollback", "emptiness", "multi-node delete", "multi-node replace", "single-node delete", "single-node replace",
	"shared claim", "next NodePool", "limit", "budget", "blocking pod", "consolidateAfter", "nominated node",
	"spot-to-spot off", "too few spot types", "spot-to-spot", "same type", "failed validation",
}

type tally struct {
	fired   [rules]int
	figures results.Turnover
}

// Fire counts a rule.
func (t *tally) Fire(rule Rule) { t.fired[rule]++ }

// Rules implements policies.RuleCounter.
func (t *tally) Rules() map[string]int {
	counts := map[string]int{}
	for rule, name := range ruleNames {
		counts[name] = t.fired[rule]
	}
	return counts
}

// credit counts a consolidation.
func (k *Controller) credit(given command) {
	rule := [...]Rule{Empty, MultiDelete, SingleDelete}[given.method]
	if given.replacement != nil {
		rule++
	}
	if k.Fire(rule); given.method == Emptiness {
		k.figures.Emptied += len(given.nodes)
		return
	}
	k.figures.Consolidated.Nodes += len(given.nodes)
	if given.replacement != nil {
		k.figures.Replacements++
	}
}

// evict counts the work that an eviction destroys, at the price of the node that is drained.
func (k *Controller) evict(p *Pod, grace units.Time) {
	job, node, harm, rule := p.Job, p.Node, &k.figures.Expired, "expiry"
	if node.consolidated {
		harm, rule = &k.figures.Consolidated, "consolidation"
	}
	ran, left := job.State() == sim.Running, k.controls.Remaining(job)
	if k.controls.EvictFor(rule, p.Pod, grace); !ran || job.State() == sim.Running {
		return
	}
	lost := (k.controls.Remaining(job) - left).Hours() * job.Shape.GPUs.Float()
	harm.Restarts++
	if harm.LostGPUHours += lost; lost > 0 {
		harm.LostCost += units.USD(lost * k.Market[node.ID.Pool].Price / max(1, k.Fleet.Pools[node.ID.Pool].Node.GPU.Float()))
	}
}

// Report implements policies.Reporter.
func (k *Controller) Report(summary *results.Summary) { summary.Turnover = new(k.figures) }
