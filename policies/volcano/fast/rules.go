package fast

import (
	"math/bits"

	"github.com/rackcast/rackcast/policies/kube/fit"
)

// rule is something that can decide where or when a pod is bound.
type rule uint8

const (
	overcommitted rule = iota
	queueFull
	overuse
	queueLimit
	wholeGang
	beyondMinimum
	rollback
	pipelining
	partialGang
	backToPending
	backfilling
	nodeOrder
	binpack
	constraints
	preference
	podLimit
	domain
	sampling
	preemption
	preemptionWithinJob
	holdingFreeNodes
	reclamation
	byPriority
	byGang
	byConformance
	byDRF
	byProportion
	byCapacity
	laterTier
	forgottenVote
	nomination
	nominationRolledBack
	nominatedNode
	ineligibility
	eligibleAgain
	rules
)

var ruleNames = [rules]string{
	"enqueue refused by overcommit", "enqueue refused by queue", "queue overused", "queue at its limit", "gang", "pod beyond the minimum",
	"gang rolled back", "gang pipelined", "partial gang", "back to pending", "backfill",
	"nodeorder", "binpack", "taints and node affinity", "node preference", "pod limit", "topology domain", "sampling",
	"preempt", "preempt within a job", "free node held by preempt", "reclaim",
	"victim of priority", "victim of gang", "victim of conformance", "victim of drf", "victim of proportion", "victim of capacity",
	"victim of a later tier", "empty intersection forgotten",
	"nomination", "nomination after rollback", "nominated node", "nominee may not preempt", "nominee preempts again",
}

var (
	enqueueRules  = [...]rule{overcommit: overcommitted, proportion: queueFull, capacity: queueFull}
	victimRules   = [...]rule{priority: byPriority, gang: byGang, conformance: byConformance, drf: byDRF, proportion: byProportion, capacity: byCapacity}
	evictionRules = [...]rule{ownQueue: preemption, ownJob: preemptionWithinJob, otherQueues: reclamation}
)

// ruleSet has a bit for each rule.
type ruleSet uint64

func (s *ruleSet) add(r rule, fired bool) {
	if fired {
		*s |= 1 << r
	}
}

func (e *Engine) fire(r rule, fired bool) {
	if fired {
		e.fired[r]++
	}
}

func (e *Engine) count(fired ruleSet) {
	for ; fired != 0; fired &= fired - 1 {
		e.fired[bits.TrailingZeros64(uint64(fired))]++
	}
}

// noteSearch notes the rules behind the choice of a node.
func (e *Engine) noteSearch(s *step, scope *fit.Scope, found *fit.Found) {
	s.rules.add(nodeOrder, scope.Usable > 1 && e.scoring.Resources != nil)
	s.rules.add(binpack, scope.Usable > 1 && e.scoring.Pack != 0)
	s.rules.add(constraints, scope.Refusals&(fit.Taints|fit.Affinity) != 0)
	s.rules.add(preference, found.Swayed)
	s.rules.add(podLimit, found.Node.SeenPodsLeft() == 1)
	s.rules.add(domain, s.job.Grant.Nodes != nil)
	s.rules.add(sampling, found.Next != fit.Exhausted)
}

// Rules implements policies.RuleCounter.
func (e *Engine) Rules() map[string]int {
	fired := map[string]int{}
	for rule, count := range e.fired {
		fired[ruleNames[rule]] = count
	}
	return fired
}
