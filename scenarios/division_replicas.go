package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// configLabel names a node's configuration of the device plugin.
const configLabel = "nvidia.com/device-plugin.config"

// sharingEntry has each of a pool's GPUs or MIG instances offered several times over.
type sharingEntry struct {
	TimeSlicing *int `yaml:"time_slicing"`
	MPS         *int `yaml:"mps"`
	Rename      bool `yaml:"rename"`
	// Config names one of the device plugin's, in place of the rest.
	Config string `yaml:"config"`
}

// replication is a pool's use of time-slicing or MPS.
type replication struct {
	method sharing.Method
	// replicas is by resource.
	replicas                map[string]int
	rename, onlyOne, packed bool
}

const everyResource = "*"

func (l *loader) checkPluginConfigs() {
	for _, config := range l.manifests.PluginConfigs {
		fail := func(path, format string, args ...any) {
			l.others = append(l.others, config.Problemf(path, format, args...))
		}
		oneOf := func(path, value string, valid ...string) {
			if value != "" && !slices.Contains(valid, value) {
				fail(path, "%s", problem.Unknown("value", value, valid))
			}
		}
		oneOf("flags.migStrategy", config.Flags.MIGStrategy, "none", singleStrategy, mixedStrategy)
		oneOf("flags.plugin.sharedDevicesAllocationPolicy", config.Flags.Plugin.AllocationPolicy, "distributed", "packed")
		path, given := "sharing.timeSlicing", config.Sharing.TimeSlicing
		if mps := config.Sharing.MPS; mps != nil {
			if path = "sharing.mps"; given != nil {
				fail(path, "NVIDIA does not allow MPS and time-slicing on one node; keep one")
			} else if config.Flags.MIGStrategy == mixedStrategy {
				fail(path, "NVIDIA does not allow MPS with migStrategy mixed")
			}
			given = mps
		}
		if given == nil {
			continue
		}
		if len(given.Resources) == 0 {
			fail(path+".resources", "is required: a list such as [{name: nvidia.com/gpu, replicas: 4}]")
		}
		for i, resource := range given.Resources {
			at, name := fmt.Sprint(path, ".resources.", i), qualified(resource.Name)
			if name != catalog.DefaultResource && !strings.HasPrefix(name, "nvidia.com/mig-") {
				fail(at+".name", "%.60q is neither %s nor a MIG profile's resource", resource.Name, catalog.DefaultResource)
			}
			if resource.Replicas < 2 || resource.Replicas > sim.MaxCells {
				fail(at+".replicas", "%d is out of range; valid: 2 to %d", resource.Replicas, sim.MaxCells)
			}
		}
	}
}

func qualified(resource string) string {
	return "nvidia.com/" + strings.TrimPrefix(resource, "nvidia.com/")
}

// pluginConfigOf returns the configuration that a pool names, or else the only one or the default. A dumped node has had its own applied.
func (l *loader) pluginConfigOf(p *pool) *manifests.PluginConfig {
	path, name := p.path+".labels."+configLabel, l.operatorLabel(p, configLabel, len(l.manifests.PluginConfigs))
	if p.entry.Sharing != nil {
		path, name = p.path+".sharing.config", p.entry.Sharing.Config
	}
	var names []string
	for _, config := range l.manifests.PluginConfigs {
		isDefault := len(l.manifests.PluginConfigs) == 1 || config.Name == manifests.DefaultPluginConfig
		if config.Name == name || name == "" && isDefault && p.entry.Sharing == nil && !isNodeDump(p.entry.From) {
			return config
		}
		names = append(names, config.Name)
	}
	if name != "" {
		l.Addf(path, "%s; or add the device plugin's ConfigMap to the manifests", problem.Unknown("configuration", name, names))
	}
	return nil
}

func (l *loader) replicatePool(p *pool, gpu *catalog.Accelerator, config *manifests.PluginConfig) {
	path, entry := p.path+".sharing", p.entry.Sharing
	switch {
	case entry != nil && (entry.TimeSlicing != nil && entry.MPS != nil):
		l.Addf(path, "NVIDIA does not allow MPS and time-slicing on one node; keep one")
	case entry != nil && entry.Config != "" && *entry != sharingEntry{Config: entry.Config}:
		l.Addf(path, "has a config, which takes the place of its other fields; keep one or the other")
	case config != nil:
		p.split.replication = configured(config)
	case entry != nil:
		p.split.replication = l.writtenReplication(entry, path)
	}
	replicated := func(resource string) int { return cmp.Or(p.split.replicas[resource], p.split.replicas[everyResource]) }
	switch most := sharing.MostMPSReplicas(gpu.Family); {
	case p.split.method == sharing.MPS && p.split.isCut():
		l.Addf(path, "NVIDIA's device plugin does not allow MPS on MIG; choose time_slicing")
	case p.split.method == sharing.MPS && replicated(catalog.DefaultResource) > most:
		l.Addf(path, "NVIDIA's device plugin allows %s at most %d replicas under MPS", gpu.Name, most)
	case p.split.method != sharing.None && p.split.dynamic:
		l.Addf(path, "cannot go with mig: dynamic, since the device plugin replicates only the instances that exist; choose a fixed layout")
	case !p.split.isCut() && replicated(catalog.DefaultResource) == 0:
		p.split.method = sharing.None
	}
}

// writtenReplication takes one replica for none, so that a study can vary the number from there.
func (l *loader) writtenReplication(entry *sharingEntry, path string) replication {
	checkRange(l, path+".time_slicing", entry.TimeSlicing, 1, sim.MaxCells)
	checkRange(l, path+".mps", entry.MPS, 1, sim.MaxCells)
	replicas := *cmp.Or(entry.TimeSlicing, entry.MPS, new(1))
	if replicas == 1 {
		return replication{}
	}
	r := replication{method: sharing.TimeSlicing, replicas: map[string]int{everyResource: replicas}, rename: entry.Rename}
	if entry.MPS != nil {
		r.method, r.onlyOne = sharing.MPS, true
	}
	return r
}

func configured(config *manifests.PluginConfig) replication {
	given := cmp.Or(config.Sharing.MPS, config.Sharing.TimeSlicing)
	if given == nil {
		return replication{}
	}
	r := replication{method: sharing.TimeSlicing, replicas: map[string]int{}, rename: given.Rename, packed: config.Flags.Plugin.AllocationPolicy == "packed"}
	if config.Sharing.MPS != nil {
		r.method, r.onlyOne = sharing.MPS, true
	}
	r.onlyOne = *cmp.Or(given.OnlyOne, &r.onlyOne)
	for _, resource := range given.Resources {
		r.replicas[qualified(resource.Name)] = min(resource.Replicas, sim.MaxCells)
	}
	return r
}
