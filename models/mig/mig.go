// Package mig is the geometry of NVIDIA's Multi-Instance GPU: which instances a device can be cut into, and where each may sit.
// It leaves out compute instances, and the profiles for graphics.
package mig

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/units"
)

// Source is where the geometry comes from.
const Source = "docs.nvidia.com/datacenter/tesla/mig-user-guide"

// Profile is a size of instance.
type Profile struct {
	Name string
	// Compute counts its compute slices, and Share is that as a part of the device.
	Compute int
	Share   units.Milli
	// Memory is the figure in its name.
	Memory units.Bytes
	// Placements are the sets of memory slices that one instance may occupy.
	Placements []uint64
	// Media is whether it has the device's media engines, as only one instance can.
	Media bool
}

// Geometry is how one model of GPU can be cut.
type Geometry struct {
	// Profiles go from small to large.
	Profiles []Profile
	// Confirmed is false if the placements are taken from another model's.
	Confirmed bool
}

type shape struct {
	compute, memory int
	starts          []int
}

// shapes is by a device's compute slices.
var shapes = map[int][]shape{
	4: {{1, 1, []int{0, 1, 2, 3}}, {2, 2, []int{0, 2}}, {4, 4, []int{0}}},
	7: {
		{1, 1, []int{0, 1, 2, 3, 4, 5, 6}}, {1, 2, []int{0, 2, 4, 6}}, {2, 2, []int{0, 2, 4}},
		{3, 4, []int{0, 4}}, {4, 4, []int{0}}, {7, 8, []int{0}},
	},
}

// models have the gigabytes in the name of each shape. The last is the device's own.
var models = []struct {
	slices    int
	gigabytes []int
	confirmed bool
}{
	{4, []int{6, 12, 24}, true},
	{7, []int{5, 10, 10, 20, 20, 40}, true},
	{7, []int{10, 20, 20, 40, 40, 80}, true},
	{7, []int{12, 24, 24, 47, 47, 94}, true},
	{7, []int{18, 35, 35, 71, 71, 141}, false},
	{7, []int{23, 45, 45, 90, 90, 180}, false},
	{7, []int{23, 47, 47, 93, 93, 186}, false},
}

// deviceIDs are PCI IDs by catalog name (NVIDIA/open-gpu-kernel-modules, README.md; NVIDIA/mig-parted, config-default.yaml).
var deviceIDs = map[string]string{
	"A30": "20B7", "A100-40GB": "20B0", "A100-40GB-PCIe": "20F1", "A100-80GB": "20B2", "A100-80GB-PCIe": "20B5",
	"H100": "2330", "H100-PCIe": "2331", "H100-NVL": "2321", "H200": "2335", "B200": "2901", "GB200": "2941",
}

// DeviceID returns what mig-parted's device-filter calls a catalog's GPU, or "".
func DeviceID(name string) string {
	if id := deviceIDs[name]; id != "" {
		return "0x" + id + "10DE"
	}
	return ""
}

// Of returns the geometry of a GPU, which goes by its slices and its memory.
func Of(gpu *catalog.Accelerator) (*Geometry, error) {
	if gpu.MIGSlices == nil {
		return nil, fmt.Errorf("%s has no MIG", gpu.Name)
	}
	for i, model := range models {
		if model.slices == *gpu.MIGSlices && gpu.MemoryGB != nil && float64(slices.Max(model.gigabytes)) == *gpu.MemoryGB {
			return geometry(i), nil
		}
	}
	return nil, fmt.Errorf("the MIG profiles of %s are not known: no built-in GPU has its mig_slices and memory_gb", gpu.Name)
}

