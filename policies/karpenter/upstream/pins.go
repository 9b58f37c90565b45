package upstream

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"

	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/sim"
)

// methods returns the real ones, less those for drift, with the choices that they leave to the order of a map pinned.
func (e *engine) methods() []disruption.Method {
	base := disruption.MakeConsolidation(e.clock, e.cluster, e.api, e.provisioner, e.cloud, &e.notes, e.queue)
	single := func() *disruption.SingleNodeConsolidation { return disruption.NewSingleNodeConsolidation(base) }
	return []disruption.Method{
		&pinned{disruption.NewEmptiness(base, disruption.WithValidator(firstValid{disruption.NewEmptinessValidator(base), e})), karpenter.Emptiness, e},
		&pinned{disruption.NewMultiNodeConsolidation(base), karpenter.MultiNode, e},
		&pinned{&inTurns{Method: single(), fresh: single, e: e}, karpenter.SingleNode, e},
	}
}

// pinned breaks ties among candidates by name. The real sort leaves them in that order.
type pinned struct {
	disruption.Method
	method karpenter.Method
	e      *engine
}

func (p *pinned) ComputeCommands(ctx context.Context, budgets map[string]int, candidates ...*disruption.Candidate) ([]disruption.Command, error) {
	slices.SortFunc(candidates, func(a, b *disruption.Candidate) int {
		return cmp.Or(cmp.Compare(b.SavingsRatio(), a.SavingsRatio()), cmp.Compare(a.Name(), b.Name()))
	})
	return p.Method.ComputeCommands(ctx, budgets, candidates...)
}

// SetNodePoolTotals gives Balanced the price of each whole NodePool, which a controller of its own would track.
func (p *pinned) SetNodePoolTotals(totals map[string]disruption.NodePoolTotals) {
	for name, total := range totals {
		total.TotalCost = 0
		for id, offer := range p.e.Offers {
			if offer.Managed && offer.NodePool.Name == name {
				total.TotalCost += p.e.Market[id].Price * float64(p.e.Present(sim.PoolID(id)))
			}
		}
		totals[name] = total
	}
	p.Method.(disruption.NodePoolTotalsSetter).SetNodePoolTotals(totals)
}

// inTurns has NodePools take their turns in order of name, by offering each candidate to a method that remembers nothing.
type inTurns struct {
	disruption.Method
	fresh  func() *disruption.SingleNodeConsolidation
	e      *engine
	totals map[string]disruption.NodePoolTotals
	// fruitless is the cluster's state when it last found nothing.
	fruitless time.Time
}

func (t *inTurns) SetNodePoolTotals(totals map[string]disruption.NodePoolTotals) { t.totals = totals }

func (t *inTurns) ComputeCommands(ctx context.Context, budgets map[string]int, candidates ...*disruption.Candidate) ([]disruption.Command, error) {
	if t.fruitless.Equal(t.e.cluster.ConsolidationState()) {
		return nil, nil
	}
	turns, taken, constrained := map[*disruption.Candidate]int{}, map[string]int{}, false
	for _, candidate := range candidates {
		pool := candidate.NodePool.Name
		turns[candidate], constrained = taken[pool], constrained || budgets[pool] == 0
		taken[pool]++
	}
	slices.SortFunc(candidates, func(a, b *disruption.Candidate) int {
		return cmp.Or(turns[a]-turns[b], cmp.Compare(a.NodePool.Name, b.NodePool.Name))
	})
	began := t.e.Now()
	for _, candidate := range candidates {
		method := t.fresh()
		method.SetNodePoolTotals(t.totals)
		if commands, err := method.ComputeCommands(ctx, budgets, candidate); err != nil || len(commands) > 0 || t.e.Now() > began {
			return commands, err // Time has passed if it was validated, whatever came of that.
		}
	}
	if !constrained {
		t.fruitless = t.e.cluster.ConsolidationState()
	}
	return nil, nil
}

// firstValid keeps the empty nodes in order, and the first of them if the budget has shrunk.
type firstValid struct {
	disruption.Validator
	e *engine
}

func (v firstValid) Validate(ctx context.Context, command disruption.Command, wait time.Duration) (disruption.Command, error) {
	valid, err := v.Validator.Validate(ctx, command, wait)
	if err != nil || len(valid.Candidates) == len(command.Candidates) {
		return command, err
	}
	e := v.e
	budgets, err := disruption.BuildDisruptionBudgetMapping(ctx, e.cluster, e.clock, e.api, e.cloud, &e.notes, v1.DisruptionReasonEmpty)
	command.Candidates = slices.DeleteFunc(command.Candidates, func(candidate *disruption.Candidate) bool {
		if _, fault := v.Validator.Validate(ctx, disruption.Command{Candidates: []*disruption.Candidate{candidate}}, 0); fault != nil {
			return true
		}
		budgets[candidate.NodePool.Name]--
		return budgets[candidate.NodePool.Name] < 0
	})
	return command, err
}
