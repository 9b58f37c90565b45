package upstream

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	resourceinformers "k8s.io/client-go/informers/resource/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
)

// api stands in for the API server. Its informers never start: each change goes
// straight to their stores and handlers, the scheduler's own among them.
type api struct {
	client              *fake.Clientset
	informers           informers.SharedInformerFactory
	pods, nodes, claims *feed
	versions            int
	// deleted and unnominated name the pods for which plugins have asked that, since they were last emptied.
	deleted, unnominated []string
}

func newAPI() *api {
	a := &api{client: new(fake.Clientset)}
	a.client.AddReactor("delete", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		a.deleted = append(a.deleted, action.(clienttesting.DeleteAction).GetName())
		return true, nil, nil
	})
	a.informers = informers.NewSharedInformerFactory(a.client, 0)
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	a.pods = a.newFeed(&corev1.Pod{}, coreinformers.NewPodInformer(a.client, corev1.NamespaceAll, 0, byNamespace))
	a.nodes = a.newFeed(&corev1.Node{}, coreinformers.NewNodeInformer(a.client, 0, cache.Indexers{}))
	a.claims = a.newFeed(&resourceapi.ResourceClaim{}, resourceinformers.NewResourceClaimInformer(a.client, corev1.NamespaceAll, 0, byNamespace))
	a.client.AddReactor("update", "resourceclaims", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return true, a.updateClaim(action.(clienttesting.UpdateAction).GetObject().(*resourceapi.ResourceClaim)).DeepCopy(), nil
	})
	return a
}

func (a *api) nextVersion() string {
	a.versions++
	return strconv.Itoa(a.versions)
}

// updateClaim stores a changed copy of a claim, and returns it.
func (a *api) updateClaim(claim *resourceapi.ResourceClaim) *resourceapi.ResourceClaim {
	old, _, err := a.claims.GetStore().Get(claim)
	must(err)
	claim.ResourceVersion = a.nextVersion()
	a.claims.update(old.(runtime.Object), claim)
	return claim
}

func (a *api) slices() cache.Store {
	return a.informers.Resource().V1().ResourceSlices().Informer().GetStore()
}

func (a *api) newFeed(kind runtime.Object, informer cache.SharedIndexInformer) *feed {
	f := &feed{SharedIndexInformer: informer}
	a.informers.InformerFor(kind, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return f })
	return f
}

// PatchPodStatus implements fwk.APICacher.
func (a *api) PatchPodStatus(pod *corev1.Pod, _ *corev1.PodCondition, nomination *fwk.NominatingInfo) (<-chan error, error) {
	if nomination.Mode() == fwk.ModeOverride && nomination.NominatedNodeName == "" {
		a.unnominated = append(a.unnominated, pod.Name)
	}
	return nil, nil
}

// BindPod implements fwk.APICacher. The driver binds once the Bind plugins have agreed.
func (*api) BindPod(*corev1.Binding) (<-chan error, error) { return nil, nil }

// WaitOnFinish implements fwk.APICacher.
func (*api) WaitOnFinish(context.Context, <-chan error) error { return nil }

// feed is an informer that is fed by hand.
type feed struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (f *feed) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return f.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
}

func (f *feed) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, _ time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return f.AddEventHandler(handler)
}

func (f *feed) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	f.handlers = append(f.handlers, handler)
	return f.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

func (*feed) HasSynced() bool { return true }

func (f *feed) add(object runtime.Object) {
	must(f.GetStore().Add(object))
	for _, handler := range f.handlers {
		handler.OnAdd(object, false)
	}
}

func (f *feed) update(old, object runtime.Object) {
	must(f.GetStore().Update(object))
	for _, handler := range f.handlers {
		handler.OnUpdate(old, object)
	}
}

func (f *feed) delete(object runtime.Object) {
	must(f.GetStore().Delete(object))
	for _, handler := range f.handlers {
		handler.OnDelete(object)
	}
}

// must is for calls that fail only if the driver has lost track of an object.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
