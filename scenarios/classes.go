package scenarios

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/overlay"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

const maxClasses = 1000

// classEntry gives traits to the jobs that name it or that it matches.
type classEntry struct {
	Name          string    `yaml:"name"`
	Match         *jobMatch `yaml:"match"`
	traits.Traits `yaml:",inline"`
}

// has reports whether some jobs are in the class.
func (e *classEntry) has(jobs *traces.Table, from origin) bool {
	r := &jobs.Requests()[from.request]
	return r.Class != "" && r.Class == e.Name || e.Match != nil && e.Match.holds(jobs.Teams()[from.team], jobs.Queues()[from.queue], r)
}

func (l *loader) checkClasses() {
	if len(l.file.Classes) > maxClasses {
		l.Addf("classes", "has %d entries; the limit is %d", len(l.file.Classes), maxClasses)
		return
	}
	for i := range l.file.Classes {
		entry, path := &l.file.Classes[i], fmt.Sprint("classes.", i)
		addBelow(l.Document, path, entry.Check())
		if entry.Name == "" && entry.Match == nil && !l.Failed(path) {
			l.Addf(path, "needs a name, for the jobs that have it as their class, or a match; match: {} takes every job")
		}
		for _, object := range [...]*traits.Object{entry.Image, entry.Dataset} {
			if object != nil && object.Name == "" {
				object.Name = path
			}
		}
	}
}

// traitReaders has the models that read each trait. gpu_memory needs none.
var traitReaders = map[string][]string{
	"speed": {"speed"}, "compute_bound": {"speed", "thermal"}, "communication": {"fabric"}, "message": {"fabric"}, "load": {"thermal"},
	"image": {"storage"}, "dataset": {"storage"}, "read": {"storage"}, "checkpoint": {"checkpoint"},
	"min_share": {"sharing"}, "busy": {"sharing"}, "slice_speed": {"sharing"},
}

func (l *loader) remarkOnUnreadTraits(on []namedModel) {
	for _, name := range slices.Sorted(maps.Keys(traitReaders)) {
		readers := traitReaders[name]
		if slices.ContainsFunc(on, func(m namedModel) bool { return slices.Contains(readers, m.name) }) {
			continue
		}
		for i := range l.file.Classes {
			if l.Mentions(fmt.Sprint("classes.", i, ".", name)) {
				l.remarkf("A class's %s has no effect without the model %s.", name, strings.Join(readers, " or "))
				break
			}
		}
	}
}

// profile gives each kind of job the traits of its classes, and returns the distinct profiles.
func (l *loader) profile(s *Scenario) (profiles []traits.Profile) {
	known, used := map[[2]string]sim.ProfileID{}, make([]bool, len(l.file.Classes))
	var names, strays []string
	for _, entry := range l.file.Classes {
		names = append(names, entry.Name)
	}
	for k := range s.kinds.all {
		kind := &s.kinds.all[k]
		r := &s.Jobs.Requests()[kind.request]
		var matched []int
		var indexes []byte
		for i, entry := range l.file.Classes {
			if entry.has(s.Jobs, kind.origin) {
				used[i], matched, indexes = true, append(matched, i), binary.AppendUvarint(indexes, uint64(i))
			}
		}
		key := [2]string{string(indexes), r.RecordedOn}
		if _, found := known[key]; !found {
			profile := traits.Profile{RecordedOn: r.RecordedOn}
			for _, i := range matched {
				profile.Traits = overlay.Over(profile.Traits, l.file.Classes[i].Traits)
			}
			known[key], profiles = sim.ProfileID(len(profiles)), append(profiles, profile)
		}
		if kind.profile = known[key]; r.Class != "" && len(strays) < 3 && !slices.Contains(names, r.Class) {
			strays = appendNew(strays, r.Class)
		}
	}
	for _, class := range strays {
		l.remarkf("Some jobs have an %s.", problem.Unknown("class", class, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })))
	}
	for i, name := range names {
		if name == "" {
			name = fmt.Sprint(i)
		}
		if !used[i] {
			l.remarkf("Class %.60s matches no job.", name)
		}
	}
	return profiles
}
