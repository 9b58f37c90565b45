package upstream

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/rackcast/rackcast/sim"
)

// placer is a filter for the pools in which counts do not tell what fits: it follows which places each pod has.
// It stands for whatever makes MIG instances on demand, and keeps a pod that asks for GPUs by number off those that claims hold.
type placer struct {
	s *Scheduler
	// divisions is by pool, and nil where counts are enough.
	divisions []*sim.Division
}

func newPlacer(s *Scheduler) *placer {
	config := s.config
	p := &placer{s, make([]*sim.Division, len(config.Fleet.Pools))}
	for id := range config.Fleet.Pools {
		switch pool, published := &config.Fleet.Pools[id], len(s.published(sim.PoolID(id))) > 0; {
		case published && pool.Division == nil:
			p.divisions[id] = sim.NewDivision(slices.Repeat([]bool{true}, int(pool.Node.WholeGPUs())), nil, nil)
		case published || pool.Division.Overlaps():
			p.divisions[id] = pool.Division
		}
	}
	return p
}

func (p *placer) isNeeded() bool {
	return slices.ContainsFunc(p.divisions, func(d *sim.Division) bool { return d != nil })
}

func (*placer) Name() string { return "RackcastDevices" }

func (p *placer) factory(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
	return p, nil
}

func (*placer) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		{Event: fwk.ClusterEvent{Resource: fwk.Pod, ActionType: fwk.Delete}},
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add}},
	}, nil
}

func (p *placer) Filter(_ context.Context, _ fwk.CycleState, object *corev1.Pod, info fwk.NodeInfo) *fwk.Status {
	if _, fits := p.choose(p.s.byUID[object.UID], info.Node().Name, info.GetPods(), nil); !fits {
		return fwk.NewStatus(fwk.Unschedulable, "no GPU has room for it")
	}
	return nil
}

// used returns the cells of a node's pods, but for some. Those that are only nominated get the places that they would choose.
func (p *placer) used(division *sim.Division, residents []fwk.PodInfo, except []*pod) sim.Cells {
	used := division.NewCells()
	var nominees []*pod
	for _, info := range residents {
		switch resident := p.s.byUID[info.GetPod().UID]; {
		case resident == nil || slices.Contains(except, resident):
		case resident.places == nil:
			nominees = append(nominees, resident)
		default:
			division.Flip(used, resident.places)
		}
	}
	for _, nominee := range nominees {
		if places, fits := division.Choose(nil, used, &nominee.Shape.Request); fits {
			division.Flip(used, places)
		}
	}
	return used
}

// choose returns a pod's places among a node's pods, or none if the node's are not followed.
func (p *placer) choose(incoming *pod, node string, residents []fwk.PodInfo, except []*pod) (_ []sim.Device, fits bool) {
	division := p.divisions[p.s.nodes[node].id.Pool]
	if division == nil || incoming.Shape.Request.GPU == 0 {
		return nil, true
	}
	return division.Choose(nil, p.used(division, residents, except), &incoming.Shape.Request)
}

// residents returns a node's pods as they were when the cycle began.
func (t *trial) residents(node string) []fwk.PodInfo {
	info, err := t.profile.SnapshotSharedLister().NodeInfos().Get(node)
	must(err)
	return info.GetPods()
}

// place gives a step's pod its places, clear of those that the filter kept for nominees.
func (p *placer) place(t *trial, next *step) {
	if p.divisions[p.s.nodes[next.node].id.Pool] == nil {
		return
	}
	residents := t.residents(next.node)
	nominees := slices.DeleteFunc(t.profile.NominatedPodsForNode(next.node), func(info fwk.PodInfo) bool {
		return info.GetPod().UID == next.object.UID || *info.GetPod().Spec.Priority < next.Job.Priority
	})
	places, fits := p.choose(next.pod, next.node, slices.Concat(residents, nominees), next.victims)
	if !fits {
		places, _ = p.choose(next.pod, next.node, residents, next.victims)
	}
	next.places = places
}
