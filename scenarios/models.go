package scenarios

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/internal/overlay"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// modelsFile is the section that turns models on. Each is in a file of its own, named model_*.go.
type modelsFile struct {
	Speed      speedModel      `yaml:"speed"`
	Sharing    sharingModel    `yaml:"sharing"`
	Fabric     fabricModel     `yaml:"fabric"`
	Storage    storageModel    `yaml:"storage"`
	Thermal    thermalModel    `yaml:"thermal"`
	Faults     faultsModel     `yaml:"faults"`
	Spot       spotModel       `yaml:"spot"`
	Checkpoint checkpointModel `yaml:"checkpoint"`
}

// model is a model's settings.
type model interface {
	// fit checks them against the fleet and the jobs, and adds the model's effect to the scenario.
	fit(*fitting)
}

type namedModel struct {
	name string
	model
}

// all lists the models in the order in which their effects act.
func (m *modelsFile) all() []namedModel {
	return []namedModel{
		{"faults", &m.Faults}, {"spot", &m.Spot}, {"checkpoint", &m.Checkpoint},
		{"speed", &m.Speed}, {"sharing", &m.Sharing}, {"fabric", &m.Fabric}, {"storage", &m.Storage}, {"thermal", &m.Thermal},
	}
}

// models returns those that the file names, even with no settings, and those that a divided pool and an elastic class imply.
func (l *loader) models(fleet *sim.Fleet) []namedModel {
	models := slices.DeleteFunc(l.file.Models.all(), func(m namedModel) bool {
		return !l.Mentions("models."+m.name) && (m.name != "sharing" || !isDivided(fleet))
	})
	if l.hasElasticJobs() {
		models = append(models, namedModel{"elastic", elasticModel{}})
	}
	return models
}

// fitting is one model being added to a scenario.
type fitting struct {
	*loader
	*Scenario
	// path is the model's in the file.
	path     string
	profiles []traits.Profile
	pools    []pool
}

// effectMaker makes a model's effect for one run.
type effectMaker func(*Scenario, *results.Recorder) sim.Effect

func (l *loader) fitModels(s *Scenario, pools []pool) {
	models := l.models(&s.Fleet)
	l.remarkOnUnreadTraits(models)
	if len(models) == 0 {
		return
	}
	profiles := l.profile(s)
	for _, m := range models {
		m.fit(&fitting{l, s, "models." + m.name, profiles, pools})
		s.Inputs.Models = append(s.Inputs.Models, m.name)
	}
}

func (f *fitting) failf(field, format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(f.reported, message) {
		f.reported = append(f.reported, message)
		f.Addf(f.path+field, "%s", message)
	}
}

// unused remarks on those of the model's settings that the file gives, though nothing reads them.
func (f *fitting) unused(why string, fields ...string) {
	for _, field := range fields {
		if f.Mentions(f.path + "." + field) {
			f.remarkf("%s.%s has no effect: %s.", f.path, field, why)
		}
	}
}

// assumed is the source of a figure that has none.
const assumed = "assumption"

func (f *fitting) assume(subject, value, source string) {
	f.modelled = appendNew(f.modelled, results.Assumption{Subject: subject, Value: value, Source: source})
}

// setting is a number that a model needs: its range, and its default with that's source.
type setting[T ~int | ~int64 | ~float64] struct {
	field, subject        string
	least, most, fallback T
	source                string
}

// of returns the given value, checked, or else the default, which it lists as an assumption.
func (s setting[T]) of(f *fitting, given *T) T {
	if given == nil {
		f.assume(s.subject, fmt.Sprint(s.fallback), s.source)
		return s.fallback
	}
	if *given < s.least || *given > s.most {
		f.failf("."+s.field, "%v is out of range; valid: %v to %v", *given, s.least, s.most)
		return s.fallback
	}
	return *given
}

// trait returns a profile's trait, or else a default, which it lists as an assumption.
func trait[T any](f *fitting, given *T, fallback T, subject string) T {
	if given == nil {
		f.assume(subject, fmt.Sprint(fallback), assumed)
		return fallback
	}
	return *given
}

// byPool returns each pool's settings: its own, laid over those of all.
func byPool[T any](f *fitting, all T, own map[string]T) (settings []T) {
	var names []string
	for _, pool := range f.pools {
		names, settings = append(names, pool.Name), append(settings, overlay.Over(overlay.Over(all, own[pool.twinOf]), own[pool.Name]))
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !slices.Contains(names, name) {
			f.failf(".pools", "%s", problem.Unknown("pool", name, names))
		}
	}
	return settings
}

// nodeLabel returns a node's value of a label, or "".
func nodeLabel(pool *sim.Pool, number int, label string) string {
	if len(pool.Domains)+len(pool.NodeLabels) == 0 && label != corev1.LabelHostname {
		return pool.Labels[label] // This saves making each node's labels.
	}
	return manifests.NodeLabels(pool, number)[label]
}

// labelled reports whether any node has a label.
func (f *fitting) labelled(label string) bool {
	return slices.ContainsFunc(f.Fleet.Pools, func(pool sim.Pool) bool {
		for number := range max(len(pool.NodeLabels), 1) {
			if nodeLabel(&pool, number, label) != "" {
				return true
			}
		}
		return false
	})
}
