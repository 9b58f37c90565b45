package manifests

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconv "k8s.io/kubernetes/pkg/apis/core/v1"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Limits are the LimitRanges of one namespace. Nil sets none.
type Limits struct {
	ranges   []*corev1.LimitRange
	defaults sim.Resources
}

// LimitsIn returns the limits of a namespace, or nil.
func (s *Set) LimitsIn(namespace string) *Limits {
	limits := &Limits{ranges: s.rangesIn[namespace]}
	if len(limits.ranges) == 0 {
		return nil
	}
	requests, _ := limits.admit(corev1.PodSpec{Containers: make([]corev1.Container, 1)}) // Bounds are checked on real pods.
	limits.defaults = sim.Resources{CPU: units.Milli(requests.Cpu().MilliValue()), Memory: units.Bytes(requests.Memory().Value())}
	return limits
}

// Defaults returns the CPU and memory of a pod that asks for none.
func (l *Limits) Defaults() sim.Resources {
	if l == nil {
		return sim.Resources{}
	}
	return l.defaults
}

// Refusal says why the limits refuse one of a job's pods, or returns "". A pod's limits are taken to equal its requests.
func (l *Limits) Refusal(fleet *sim.Fleet, job *sim.JobShape) string {
	if l == nil {
		return ""
	}
	for _, set := range job.Sets {
		request := set.Pod.Request
		request.GPU = request.Sliced + (request.Unsliced()+units.Whole-1)/units.Whole*units.Whole
		list := ResourceList(fleet, request, fleet.Pools[set.Pod.Pools[0]].GPUResource)
		if _, refusal := l.admit(corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: list}}}}); refusal != "" {
			return refusal
		}
	}
	return ""
}

// admit returns what a new pod requests once the API server has given it its defaults, and why it would be refused.
func (l *Limits) admit(spec corev1.PodSpec) (requests corev1.ResourceList, refusal string) {
	pod, internal := corev1.Pod{Spec: *spec.DeepCopy()}, &core.Pod{}
	coreconv.SetObjectDefaults_Pod(&pod)
	if l != nil {
		// Neither converting a pod nor giving it defaults can fail.
		_ = coreconv.Convert_v1_Pod_To_core_Pod(&pod, internal, nil)
		for _, limitRange := range l.ranges {
			_ = limitranger.PodMutateLimitFunc(limitRange, internal)
		}
		_ = coreconv.Convert_core_Pod_To_v1_Pod(internal, &pod, nil)
		for _, limitRange := range slices.Backward(l.ranges) {
			if faults, ok := limitranger.PodValidateLimitFunc(limitRange, internal).(interface{ Errors() []error }); ok {
				// They come in the order of a map.
				first := slices.MinFunc(faults.Errors(), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
				refusal = fmt.Sprintf("is refused by the LimitRange %s/%s: %s", limitRange.Namespace, limitRange.Name, strings.TrimSuffix(first.Error(), "."))
			}
		}
	}
	return resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{}), refusal
}

// checkLimitRanges refuses the defaults that would give devices to pods which ask for none.
func (s *Set) checkLimitRanges() (problems problem.List) {
	for _, limitRange := range s.LimitRanges {
		for i, item := range limitRange.Spec.Limits {
			for _, name := range slices.Sorted(maps.Keys(item.DefaultRequest)) {
				if amount := item.DefaultRequest[name]; corehelper.IsExtendedResourceName(name) && !amount.IsZero() {
					problems = append(problems, s.Source(limitRange).Problemf(fmt.Sprint("spec.limits.", i),
						"gives %s %s to every container that asks for none, which Rackcast does not model; set it to 0 under default", &amount, name))
				}
			}
		}
	}
	return problems
}
