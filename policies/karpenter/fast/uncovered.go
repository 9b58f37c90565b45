package fast

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// mostTypes is how many instance types Karpenter passes on to the cloud.
const mostTypes = 600

// Uncovered names the settings that only the upstream engine can honour, given the templates that pods may have.
func Uncovered(config *karpenter.Config, templates []*manifests.Template) (names []string) {
	note := func(name string, used bool) {
		if used && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, pool := range config.NodePools {
		note("consolidationPolicy: Balanced", pool.Spec.Disruption.ConsolidationPolicy == v1.ConsolidationPolicyBalanced)
		note("minValues", scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...).HasMinValues())
		note("over "+strconv.Itoa(mostTypes)+" instance types in a NodePool", len(pool.Types) > mostTypes)
	}
	for _, pool := range config.Fleet.Pools {
		note("PreferNoSchedule taints", slices.ContainsFunc(pool.Taints, func(taint sim.Taint) bool { return taint.Effect == string(corev1.TaintEffectPreferNoSchedule) }))
	}
	for _, template := range templates {
		affinity := template.Spec.Affinity
		note("topology spread", len(template.Spec.TopologySpreadConstraints) > 0)
		note("pod affinity", affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil))
		note("preferred node affinity", affinity != nil && affinity.NodeAffinity != nil && len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0)
		note("node affinity with several terms", len(template.RequiredTerms()) > 1)
		note("selectors that tell a pool's nodes apart", slices.ContainsFunc(config.Fleet.Pools, func(pool sim.Pool) bool { return template.TellsNodesApart(&pool) }))
	}
	return names
}
