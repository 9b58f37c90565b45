package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
	"github.com/rackcast/rackcast/policies/manifests"
)

// The labels that NVIDIA's GPU operator keeps on a node, and its strategies.
const (
	layoutLabel    = "nvidia.com/mig.config"
	strategyLabel  = "nvidia.com/mig.strategy"
	singleStrategy = "single"
	mixedStrategy  = "mixed"
)

// partition is a pool's use of MIG.
type partition struct {
	geometry *mig.Geometry
	dynamic  bool
	// layouts is by device. A device has nil if MIG is off, which differs from having no instances.
	layouts [][]mig.Instance
	single  bool
}

func (p *partition) isCut() bool {
	return p.dynamic || slices.ContainsFunc(p.layouts, func(layout []mig.Instance) bool { return layout != nil })
}

// countedProfile matches a profile, or so many of it: 3x2g.20gb.
var countedProfile = regexp.MustCompile(`(?i)^(?:(\d{1,3})\s*[x×*]\s*)?((?:nvidia\.com/)?(?:mig-)?\d.*g\.\d+gb.*)$`)

func (l *loader) partitionPool(p *pool, gpu *catalog.Accelerator, config *manifests.PluginConfig, used map[*manifests.Document]bool) {
	given, path := p.entry.MIG, p.path+".mig"
	if name := l.operatorLabel(p, layoutLabel, len(l.manifests.MIGConfigs)); len(given) == 0 && name != "" {
		given, path = []string{name}, p.path+".labels."+layoutLabel
	}
	if len(given) == 0 {
		return
	}
	geometry, err := mig.Of(gpu)
	part := partition{geometry: geometry}
	switch {
	case len(given) == 1 && (given[0] == "none" || given[0] == "all-disabled"):
		err = nil
	case err != nil && p.entry.From != "":
		return
	case err != nil:
	case len(given) == 1 && given[0] == "dynamic":
		part.dynamic = true
	case len(given) == 1 && !countedProfile.MatchString(given[0]):
		part.layouts, err = l.namedLayouts(given[0], geometry, gpu.Name, p.gpus(), used)
	default:
		var layout []mig.Instance
		layout, err = writtenLayout(given, geometry)
		part.layouts = slices.Repeat([][]mig.Instance{layout}, p.gpus())
	}
	if placed, ok := errors.AsType[problem.Problem](err); ok {
		l.others = append(l.others, placed)
	} else if err != nil {
		l.Addf(path, "%v", err)
	} else if p.split.partition = part; part.isCut() {
		l.chooseStrategy(p, config)
	}
}

func writtenLayout(given []string, geometry *mig.Geometry) ([]mig.Instance, error) {
	var profiles []mig.Profile
	for _, text := range given[:min(len(given), mig.MostInstances+1)] {
		count := 1
		if parts := countedProfile.FindStringSubmatch(text); parts != nil {
			count, _ = strconv.Atoi(cmp.Or(parts[1], "1")) // It has matched digits.
			text = parts[2]
		}
		profile, err := geometry.Profile(text)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, slices.Repeat([]mig.Profile{profile}, count)...)
	}
	return mig.Arrange(profiles)
}

// namedLayouts returns those of a configuration among the manifests, or else of one of mig-parted's own.
func (l *loader) namedLayouts(name string, geometry *mig.Geometry, model string, gpus int, used map[*manifests.Document]bool) ([][]mig.Instance, error) {
	var found *manifests.MIGConfig
	names := []string{"dynamic", "none", "all-balanced"}
	for _, file := range l.manifests.MIGConfigs {
		if _, has := file.Configs[name]; has && found != nil {
			return nil, file.Problemf("mig-configs."+name, "is also in %s; keep one", found.Problemf("", "").File)
		} else if has {
			found = file
		}
		names = append(names, slices.Sorted(maps.Keys(file.Configs))...)
	}
	if found != nil {
		used[found.Document] = true
		return ruledLayouts(found, name, geometry, model, gpus)
	}
	profiles, isStock := geometry.Stock(name)
	if !isStock {
		for _, profile := range geometry.Profiles {
			names = appendNew(names, "all-"+profile.Name)
		}
		return nil, fmt.Errorf("%s; or list one GPU's profiles", problem.Unknown("layout", name, names))
	}
	layout, err := mig.Arrange(profiles)
	return slices.Repeat([][]mig.Instance{layout}, gpus), err
}

