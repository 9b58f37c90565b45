package upstream

import (
	"cmp"
	"math"
	"slices"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/rackcast/rackcast/policies/volcano"
)

// scan puts one walk round the fleet in place of the sixteen goroutines that race over it.
// Before a search, it finds the nodes that such a walk would stop at, and a predicate hides the others.
type scan struct {
	places map[string]int
	// start is where a walk begins. It moves on to next after each pod, and goes back to kept unless the pod is bound.
	start, next, kept int
	// shown has the nodes of the present search. If it is nil, it has all.
	shown map[*api.NodeInfo]bool
}

func (s *scan) placeNodes(nodes []*api.NodeInfo) {
	s.places = make(map[string]int, len(nodes))
	for place, node := range nodes {
		s.places[node.Name] = place
	}
}

func (s *scan) rewind()    { s.next = s.kept }
func (s *scan) keepStart() { s.kept = s.next }

// admit is the first predicate.
func (p *pins) admit(task *api.TaskInfo, node *api.NodeInfo) error {
	if node.Node.Spec.Unschedulable || p.shown != nil && !p.shown[node] {
		return api.NewFitErrWithStatus(task, node, &api.Status{Code: api.UnschedulableAndUnresolvable})
	}
	return nil
}

// narrow comes before each search.
func (p *pins) narrow(task *api.TaskInfo) error {
	s := p.session
	if p.shown = nil; p.action != volcano.Allocate {
		p.rewind()
	}
	p.start = p.next
	switch p.action {
	case volcano.Allocate:
		fits := func(node *api.NodeInfo) bool {
			return task.InitResreq.LessEqual(node.FutureIdle(), api.Zero) && s.PredicateForAllocateAction(task, node) == nil
		}
		if nominated := s.Nodes[task.Pod.Status.NominatedNodeName]; !s.Jobs[task.Job].ContainsNetworkTopology() && (nominated == nil || !fits(nominated)) {
			p.sample(fits)
		}
	case volcano.Backfill:
		p.sample(func(node *api.NodeInfo) bool { return s.PredicateForAllocateAction(task, node) == nil })
	case volcano.Reclaim:
		p.shown, _ = p.first(1, func(node *api.NodeInfo) bool { return p.reclaims(task, node) })
	}
	return nil
}

// first returns the first so many nodes that pass a test, and the place of the last.
func (p *pins) first(count int, passes func(*api.NodeInfo) bool) (found map[*api.NodeInfo]bool, last int) {
	nodes := p.session.NodeList
	found = map[*api.NodeInfo]bool{}
	for step := 0; step < len(nodes) && len(found) < count; step++ {
		if last = (p.start + step) % len(nodes); passes(nodes[last]) {
			found[nodes[last]] = true
		}
	}
	return found, last
}

// sample stops as Volcano does, at the feasible node that is one too many.
func (p *pins) sample(feasible func(*api.NodeInfo) bool) {
	nodes := p.session.NodeList
	enough := volcano.SampleSize(len(nodes))
	if enough == len(nodes) {
		return
	}
	if found, last := p.first(enough+1, feasible); len(found) > enough {
		delete(found, nodes[last])
		p.shown, p.next = found, (last+1)%len(nodes)
	}
}

// reclaims reports whether reclaim would succeed on a node. It takes the first such node that it is given.
func (p *pins) reclaims(task *api.TaskInfo, node *api.NodeInfo) bool {
	s := p.session
	var candidates []*api.TaskInfo
	for _, other := range node.Tasks {
		if job := s.Jobs[other.Job]; other.Status == api.Running && other.Preemptable && job != nil &&
			job.Queue != s.Jobs[task.Job].Queue && s.Queues[job.Queue].Reclaimable() {
			candidates = append(candidates, other)
		}
	}
	return len(candidates) > 0 && util.ValidateVictims(task, node, s.Reclaimable(task, candidates)) == nil && s.PredicateForPreemptAction(task, node) == nil
}

// sortAndPack puts the nodes to be scored in the order of the walk, which their ties then keep, and gives binpack's scores.
func (p *pins) sortAndPack(task *api.TaskInfo, nodes []*api.NodeInfo) (map[string]float64, error) {
	fleet := len(p.places)
	steps := func(node *api.NodeInfo) int { return (p.places[node.Name] - p.start%fleet + fleet) % fleet }
	slices.SortFunc(nodes, func(a, b *api.NodeInfo) int { return cmp.Compare(steps(a), steps(b)) })
	if p.binpack == nil {
		return nil, nil
	}
	s, scores := p.session, make(map[string]float64, len(nodes))
	tiers := s.Tiers
	s.Tiers = p.binpack
	defer func() { s.Tiers = tiers }()
	for _, node := range nodes {
		score, err := s.NodeOrderFn(task, node)
		if err != nil {
			return nil, err
		}
		scores[node.Name] = math.Round(score*volcano.ScoreSteps) / volcano.ScoreSteps
	}
	return scores, nil
}
