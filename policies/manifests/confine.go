package manifests

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/sim"
)

// Confine adds to each term of a pod's required node affinity that the node is one of a domain.
func Confine(fleet *sim.Fleet, spec *corev1.PodSpec, domain []sim.NodeID) {
	within := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
	for _, id := range domain {
		within.Values = append(within.Values, NodeLabels(&fleet.Pools[id.Pool], int(id.Number))[corev1.LabelHostname])
	}
	required := made(&made(&made(&spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
	if len(required.NodeSelectorTerms) == 0 {
		required.NodeSelectorTerms = make([]corev1.NodeSelectorTerm, 1)
	}
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, within)
	}
}

// made returns an optional field, having set it if it was nil.
func made[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}
