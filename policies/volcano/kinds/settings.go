package kinds

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"volcano.sh/volcano/pkg/scheduler/conf"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
)

// settingsFile is a volcano-scheduler.conf. Arguments stay raw until their keys give their types.
type settingsFile struct {
	Actions string `yaml:"actions"`
	Tiers   []struct {
		Plugins []struct {
			Given             map[string]json.RawMessage `yaml:"arguments"`
			conf.PluginOption `yaml:",inline"`
		} `yaml:"plugins"`
	} `yaml:"tiers"`
	Configurations []struct {
		Name  string                     `yaml:"name"`
		Given map[string]json.RawMessage `yaml:"arguments"`
	} `yaml:"configurations"`
	Metrics strictyaml.Opaque `yaml:"metrics"` // Only the plugin usage reads them.
}

var actions = []string{volcano.Enqueue, volcano.Allocate, volcano.Preempt, volcano.Reclaim, volcano.Backfill}

const (
	byClock     = "decides by the wall clock"
	byNetwork   = "needs the network"
	notModelled = "is not modelled"
)

// refused has Volcano's other plugins and actions, with the reason for each.
var refused = map[string]string{
	"extender": byNetwork, "usage": byNetwork, "sla": byClock, "tdm": byClock, "cdp": byClock, "rescheduling": byClock,
	"deviceshare": notModelled, "numa-aware": notModelled, "task-topology": notModelled, "nodegroup": notModelled,
	"pdb": notModelled, "resourcequota": notModelled, "resource-strategy-fit": notModelled,
	"shuffle": notModelled, "gangpreempt": notModelled, "gangreclaim": notModelled,
}

func refusal(what, name string, valid []string) string {
	if reason := refused[name]; reason != "" {
		return fmt.Sprintf("the %s %s %s, so Rackcast cannot run it; remove it", what, name, reason)
	}
	return problem.Unknown(what, name, valid)
}

func (l *loader) readSettings(d *manifests.Document) {
	var file settingsFile
	if !l.decode(d, &file) {
		return
	}
	s := &l.config.Settings
	for action := range strings.SplitSeq(file.Actions, ",") {
		if action = strings.TrimSpace(action); !slices.Contains(actions, action) {
			l.fail(d.Problemf("actions", "%s", refusal("action", action, actions)))
		}
		s.Actions = append(s.Actions, action)
	}
	for t, tier := range file.Tiers {
		s.Tiers = append(s.Tiers, conf.Tier{})
		for p, plugin := range tier.Plugins {
			path := fmt.Sprintf("tiers.%d.plugins.%d", t, p)
			if _, known := pluginArguments[plugin.Name]; !known {
				l.fail(d.Problemf(path+".name", "%s", refusal("plugin", plugin.Name, slices.Sorted(maps.Keys(pluginArguments)))))
				continue
			}
			if s.Plugin(plugin.Name) != nil {
				l.fail(d.Problemf(path+".name", "the plugin %s is listed twice; keep one", plugin.Name))
			}
			plugin.Arguments = l.arguments(d, path, plugin.Given, pluginArguments[plugin.Name])
			s.Tiers[t].Plugins = append(s.Tiers[t].Plugins, plugin.PluginOption)
		}
	}
	for i, action := range file.Configurations {
		if path := fmt.Sprint("configurations.", i); !s.Runs(action.Name) {
			l.remarkf("Volcano ignores the entry %.60q in configurations, which is not among its actions: %s.", action.Name, strings.Join(s.Actions, ", "))
		} else if l.arguments(d, path, action.Given, actionArguments)[topologyAwarePreemption] == true {
			l.fail(d.Problemf(path+".arguments", "%s draws random numbers that cannot be pinned, so Rackcast cannot run it; remove it", topologyAwarePreemption))
		}
	}
	if s.Divider() == nil {
		l.remarkf("Without the plugin proportion or capacity, no Volcano queue deserves a share of the fleet, so the report shows no shares.")
	}
	l.checkSettings(d)
}

// checkSettings refuses a configuration under which no run could mean anything.
func (l *loader) checkSettings(d *manifests.Document) {
	s := &l.config.Settings
	if !s.Runs(volcano.Allocate) {
		l.fail(d.Problemf("actions", "without allocate, no pod that requests anything would be bound; add it"))
	}
	predicates := s.Plugin(volcano.Predicates)
	if predicates == nil || !volcano.On(predicates.EnabledPredicate) ||
		predicates.Arguments["predicate.NodeAffinityEnable"] == false || predicates.Arguments["predicate.TaintTolerationEnable"] == false {
		l.fail(d.Problemf("tiers", "without the plugin predicates and its checks of taints and node affinity, pods would be bound where they cannot run; turn them on"))
	}
	if s.Plugin(volcano.Proportion) != nil && s.Plugin(volcano.Capacity) != nil {
		l.fail(d.Problemf("tiers", "proportion and capacity each say what a queue deserves; keep one"))
	}
	for t, tier := range s.Tiers {
		if alone := (volcano.Settings{Tiers: []conf.Tier{tier}}); alone.Hierarchical(volcano.DRF) && alone.Plugin(volcano.Proportion) != nil {
			l.fail(d.Problemf(fmt.Sprint("tiers.", t), "%s would not start with proportion in the tier of a drf that has enableHierarchy; remove one", volcano.Release))
		}
	}
}
