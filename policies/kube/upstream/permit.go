package upstream

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// wait is a pod that Permit plugins hold. It replaces the framework's own, whose timers run on the wall clock.
type wait struct {
	trial     *trial
	object    *corev1.Pod
	deadlines map[string]units.Time // By plugin.
}

func (w *wait) GetPod() *corev1.Pod { return w.object }

func (w *wait) GetPendingPlugins() []string { return slices.Sorted(maps.Keys(w.deadlines)) }

func (w *wait) Allow(plugin string) { delete(w.deadlines, plugin) }

func (w *wait) Reject(plugin, message string) {
	// A refusal in no plugin's name is retried when room is freed.
	status := fwk.NewStatus(fwk.Unschedulable, message).WithPlugin(cmp.Or(plugin, names.NodeResourcesFit))
	w.trial.refusal = cmp.Or(w.trial.refusal, status)
}

// handle is the framework as out-of-tree plugins see it.
type handle struct {
	framework.Framework
	s *Scheduler
}

func (h handle) IterateOverWaitingPods(visit func(fwk.WaitingPod)) {
	for _, t := range h.s.waiting {
		for _, step := range t.steps {
			if step.wait != nil && len(step.wait.deadlines) > 0 {
				visit(step.wait)
			}
		}
	}
}

func (h handle) GetWaitingPod(uid types.UID) (found fwk.WaitingPod) {
	h.IterateOverWaitingPods(func(w fwk.WaitingPod) {
		if w.GetPod().UID == uid {
			found = w
		}
	})
	return found
}

func (h handle) RejectWaitingPod(uid types.UID) bool {
	w := h.GetWaitingPod(uid)
	if w != nil {
		w.Reject("", "removed")
	}
	return w != nil
}

// permit runs the Permit plugins for each pod of a trial, and reports whether none refused. The trial then waits, if only for an instant.
func (s *Scheduler) permit(t *trial) bool {
	const longest = 15 * time.Minute // As in the framework.
	t.held, s.waiting = t, append(s.waiting, t)
	for _, step := range t.steps {
		w := &wait{t, step.assumed, map[string]units.Time{}}
		for _, plugin := range t.profile.permits {
			status, timeout := plugin.Permit(s.ctx, step.state, step.assumed, step.node)
			if status.IsWait() {
				w.deadlines[plugin.Name()] = s.clock.now + units.Time(max(0, min(timeout, longest)).Microseconds())
			} else if !status.IsSuccess() && !s.passes(t, step.pod, status.WithPlugin(plugin.Name())) {
				s.stopHolding(t)
				return false
			}
		}
		step.wait = w
	}
	return true
}

func (s *Scheduler) stopHolding(t *trial) {
	t.held, s.waiting = nil, slices.DeleteFunc(s.waiting, func(other *trial) bool { return other == t })
}

// deadline returns when the first of a trial's waits runs out, or units.Forever if it has none.
func (t *trial) deadline() units.Time {
	first := units.Forever
	for _, step := range t.steps {
		for _, deadline := range step.wait.deadlines {
			first = min(first, deadline)
		}
	}
	return first
}

// resolveWaits binds the trials that nothing holds any more, and gives up those that are refused or out of time.
func (s *Scheduler) resolveWaits(c sim.SchedulerControls) {
	isOver := func(t *trial) bool {
		return t.refusal != nil || t.deadline() <= c.Now() || t.deadline() == units.Forever
	}
	for at := slices.IndexFunc(s.waiting, isOver); at >= 0; at = slices.IndexFunc(s.waiting, isOver) {
		t := s.waiting[at]
		for _, step := range t.steps {
			for _, plugin := range step.wait.GetPendingPlugins() {
				if step.wait.deadlines[plugin] <= c.Now() {
					step.wait.Reject(plugin, "timed out")
				}
			}
			if node := s.nodes[step.node]; node == nil || node.object.Spec.Unschedulable {
				step.wait.Reject("", "its node has closed")
			}
		}
		if s.passes(t, t.pods[0], t.refusal) && s.preBind(t) {
			s.finish(c, t)
			continue
		}
		s.stopHolding(t)
		s.undo(t)
		s.requeue(t)
		if s.renominate(c, t.claim, nil); t.MayStir(c.Now()) {
			s.announceRoom(t)
		}
	}
}

func (s *Scheduler) preBind(t *trial) bool {
	for _, step := range t.steps {
		s.check(step.pod, t.profile.RunPreBindPreFlights(s.ctx, step.state, step.assumed, step.node))
		if !s.passes(t, step.pod, t.profile.RunPreBindPlugins(s.ctx, step.state, step.assumed, step.node)) {
			return false
		}
	}
	for _, step := range t.steps {
		if !s.passes(t, step.pod, t.profile.RunBindPlugins(s.ctx, step.state, step.assumed, step.node)) {
			return false
		}
	}
	return true
}

func (s *Scheduler) finish(c sim.SchedulerControls, t *trial) {
	s.stopHolding(t)
	s.queue.Done(t.info.Pod.UID)
	delete(s.claims, t.claim)
	for _, step := range t.steps {
		s.bind(c, step.pod)
		t.profile.RunPostBindPlugins(s.ctx, step.state, step.object, step.node)
	}
	s.activate(t)
}

// announceRoom tells the other pods of the room that a trial held while it waited.
func (s *Scheduler) announceRoom(t *trial) {
	isOther := func(object *corev1.Pod) bool { return object.UID != t.info.Pod.UID }
	for _, step := range t.steps {
		s.queue.MoveAllToActiveOrBackoffQueue(quiet, framework.EventAssignedPodDelete, step.wait.object, nil, isOther)
	}
}
