// Package budgets keeps the status of PodDisruptionBudgets, as Kubernetes' disruption controller does.
package budgets

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Budget is one PodDisruptionBudget in one run.
type Budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
	healthy  int
}

// needsScale reports whether a budget is relative to its pods' intended number.
// A Job has no scale to give that number, so Kubernetes then allows no disruption.
func needsScale(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Spec.MaxUnavailable != nil || budget.Spec.MinAvailable != nil && budget.Spec.MinAvailable.Type == intstr.String
}

// Allowed returns how many of its pods may be evicted now.
func (b *Budget) Allowed() int {
	if needsScale(b.PodDisruptionBudget) || b.Spec.MinAvailable == nil {
		return 0
	}
	return max(0, b.healthy-b.Spec.MinAvailable.IntValue())
}

// Object returns the budget with its status.
func (b *Budget) Object() *policyv1.PodDisruptionBudget {
	object := *b.PodDisruptionBudget
	object.Status.DisruptionsAllowed = int32(b.Allowed())
	return &object
}

// Remarks names the budgets that do not mean what they seem to.
func Remarks(all []*policyv1.PodDisruptionBudget) (remarks []string) {
	for _, budget := range all {
		if needsScale(budget) {
			remarks = append(remarks, fmt.Sprintf("PodDisruptionBudget %s/%s lets none of a job's pods be evicted: for those, Kubernetes can use only a whole number in minAvailable.",
				budget.Namespace, budget.Name))
		}
	}
	return remarks
}

// Tracker follows the budgets through a run. As an effect, it is a sim.Protector.
type Tracker struct {
	All []*Budget

	namespaces []*corev1.Namespace
	matches    map[origin][]*Budget
	counted    paged.Table[[]*Budget] // By pod slot.
}

type origin struct {
	team     sim.TeamID
	template sim.Template
}

// New returns a tracker of valid budgets. There is a namespace for each sim.TeamID.
func New(all []*policyv1.PodDisruptionBudget, namespaces []*corev1.Namespace) *Tracker {
	t := &Tracker{namespaces: namespaces, matches: map[origin][]*Budget{}}
	for _, budget := range all {
		selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		t.All = append(t.All, &Budget{PodDisruptionBudget: budget, selector: selector})
	}
	return t
}

// Of returns the budgets that cover a pod.
func (t *Tracker) Of(pod *sim.Pod) []*Budget {
	if len(t.All) == 0 {
		return nil
	}
	key := origin{pod.Job.Team, pod.Shape.Template}
	covering, known := t.matches[key]
	if !known {
		for _, budget := range t.All {
			if budget.Namespace == t.namespaces[key.team].Name && budget.selector.Matches(labels.Set(manifests.TemplateOf(pod.Shape).Labels)) {
				covering = append(covering, budget)
			}
		}
		t.matches[key] = covering
	}
	return covering
}

// Protects implements sim.Protector. The eviction API refuses a pod that two budgets cover.
func (t *Tracker) Protects(pod *sim.Pod) bool {
	covering := t.Of(pod)
	return len(covering) > 1 || len(covering) == 1 && covering[0].Allowed() == 0
}

// Watches implements sim.Listener.
func (*Tracker) Watches() sim.ChangeKind { return sim.PodBound | sim.PodEvicted | sim.PodGone }

// Notice implements sim.Listener. It passes over the changes that it does not watch.
func (t *Tracker) Notice(_ *sim.Cluster, change sim.Change) {
	if len(t.All) == 0 || change.Kind&t.Watches() == 0 {
		return
	}
	counted, step := t.counted.At(change.Pod.Slot), -1
	if change.Kind == sim.PodBound {
		*counted, step = t.Of(change.Pod), +1
	}
	for _, budget := range *counted {
		budget.healthy += step
	}
	if step < 0 {
		*counted = nil
	}
}

// Act implements sim.Effect.
func (*Tracker) Act(sim.EffectControls) {}
