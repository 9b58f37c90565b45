package upstream

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

func (s *Scheduler) published(pool sim.PoolID) []manifests.Published {
	if s.config.Inventory == nil {
		return nil
	}
	return s.config.Inventory.Pools[pool]
}

func (p *pod) hasClaims() bool { return manifests.TemplateOf(p.Shape).Claims != nil }

// createClaims makes a new pod's ResourceClaims, as their controller would.
func (s *Scheduler) createClaims(p *pod) {
	for i, entry := range p.object.Spec.ResourceClaims {
		name := p.object.Name + "-" + entry.Name
		p.object.Spec.ResourceClaims[i] = corev1.PodResourceClaim{Name: entry.Name, ResourceClaimName: &name}
		s.api.claims.add(&resourceapi.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: p.object.Namespace, UID: types.UID(name), ResourceVersion: s.api.nextVersion()},
			Spec:       manifests.TemplateOf(p.Shape).Claims.Specs[i],
		})
	}
}

// deleteClaims frees the devices of a pod that is gone, which wakes the pods that wait for some.
func (s *Scheduler) deleteClaims(p *pod) {
	for _, entry := range p.object.Spec.ResourceClaims {
		stored, _, err := s.api.claims.GetStore().GetByKey(p.object.Namespace + "/" + *entry.ResourceClaimName)
		must(err)
		claim := new(*stored.(*resourceapi.ResourceClaim))
		claim.Status = resourceapi.ResourceClaimStatus{}
		s.api.claims.delete(s.api.updateClaim(claim))
	}
	if s.reveal(p) {
		held := &resourceapi.ResourceClaim{Status: resourceapi.ResourceClaimStatus{Allocation: new(resourceapi.AllocationResult)}}
		s.queue.MoveAllToActiveOrBackoffQueue(quiet, fwk.ClusterEvent{Resource: fwk.ResourceClaim, ActionType: fwk.Update}, held, new(resourceapi.ResourceClaim), nil)
	}
}

// conceal keeps the allocator off the devices of a pod that asked for them by number.
func (s *Scheduler) conceal(p *pod, node string) {
	if p.hasClaims() {
		return
	}
	allocation := new(resourceapi.AllocationResult)
	for _, device := range s.published(s.nodes[node].id.Pool) {
		if slices.Contains(p.places, device.Place) {
			allocation.Devices.Results = append(allocation.Devices.Results, resourceapi.DeviceRequestAllocationResult{Driver: manifests.Driver, Pool: node, Device: device.Name})
		}
	}
	if len(allocation.Devices.Results) > 0 {
		claim := &resourceapi.ResourceClaim{Status: resourceapi.ResourceClaimStatus{Allocation: allocation}}
		must(s.allocations().SignalClaimPendingAllocation(p.object.UID, claim))
	}
}

// reveal undoes conceal, and reports whether there was anything to undo.
func (s *Scheduler) reveal(p *pod) bool {
	return s.config.Inventory != nil && s.allocations().RemoveClaimPendingAllocation(p.object.UID)
}

// readAllocation gives a pod whose claims have just been reserved the places that the allocator chose: those that no other pod has.
func (s *Scheduler) readAllocation(t *trial, next *step) {
	allocated, err := s.allocations().ListAllAllocatedDevices()
	must(err)
	pool := s.nodes[next.node].id.Pool
	division := s.placer.divisions[pool]
	used := s.placer.used(division, t.residents(next.node), nil)
	next.places = nil
	for _, device := range s.published(pool) {
		if division.IsFree(used, device.Place) && allocated.Has(structured.MakeDeviceID(manifests.Driver, next.node, device.Name)) {
			next.places = append(next.places, device.Place)
		}
	}
	slices.Sort(next.places)
}

func (s *Scheduler) allocations() fwk.ResourceClaimTracker {
	return s.profiles[0].SharedDRAManager().ResourceClaims()
}
