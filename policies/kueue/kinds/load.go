// Package kinds reads Kueue's objects as an API server with Kueue installed would take them,
// and finds each job's way into a ClusterQueue.
package kinds

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Release is the version of Kueue whose types and rules are compiled in.
const Release = "Kueue v0.17.8"

// Groups returns the API groups of the kinds that Load reads.
func Groups() []string { return []string{kueueapi.GroupVersion.Group, configapi.GroupVersion.Group} }

// loader is a Config in the making.
type loader struct {
	*policies.Setting
	config  *kueue.Config
	locals  []*kueueapi.LocalQueue
	checks  []*kueueapi.AdmissionCheck
	classes []*kueueapi.WorkloadPriorityClass
	sources map[metav1.Object]*manifests.Document
	// settings is the document of the Configuration, if there is one.
	settings *manifests.Document

	problems []error
	remarks  []string
	said     map[string]bool
}

// Load returns the installation that a setting's manifests describe or, if they have no ClusterQueue, one of equal shares.
// It names whatever would keep all of a submitter's jobs out. Its error is problem.Problems, joined.
func Load(setting *policies.Setting) (config *kueue.Config, remarks []string, err error) {
	l := newLoader(setting)
	// Each step takes it that those before it found nothing wrong.
	for _, step := range []func(){l.read, l.checkReferences, l.route, l.openStopped, l.remarkUnreached} {
		if step(); len(l.problems) > 0 {
			return nil, nil, manifests.Join(l.problems)
		}
	}
	return l.config, l.remarks, nil
}

func newLoader(setting *policies.Setting) *loader {
	return &loader{Setting: setting, sources: map[metav1.Object]*manifests.Document{}, said: map[string]bool{}, config: &kueue.Config{
		Fleet: setting.Fleet, Settings: defaultSettings(),
		Priorities: map[string]int32{}, Checks: map[string]units.Time{}, Routes: map[kueue.Origin]kueue.Route{},
	}}
}

// fail records a problem, unless it is nil or another submitter has met it already.
func (l *loader) fail(err error) {
	if err != nil && l.isNew(err.Error()) {
		l.problems = append(l.problems, err)
	}
}

// failInScenario records a problem at a field of the scenario.
func (l *loader) failInScenario(field, format string, args ...any) {
	l.fail(problem.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

func (l *loader) remarkf(format string, args ...any) {
	if remark := fmt.Sprintf(format, args...); l.isNew(remark) {
		l.remarks = append(l.remarks, remark)
	}
}

func (l *loader) isNew(text string) bool {
	said := l.said[text]
	l.said[text] = true
	return !said
}

func sortByName[T metav1.Object](objects []T) {
	slices.SortStableFunc(objects, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

// find returns the index of an object among others that are sorted by name.
func find[T metav1.Object, Name ~string](objects []T, name Name) (int, bool) {
	return slices.BinarySearchFunc(objects, string(name), func(object T, name string) int { return cmp.Compare(object.GetName(), name) })
}

func namesOf[T metav1.Object](objects []T) (names []string) {
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return names
}
