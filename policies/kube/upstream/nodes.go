package upstream

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// node is one that has opened and not yet gone.
type node struct {
	id      sim.NodeID
	object  *corev1.Node
	daemons []*corev1.Pod
}

func (s *Scheduler) openNode(id sim.NodeID) {
	fleet := s.config.Fleet
	if n := s.nodes[fleet.NodeName(id)]; n != nil {
		s.cordon(n, false)
		return
	}
	n, pool := &node{id: id, object: manifests.Node(fleet, id)}, &fleet.Pools[id.Pool]
	s.nodes[n.object.Name] = n
	if slice := s.config.Inventory.Slice(fleet, id); slice != nil {
		must(s.api.slices().Add(slice))
	}
	s.api.nodes.add(n.object)
	for i, request := range pool.Daemons {
		name := fmt.Sprintf("daemon-%d-%s", i, n.object.Name)
		daemon := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem, UID: types.UID(name)},
			Spec:       (&manifests.Template{GPUResource: pool.GPUResource}).PodSpec(fleet, request),
		}
		// No job's priority is higher, so a daemon is never preempted.
		daemon.Spec.NodeName, daemon.Spec.Priority = n.object.Name, new(int32(math.MaxInt32))
		n.daemons = append(n.daemons, daemon)
		must(s.api.pods.GetStore().Add(daemon))
		must(s.real.Cache.AddPod(quiet, daemon))
	}
}

func (s *Scheduler) closeNode(id sim.NodeID) {
	if n := s.nodes[s.config.Fleet.NodeName(id)]; n != nil {
		s.cordon(n, true)
	}
}

func (s *Scheduler) cordon(n *node, closed bool) {
	old, object := n.object, *n.object
	object.Spec.Unschedulable, n.object = closed, &object
	s.api.nodes.update(old, n.object)
}

func (s *Scheduler) removeNode(id sim.NodeID) {
	n := s.nodes[s.config.Fleet.NodeName(id)]
	if n == nil {
		return
	}
	for _, daemon := range n.daemons {
		must(s.api.pods.GetStore().Delete(daemon))
		must(s.real.Cache.RemovePod(quiet, daemon))
	}
	if slice := s.config.Inventory.Slice(s.config.Fleet, id); slice != nil {
		must(s.api.slices().Delete(slice))
	}
	delete(s.nodes, n.object.Name)
	s.api.nodes.delete(n.object)
	// Both would happen at the next attempt. A node that came back before it would keep its old place in the order.
	must(s.real.Cache.UpdateSnapshot(quiet, s.profiles[0].SnapshotSharedLister().(*cache.Snapshot)))
	*s.nextStart %= max(1, len(s.nodes))
}
