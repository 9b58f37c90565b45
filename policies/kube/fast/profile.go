package fast

import (
	"fmt"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/manifests"
)

// profile is what the model needs of a scheduler profile.
type profile struct {
	scoring fit.Scoring
	// scores is whether any plugin does. If none does, the first node found is taken.
	scores bool
	// percentage is of the nodes that a search finds before it stops. Zero adapts it to the fleet.
	percentage int
	// preemption is nil if the profile does not preempt.
	preemption *config.DefaultPreemptionArgs
}

func newProfile(c *kube.Config, index int) profile {
	settings, plugins := &c.Settings.Profiles[index], c.Plugins[index]
	p := profile{scores: len(plugins.Score.Enabled) > 0}
	for _, percentage := range []*int32{c.Settings.PercentageOfNodesToScore, settings.PercentageOfNodesToScore} {
		if percentage != nil {
			p.percentage = int(*percentage)
		}
	}
	if kube.Runs(plugins.PostFilter, names.DefaultPreemption) {
		p.preemption = kube.Args[config.DefaultPreemptionArgs](settings)
	}

	s := &p.scoring
	s.Fit, _ = kube.Weight(plugins.Score, names.NodeResourcesFit)
	s.Balance, _ = kube.Weight(plugins.Score, names.NodeResourcesBalancedAllocation)
	s.Taints, _ = kube.Weight(plugins.Score, names.TaintToleration)
	s.Affinity, _ = kube.Weight(plugins.Score, names.NodeAffinity)
	s.Balanced = weighted(kube.Args[config.NodeResourcesBalancedAllocationArgs](settings).Resources)
	if strategy := kube.Args[config.NodeResourcesFitArgs](settings).ScoringStrategy; strategy != nil {
		switch s.Resources = weighted(strategy.Resources); strategy.Type {
		case config.MostAllocated:
			s.Strategy = fit.MostAllocated
		case config.RequestedToCapacityRatio:
			s.Strategy, s.Curve = fit.Ratio, curve(strategy.RequestedToCapacityRatio.Shape)
		}
	}
	return p
}

func weighted(resources []config.ResourceSpec) (all []fit.Weighted) {
	for _, resource := range resources {
		all = append(all, fit.Weighted(resource))
	}
	return all
}

func curve(points []config.UtilizationShapePoint) func(int64) int64 {
	var shape helper.FunctionShape
	for _, point := range points {
		score := int64(point.Score) * fwk.MaxNodeScore / config.MaxCustomPriorityScore
		shape = append(shape, helper.FunctionShapePoint{Utilization: int64(point.Utilization), Score: score})
	}
	return helper.BuildBrokenLinearFunction(shape)
}

// enough returns how many nodes with room a search of so many stops at.
func (p *profile) enough(nodes int) int {
	const fewest, leastPercentage = 100, 5
	if !p.scores {
		return 1
	}
	percentage := p.percentage
	if percentage == 0 {
		percentage = max(leastPercentage, 50-nodes/125)
	}
	return max(fewest, nodes*percentage/100)
}

// candidates returns how many nodes a search for victims stops at, where so many might serve.
func (p *profile) candidates(nodes int) int {
	return max(1, int(p.preemption.MinCandidateNodesAbsolute), nodes*int(p.preemption.MinCandidateNodesPercentage)/100)
}

// modelled are the plugins that the model has, and those that do nothing to the pods which it covers.
var modelled = []string{
	names.PrioritySort, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit,
	names.NodeResourcesBalancedAllocation, names.DefaultPreemption, names.DefaultBinder,

	names.SchedulingGates, names.NodeName, names.NodePorts, names.VolumeRestrictions, names.NodeVolumeLimits, names.VolumeBinding,
	names.VolumeZone, names.PodTopologySpread, names.InterPodAffinity, names.DynamicResources, names.ImageLocality,
}

// The plugins that fail unless their own earlier step has run.
var (
	needPreFilter = []string{
		names.NodePorts, names.NodeResourcesFit, names.VolumeRestrictions, names.VolumeBinding,
		names.PodTopologySpread, names.InterPodAffinity, names.DynamicResources,
	}
	needPreScore = []string{names.TaintToleration, names.VolumeBinding, names.PodTopologySpread, names.InterPodAffinity}
)

// Uncovered names what the model lacks for a configuration and the templates of the pods that it will meet.
func Uncovered(c *kube.Config, templates []*manifests.Template) (uncovered []string) {
	if c.Settings.PodMaxBackoffSeconds > longestBackoff {
		uncovered = append(uncovered, fmt.Sprintf("a podMaxBackoffSeconds above %d", longestBackoff))
	}
	for i := range c.Fleet.Pools {
		if manifests.MaxPods(&c.Fleet.Pools[i]) > fit.MostPods {
			uncovered = append(uncovered, fmt.Sprintf("nodes of more than %d pods", fit.MostPods))
		}
	}
	used := make([]bool, len(c.Plugins))
	for _, template := range templates {
		index, _ := c.Profile(template)
		used[index] = true
		uncovered = append(uncovered, fit.Uncovered(&template.Spec)...)
	}
	for index := range used {
		if used[index] {
			uncovered = append(uncovered, uncoveredInProfile(&c.Settings.Profiles[index], c.Plugins[index])...)
		}
	}
	slices.Sort(uncovered)
	return slices.Compact(uncovered)
}

func uncoveredInProfile(settings *config.KubeSchedulerProfile, plugins *config.Plugins) (uncovered []string) {
	for _, name := range plugins.Names() {
		if !slices.Contains(modelled, name) {
			uncovered = append(uncovered, "the plugin "+name)
		}
	}
	for _, name := range needPreFilter {
		runs := kube.Runs(plugins.Filter, name) || kube.Runs(plugins.Reserve, name) || kube.Runs(plugins.PreBind, name)
		if runs && !kube.Runs(plugins.PreFilter, name) {
			uncovered = append(uncovered, name+" without its preFilter")
		}
	}
	for _, name := range needPreScore {
		if kube.Runs(plugins.Score, name) && !kube.Runs(plugins.PreScore, name) {
			uncovered = append(uncovered, name+" without its preScore")
		}
	}
	var guards []string
	for _, plugin := range plugins.Filter.Enabled {
		if slices.Contains(kube.Guards, plugin.Name) {
			guards = append(guards, plugin.Name)
		}
	}
	if !slices.Equal(guards, kube.Guards) {
		uncovered = append(uncovered, "filters in an order of their own")
	}
	if kube.Args[config.NodeAffinityArgs](settings).AddedAffinity != nil {
		uncovered = append(uncovered, "a profile's addedAffinity")
	}
	return uncovered
}
