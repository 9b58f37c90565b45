package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/speed"
	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// speedModel runs jobs at the speed of their type of GPU.
type speedModel struct {
	// Reference is the GPU that durations were measured on, where a job has no recorded_on.
	Reference string `yaml:"reference"`
	// Ratios serve the jobs whose class does not rate both types.
	Ratios map[string]float64 `yaml:"ratios"`
}

func (m *speedModel) fit(f *fitting) {
	general := traits.Traits{Speed: m.Ratios}
	for _, p := range general.Check() {
		f.failf(".ratios"+p.Field[len("speed"):], "%s", p.Message)
	}
	f.checkRated(f.path+".ratios", m.Ratios)
	for i := range f.file.Classes {
		f.checkRated(fmt.Sprint("classes.", i, ".speed"), f.file.Classes[i].Speed)
	}
	ratios, unit := make([][]float64, len(f.profiles)), m.unit(f)
	for i := range f.profiles {
		profile := &f.profiles[i]
		name := cmp.Or(profile.RecordedOn, m.Reference)
		if name == "" {
			f.failf(".reference", "is required, since some jobs have no recorded_on: the GPU that their durations were measured on")
			return
		}
		reference, err := f.catalog.Lookup(name)
		if err != nil {
			f.failf(".reference", "%v", err)
			return
		}
		for _, pool := range f.Fleet.Pools {
			ratios[i] = append(ratios[i], m.ratio(f, profile, pool.GPUModel, &reference, unit))
		}
	}
	f.effects = append(f.effects, func(*Scenario, *results.Recorder) sim.Effect { return &effects.Speed{Ratios: ratios} })
}

// unit returns the GPU whose speed is 1 in a table that leaves it out: the reference, or else the one that all jobs were recorded on.
func (m *speedModel) unit(f *fitting) (name string) {
	for _, profile := range f.profiles {
		own := f.gpuNamed(cmp.Or(m.Reference, profile.RecordedOn)).Name
		if name != "" && own != name {
			return ""
		}
		name = own
	}
	return name
}

// gpuNamed returns a catalog's entry or, for a fleet's own model that it lacks, one with only the name.
func (f *fitting) gpuNamed(name string) catalog.Accelerator {
	gpu, err := f.catalog.Lookup(name)
	if err != nil {
		gpu.Name = name
	}
	return gpu
}

func (f *fitting) checkRated(path string, speeds map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(speeds)) {
		inFleet := slices.ContainsFunc(f.Fleet.Pools, func(pool sim.Pool) bool { return pool.GPUModel == name })
		if _, err := f.catalog.Lookup(name); err != nil && !inFleet && len(f.catalog.Matching(name)) == 0 {
			f.Addf(path+"."+name, "%v", err)
		}
	}
}

// rated returns what a table says of a GPU, by its own name before its family's.
func (f *fitting) rated(speeds map[string]float64, gpu string) (rating float64) {
	for _, name := range slices.Sorted(maps.Keys(speeds)) {
		if f.gpuNamed(name).Name == gpu {
			return speeds[name]
		} else if slices.Contains(f.catalog.Matching(name), gpu) {
			rating = speeds[name]
		}
	}
	return rating
}

func (m *speedModel) ratio(f *fitting, profile *traits.Profile, gpu string, reference *catalog.Accelerator, unit string) float64 {
	if gpu == "" || gpu == reference.Name {
		return 1
	}
	for _, speeds := range [...]map[string]float64{profile.Speed, m.Ratios} {
		rating := func(name string) float64 {
			given := f.rated(speeds, name)
			if given == 0 && name == unit {
				return 1
			}
			return given
		}
		if here, there := rating(gpu), rating(reference.Name); here > 0 && there > 0 {
			return here / there
		}
	}
	const halfAndHalf = 0.5
	computeBound := trait(f, profile.ComputeBound, halfAndHalf, "Share of a step that is compute-bound, for estimating speed")
	estimate, known := speed.Estimate(new(f.gpuNamed(gpu)), reference, computeBound)
	if !known {
		f.failf(".ratios", "needs the speed of %s against %s, since the catalog lacks the figures to estimate it", gpu, reference.Name)
		return 1
	}
	f.assume(fmt.Sprintf("Speed of %s against %s, at compute_bound %g", gpu, reference.Name, computeBound),
		fmt.Sprintf("%.2f, estimated from the catalog's TFLOPS and memory bandwidth", estimate), assumed)
	return estimate
}
