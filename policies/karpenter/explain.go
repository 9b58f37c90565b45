package karpenter

import (
	"fmt"

	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/rackcast/rackcast/sim"
)

// ExplainNode implements sim.NodeExplainer.
func (k *Controller) ExplainNode(id sim.NodeID) (reason string, job int) {
	node := k.node(id)
	switch {
	case !k.Offers[id.Pool].Managed:
		return "no NodePool manages it", sim.Nobody
	case node.Booting:
		return "it is booting", sim.Nobody
	case node.Tainted && !node.Deleting:
		return "it is being consolidated, and its replacement is booting", sim.Nobody
	}
	prefix := ""
	if node.Deleting {
		prefix = "it has expired, and its drain waits: "
		if node.consolidated {
			prefix = "it was consolidated, and its drain waits: "
		}
	}
	for _, p := range node.Pods {
		switch {
		case !k.Blocks(p):
			continue
		case k.Shielded(p):
			reason = "has the annotation " + v1.DoNotDisruptAnnotationKey
		case len(p.Budgets) > 1:
			reason = "is under two PodDisruptionBudgets, so it cannot be evicted"
		default:
			reason = fmt.Sprintf("is under the PodDisruptionBudget %s/%s, which allows no disruption", p.Budgets[0].Namespace, p.Budgets[0].Name)
		}
		return fmt.Sprintf("%spod %d %s", prefix, p.Number, reason), p.Job.Index
	}
	switch pool := node.NodePool; {
	case node.Deleting:
		reason = "it is draining"
	case pool.Spares():
		reason = fmt.Sprintf("NodePool %s gives its nodes the annotation %s", pool.Name, v1.DoNotDisruptAnnotationKey)
	case pool.ConsolidateAfter == Never:
		reason = fmt.Sprintf("NodePool %s has consolidateAfter: Never", pool.Name)
	default:
		reason = k.engine.Keeps(node)
	}
	return reason, sim.Nobody
}
