package upstream

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	solver "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"

	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
)

// nameOf sorts in order of launch.
func nameOf(node *karpenter.Node) string { return fmt.Sprintf("node-%012d", node.Serial) }

func (e *engine) stamp() metav1.Time { return metav1.NewTime(e.clock.Now()) }

// NodeChanged implements karpenter.Engine.
func (e *engine) NodeChanged(node *karpenter.Node, step karpenter.NodeStep) {
	name := nameOf(node)
	switch step {
	case karpenter.Added:
		if e.nodes[name] = node; node.Managed {
			e.api.putClaim(e.launchedClaim(node))
		}
	case karpenter.Initialized:
		if e.api.putNode(e.nodeObject(node)); node.Managed {
			claim := e.api.claims[name].DeepCopy()
			claim.Status.NodeName = name
			claim.StatusConditions(status.WithClock(e.clock)).SetTrue(v1.ConditionTypeRegistered)
			claim.StatusConditions(status.WithClock(e.clock)).SetTrue(v1.ConditionTypeInitialized)
			e.api.putClaim(claim)
			e.unsettled[name] = true
		}
	case karpenter.Flagged:
		if !node.Tainted {
			e.cluster.UnmarkForDeletion(name)
		}
		e.api.putNode(e.nodeObject(node))
	case karpenter.Deleted:
		if delete(e.unsettled, name); !node.Managed {
			e.api.putNode(e.nodeObject(node))
			return
		}
		claim := e.api.claims[name].DeepCopy()
		claim.DeletionTimestamp = new(e.stamp())
		e.api.putClaim(claim)
	case karpenter.Removed:
		e.cluster.DeleteNode(name)
		e.cluster.DeleteNodeClaim(name)
		e.notes.Delete(name)
		delete(e.api.nodes, name)
		delete(e.api.claims, name)
		delete(e.api.pods, name)
		delete(e.nodes, name)
	}
}

// launchedClaim returns the claim that was requested or, for a node that was there at the start, one of its NodePool.
func (e *engine) launchedClaim(node *karpenter.Node) *v1.NodeClaim {
	claim := e.requested.DeepCopy()
	if claim == nil {
		template := solver.NewNodeClaimTemplate(e.api.pools[node.NodePool.Index])
		claim = &template.NodeClaim
	}
	name := nameOf(node)
	claim.Name, claim.UID, claim.CreationTimestamp, claim.Labels = name, types.UID(name), e.stamp(), maps.Clone(e.cloud.labels[node.ID.Pool])
	claim.Status.ProviderID, claim.Status.Capacity, claim.Status.Allocatable = name, node.Capacity.DeepCopy(), e.cloud.room(node.ID.Pool)
	claim.StatusConditions(status.WithClock(e.clock)).SetTrue(v1.ConditionTypeLaunched)
	return claim
}

// nodeObject returns a node that has booted. Its daemons' share is kept back.
func (e *engine) nodeObject(node *karpenter.Node) *corev1.Node {
	object, name := manifests.Node(e.Fleet, node.ID), nameOf(node)
	object.Name, object.UID, object.Spec.ProviderID, object.Status.Allocatable = name, types.UID(name), name, e.cloud.room(node.ID.Pool)
	object.Labels[v1.NodeRegisteredLabelKey], object.Labels[v1.NodeInitializedLabelKey] = "true", "true"
	if node.Managed {
		object.Annotations = node.NodePool.Spec.Template.Annotations
	} else if node.Deleting {
		object.DeletionTimestamp = new(e.stamp())
	}
	if node.Tainted {
		object.Spec.Taints = append(object.Spec.Taints, v1.DisruptedNoScheduleTaint)
	}
	if node.Down {
		object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		object.Status.Conditions[0].Status = corev1.ConditionFalse
	}
	return object
}

// untaint undoes a command that did not start.
func (e *engine) untaint() {
	for name, node := range e.nodes {
		if object := e.api.nodes[name]; object != nil && !node.Marked() && slices.Contains(object.Spec.Taints, v1.DisruptedNoScheduleTaint) {
			e.api.putNode(e.nodeObject(node))
		}
	}
}

// PodChanged implements karpenter.Engine.
func (e *engine) PodChanged(p *karpenter.Pod, step karpenter.PodStep) {
	if step == karpenter.Created {
		e.pods[p] = e.podObject(p)
		e.api.putPod(e.pods[p])
		return
	}
	object := new(*e.pods[p])
	delete(e.api.pods[object.Spec.NodeName], object.Name)
	switch step {
	case karpenter.Bound:
		object.Spec.NodeName, object.Status = nameOf(p.Node), corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(e.stamp())}
	case karpenter.Evicted:
		object.DeletionTimestamp = new(metav1.NewTime(e.Date(p.Leaves)))
	}
	if e.pods[p] = object; step == karpenter.Gone {
		delete(e.pods, p)
		e.cluster.DeletePod(client.ObjectKeyFromObject(object))
	} else {
		e.api.putPod(object)
	}
	if p.Node != nil && p.Node.Managed && !p.Node.Deleting && (step != karpenter.Gone || !p.Terminating) {
		_, err := e.podEvents.Reconcile(e.ctx, object)
		must(err)
		e.unsettled[object.Spec.NodeName] = true
	}
}

// podObject returns a pod that the scheduler has found no node for. Its name sorts in order of creation.
func (e *engine) podObject(p *karpenter.Pod) *corev1.Pod {
	name := types.NamespacedName{Namespace: e.Namespaces[p.Job.Team].Name, Name: fmt.Sprintf("pod-%015d", p.Serial)}
	object := manifests.JobPod(e.Fleet, p.Pod, name, e.clock.Now())
	object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	// A job's pod leaves a node that is drained or down, even if it tolerates everything.
	var tolerations []corev1.Toleration
	for _, toleration := range object.Spec.Tolerations {
		for _, key := range e.taints {
			if cmp.Or(toleration.Key, key) == key {
				tolerations = append(tolerations, toleration)
				tolerations[len(tolerations)-1].Key = key
			}
		}
	}
	object.Spec.Tolerations = tolerations
	return object
}

// showNominations tells Karpenter which pending pods have preempted others, which no notice says.
func (e *engine) showNominations() {
	for _, line := range e.Lines() {
		for p := line.First; p != nil; p = p.Next {
			if e.pods[p].Status.NominatedNodeName = ""; !p.Provisionable() {
				e.pods[p].Status.NominatedNodeName = e.Fleet.NodeName(p.Nominated)
			}
		}
	}
}