// ruledLayouts applies a configuration's rules in order, as mig-parted does.
func ruledLayouts(file *manifests.MIGConfig, name string, geometry *mig.Geometry, model string, gpus int) ([][]mig.Instance, error) {
	layouts, ruled, id := make([][]mig.Instance, gpus), false, mig.DeviceID(model)
	for i, rule := range file.Configs[name] {
		path := fmt.Sprint("mig-configs.", name, ".", i)
		if len(rule.Filter) > 0 && !containsFold(rule.Filter, id) {
			continue
		}
		layout, err := layoutOf(&rule, geometry)
		if err != nil {
			return nil, file.Problemf(path+".mig-devices", "on %s, %v", model, err)
		}
		if len(rule.Devices) == 0 {
			return nil, file.Problemf(path+".devices", "is required: all, or a list of numbers")
		}
		for _, text := range rule.Devices {
			switch device, err := strconv.Atoi(text); {
			case strings.EqualFold(text, "all"):
				layouts, ruled = slices.Repeat([][]mig.Instance{layout}, gpus), true
			case err != nil || device < 0:
				return nil, file.Problemf(path+".devices", "%.20q is neither all nor the number of a GPU", text)
			case device < gpus:
				layouts[device], ruled = layout, true
			}
		}
	}
	if !ruled {
		return nil, fmt.Errorf("%s has no rule for this pool's GPUs, which are %s", name, strings.TrimSpace(model+" "+id))
	}
	return layouts, nil
}

func layoutOf(rule *manifests.MIGRule, geometry *mig.Geometry) ([]mig.Instance, error) {
	if !rule.Enabled && len(rule.Instances) > 0 {
		return nil, errors.New("there can be no instances unless mig-enabled is true")
	} else if !rule.Enabled {
		return nil, nil
	}
	var profiles []mig.Profile
	for _, name := range slices.Sorted(maps.Keys(rule.Instances)) {
		profile, err := geometry.Profile(name)
		if err != nil {
			return nil, err
		} else if rule.Instances[name] < 0 {
			return nil, fmt.Errorf("%s has a negative count", name)
		}
		profiles = append(profiles, slices.Repeat([]mig.Profile{profile}, min(rule.Instances[name], mig.MostInstances+1))...)
	}
	layout, err := mig.Arrange(profiles)
	return append([]mig.Instance{}, layout...), err
}

func (l *loader) chooseStrategy(p *pool, config *manifests.PluginConfig) {
	path, strategy := p.path+".mig_strategy", cmp.Or(p.entry.MIGStrategy, p.entry.Labels[strategyLabel])
	if strategy == "" && config != nil {
		if strategy = config.Flags.MIGStrategy; strategy == "none" {
			l.Addf(path, "is required, since the device plugin's configuration %.60s has migStrategy none, which offers no instances", config.Name)
			return
		}
	}
	switch cmp.Or(strategy, mixedStrategy) {
	case mixedStrategy:
	case singleStrategy:
		profiles := map[string]bool{}
		for _, layout := range p.split.layouts {
			for _, instance := range layout {
				profiles[instance.Name] = true
			}
		}
		p.split.single = len(profiles) == 1 && !slices.ContainsFunc(p.split.layouts, func(layout []mig.Instance) bool { return len(layout) == 0 })
		if !p.split.single {
			l.Addf(path, "single needs a fixed layout with one profile, on all of a node's GPUs; choose mixed")
		}
	default:
		l.Addf(path, "%s", problem.Unknown("strategy", strategy, []string{singleStrategy, mixedStrategy}))
	}
}
