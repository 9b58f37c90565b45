package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Uncovered names the constraints of a pod that this package does not model.
func Uncovered(spec *corev1.PodSpec) (uncovered []string) {
	if len(spec.TopologySpreadConstraints) > 0 {
		uncovered = append(uncovered, "topology spread constraints")
	}
	affinity := spec.Affinity
	if affinity == nil {
		return uncovered
	}
	if affinity.PodAffinity != nil {
		uncovered = append(uncovered, "pod affinity")
	}
	if affinity.PodAntiAffinity != nil {
		uncovered = append(uncovered, "pod anti-affinity")
	}
	if nodes := affinity.NodeAffinity; nodes != nil && nodes.RequiredDuringSchedulingIgnoredDuringExecution != nil &&
		slices.ContainsFunc(nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms,
			func(term corev1.NodeSelectorTerm) bool { return len(term.MatchFields) > 0 }) {
		uncovered = append(uncovered, "a node affinity with matchFields")
	}
	return uncovered
}
