package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// api stands in for the API server and the watches: a write goes straight to Karpenter's cluster state.
// A node, its claim and its provider's id have one name. Any other verb panics.
type api struct {
	client.Client
	e *engine
	// lock is for Karpenter's workers, which write nodes and claims side by side.
	lock   sync.RWMutex
	nodes  map[string]*corev1.Node
	claims map[string]*v1.NodeClaim
	pools  []*v1.NodePool
	// pods is by the name of their node, which is empty for the pending.
	pods map[string]map[string]*corev1.Pod
}

func (a *api) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	a.lock.RLock()
	defer a.lock.RUnlock()
	switch into := into.(type) {
	case *corev1.Node:
		if node := a.nodes[key.Name]; node != nil {
			node.DeepCopyInto(into)
			return nil
		}
	case *v1.NodeClaim:
		if claim := a.claims[key.Name]; claim != nil {
			claim.DeepCopyInto(into)
			return nil
		}
	case *v1.NodePool:
		if at := slices.IndexFunc(a.pools, func(pool *v1.NodePool) bool { return pool.Name == key.Name }); at >= 0 {
			a.pools[at].DeepCopyInto(into)
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

// selected returns those of a table's values that a selector of one field picks by key, or all.
func selected[V any](table map[string]V, options *client.ListOptions) []V {
	if options.FieldSelector != nil {
		if value, found := table[options.FieldSelector.Requirements()[0].Value]; found {
			return []V{value}
		}
		return nil
	}
	return slices.Collect(maps.Values(table))
}

func (a *api) List(_ context.Context, into client.ObjectList, given ...client.ListOption) error {
	a.lock.RLock()
	defer a.lock.RUnlock()
	options := new(client.ListOptions).ApplyOptions(given)
	passes := func(object metav1.Object) bool {
		return (options.Namespace == "" || options.Namespace == object.GetNamespace()) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels())))
	}
	switch into := into.(type) {
	case *corev1.PodList:
		into.Items = nil
		for _, pods := range selected(a.pods, options) {
			for _, name := range slices.Sorted(maps.Keys(pods)) {
				if passes(pods[name]) {
					into.Items = append(into.Items, *pods[name]) // Karpenter copies a pod before it changes it.
				}
			}
		}
	case *corev1.NodeList:
		for _, node := range selected(a.nodes, options) {
			into.Items = append(into.Items, *node.DeepCopy())
		}
	case *v1.NodeClaimList:
		for _, claim := range selected(a.claims, options) {
			into.Items = append(into.Items, *claim.DeepCopy())
		}
	case *v1.NodePoolList:
		for _, pool := range a.pools {
			into.Items = append(into.Items, *pool.DeepCopy())
		}
	case *policyv1.PodDisruptionBudgetList:
		for _, budget := range a.e.Budgets.All {
			into.Items = append(into.Items, *budget.Object())
		}
	case *corev1.NamespaceList:
		for _, namespace := range a.e.Namespaces {
			if passes(namespace) {
				into.Items = append(into.Items, *namespace)
			}
		}
	}
	return nil
}

// Create only names a claim. Karpenter hears of it again if the cloud launches it.
func (a *api) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	a.e.requested = object.(*v1.NodeClaim)
	object.SetName("requested")
	return nil
}

// Patch stores the whole object, since nothing changes one between Karpenter's reading and its writing.
func (a *api) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	switch object := object.(type) {
	case *corev1.Node:
		a.putNode(object.DeepCopy())
	case *v1.NodeClaim:
		a.putClaim(object.DeepCopy())
	default:
		panic(fmt.Sprintf("Karpenter patched a %T", object))
	}
	return nil
}

func (a *api) Status() client.SubResourceWriter { return statusWriter{api: a} }

type statusWriter struct {
	client.SubResourceWriter
	api *api
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.api.Patch(ctx, object, patch)
}

func (a *api) putNode(node *corev1.Node) {
	a.lock.Lock()
	a.nodes[node.Name] = node
	a.lock.Unlock()
	must(a.e.cluster.UpdateNode(a.e.ctx, node.DeepCopy()))
}

func (a *api) putClaim(claim *v1.NodeClaim) {
	a.lock.Lock()
	a.claims[claim.Name] = claim
	a.lock.Unlock()
	a.e.cluster.UpdateNodeClaim(claim.DeepCopy())
}

func (a *api) putPod(pod *corev1.Pod) {
	if a.pods[pod.Spec.NodeName] == nil {
		a.pods[pod.Spec.NodeName] = map[string]*corev1.Pod{}
	}
	a.pods[pod.Spec.NodeName][pod.Name] = pod
	must(a.e.cluster.UpdatePod(a.e.ctx, pod))
}

// must is for calls that fail only if the driver has lost track of an object.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
