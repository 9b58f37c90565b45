package scenarios

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
)

// readManifests leaves l.manifests nil if they cannot be read.
func (l *loader) readManifests(setup policies.Setup) {
	input := manifests.Input{Texts: l.source.Manifests, Except: []string{l.source.Path}, Overrides: l.source.Overrides, Root: l.source.Root}
	for i, name := range l.file.Manifests {
		if input.Texts[name] != nil {
			input.Paths = append(input.Paths, name)
		} else if l.exists(fmt.Sprint("manifests.", i), name) {
			input.Paths = append(input.Paths, l.resolve(name))
		}
	}
	listed, whole := l.listedPaths()
	if len(input.Paths) < len(l.file.Manifests) || l.Failed("manifests") || !whole {
		return
	}
	input.Paths = append(input.Paths, listed...)
	for _, entry := range l.file.Fleet {
		if entry.From != "" {
			input.Except = append(input.Except, l.resolve(entry.From))
		}
	}
	set, remarks, err := manifests.Read(input)
	if l.note(remarks, err); err != nil {
		return
	}
	l.manifests, l.manifestRemarks = set, remarks
	l.readListed(&setup)
	l.readListedServices(&setup)
	l.note(set.Review(setup.Groups()))
	if setup.OnKubernetes() {
		return
	}
	if len(set.DisruptionBudgets) > 0 && !setup.HasSystem() {
		l.remarkf("PodDisruptionBudgets have no effect under the scheduler %s.", setup.Names.Scheduler.Name)
	}
	if len(set.ResourceQuotas) > 0 {
		l.remarkf("ResourceQuotas have no effect under the scheduler %s.", setup.Names.Scheduler.Name)
	}
	if slices.ContainsFunc(l.file.Fleet, func(entry fleetEntry) bool { return entry.MaxPods != nil }) {
		l.remarkf("max_pods has no effect under the scheduler %s.", setup.Names.Scheduler.Name)
	}
}

func (l *loader) manifestOverrides() []string {
	return slices.DeleteFunc(slices.Clone(l.source.Overrides), func(override string) bool { return !manifests.IsOverride(override) })
}

// note keeps the remarks and problems of other files.
func (l *loader) note(remarks []string, err error) {
	if l.remarks = append(l.remarks, remarks...); err != nil {
		l.others = append(l.others, err)
	}
}
