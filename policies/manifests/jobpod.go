package manifests

import (
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rackcast/rackcast/sim"
)

// JobPod returns a pending pod as the Job controller would make it and the API server store it. Its name is also its UID.
func JobPod(fleet *sim.Fleet, p *sim.Pod, name types.NamespacedName, created time.Time) *corev1.Pod {
	template, job := TemplateOf(p.Shape), "job-"+strconv.Itoa(p.Job.Index)
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name.Name, Namespace: name.Namespace, UID: types.UID(name.Name), CreationTimestamp: metav1.NewTime(created),
			Labels: labels.Merge(template.Labels, labels.Set{
				batchv1.JobNameLabel: job, "job-name": job, batchv1.ControllerUidLabel: job, "controller-uid": job,
				batchv1.JobCompletionIndexAnnotation: strconv.Itoa(p.Number),
			}),
			Annotations: template.Annotations,
		},
		Spec:   template.PodSpec(fleet, p.Shape.Request),
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
	object = object.DeepCopy()
	object.Spec.Priority = new(p.Job.Priority)
	mergeLabelKeys(object)
	if domains := p.Job.Grant.Nodes; domains != nil {
		Confine(fleet, &object.Spec, domains[p.Number])
	}
	return object
}

// mergeLabelKeys turns matchLabelKeys and mismatchLabelKeys into requirements on the pod's own values.
func mergeLabelKeys(object *corev1.Pod) {
	require := func(selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator, keys []string) {
		for _, key := range keys {
			if value, has := object.Labels[key]; has && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, constraint := range object.Spec.TopologySpreadConstraints {
		require(constraint.LabelSelector, metav1.LabelSelectorOpIn, constraint.MatchLabelKeys)
	}
	if object.Spec.Affinity == nil {
		return
	}
	var terms []corev1.PodAffinityTerm
	for _, rules := range []*corev1.PodAffinity{object.Spec.Affinity.PodAffinity, (*corev1.PodAffinity)(object.Spec.Affinity.PodAntiAffinity)} {
		if rules != nil {
			terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
			for _, preferred := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
				terms = append(terms, preferred.PodAffinityTerm)
			}
		}
	}
	for _, term := range terms {
		require(term.LabelSelector, metav1.LabelSelectorOpIn, term.MatchLabelKeys)
		require(term.LabelSelector, metav1.LabelSelectorOpNotIn, term.MismatchLabelKeys)
	}
}
