package manifests

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Template is all that a Kubernetes policy knows of a job's pods, but for their size, namespace and priority.
// Under such a policy every sim.PodShape carries a *Template, which never changes.
type Template struct {
	// PodTemplateSpec has no containers. Its constraints include the trace's and its gpu_type.
	corev1.PodTemplateSpec
	// GPUResource is the name by which its pods request GPUs, or slices of them. It is empty if they have none.
	GPUResource string
	// GPUModels, if any, are the catalog names that its gpu_type accepts.
	GPUModels []string
	// Claims, if not nil, bring its pods their GPUs, and it has no GPUResource.
	Claims *Claims
}

// TemplateOf returns the template of a pod.
func TemplateOf(pod *sim.PodShape) *Template { return pod.Template.(*Template) }

// With returns the template with more node labels to match and more tolerations.
func (t *Template) With(selector map[string]string, tolerations []corev1.Toleration) *Template {
	with := *t
	with.Spec.NodeSelector = map[string]string{}
	maps.Copy(with.Spec.NodeSelector, t.Spec.NodeSelector)
	maps.Copy(with.Spec.NodeSelector, selector)
	with.Spec.Tolerations = slices.Concat(t.Spec.Tolerations, tolerations)
	return &with
}

// Grace returns how long a pod holds its node after it is told to stop.
func (t *Template) Grace() units.Time {
	if seconds := t.Spec.TerminationGracePeriodSeconds; seconds != nil {
		return units.Time(*seconds) * units.Second
	}
	return corev1.DefaultTerminationGracePeriodSeconds * units.Second
}

// GraceOf returns that of a pod, whether or not it has a template.
func GraceOf(pod *sim.PodShape) units.Time {
	template, _ := pod.Template.(*Template)
	return cmp.Or(template, new(Template)).Grace()
}

// PodSpec returns the spec of a pod that makes the given request. It shares the template's maps and slices.
func (t *Template) PodSpec(fleet *sim.Fleet, request sim.Resources) corev1.PodSpec {
	spec := t.Spec
	spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: ResourceList(fleet, t.Requested(request), t.GPUResource)}}}
	return spec
}

// Untolerated returns a taint that keeps the template's pods off a pool, if there is one.
func (t *Template) Untolerated(pool *sim.Pool) (corev1.Taint, bool) {
	bars := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return corehelpers.FindMatchingUntoleratedTaint(logr.Discard(), Taints(pool), t.Spec.Tolerations, bars, false)
}

// Selects returns a test of a pool's nodes against the template's node selector and required node affinity.
func (t *Template) Selects() func(pool *sim.Pool, number int) bool {
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: t.Spec})
	return func(pool *sim.Pool, number int) bool {
		var node corev1.Node
		node.Name, node.Labels = pool.NodeName(number), NodeLabels(pool, number)
		matches, _ := required.Match(&node) // A term that does not parse matches nothing, as in a cluster.
		return matches
	}
}

// TellsNodesApart reports whether the template's node selector or affinity may treat two nodes of a pool differently.
func (t *Template) TellsNodesApart(pool *sim.Pool) bool {
	varies := func(key string) bool {
		return key == corev1.LabelHostname || slices.ContainsFunc(pool.Domains, func(d sim.Domain) bool { return d.Label == key }) ||
			slices.ContainsFunc(pool.NodeLabels, func(own map[string]string) bool { _, has := own[key]; return has })
	}
	terms := slices.Clone(t.RequiredTerms())
	if t.Spec.Affinity != nil && t.Spec.Affinity.NodeAffinity != nil {
		for _, preferred := range t.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, preferred.Preference)
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(t.Spec.NodeSelector)), varies) ||
		slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchFields) > 0 ||
				slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return varies(r.Key) })
		})
}

// Reach returns a test of how much of a pool passes the template's node selector and required node affinity.
func (t *Template) Reach() func(*sim.Pool) (some, all bool) {
	selects := t.Selects()
	return func(pool *sim.Pool) (some, all bool) {
		nodes := pool.MostNodes()
		if !t.TellsNodesApart(pool) {
			nodes = min(nodes, 1)
		}
		all = nodes > 0
		for number := 0; number < nodes && (all || !some); number++ {
			matches := selects(pool, number)
			some, all = some || matches, all && matches
		}
		return some, all
	}
}

// PoolsWithoutGPUs is Pools for those of a job's pods that ask for no GPU.
func (t *Template) PoolsWithoutGPUs(fleet *sim.Fleet) []sim.PoolID {
	return (&Template{PodTemplateSpec: t.PodTemplateSpec}).Pools(fleet)
}

// Pools returns, in order, the pools in which some node lets the template's pods in, whatever their size.
func (t *Template) Pools(fleet *sim.Fleet) (pools []sim.PoolID) {
	reach := t.Reach()
	for id := range fleet.Pools {
		pool := &fleet.Pools[id]
		if _, barred := t.Untolerated(pool); barred || t.GPUResource != "" && !OffersGPUs(fleet, pool, t.GPUResource) {
			continue
		}
		if some, _ := reach(pool); some {
			pools = append(pools, sim.PoolID(id))
		}
	}
	return pools
}
