package kinds

import (
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
)

// The keys of Kueue's that a template may have.
var (
	modelledLabels      = []string{constants.QueueLabel, constants.WorkloadPriorityClassLabel}
	modelledAnnotations = []string{
		kueue.MinPodsAnnotation, kueueapi.PodSetRequiredTopologyAnnotation, kueueapi.PodSetPreferredTopologyAnnotation,
		kueueapi.PodSetUnconstrainedTopologyAnnotation, kueueapi.PodSetSliceRequiredTopologyAnnotation, kueueapi.PodSetSliceSizeAnnotation,
	}
)

// checkTemplate reports what a template asks of Kueue that is not modelled, or that its queue cannot give.
func (r *router) checkTemplate(template *manifests.Template, queue *kueueapi.ClusterQueue) {
	if _, err := kueue.WishesOf(template); err != nil {
		r.failInScenario("templates", "%v", err)
		return
	}
	r.checkKeys("label", template.Labels, modelledLabels)
	r.checkKeys("annotation", template.Annotations, modelledAnnotations)
	if name, given := template.Labels[constants.WorkloadPriorityClassLabel]; given {
		if _, found := r.config.Priorities[name]; !found {
			r.failInScenario("templates", "the label %s names an %s; or add it to the manifests", constants.WorkloadPriorityClassLabel,
				problem.Unknown("WorkloadPriorityClass", name, slices.Sorted(maps.Keys(r.config.Priorities))))
		}
	}
	r.checkTopology(template, queue)
}

func (r *router) checkKeys(what string, given map[string]string, modelled []string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if strings.HasPrefix(key, kueueapi.GroupVersion.Group+"/") && !slices.Contains(modelled, key) {
			r.failInScenario("templates", "the %s %s is not modelled; of Kueue's, a template may have %s", what, key, english.WordSeries(modelled, "and"))
		}
	}
}

// checkTopology reports a template that asks for a level which no flavor of its queue has.
func (r *router) checkTopology(template *manifests.Template, queue *kueueapi.ClusterQueue) {
	for _, annotation := range [...]string{
		kueueapi.PodSetRequiredTopologyAnnotation, kueueapi.PodSetPreferredTopologyAnnotation, kueueapi.PodSetSliceRequiredTopologyAnnotation,
	} {
		level, given := template.Annotations[annotation]
		if !given {
			continue
		}
		var levels []string
		for _, group := range queue.Spec.ResourceGroups {
			for _, quotas := range group.Flavors {
				levels = append(levels, r.levels(r.flavor(quotas.Name))...)
			}
		}
		has := "no flavor with a topologyName"
		if slices.Sort(levels); len(levels) > 0 {
			has = "only the levels " + english.WordSeries(slices.Compact(slices.Clone(levels)), "and")
		}
		if !slices.Contains(levels, level) {
			r.failInScenario("templates", "the annotation %s asks for the level %.100q, and the jobs' ClusterQueue, %.60q, has %s", annotation, level, queue.Name, has)
		}
	}
}