func geometry(index int) *Geometry {
	model := models[index]
	g := &Geometry{Confirmed: model.confirmed}
	for i, s := range shapes[model.slices] {
		p := Profile{Name: fmt.Sprintf("%dg.%dgb", s.compute, model.gigabytes[i]), Compute: s.compute, Memory: units.Bytes(model.gigabytes[i]) * units.GiB}
		// Rounding one slice, and not each profile, keeps shares additive.
		if p.Share = units.Whole / units.Milli(model.slices) * units.Milli(s.compute); s.compute == model.slices {
			p.Share = units.Whole
		}
		for _, start := range s.starts {
			p.Placements = append(p.Placements, (1<<s.memory-1)<<start)
		}
		g.Profiles = append(g.Profiles, p)
	}
	return g
}

const mediaSuffix = "+me"

// Canonical returns a profile's name as NVIDIA writes it, given that or its resource's.
func Canonical(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "nvidia.com/"), "mig-")
	return strings.Replace(name, "gb.me", "gb"+mediaSuffix, 1)
}

// Tag returns a profile's name as labels and resources have it.
func (p *Profile) Tag() string { return strings.ReplaceAll(p.Name, "+", ".") }

// Resource returns the profile's name under the mixed strategy.
func (p *Profile) Resource() string { return "nvidia.com/mig-" + p.Tag() }

// Profile returns the profile with a name.
func (g *Geometry) Profile(name string) (Profile, error) {
	base, media := strings.CutSuffix(Canonical(name), mediaSuffix)
	var names []string
	for _, p := range g.Profiles {
		if names = append(names, p.Name); p.Name == base {
			if p.Media = media; media {
				p.Name += mediaSuffix
			}
			return p, nil
		}
	}
	return Profile{}, fmt.Errorf("%s", problem.Unknown("MIG profile", name, names))
}

// Exists reports whether any model has a profile.
func Exists(name string) bool {
	for i := range models {
		if _, err := geometry(i).Profile(name); err == nil {
			return true
		}
	}
	return false
}

// Instance is a profile on some memory slices.
type Instance struct {
	Profile
	Cells uint64
}

// Start returns its first memory slice.
func (i *Instance) Start() int { return bits.TrailingZeros64(i.Cells) }

// Arrange finds a place on one device for an instance of each profile, in whatever order it must create them.
func Arrange(profiles []Profile) (layout []Instance, err error) {
	var names []string
	media := 0
	for _, p := range profiles {
		if layout, names = append(layout, Instance{Profile: p}), append(names, p.Name); p.Media {
			media++
		}
	}
	slices.SortStableFunc(layout, func(a, b Instance) int { return cmp.Or(b.Compute-a.Compute, cmp.Compare(b.Memory, a.Memory)) })
	switch {
	case media > 1:
		return nil, fmt.Errorf("only one instance on a GPU can have %s", mediaSuffix)
	case len(layout) > MostInstances:
		return nil, fmt.Errorf("no GPU holds more than %d instances", MostInstances)
	case !place(layout, 0):
		return nil, fmt.Errorf("%s do not fit on one GPU: each profile may start only at certain memory slices", strings.Join(names, ", "))
	}
	return layout, nil
}

// MostInstances is the most on any device.
const MostInstances = 7

func place(layout []Instance, used uint64) bool {
	if len(layout) == 0 {
		return true
	}
	for _, cells := range layout[0].Placements {
		if layout[0].Cells = cells; used&cells == 0 && place(layout[1:], used|cells) {
			return true
		}
	}
	return false
}

// Stock returns the profiles of one of mig-parted's default configurations that has instances, such as all-balanced.
func (g *Geometry) Stock(name string) ([]Profile, bool) {
	if name == "all-balanced" {
		balanced := []Profile{g.Profiles[0], g.Profiles[0]}
		for _, p := range g.Profiles {
			if p.Compute == 2 || p.Compute == 3 {
				balanced = append(balanced, p)
			}
		}
		return balanced, true
	}
	name, isStock := strings.CutPrefix(name, "all-")
	p, err := g.Profile(name)
	if p.Media {
		return []Profile{p}, isStock
	}
	return slices.Repeat([]Profile{p}, len(p.Placements)), isStock && err == nil
}
