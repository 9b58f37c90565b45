package manifests

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconv "k8s.io/kubernetes/pkg/apis/core/v1"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
)

// Validate holds a template's metadata and spec to Kubernetes' rules for a new pod.
func (t *Template) Validate() field.ErrorList {
	pod := t.PodTemplateSpec
	pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "main"}}
	return ValidatePod(pod)
}

// ValidatePod is Validate for a pod that has its containers.
func ValidatePod(pod corev1.PodTemplateSpec) field.ErrorList {
	whole := corev1.PodTemplate{Template: *pod.DeepCopy()}
	coreconv.SetObjectDefaults_PodTemplate(&whole)
	var internal core.PodTemplateSpec
	if err := coreconv.Convert_v1_PodTemplateSpec_To_core_PodTemplateSpec(&whole.Template, &internal, nil); err != nil {
		return field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
	faults := corevalidation.ValidatePodTemplateSpec(&internal, nil, podutil.GetValidationOptionsFromPodTemplate(&internal, nil))
	for _, fault := range faults {
		if !strings.HasPrefix(fault.Field, "spec") { // Kubernetes leaves this step out of its paths.
			fault.Field = "metadata." + fault.Field
		}
	}
	return faults
}

// Merged returns the template under the constraints of another as well as its own.
// Where only one value can hold, such as that of a label or the priority class, the other's does.
func (t *Template) Merged(other *corev1.PodTemplateSpec) *Template {
	merged := *t
	merged.Labels, merged.Annotations = overlay(t.Labels, other.Labels), overlay(t.Annotations, other.Annotations)
	spec, more := &merged.Spec, &other.Spec
	spec.NodeSelector = overlay(spec.NodeSelector, more.NodeSelector)
	spec.Tolerations = slices.Concat(spec.Tolerations, more.Tolerations)
	spec.PriorityClassName = cmp.Or(more.PriorityClassName, spec.PriorityClassName)
	spec.SchedulerName = cmp.Or(more.SchedulerName, spec.SchedulerName)
	spec.TerminationGracePeriodSeconds = cmp.Or(more.TerminationGracePeriodSeconds, spec.TerminationGracePeriodSeconds)
	spec.TopologySpreadConstraints = append(slices.DeleteFunc(slices.Clone(spec.TopologySpreadConstraints), func(a corev1.TopologySpreadConstraint) bool {
		return slices.ContainsFunc(more.TopologySpreadConstraints, func(b corev1.TopologySpreadConstraint) bool {
			return a.TopologyKey == b.TopologyKey && a.WhenUnsatisfiable == b.WhenUnsatisfiable
		})
	}), more.TopologySpreadConstraints...)
	spec.ResourceClaims = append(slices.DeleteFunc(slices.Clone(spec.ResourceClaims), func(a corev1.PodResourceClaim) bool {
		return slices.ContainsFunc(more.ResourceClaims, func(b corev1.PodResourceClaim) bool { return a.Name == b.Name })
	}), more.ResourceClaims...)
	spec.Affinity = both(spec.Affinity, more.Affinity, bothAffinities)
	return &merged
}

// Requiring returns the template with more that a node's labels must meet.
func (t *Template) Requiring(requirements ...corev1.NodeSelectorRequirement) *Template {
	if len(requirements) == 0 {
		return t
	}
	required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}}}
	return t.Merged(&corev1.PodTemplateSpec{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
	}}})
}

// RequiredTerms returns the alternatives of the template's required node affinity.
func (t *Template) RequiredTerms() []corev1.NodeSelectorTerm {
	if a := t.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

func overlay(under, over map[string]string) map[string]string {
	if len(over) == 0 {
		return under
	}
	merged := maps.Clone(over)
	for key, value := range under {
		if _, given := over[key]; !given {
			merged[key] = value
		}
	}
	return merged
}

// both combines two values, either of which may be absent. It changes neither.
func both[T any](a, b *T, combine func(a T, b *T) T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(combine(*a, b))
}

func bothAffinities(a corev1.Affinity, b *corev1.Affinity) corev1.Affinity {
	a.NodeAffinity = both(a.NodeAffinity, b.NodeAffinity, func(a corev1.NodeAffinity, b *corev1.NodeAffinity) corev1.NodeAffinity {
		a.RequiredDuringSchedulingIgnoredDuringExecution = both(
			a.RequiredDuringSchedulingIgnoredDuringExecution, b.RequiredDuringSchedulingIgnoredDuringExecution, bothSelectors)
		extend(&a.PreferredDuringSchedulingIgnoredDuringExecution, b.PreferredDuringSchedulingIgnoredDuringExecution)
		return a
	})
	a.PodAffinity = both(a.PodAffinity, b.PodAffinity, bothPodAffinities)
	a.PodAntiAffinity = (*corev1.PodAntiAffinity)(both((*corev1.PodAffinity)(a.PodAntiAffinity), (*corev1.PodAffinity)(b.PodAntiAffinity), bothPodAffinities))
	return a
}

func bothPodAffinities(a corev1.PodAffinity, b *corev1.PodAffinity) corev1.PodAffinity {
	extend(&a.RequiredDuringSchedulingIgnoredDuringExecution, b.RequiredDuringSchedulingIgnoredDuringExecution)
	extend(&a.PreferredDuringSchedulingIgnoredDuringExecution, b.PreferredDuringSchedulingIgnoredDuringExecution)
	return a
}

// extend appends without writing to an array that another template shares.
func extend[T any](list *[]T, more []T) { *list = slices.Concat(*list, more) }

// bothSelectors pairs each term of one with each of the other, since a selector's terms are alternatives.
func bothSelectors(a corev1.NodeSelector, b *corev1.NodeSelector) (pairs corev1.NodeSelector) {
	isEmpty := func(term corev1.NodeSelectorTerm) bool { return len(term.MatchExpressions)+len(term.MatchFields) == 0 }
	for _, first := range a.NodeSelectorTerms {
		for _, second := range b.NodeSelectorTerms {
			var pair corev1.NodeSelectorTerm // An empty term matches no node.
			if !isEmpty(first) && !isEmpty(second) {
				pair.MatchExpressions = slices.Concat(first.MatchExpressions, second.MatchExpressions)
				pair.MatchFields = slices.Concat(first.MatchFields, second.MatchFields)
			}
			pairs.NodeSelectorTerms = append(pairs.NodeSelectorTerms, pair)
		}
	}
	return pairs
}
