package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Group is the API group of KubeSchedulerConfiguration.
const Group = configv1.GroupName

const settingsKind = "KubeSchedulerConfiguration"

// DefaultSettings returns the configuration of a kube-scheduler that is given none.
func DefaultSettings() *config.KubeSchedulerConfiguration {
	var external configv1.KubeSchedulerConfiguration
	var settings config.KubeSchedulerConfiguration
	scheme.Scheme.Default(&external)
	if err := scheme.Scheme.Convert(&external, &settings, nil); err != nil {
		panic(err)
	}
	return &settings
}

// FindSettings returns the document of the scheduler's configuration, or nil if there is none.
func FindSettings(set *manifests.Set) (found *manifests.Document, _ error) {
	var problems problem.List
	for _, document := range set.InGroups(Group) {
		switch {
		case document.Kind != settingsKind:
			problems = append(problems, document.Problemf("kind", "%s", problem.Unknown("kind", document.Kind, []string{settingsKind})))
		case document.Version != configv1.SchemeGroupVersion.Version:
			problems = append(problems, document.Problemf("apiVersion", "%s does not read version %s; valid: %s", Release, document.Version, configv1.SchemeGroupVersion))
		default:
			found = document
		}
	}
	return found, problems.Err()
}

// ReadSettings decodes, defaults and validates a configuration that may name the given plugins.
func ReadSettings(document *manifests.Document, plugins []string) (*config.KubeSchedulerConfiguration, error) {
	var external configv1.KubeSchedulerConfiguration
	if err := document.Decode(&external, Release); err != nil {
		return nil, err
	}
	var faults []error
	if len(external.Extenders) > 0 {
		faults = append(faults, document.Problemf("extenders", "an extender is a web service, which a simulation cannot call; remove it, or write its rule as a plugin"))
	}
	for i := range external.Profiles {
		faults = append(faults, checkPlugins(document, fmt.Sprintf("profiles.%d", i), &external.Profiles[i], plugins)...)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}

	object, _, err := scheme.Codecs.UniversalDecoder().Decode(document.JSON(), nil, nil)
	if err != nil {
		return nil, document.Problemf("", "%v", err)
	}
	settings := object.(*config.KubeSchedulerConfiguration)
	settings.APIVersion = configv1.SchemeGroupVersion.String()
	var problems problem.List
	if invalid := validation.ValidateKubeSchedulerConfiguration(settings); invalid != nil {
		for _, err := range utilerrors.Flatten(invalid).Errors() {
			if fault, ok := errors.AsType[*field.Error](err); ok {
				problems = append(problems, document.Problems(field.ErrorList{fault})...)
			} else {
				problems = append(problems, document.Problemf("", "%v", err))
			}
		}
	}
	return settings, problems.Err()
}

// checkPlugins finds the plugins that are not in this program, and the faults in the others' arguments.
func checkPlugins(document *manifests.Document, path string, profile *configv1.KubeSchedulerProfile, known []string) (faults []error) {
	for i, entry := range profile.PluginConfig {
		at := fmt.Sprintf("%s.pluginConfig.%d.args", path, i)
		if args, err := scheme.Scheme.New(configv1.SchemeGroupVersion.WithKind(entry.Name + "Args")); err == nil && document.Has(at) {
			faults = append(faults, document.DecodeAt(at, args, Release))
		}
	}
	p := profile.Plugins
	if p == nil {
		return faults
	}
	var reported []string
	for _, point := range []struct {
		name string
		configv1.PluginSet
	}{
		{"multiPoint", p.MultiPoint}, {"preEnqueue", p.PreEnqueue}, {"queueSort", p.QueueSort}, {"preFilter", p.PreFilter},
		{"filter", p.Filter}, {"postFilter", p.PostFilter}, {"preScore", p.PreScore}, {"score", p.Score}, {"reserve", p.Reserve},
		{"permit", p.Permit}, {"preBind", p.PreBind}, {"bind", p.Bind}, {"postBind", p.PostBind},
	} {
		for i, plugin := range point.Enabled {
			if !slices.Contains(known, plugin.Name) && !slices.Contains(reported, plugin.Name) {
				reported = append(reported, plugin.Name)
				faults = append(faults, document.Problemf(fmt.Sprintf("%s.plugins.%s.enabled.%d.name", path, point.name, i),
					"plugin %q is not part of %s and is not registered in this program; %s", plugin.Name, Release, pluginAdvice(plugin.Name, known)))
			}
		}
	}
	return faults
}

func pluginAdvice(name string, known []string) string {
	if name == "Coscheduling" {
		return "for its behaviour, remove it and set policy.gangs to all-or-nothing"
	}
	if nearest := problem.Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "docs/kube.md shows how to build it in"
}

// Guards are the filters without which pods would be bound where they cannot run, in their default order.
var Guards = []string{names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodeResourcesFit}

// CheckProfile finds what in a profile would bind pods to nodes that cannot run them, which Rackcast does not model.
func (c *Config) CheckProfile(document *manifests.Document, index int) (problems problem.List) {
	path := fmt.Sprintf("profiles.%d", index)
	for _, name := range Guards {
		if !Runs(c.Plugins[index].Filter, name) {
			problems = append(problems, document.Problemf(path+".plugins", "the filter %s is off, and Rackcast does not model pods on nodes that it would refuse; enable it", name))
		}
	}
	for _, point := range [...]config.PluginSet{c.Plugins[index].PreFilter, c.Plugins[index].Filter, c.Plugins[index].Reserve, c.Plugins[index].PreBind} {
		if c.Inventory != nil && !Runs(point, names.DynamicResources) {
			problems = append(problems, document.Problemf(path+".plugins", "%s is off, so no resource claim would get its devices; enable it", names.DynamicResources))
			break
		}
	}
	args := Args[config.NodeResourcesFitArgs](&c.Settings.Profiles[index])
	for _, name := range countedResources(c.Fleet) {
		group, _, _ := strings.Cut(name, "/")
		if slices.Contains(args.IgnoredResources, name) || slices.Contains(args.IgnoredResourceGroups, group) {
			problems = append(problems, document.Problemf(path+".pluginConfig", "%s ignores %s, and Rackcast does not model nodes with too little of it; remove that", names.NodeResourcesFit, name))
		}
	}
	return problems
}

// countedResources returns the extended resources of a fleet, which a profile could ignore.
func countedResources(fleet *sim.Fleet) []string {
	counted := slices.Clone(fleet.Extended)
	for i := range fleet.Pools {
		counted = append(counted, fleet.Pools[i].GPUResource)
	}
	slices.Sort(counted)
	return slices.DeleteFunc(slices.Compact(counted), func(name string) bool { return !strings.Contains(name, "/") })
}
