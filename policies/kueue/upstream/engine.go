// Package upstream steps Kueue's own queues, cache, scheduler and Workload handlers on the simulated clock.
package upstream

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	queuecache "sigs.k8s.io/kueue/pkg/cache/queue"
	schedulercache "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/controller/core"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/util/wait"
	"sigs.k8s.io/kueue/pkg/workload"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

type engine struct {
	layout    *kueue.Layout
	ctx       context.Context
	clock     *clocktesting.FakeClock
	server    *server
	cache     *schedulercache.Cache
	queues    *queuecache.Manager
	requeuer  interface{ ProcessRequeues(context.Context) int }
	handlers  *core.WorkloadReconciler
	scheduler *scheduler.Scheduler
	step      func(*scheduler.Scheduler, context.Context) wait.SpeedSignal

	heaps  [][]*queuecache.ClusterQueue // By tree.
	treeOf map[kueueapi.ClusterQueueReference]kueue.TreeID
	// turn is the tree whose queues a cycle takes heads from.
	turn      kueue.TreeID
	specs     paged.Table[kueueapi.WorkloadSpec] // By class.
	taintKeys []string
}

// ClusterQueueActive tells the queues which of them to take heads from.
func (e *engine) ClusterQueueActive(name kueueapi.ClusterQueueReference) bool {
	return e.treeOf[name] == e.turn
}

// Add implements kueue.Engine.
func (e *engine) Add(w *kueue.Workload) {
	r := &record{w, e.objectOf(w)}
	e.server.records[r.object.Name] = r
	e.handlers.Create(event.TypedCreateEvent[*kueueapi.Workload]{Object: r.object})
}

// Remove implements kueue.Engine.
func (e *engine) Remove(w *kueue.Workload) {
	object := e.server.records[nameOf(w)].object
	delete(e.server.records, object.Name)
	e.handlers.Delete(event.TypedDeleteEvent[*kueueapi.Workload]{Object: object})
}

func (e *engine) update(w *kueue.Workload, change func(*kueueapi.Workload)) {
	r := e.server.records[nameOf(w)]
	before, after := r.object, *r.object
	after.Status = *before.Status.DeepCopy()
	change(&after)
	r.object = &after
	e.announce(write{r, before})
}

func (e *engine) announce(w write) {
	e.handlers.Update(event.TypedUpdateEvent[*kueueapi.Workload]{ObjectOld: w.before, ObjectNew: w.object})
}

func setCondition(object *kueueapi.Workload, kind string, holds bool, reason string, at metav1.Time) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&object.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: at})
}

// Evict implements kueue.Engine.
func (e *engine) Evict(w *kueue.Workload) {
	e.update(w, func(object *kueueapi.Workload) {
		meta.RemoveStatusCondition(&object.Status.Conditions, kueueapi.WorkloadEvicted)
		setCondition(object, kueueapi.WorkloadEvicted, true, kueueapi.WorkloadEvictedByPodsReadyTimeout, timeOf(w.Stamp))
	})
}

// Release implements kueue.Engine.
func (e *engine) Release(w *kueue.Workload, backOff bool) {
	e.update(w, func(object *kueueapi.Workload) {
		setCondition(object, kueueapi.WorkloadRequeued, !backOff, "Evicted", metav1.NewTime(e.clock.Now()))
		workload.UnsetQuotaReservationWithCondition(object, "Pending", "", e.clock.Now())
	})
}

// Resume implements kueue.Engine.
func (e *engine) Resume(w *kueue.Workload) {
	e.update(w, func(object *kueueapi.Workload) {
		setCondition(object, kueueapi.WorkloadRequeued, true, kueueapi.WorkloadBackoffFinished, metav1.NewTime(e.clock.Now()))
	})
}

// Retry implements kueue.Engine.
func (e *engine) Retry() { e.requeuer.ProcessRequeues(e.ctx) }

// Occupy implements kueue.Engine.
func (e *engine) Occupy(pod *sim.Pod, on bool) {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(pod.Job.Index, "-", pod.Number)}}
	if !on {
		e.cache.TASCache().DeletePodByKey(client.ObjectKeyFromObject(object), logr.Discard())
		return
	}
	object.Spec = manifests.TemplateOf(pod.Shape).PodSpec(e.layout.Fleet, pod.Shape.Request)
	object.Spec.NodeName = e.layout.Fleet.NodeName(pod.Node)
	e.cache.TASCache().Update(object, logr.Discard())
}

// Advance implements kueue.Engine.
func (e *engine) Advance(tree kueue.TreeID, now units.Time) []kueue.Verdict {
	e.turn = tree
	e.clock.SetTime(epoch.Add(time.Duration(kueue.ReservationTime(now)) * time.Microsecond))
	// With no head a cycle would block.
	for unparked, idle := e.unparked(), 0; unparked > 0 && idle < e.layout.IdleCycles; idle++ {
		if e.step(e.scheduler, e.ctx); len(e.server.writes) > 0 {
			return e.verdicts()
		}
		if still := e.unparked(); still != unparked {
			unparked, idle = still, -1
		}
	}
	return nil
}

func (e *engine) unparked() (count int) {
	for _, heap := range e.heaps[e.turn] {
		active, _ := heap.Pending()
		count += active
	}
	return count
}

var preemptorInMessage = regexp.MustCompile(`\(UID: (\d+),`)

// verdicts reads a cycle's writes, and reports them to Kueue as its informer would.
func (e *engine) verdicts() (verdicts []kueue.Verdict) {
	for _, w := range e.server.writes {
		if e.announce(w); !workload.IsEvicted(w.object) {
			verdicts = append(verdicts, kueue.Verdict{Workload: w.Workload, Sets: e.assignmentsOf(w.record)})
			continue
		}
		why := meta.FindStatusCondition(w.object.Status.Conditions, kueueapi.WorkloadPreempted)
		by := e.server.records[preemptorInMessage.FindStringSubmatch(why.Message)[1]]
		verdicts = append(verdicts, kueue.Verdict{Workload: w.Workload, By: by.Workload, Rule: why.Reason})
	}
	for first, end := 0, 0; first < len(verdicts); first = end {
		for end = first + 1; end < len(verdicts) && verdicts[first].By != nil && verdicts[end].By == verdicts[first].By; {
			end++
		}
		kueue.SortEvictions(verdicts[first:end])
	}
	e.server.writes = e.server.writes[:0]
	return verdicts
}
