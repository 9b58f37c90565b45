package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/sim"
)

// IdleSettings names what kube-scheduler accepts in a profile and then passes over, so that a slip is not taken for a setting that does not help.
func (c *Config) IdleSettings(index int, plugins []string) (remarks []string) {
	didYouMean := func(name string, known []string) string {
		if nearest := problem.Nearest(name, known); nearest != "" {
			return fmt.Sprintf("; did you mean %q?", nearest)
		}
		return ""
	}
	profile := &c.Settings.Profiles[index]
	for _, entry := range profile.PluginConfig {
		if !slices.Contains(plugins, entry.Name) {
			remarks = append(remarks, fmt.Sprintf("no plugin is named %.60q, so its pluginConfig does nothing%s", entry.Name, didYouMean(entry.Name, plugins)))
		}
	}
	strategy := Args[config.NodeResourcesFitArgs](profile).ScoringStrategy
	if strategy == nil {
		return remarks
	}
	offered, scoresDevices := slices.Concat(countedResources(c.Fleet), c.Fleet.Extended), false
	for _, scored := range strategy.Resources {
		if name := corev1.ResourceName(scored.Name); name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
			continue
		}
		if scoresDevices = true; !slices.Contains(offered, scored.Name) {
			remarks = append(remarks, fmt.Sprintf("no node offers %.60q, so NodeResourcesFit gives it no score%s", scored.Name, didYouMean(scored.Name, offered)))
		}
	}
	if strategy.Type != config.LeastAllocated && !scoresDevices && slices.ContainsFunc(c.Fleet.Pools, func(pool sim.Pool) bool { return pool.Node.GPU > 0 }) {
		remarks = append(remarks, fmt.Sprintf("%s does not score GPUs unless scoringStrategy.resources lists them", strategy.Type))
	}
	return remarks
}
