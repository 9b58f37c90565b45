package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	volcanoscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/rackcast/rackcast/traces"
)

// maxTemplates leaves room below a scenario's limit for the user's own.
const maxTemplates = 900

var selectorOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn, corev1.NodeSelectorOpExists: selection.Exists,
	corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist, corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// constrain gives a request its pods' selectors and tolerations, and a template for what a trace has no column for.
func (j *joiner) constrain(request *traces.Request, ch *chain, main *shape) {
	spec, rest := &main.template.Spec, new(corev1.PodTemplateSpec)
	var required []corev1.NodeSelectorRequirement
	for key, value := range spec.NodeSelector {
		required = append(required, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	var terms []corev1.NodeSelectorTerm
	named := false
	byName := func(r corev1.NodeSelectorRequirement) bool {
		named = named || r.Key == corev1.LabelHostname
		return r.Key == corev1.LabelHostname
	}
	for _, term := range main.template.RequiredTerms() {
		named = named || len(term.MatchFields) > 0
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: slices.DeleteFunc(slices.Clone(term.MatchExpressions), byName)})
	}
	switch alternatives := (&corev1.NodeSelector{NodeSelectorTerms: terms}); {
	case len(terms) == 0 || slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool { return len(term.MatchExpressions) == 0 }):
	case len(terms) > 1 && j.selectsANode(alternatives):
		rest.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: alternatives}}
		for _, term := range terms {
			for _, r := range term.MatchExpressions {
				j.selected[r.Key] = true
			}
		}
	default:
		required = append(required, terms[0].MatchExpressions...)
	}
	if request.NodeSelector = j.selector(slices.DeleteFunc(required, byName)); named {
		j.notes["that named their nodes: free to run on any that suits them"]++
	}
	if a := spec.Affinity; len(spec.TopologySpreadConstraints) > 0 ||
		a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil || a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0) {
		j.notes["with pod affinity, spread constraints or preferred nodes: imported without them"]++
	}

	for _, t := range spec.Tolerations {
		text := t.Key
		switch {
		case t.Key == "":
			rest.Spec.Tolerations = append(rest.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: t.Effect})
			continue
		case t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable: // Every pod is given these.
			continue
		case t.Operator == "" || t.Operator == corev1.TolerationOpEqual:
			text += "=" + t.Value
		}
		request.Tolerations = append(request.Tolerations, strings.TrimSuffix(text+":"+string(t.Effect), ":"))
	}
	slices.Sort(request.Tolerations)
	request.Tolerations = slices.Compact(request.Tolerations)

	if class, found := j.queues.priorityClasses[spec.PriorityClassName]; found && class.neverPreempts {
		rest.Spec.PriorityClassName = spec.PriorityClassName
	}
	if grace := spec.TerminationGracePeriodSeconds; grace != nil && *grace > corev1.DefaultTerminationGracePeriodSeconds {
		rest.Spec.TerminationGracePeriodSeconds = new(min(*grace, 30*24*60*60))
	}
	rest.Annotations = map[string]string{}
	if j.queues.underKueue && len(j.levels) > 0 {
		maps.Copy(rest.Annotations, main.template.Annotations)
	}
	for _, o := range ch.outlines() {
		if j.queues.underKueue && j.queues.workloadClasses[o.priorityClass] {
			rest.Labels = map[string]string{priorityClassLabel: o.priorityClass}
		}
		if o.gang > 0 {
			rest.Annotations[volcanoscheduling.VolcanoGroupMinMemberAnnotationKey] = fmt.Sprint(o.gang)
		}
	}
	request.PodTemplate = j.templateOf(rest)
}

func (j *joiner) selectsANode(selector *corev1.NodeSelector) bool {
	matcher, err := nodeaffinity.NewNodeSelector(selector)
	return err == nil && slices.ContainsFunc(j.nodes, matcher.Match)
}

func (j *joiner) selector(required []corev1.NodeSelectorRequirement) string {
	var parts []string
	for _, r := range required {
		operator := selectorOperators[r.Operator]
		if operator == selection.In && len(r.Values) == 1 {
			operator = selection.Equals
		}
		if parsed, err := labels.NewRequirement(r.Key, operator, r.Values); err == nil { // The API server takes no other.
			j.selected[r.Key], parts = true, append(parts, parsed.String())
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), ",")
}

// templateOf returns the name of the template with some constraints, or "" if there are none.
func (j *joiner) templateOf(constraints *corev1.PodTemplateSpec) string {
	text, _ := json.Marshal(constraints) // This type cannot fail, nor can reading it back.
	name, known := j.templateNames[string(text)]
	if known {
		return name
	}
	var made template
	_ = utiljson.Unmarshal(text, &struct {
		Metadata *object `json:"metadata"`
		Spec     *object `json:"spec"`
	}{&made.Metadata, &made.Spec})
	switch delete(made.Spec, "containers"); {
	case len(made.Metadata)+len(made.Spec) == 0:
	case len(j.templates) == maxTemplates:
		j.notes["past the limit on templates: imported with their selectors and tolerations alone"]++
		return ""
	default:
		name = fmt.Sprint("t", len(j.templates)+1)
		made.Match.PodTemplate = name
		j.templates = append(j.templates, made)
	}
	j.templateNames[string(text)] = name
	return name
}
