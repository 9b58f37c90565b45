package manifests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
)

// override is a --set, and the part of its path that picks a document.
type override struct{ text, prefix string }

// A kind starts with a capital, which tells it from an index in the scenario's list of manifests.
var overridePath = regexp.MustCompile(`^\s*manifests\.([A-Z][^.=\s]*)\.?([^=]*?)\s*(?:=(?s:(.*)))?$`)

// IsOverride reports whether a --set is meant for an object, as manifests.ClusterQueue.team-a.spec.cohortName=all is.
func IsOverride(text string) bool { return overridePath.MatchString(text) }

func (r *reader) override(text string) {
	parts := overridePath.FindStringSubmatch(text)
	if parts == nil {
		return
	}
	kind, path, removes := parts[1], parts[2], strings.TrimSpace(parts[3]) == "null"
	targets, name, err := r.targets(kind, path)
	inner := strings.TrimPrefix(path[len(name):], ".")
	switch {
	case err != nil:
	case inner == "" && removes:
		removed := map[*Document]bool{}
		for _, d := range targets {
			removed[d] = true
		}
		r.documents = slices.DeleteFunc(r.documents, func(d *Document) bool { return removed[d] })
	case inner == "":
		err = fmt.Errorf("write the path of a field in the %s, or null to leave it out", kind)
	case len(targets) > 1 && name != "":
		err = fmt.Errorf("%d objects of the kind %s have that name; write %s", len(targets), kind, strictyaml.Printable(targets[0].fullName()))
	case slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, inner):
		err = fmt.Errorf("%s says which object this is, and can be changed only in its file", inner)
	default:
		targets[0].overrides = append(targets[0].overrides, override{text, "manifests." + strictyaml.Join(kind, name) + "."})
	}
	if err != nil {
		r.problems = append(r.problems, problem.Problem{File: "--set " + strictyaml.Printable(text), Message: err.Error()})
	}
}

// targets returns the documents of a kind that have the name with which a path starts, and that name.
// Names may hold dots, so the longest wins. A configuration has no name, and is made if it is absent.
func (r *reader) targets(kind, path string) (targets []*Document, name string, err error) {
	var kinds, names []string
	for _, c := range configurations {
		if kinds = append(kinds, c.Kind); c.Kind == kind && !slices.ContainsFunc(r.documents, func(d *Document) bool { return d.Kind == kind }) {
			text := fmt.Sprintf("{apiVersion: %s, kind: %s}", c.GroupVersion(), kind)
			if c == VolcanoConfiguration {
				text = VolcanoChart
			}
			trees, _ := r.Parse("--set manifests."+kind, []byte(text))
			for _, tree := range trees {
				r.add(tree, schema.GroupVersionKind{})
			}
		}
	}
	for _, d := range r.documents {
		if kinds = append(kinds, strictyaml.Printable(d.Kind)); d.Kind != kind {
			continue
		}
		if names = append(names, strictyaml.Printable(d.fullName())); path == "" || isConfiguration(d.GroupKind()) {
			targets = append(targets, d)
			continue
		}
		for _, candidate := range slices.Compact([]string{d.Name, d.fullName()}) {
			if candidate == "" || len(candidate) < len(name) || !strings.HasPrefix(path+".", candidate+".") {
				continue
			}
			if len(candidate) > len(name) {
				targets, name = nil, candidate
			}
			targets = append(targets, d)
		}
	}
	switch first, _, _ := strings.Cut(path, "."); {
	case len(names) == 0:
		slices.Sort(kinds)
		err = fmt.Errorf("the manifests have no such object: %s", problem.Unknown("kind", kind, slices.Compact(kinds)))
	case len(targets) == 0:
		err = problem.Newf("%s", problem.Unknown(kind, first, names))
	}
	return targets, name, err
}
