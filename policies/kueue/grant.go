package kueue

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// grant is what one choice of counts and flavors means for a class's jobs.
type grant struct {
	sets  []Assignment // With no shares.
	shape *sim.JobShape
	terms string
	// delay is that of the slowest admission check.
	delay units.Time
	uses  []quotaUse
}

type quotaUse struct {
	quota sim.QuotaID
	gpus  units.Milli
}

// flavored is a template as one more flavor leaves it.
type flavored struct {
	template *manifests.Template
	flavor   FlavorID
}

// granter turns assignments into the shapes of one run.
type granter struct {
	layout    *Layout
	templates map[flavored]*manifests.Template
	pools     map[*manifests.Template][]sim.PoolID
}

func (g *granter) grantFor(shapes *sim.Shapes, class *Class, sets []Assignment) *grant {
	same := func(a, b Assignment) bool { return a.Pods == b.Pods && slices.Equal(a.Flavors, b.Flavors) }
	for _, known := range class.grants {
		if slices.EqualFunc(known.sets, sets, same) {
			return known
		}
	}

	l, made := g.layout, new(grant)
	var podSets []sim.PodSet
	var terms []string
	for i, set := range sets {
		made.sets = append(made.sets, Assignment{Pods: set.Pods, Flavors: slices.Clone(set.Flavors)})
		template, request := class.Template, class.Shape.Sets[i].Pod.Request
		var names []string
		for _, flavor := range set.Flavors {
			if flavor != NoFlavor {
				template, names = g.withFlavor(template, flavor), append(names, l.Flavors[flavor].Name)
				made.delay = max(made.delay, l.checkDelay(class.Queue, flavor))
			}
		}
		if _, known := g.pools[template]; !known {
			g.pools[template] = template.Pools(l.Fleet)
		}
		pools := g.pools[template]
		if request.GPU == 0 && template.GPUResource != "" {
			pools = template.PoolsWithoutGPUs(l.Fleet)
		}
		podSets = append(podSets, sim.PodSet{Pod: shapes.Pod(request, pools, template), Count: set.Pods})
		terms = append(terms, strings.Join(names, " and "))
		if resource := corev1.ResourceName(template.GPUResource); request.GPU > 0 && !l.Excluded(resource) && slices.Contains(l.metered, resource) {
			quota := l.quotaOf[queueFlavor{class.Queue, set.Flavors[l.GroupOf(class.Queue, resource)]}]
			gpus := l.Vector(request, template.GPUResource)[slices.Index(l.Resources, resource)]
			made.uses = append(made.uses, quotaUse{quota, units.Milli(gpus) * units.Whole * units.Milli(set.Pods)})
		}
	}
	made.shape, made.terms = shapes.Job(class.Shape.Gang.Pods, podSets...), strings.Join(slices.Compact(terms), ", then ")
	class.grants = append(class.grants, made)
	return made
}

func (g *granter) withFlavor(template *manifests.Template, flavor FlavorID) *manifests.Template {
	key := flavored{template, flavor}
	if g.templates[key] == nil {
		g.templates[key] = g.layout.WithFlavor(template, flavor)
	}
	return g.templates[key]
}

// WithFlavor returns a template as a flavor leaves it: the same one if the flavor adds nothing.
func (l *Layout) WithFlavor(template *manifests.Template, flavor FlavorID) *manifests.Template {
	spec := &l.Flavors[flavor].Spec
	if len(spec.NodeLabels)+len(spec.Tolerations) == 0 {
		return template
	}
	return template.With(spec.NodeLabels, spec.Tolerations)
}

func (l *Layout) checkDelay(queue int, flavor FlavorID) (delay units.Time) {
	if strategy := l.Queues[queue].Spec.AdmissionChecksStrategy; strategy != nil {
		for _, rule := range strategy.AdmissionChecks {
			if len(rule.OnFlavors) == 0 || slices.Contains(rule.OnFlavors, kueueapi.ResourceFlavorReference(l.Flavors[flavor].Name)) {
				delay = max(delay, l.Checks[string(rule.Name)])
			}
		}
	}
	return delay
}

// nodesOf lists the nodes of each pod's topology domain, or returns nil if the pods have none.
func (l *Layout) nodesOf(sets []Assignment) (nodes [][]sim.NodeID) {
	for _, set := range sets {
		for _, flavor := range set.Flavors {
			if len(set.Shares) == 0 || flavor == NoFlavor || l.Domains[flavor] == nil {
				continue
			}
			for _, share := range set.Shares {
				for range share.Pods {
					nodes = append(nodes, l.Domains[flavor].Leaves[share.Leaf].Nodes)
				}
			}
		}
	}
	return nodes
}
