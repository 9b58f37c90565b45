package upstream

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientrecord "k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	queuecache "sigs.k8s.io/kueue/pkg/cache/queue"
	schedulercache "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/controller/core"
	"sigs.k8s.io/kueue/pkg/metrics"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/scheduler/preemption/expectations"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// New returns the engine for one run.
func New(layout *kueue.Layout) kueue.Engine { return newEngine(layout) }

func newEngine(layout *kueue.Layout) *engine {
	tame()
	e := &engine{
		layout: layout, ctx: logr.NewContext(context.Background(), logr.Discard()), clock: clocktesting.NewFakeClock(epoch),
		server: &server{records: map[string]*record{}}, heaps: make([][]*queuecache.ClusterQueue, layout.Trees),
		treeOf: map[kueueapi.ClusterQueueReference]kueue.TreeID{}, step: runCycle,
	}
	events, preemptions := &clientrecord.FakeRecorder{}, expectations.New()
	noMetrics := &metrics.LocalQueueMetricsConfig{} // They would scan the backlog for each head.
	e.cache = schedulercache.New(e.server, schedulercache.WithFairSharing(layout.Settings.FairSharing != nil),
		schedulercache.WithLocalQueueMetrics(noMetrics), schedulercache.WithExcludedResourcePrefixes(layout.ExcludedPrefixes()))
	e.queues, e.requeuer = queuecache.NewManagerForUnitTestsWithRequeuer(e.server, e, queuecache.WithClock(e.clock),
		queuecache.WithPreemptionExpectations(preemptions), queuecache.WithLocalQueueMetrics(noMetrics),
		queuecache.WithExcludedResourcePrefixes(layout.ExcludedPrefixes()))
	e.handlers = core.NewWorkloadReconciler(e.server, e.queues, e.cache, events, core.WithPreemptionExpectations(preemptions))
	e.scheduler = scheduler.New(e.queues, e.cache, e.server, events, scheduler.WithClock(nil, e.clock),
		scheduler.WithFairSharing(layout.Settings.FairSharing), scheduler.WithPreemptionExpectations(preemptions))

	e.installFlavors()
	for _, cohort := range layout.Cohorts {
		must(e.cache.AddOrUpdateCohort(cohort.DeepCopy()))
		e.queues.AddOrUpdateCohort(e.ctx, cohort.DeepCopy())
	}
	for index := range layout.Queues {
		e.installQueue(index)
	}
	e.Retry() // Making the queues asked for one.
	return e
}

func (e *engine) installFlavors() {
	l := e.layout
	for _, topology := range l.Topologies {
		e.cache.AddOrUpdateTopology(logr.Discard(), topology.DeepCopy())
	}
	for _, pool := range l.Fleet.Pools {
		for _, taint := range pool.Taints {
			e.taintKeys = append(e.taintKeys, taint.Key)
		}
	}
	for _, flavor := range l.Flavors {
		for _, taint := range flavor.Spec.NodeTaints {
			e.taintKeys = append(e.taintKeys, taint.Key)
		}
	}
	for id, flavor := range l.Flavors {
		flavor = flavor.DeepCopy()
		flavor.Spec.Tolerations = e.spelledOut(flavor.Spec.Tolerations)
		flavor.Spec.NodeTaints = append(flavor.Spec.NodeTaints, corev1.Taint{Key: flavorTaint, Value: flavor.Name, Effect: corev1.TaintEffectNoSchedule})
		e.cache.AddOrUpdateResourceFlavor(logr.Discard(), flavor)
		if tree := l.Domains[id]; tree != nil {
			for _, leaf := range tree.Leaves {
				for _, node := range leaf.Nodes {
					e.cache.TASCache().SyncNode(nodeAfterDaemons(l.Fleet, node))
				}
			}
		}
	}
}

// flavorTaint is on every flavor, and a job tolerates it on those that its gpu_type allows.
const flavorTaint = "rackcast/flavor"

// spelledOut replaces a toleration of every key with one for each but flavorTaint.
func (e *engine) spelledOut(tolerations []corev1.Toleration) (spelled []corev1.Toleration) {
	for _, toleration := range tolerations {
		keys := []string{toleration.Key}
		if toleration.Key == "" {
			keys = e.taintKeys
		}
		for _, toleration.Key = range keys {
			spelled = append(spelled, toleration)
		}
	}
	return slices.Clip(spelled)
}

func nodeAfterDaemons(fleet *sim.Fleet, id sim.NodeID) *corev1.Node {
	node, pool := manifests.Node(fleet, id), &fleet.Pools[id.Pool]
	node.Status.Allocatable = manifests.ResourceList(fleet, pool.Node, pool.GPUResource)
	node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(kueue.NodePods(pool), resource.DecimalSI)
	return node
}

// open returns a copy of a queue that anyone may use. Namespaces were checked before the run, and admission checks are the controller's.
func open(queue *kueueapi.ClusterQueue) *kueueapi.ClusterQueue {
	queue = queue.DeepCopy()
	queue.Spec.NamespaceSelector, queue.Spec.AdmissionChecksStrategy, queue.Spec.StopPolicy = &metav1.LabelSelector{}, nil, nil
	return queue
}

// Edit implements kueue.Engine, as the handler of a ClusterQueue's update does.
func (e *engine) Edit(_ int, object *kueueapi.ClusterQueue) {
	queue := open(object)
	must(e.cache.UpdateClusterQueue(logr.Discard(), queue))
	must(e.queues.UpdateClusterQueue(e.ctx, queue, true, false))
}

// installQueue adds a ClusterQueue and one way into it.
func (e *engine) installQueue(index int) {
	queue, tree := open(e.layout.Queues[index]), e.layout.TreeOf[index]
	name := kueueapi.ClusterQueueReference(queue.Name)
	local := &kueueapi.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: queue.Name}, Spec: kueueapi.LocalQueueSpec{ClusterQueue: name}}
	must(e.cache.AddClusterQueue(e.ctx, queue))
	must(e.queues.AddClusterQueue(e.ctx, queue))
	must(e.cache.AddLocalQueue(local))
	must(e.queues.AddLocalQueue(e.ctx, local))
	if !e.cache.ClusterQueueActive(name) {
		_, _, why := e.cache.ClusterQueueReadiness(name)
		panic(fmt.Sprintf("Kueue finds the ClusterQueue %s inactive: %s", name, why))
	}
	e.treeOf[name], e.heaps[tree] = tree, append(e.heaps[tree], heapOf(e.queues, name))
}

// must follows a call that can fail only for objects that loading should have refused.
func must(err error) {
	if err != nil {
		panic(fmt.Sprintf("Kueue refused an object: %v", err))
	}
}
