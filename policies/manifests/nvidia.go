package manifests

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
)

// NVIDIA's files have no kind, so they are given these.
var (
	migConfig    = schema.GroupVersionKind{Group: "config.nvidia.com", Version: "v1", Kind: "MIGConfig"}
	pluginConfig = migConfig.GroupVersion().WithKind("DevicePluginConfig")
	// nvidiaText matches the text of either.
	nvidiaText = regexp.MustCompile(`(?m)^mig-configs:|^(sharing|flags):(?s:.*)\b(timeSlicing|mps|migStrategy):|\A\s*\{(?s:.*)\b(mig-configs|timeSlicing|mps|migStrategy)"?\s*:`)
)

// DefaultPluginConfig names the configuration of the nodes that name none.
const DefaultPluginConfig = "default"

// MIGConfig is a file of mig-parted's.
type MIGConfig struct {
	*Document `json:"-"`
	Version   string               `json:"version"`
	Configs   map[string][]MIGRule `json:"mig-configs"`
}

// MIGRule is the layout of some of a node's GPUs.
type MIGRule struct {
	// Filter has PCI IDs, and Devices has numbers or "all".
	Filter    []string       `json:"device-filter"`
	Devices   []string       `json:"devices"`
	Enabled   bool           `json:"mig-enabled"`
	Instances map[string]int `json:"mig-devices"`
}

// PluginConfig is a configuration of NVIDIA's device plugin. Its name is its key in a ConfigMap.
type PluginConfig struct {
	*Document `json:"-"`
	Version   string `json:"version"`
	Flags     struct {
		MIGStrategy string `json:"migStrategy"`
		Plugin      struct {
			AllocationPolicy string `json:"sharedDevicesAllocationPolicy"`
		} `json:"plugin"`
	} `json:"flags"`
	Sharing struct {
		TimeSlicing *Replication `json:"timeSlicing"`
		MPS         *Replication `json:"mps"`
	} `json:"sharing"`
	// The plugin itself passes over Resources, and IMEX has no bearing on capacity.
	Resources strictyaml.Opaque `json:"resources"`
	IMEX      strictyaml.Opaque `json:"imex"`
}

// Replication has the plugin offer each device of some resources several times over.
type Replication struct {
	Rename    bool  `json:"renameByDefault"`
	OnlyOne   *bool `json:"failRequestsGreaterThanOne"`
	Resources []struct {
		Name     string `json:"name"`
		Replicas int    `json:"replicas"`
		// The plugin passes over these too.
		Rename  strictyaml.Opaque `json:"rename"`
		Devices strictyaml.Opaque `json:"devices"`
	} `json:"resources"`
}

// addNVIDIA takes a file of mig-parted's or of the device plugin's, and reports whether it was one.
func (r *reader) addNVIDIA(tree strictyaml.Foreign, name string) bool {
	switch {
	case tree.Has("kind"):
		return false
	case tree.Has("mig-configs"):
		r.documents = append(r.documents, &Document{GroupVersionKind: migConfig, tree: tree})
	case tree.Has("sharing") || tree.Has("flags.migStrategy"):
		// The other flags say where things are on a node.
		for _, keep := range [...][]string{{"flags", "migStrategy", "plugin"}, {"flags.plugin", "sharedDevicesAllocationPolicy"}} {
			for _, key := range tree.Keys(keep[0]) {
				if !slices.Contains(keep[1:], key) && !mistaken(key, keep[1]) {
					tree.Drop(keep[0] + "." + key)
				}
			}
		}
		r.documents = append(r.documents, &Document{GroupVersionKind: pluginConfig, Name: name, tree: tree})
	default:
		return false
	}
	return true
}

func mistaken(key, meant string) bool { return problem.Nearest(key, []string{meant}) != "" }

func readMIGConfig(s *Set, d *Document) error {
	config := &MIGConfig{Document: d}
	s.MIGConfigs = append(s.MIGConfigs, config)
	return decodeNVIDIA(d, config, &config.Version, "mig-parted's format v1")
}

func readPluginConfig(s *Set, d *Document) error {
	config := &PluginConfig{Document: d}
	s.PluginConfigs = append(s.PluginConfigs, config)
	return decodeNVIDIA(d, config, &config.Version, "the device plugin's format v1")
}

func decodeNVIDIA(d *Document, into any, version *string, format string) error {
	err := d.Decode(into, format)
	if err == nil && *version != "" && *version != d.Version {
		return d.Problemf("version", "%.20q is not known; valid: %s", *version, d.Version)
	}
	return err
}
