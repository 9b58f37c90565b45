// Package catalog describes accelerators: their published figures, how Kubernetes
// names them and the server that they usually come in. It also has the clouds' instance types, with their list prices.
package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
)

// DefaultResource is what pods request an accelerator by, unless its entry says otherwise.
const DefaultResource = "nvidia.com/gpu"

// Accelerator is one kind of device. A figure that is not known is nil.
// Its maps, slices and pointers are shared with the catalog and must not be changed.
type Accelerator struct {
	Name    string   `yaml:"name" json:"name"`
	Aliases []string `yaml:"aliases" json:"aliases,omitempty"`
	// Family is a name that a job may ask for to get any of several variants, such as A100.
	Family   string   `yaml:"family" json:"family,omitempty"`
	Vendor   string   `yaml:"vendor" json:"vendor,omitempty"`
	MemoryGB *float64 `yaml:"memory_gb" json:"memory_gb,omitempty"`
	// TFLOPS is the dense BF16 peak, or FP16 where there is no BF16.
	TFLOPS       *float64 `yaml:"tflops" json:"tflops,omitempty"`
	BandwidthGBs *float64 `yaml:"bandwidth_gb_s" json:"bandwidth_gb_s,omitempty"` // Of its memory.
	TDPWatts     *float64 `yaml:"tdp_w" json:"tdp_w,omitempty"`
	// Link joins the devices of a node, at LinkGBs in each direction for each device.
	Link    string   `yaml:"link" json:"link,omitempty"`
	LinkGBs *float64 `yaml:"link_gb_s" json:"link_gb_s,omitempty"`
	// MIGSlices counts its compute slices. It is nil on a device without MIG.
	MIGSlices *int   `yaml:"mig_slices" json:"mig_slices,omitempty"`
	Resource  string `yaml:"resource" json:"resource"`
	// Labels are what the vendor's feature discovery puts on its nodes.
	Labels map[string]string `yaml:"labels" json:"labels,omitempty"`
	Host   Host              `yaml:"host" json:"host,omitzero"`
	Source string            `yaml:"source" json:"source"`
	// SecondHand marks figures that Source compiled from datasheets which were not themselves checked.
	SecondHand bool `yaml:"second_hand" json:"second_hand"`
	// Derived names the fields that were worked out from a source rather than read in it.
	Derived []string `yaml:"derived" json:"derived,omitempty"`
	Note    string   `yaml:"note" json:"note,omitempty"`
}

// Host is the node that a pool of an accelerator has, unless the pool says otherwise.
type Host struct {
	GPUs            *int     `yaml:"gpus" json:"gpus,omitempty"`
	CPUPerGPU       *float64 `yaml:"cpu_per_gpu" json:"cpu_per_gpu,omitempty"`
	MemoryGiBPerGPU *float64 `yaml:"memory_gib_per_gpu" json:"memory_gib_per_gpu,omitempty"`
	// Source is a real machine with its citation, or "assumption".
	Source string `yaml:"source" json:"source,omitempty"`
}

// Catalog is an immutable set of accelerators.
type Catalog struct {
	accelerators []Accelerator
	// byName holds the position of each name and alias, in lower case.
	byName map[string]int
}

//go:embed accelerators.yaml
var builtinText []byte

var builtin = sync.OnceValue(func() *Catalog {
	var file struct {
		Accelerators []Entry `yaml:"accelerators"`
	}
	document, err := strictyaml.Decode("accelerators.yaml", builtinText, nil, &file)
	if err == nil {
		err = document.Err()
	}
	catalog, problems := new(Catalog).Extend(file.Accelerators)
	if err != nil || len(problems) > 0 {
		panic(fmt.Sprint("the built-in catalog is invalid: ", err, problems))
	}
	return catalog
})

// Builtin returns the catalog that ships with the program.
func Builtin() *Catalog { return builtin() }

// All returns the accelerators: the built-in ones by vendor and age, then any added.
func (c *Catalog) All() []Accelerator { return slices.Clone(c.accelerators) }

// Lookup returns the accelerator with the given name or alias, in any case.
func (c *Catalog) Lookup(name string) (Accelerator, error) {
	if i, ok := c.byName[strings.ToLower(name)]; ok {
		return c.accelerators[i], nil
	}
	switch variants := c.Matching(name); len(variants) {
	case 0:
		return Accelerator{}, problem.Newf("%s", problem.Unknown("GPU", name, c.Names()))
	case 1:
		return c.Lookup(variants[0])
	default:
		return Accelerator{}, problem.Newf("%q is ambiguous; write one of %s", name, strings.Join(variants, ", "))
	}
}

// Matching returns the names of the accelerators that would satisfy a job asking for the given
// one: all of a family, and the accelerator with that name or alias.
func (c *Catalog) Matching(name string) []string {
	named, isNamed := c.byName[strings.ToLower(name)]
	var names []string
	for i := range c.accelerators {
		if a := &c.accelerators[i]; isNamed && i == named || name != "" && strings.EqualFold(a.Family, name) {
			names = append(names, a.Name)
		}
	}
	return names
}

// Names returns the name of each accelerator, in the order of All.
func (c *Catalog) Names() []string {
	names := make([]string, len(c.accelerators))
	for i := range c.accelerators {
		names[i] = c.accelerators[i].Name
	}
	return names
}
