package fast

import (
	"math/bits"

	"github.com/rackcast/rackcast/policies/kube/fit"
)

// rule is something that can decide where or when a pod is bound.
type rule uint8

const (
	leastAllocated rule = iota // The first three are in the order of fit's strategies.
	mostAllocated
	capacityRatio
	balance
	taints
	affinity
	podLimit
	sampling
	preference
	domain
	preemption
	candidateSampling
	nominatedNode
	nominationLost
	backoff
	periodicRetry
	nodeOpening
	settled
	gang
	gangPreemption
	rules
)

var ruleNames = [rules]string{
	"least allocated", "most allocated", "requested to capacity ratio", "balanced allocation", "taints", "node affinity", "pod limit",
	"sampling", "node preference", "topology domain", "preemption", "candidate sampling", "nominated node", "nomination lost",
	"backoff", "periodic retry", "node opened", "long wait", "gang", "gang preemption",
}

// ruleSet has a bit for each rule.
type ruleSet uint32

func (s *ruleSet) addIf(fired bool, r rule) {
	if fired {
		*s |= 1 << r
	}
}

// noteSearch notes the rules behind the choice of a node.
func (s *ruleSet) noteSearch(kind *kind, scope *fit.Scope, found *fit.Found) {
	scoring, hadChoice := &kind.profile.scoring, scope.Usable > 1
	s.addIf(hadChoice && scoring.Fit != 0, leastAllocated+rule(scoring.Strategy))
	s.addIf(hadChoice && scoring.Balance != 0, balance)
	s.addIf(scope.Refusals&fit.Taints != 0, taints)
	s.addIf(scope.Refusals&fit.Affinity != 0, affinity)
	s.addIf(found.Node.PodsLeft() == 1, podLimit)
	s.addIf(found.Next != fit.Exhausted, sampling)
	s.addIf(found.Swayed, preference)
}

// count credits the rules behind an attempt that did something, and one more if it was a gang's.
func (s *Scheduler) count(claim *claim, forGang rule) {
	fired, t := s.pending, claim.ticket
	fired.addIf(len(claim.Pods) > 1, forGang)
	fired.addIf(s.secondsLeft(&t.history) > 0, backoff)
	fired.addIf(t.cause == byNode, nodeOpening)
	fired.addIf(t.cause == byTimer, periodicRetry)
	for ; fired != 0; fired &= fired - 1 {
		s.fired[bits.TrailingZeros32(uint32(fired))]++
	}
}

// Rules implements policies.RuleCounter.
func (s *Scheduler) Rules() map[string]int {
	fired := map[string]int{"resource quota": s.controller.HeldByQuota()}
	for rule, count := range s.fired {
		fired[ruleNames[rule]] = count
	}
	return fired
}
