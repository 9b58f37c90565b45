package upstream

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/sim"
)

// profile is a real framework with its sources of chance pinned.
type profile struct {
	framework.Framework
	s       *Scheduler
	permits []fwk.PermitPlugin

	// Of the pod being tried: its pools, the nodes that PreFilter plugins left it, and DefaultPreemption's victims on each node.
	pools    []sim.PoolID
	narrowed *fwk.PreFilterResult
	narrower string
	victims  map[string][]*corev1.Pod
}

func (s *Scheduler) pin(f framework.Framework, plugins *config.Plugins) *profile {
	p := &profile{Framework: f, s: s, victims: map[string][]*corev1.Pod{}}
	f.SetAPICacher(s.api)
	f.SetPodNominator(nominator{s.real.SchedulingQueue, s})
	for _, plugin := range plugins.Permit.Enabled {
		p.permits = append(p.permits, s.instances[instance{f.ProfileName(), plugin.Name}].(fwk.PermitPlugin))
	}
	for _, extension := range f.EnqueueExtensions() {
		if plugin, ok := extension.(*defaultpreemption.DefaultPreemption); ok {
			plugin.Evaluator.Interface = pinnedPreemption{plugin, p}
			// The driver evicts, once it knows that the whole claim has a way.
			plugin.Evaluator.PreemptPod = func(context.Context, preemption.Candidate, *corev1.Pod, *corev1.Pod, string) error { return nil }
		}
	}
	return p
}

// RunPreFilterPlugins leaves any narrowing of the nodes to the filters, since the scheduler would scan them in a map's order.
func (p *profile) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	result, status, plugins := p.Framework.RunPreFilterPlugins(ctx, state, pod)
	if p.narrowed, p.pools = result, p.s.byUID[pod.UID].Shape.Pools; len(plugins) > 0 {
		p.narrower = sets.List(plugins)[0]
	}
	return nil, status, plugins
}

// RunFilterPluginsWithNominatedPods also refuses what the simulation would: a closed node, even to
// a pod that tolerates it, and a pool on whose nodes the daemons leave too little.
func (p *profile) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, info fwk.NodeInfo) *fwk.Status {
	refuse := func(plugin string) *fwk.Status {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable).WithPlugin(plugin)
	}
	switch node := info.Node(); {
	case !p.narrowed.AllNodes() && !p.narrowed.NodeNames.Has(node.Name):
		return refuse(p.narrower)
	case node.Spec.Unschedulable:
		return refuse(names.NodeUnschedulable)
	}
	if incoming := p.s.byUID[pod.UID]; incoming.hasClaims() {
		// The allocator would say the same, once it had tried every order of the free devices.
		if _, fits := p.s.placer.choose(incoming, info.Node().Name, info.GetPods(), nil); !fits || !slices.Contains(p.pools, p.s.nodes[info.Node().Name].id.Pool) {
			return refuse(names.DynamicResources)
		}
	}
	status := p.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, info)
	if hopeful := status.IsSuccess() || status.Code() == fwk.Unschedulable; hopeful && !slices.Contains(p.pools, p.s.nodes[info.Node().Name].id.Pool) {
		return refuse(names.NodeResourcesFit)
	}
	return status
}

// RunScorePlugins gives ties to the first node scanned.
func (p *profile) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	scores, status := p.Framework.RunScorePlugins(ctx, state, pod, nodes)
	for i := range scores {
		scores[i].Randomizer = -i
	}
	return scores, status
}

// orderedStatuses lists nodes in the order of a scan from preemption's start, and not in a map's.
type orderedStatuses struct {
	fwk.NodeToStatusReader
	preempted int
}

func (o orderedStatuses) NodesForStatusCode(lister fwk.NodeInfoLister, code fwk.Code) ([]fwk.NodeInfo, error) {
	all, err := lister.List()
	start := kube.PreemptionStart(o.preempted, len(all))
	return slices.DeleteFunc(slices.Concat(all[start:], all[:start]), func(info fwk.NodeInfo) bool { return o.Get(info.Node().Name).Code() != code }), err
}

// pinnedPreemption starts at the first node that it is given, and tells the profile its victims.
type pinnedPreemption struct {
	preemption.Interface
	profile *profile
}

func (p pinnedPreemption) GetOffsetAndNumCandidates(nodes int32) (offset, candidates int32) {
	_, candidates = p.Interface.GetOffsetAndNumCandidates(nodes)
	return 0, max(1, candidates)
}

func (p pinnedPreemption) SelectVictimsOnNode(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, info fwk.NodeInfo, budgets []*policyv1.PodDisruptionBudget) ([]*corev1.Pod, int, *fwk.Status) {
	victims, violations, status := p.Interface.SelectVictimsOnNode(ctx, state, pod, info, budgets)
	if len(victims) > 0 {
		p.profile.victims[info.Node().Name] = victims
	}
	return victims, violations, status
}

// nominator knows the nominated pods that are not in the queue too: those that follow a gang's first.
type nominator struct {
	fwk.PodNominator
	s *Scheduler
}

func (n nominator) NominatedPodsForNode(name string) []fwk.PodInfo {
	infos := n.PodNominator.NominatedPodsForNode(name)
	for i, info := range infos {
		if pod := info.GetPod(); pod.Spec.Containers == nil {
			infos[i] = podInfo(n.s.byUID[pod.UID].object)
		}
	}
	return infos
}
