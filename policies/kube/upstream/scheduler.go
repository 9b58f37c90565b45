// Package upstream steps the real kube-scheduler on the simulated clock: its event handlers,
// its queue, its cache and its framework, with every in-tree plugin and any of the user's.
package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/budgets"
	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/sim"
)

// Scheduler plays one run, and must be closed after it.
type Scheduler struct {
	config     *kube.Config
	extra      []Plugin
	controller *kube.Controller

	ctx       context.Context
	cancel    context.CancelFunc
	clock     simulatedClock
	api       *api
	real      *scheduler.Scheduler
	queue     queue.SchedulingQueue
	nextStart *int
	profiles  []*profile
	instances map[instance]fwk.Plugin
	placer    *placer
	budgets   *budgets.Tracker
	// broken is why the scheduler could not be built.
	broken error

	nodes  map[string]*node
	bySlot paged.Table[*pod]
	byUID  map[types.UID]*pod
	// claims are those that are not yet bound, and waiting those of them that a Permit plugin holds.
	claims    map[*claim]struct{}
	waiting   []*trial
	lastStart time.Time
	preempted int
}

// claim is a kube.Claim that is not yet bound. Its first pod stands for it in the queue.
type claim struct {
	kube.Claim
	pods    []*pod
	profile *profile
	// tried is when it was made or last failed, and attempts how often it has been tried in that instant.
	tried    units.Time
	attempts int
	// held is its trial, while a Permit plugin holds it.
	held *trial
}

var quiet = logr.Discard()

func newScheduler(extra []Plugin) *Scheduler {
	Prime()
	s := &Scheduler{
		extra: extra, api: newAPI(), instances: map[instance]fwk.Plugin{},
		nodes: map[string]*node{}, byUID: map[types.UID]*pod{}, claims: map[*claim]struct{}{},
	}
	s.ctx, s.cancel = context.WithCancel(klog.NewContext(context.Background(), quiet))
	return s
}

// New returns a scheduler for one run of a configuration that Resolve has accepted with the same plugins.
func New(config *kube.Config, extra ...Plugin) *Scheduler {
	s := newScheduler(extra)
	s.config, s.controller = config, kube.NewController(config)
	s.placer, s.budgets = newPlacer(s), budgets.New(config.Budgets, config.Namespaces)
	if s.broken = s.start(); s.broken != nil {
		return s
	}
	for _, namespace := range config.Namespaces {
		must(s.api.informers.Core().V1().Namespaces().Informer().GetStore().Add(namespace))
	}
	if config.Inventory != nil {
		for _, class := range config.Inventory.Classes {
			must(s.api.informers.Resource().V1().DeviceClasses().Informer().GetStore().Add(class))
		}
	}
	for id := range config.Fleet.Pools {
		for number := range config.Fleet.Pools[id].Nodes {
			s.openNode(sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)})
		}
	}
	return s
}

// Close implements policies.Closer.
func (s *Scheduler) Close() {
	if s.cancel(); s.real != nil {
		_ = s.real.Profiles.Close() // The run is over, so a plugin's trouble in closing changes nothing.
	}
}

// Watches implements sim.Scheduler.
func (s *Scheduler) Watches() sim.ChangeKind { return s.config.Watches() }

// Notice implements sim.Scheduler.
func (s *Scheduler) Notice(c *sim.Cluster, change sim.Change) {
	if s.broken != nil {
		return
	}
	s.clock.now = c.Now()
	s.budgets.Notice(c, change)
	switch s.controller.Notice(c, &change); change.Kind {
	case sim.PodEvicted:
		s.terminate(*s.bySlot.At(change.Pod.Slot))
	case sim.PodGone:
		if p := *s.bySlot.At(change.Pod.Slot); p != nil {
			s.deletePod(p)
		}
	case sim.NodeOpened:
		s.openNode(change.Node)
	case sim.NodeClosed:
		s.closeNode(change.Node)
	case sim.NodeGone:
		s.removeNode(change.Node)
	}
}

// Act implements sim.Scheduler.
func (s *Scheduler) Act(c sim.SchedulerControls) {
	if s.clock.now = c.Now(); s.broken != nil {
		s.abort("start: %v", s.broken)
	}
	if s.controller.RetriesAt(c.Now()) {
		s.queue.MoveAllToActiveOrBackoffQueue(quiet, framework.EventUnschedulableTimeout, nil, nil, func(object *corev1.Pod) bool {
			return kube.Overdue(s.byUID[object.UID].claim.tried, c.Now())
		})
	}
	s.controller.Submit(c, s.enqueue)
	for s.drain(c); s.controller.Submit(c, s.enqueue); {
		s.drain(c)
	}
	s.api.client.ClearActions()

	oldest := units.Forever
	for claim := range s.claims {
		if claim.held == nil {
			oldest = min(oldest, claim.tried)
		} else {
			c.WakeAt(claim.held.deadline())
		}
	}
	if oldest != units.Forever {
		s.controller.AwaitRetry(c, oldest)
	}
}

// drain tries pods until the queue has none that are due.
func (s *Scheduler) drain(c sim.SchedulerControls) {
	for {
		s.resolveWaits(c)
		info, err := s.queue.Pop(quiet)
		if must(err); info == nil {
			return
		}
		for _, budget := range s.budgets.All {
			must(s.api.informers.Policy().V1().PodDisruptionBudgets().Informer().GetStore().Update(budget.Object()))
		}
		s.attempt(c, info)
	}
}

// abort ends the run with an error. The real scheduler would log it and try again for ever.
func (s *Scheduler) abort(format string, args ...any) {
	panic(&sim.CommandError{Role: "kube-scheduler", Command: fmt.Sprintf(format, args...), At: s.clock.now})
}
