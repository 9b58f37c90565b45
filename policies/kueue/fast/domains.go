package fast

import (
	"slices"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/kueue/topology"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// view is a way to look at a flavor's domains.
type view int

const (
	present view = iota
	// vacant leaves out the workloads, but not the pods that Kueue did not place.
	vacant
	views
)

// site is the domains of one flavor.
type site struct {
	rooms   [views]*topology.Room
	fitters map[*sim.PodShape]*fitter
}

// fitter places one kind of pod at a site.
type fitter struct {
	site   *site
	pod    []int64
	gauges [views]*topology.Gauge
	mode   topology.Mode
	level  int
}

// claim is some pods' room in a leaf.
type claim struct {
	fitter *fitter
	topology.Share
}

func stake(claims []claim, sign int64) {
	for _, c := range claims {
		c.fitter.site.rooms[present].Add(c.Leaf, c.fitter.pod, -sign*int64(c.Pods))
	}
}

// haveRoom is upstream's last check. It takes each claim alone, and leaves out the limit on pods.
func (e *engine) haveRoom(claims []claim) bool {
	return !slices.ContainsFunc(claims, func(c claim) bool {
		e.vector = append(e.vector[:0], c.fitter.pod...)
		e.vector[kueue.PodsKind] = 0
		return c.fitter.site.rooms[present].Copies(c.Leaf, e.vector) < int64(c.Pods)
	})
}

func (e *engine) survey() {
	l := e.layout
	e.sites = make([]*site, len(l.Flavors))
	for flavor, tree := range l.Domains {
		if tree == nil {
			continue
		}
		s := &site{fitters: map[*sim.PodShape]*fitter{}}
		for v := range views {
			s.rooms[v] = topology.NewRoom(tree, len(l.Resources))
			for leaf := range tree.Leaves {
				for _, node := range tree.Leaves[leaf].Nodes {
					pool := &l.Fleet.Pools[node.Pool]
					offer := l.Vector(pool.Node, pool.GPUResource)
					offer[kueue.PodsKind] = kueue.NodePods(pool)
					s.rooms[v].Add(int32(leaf), offer, +1)
				}
			}
		}
		e.sites[flavor] = s
	}
}

// Occupy implements kueue.Engine.
func (e *engine) Occupy(pod *sim.Pod, on bool) {
	times := int64(+1)
	if on {
		times = -1
	}
	for flavor, s := range e.sites {
		if s == nil {
			continue
		}
		if leaf, ok := e.layout.Domains[flavor].LeafOf(pod.Node); ok {
			request := e.layout.Vector(pod.Shape.Request, manifests.TemplateOf(pod.Shape).GPUResource)
			for _, room := range s.rooms {
				room.Add(leaf, request, times)
			}
			e.roomChanges++
		}
	}
}

// levelOf returns the level that a request names, or the lowest if it names none, or -1 if there is no such level.
func levelOf(request *kueueapi.PodSetTopologyRequest, levels []string) int {
	switch {
	case request != nil && request.Required != nil:
		return slices.Index(levels, *request.Required)
	case request != nil && request.Preferred != nil:
		return slices.Index(levels, *request.Preferred)
	}
	return len(levels) - 1
}

// fitterOf returns the fitter for a pod set, or nil unless just one of its flavors has a topology.
func (e *engine) fitterOf(c *class, pod *sim.PodShape, flavors []kueue.FlavorID) *fitter {
	flavor := kueue.NoFlavor
	for _, each := range flavors {
		if each != kueue.NoFlavor && e.sites[each] != nil && each != flavor {
			if flavor != kueue.NoFlavor {
				return nil
			}
			flavor = each
		}
	}
	if flavor == kueue.NoFlavor {
		return nil
	}
	s := e.sites[flavor]
	if s.fitters[pod] == nil {
		s.fitters[pod] = e.newFitter(c.like, pod, flavor)
	}
	return s.fitters[pod]
}

func (e *engine) newFitter(like *kueue.Class, pod *sim.PodShape, flavor kueue.FlavorID) *fitter {
	l, tree := e.layout, e.layout.Domains[flavor]
	f := &fitter{site: e.sites[flavor], pod: l.Vector(pod.Request, like.Template.GPUResource), level: levelOf(like.Topology, tree.Levels)}
	if request := like.Topology; request != nil && request.Required != nil {
		f.mode = topology.Required
	} else if request != nil && request.Preferred != nil {
		f.mode = topology.Preferred
	}
	// Kueue looks at taints and selectors only where a leaf is a node.
	var barred []bool
	if tree.EndsInNodes() {
		barred = e.barredLeaves(like.Template, flavor)
	}
	for v, room := range f.site.rooms {
		f.gauges[v] = room.Gauge(f.pod, barred)
	}
	return f
}

type templateOnFlavor struct {
	template *manifests.Template
	flavor   kueue.FlavorID
}

func (e *engine) barredLeaves(template *manifests.Template, flavor kueue.FlavorID) []bool {
	key := templateOnFlavor{template, flavor}
	if e.barred[key] == nil {
		tolerant := template.With(nil, e.layout.Flavors[flavor].Spec.Tolerations)
		selects := tolerant.Selects()
		for _, leaf := range e.layout.Domains[flavor].Leaves {
			pool := &e.layout.Fleet.Pools[leaf.Nodes[0].Pool]
			_, tainted := tolerant.Untolerated(pool)
			e.barred[key] = append(e.barred[key], tainted || !selects(pool, int(leaf.Nodes[0].Number)))
		}
	}
	return e.barred[key]
}

// assignDomains places a nomination that has its flavors. If it has to wait for room, all that it uses is short.
func (e *engine) assignDomains(n *nomination, c *class) {
	switch {
	case n.fit == fitting && e.place(n, c, present):
	case e.place(n, c, vacant):
		n.fit, n.short = noVictims, n.short[:0]
		for _, each := range n.usage {
			n.short = append(n.short, each.account)
		}
	default:
		n.fit = never
	}
}

// place finds domains for each pod set in turn, and records them in the nomination. It takes no room.
func (e *engine) place(n *nomination, c *class, v view) bool {
	n.claims = n.claims[:0]
	placed, taken := true, 0
	for i := 0; i < len(n.sets) && placed; i++ {
		for ; taken < len(n.claims); taken++ {
			earlier := n.claims[taken]
			earlier.fitter.site.rooms[v].Add(earlier.Leaf, earlier.fitter.pod, -int64(earlier.Pods))
		}
		set := &n.sets[i]
		f := e.fitterOf(c, c.sets[i].pod, set.Flavors)
		if placed = f != nil; placed {
			set.Shares, placed = f.gauges[v].Place(set.Shares[:0], set.Pods, f.mode, f.level)
			for _, share := range set.Shares {
				n.claims = append(n.claims, claim{f, share})
			}
		}
	}
	for _, earlier := range n.claims[:taken] {
		earlier.fitter.site.rooms[v].Add(earlier.Leaf, earlier.fitter.pod, int64(earlier.Pods))
	}
	if !placed {
		n.claims = n.claims[:0]
	}
	return placed
}
