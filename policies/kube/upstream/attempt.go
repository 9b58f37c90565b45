package upstream

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// trial is a scheduling cycle for each of a claim's pods, as if those before it were bound and their victims gone.
type trial struct {
	*claim
	info  *framework.QueuedPodInfo
	steps []*step
	// diagnosis is that of the first pod to be refused. The trial can then only preempt.
	diagnosis *framework.Diagnosis
	activate  *framework.PodsToActivate
	// refusal ends a wait for a permit.
	refusal *fwk.Status
}

// step is a pod that is assumed on a node.
type step struct {
	*pod
	state    *framework.CycleState
	node     string
	reserved bool
	// victims are out of the cache for the length of the trial. displaced are nominees of lower priority.
	victims, displaced []*pod
	wait               *wait
}

func (s *Scheduler) attempt(c sim.SchedulerControls, info *framework.QueuedPodInfo) {
	t := &trial{claim: s.byUID[info.Pod.UID].claim, info: info, activate: framework.NewPodsToActivate()}
	const mostInAnInstant = 100_000
	if t.attempts++; t.tried != c.Now() {
		t.attempts = 0
	} else if t.attempts > mostInAnInstant {
		s.abort("schedule job %d for ever: plugins keep activating it", t.Pods[0].Job.Index)
	}

	start := *s.nextStart
	complete, keepsNominations := true, false
	for _, p := range t.pods {
		if complete, keepsNominations = s.cycle(t, p); !complete {
			break
		}
	}
	if complete && t.diagnosis == nil && s.permit(t) {
		s.activate(t)
		return
	}

	if len(t.pods) > 1 {
		*s.nextStart = start
	}
	s.undo(t)
	s.requeue(t)
	switch {
	case complete && !t.steps[len(t.steps)-1].reserved:
		s.evict(c, t)
		s.renominate(c, t.claim, t.steps)
	case !keepsNominations:
		s.renominate(c, t.claim, nil)
	}
}

// cycle finds a pod a node, by preemption if need be, and assumes it there.
func (s *Scheduler) cycle(t *trial, p *pod) (placed, keepsNominations bool) {
	next := &step{pod: p, state: framework.NewCycleState()}
	next.state.Write(framework.PodsToActivateKey, t.activate)
	result, err := s.real.SchedulePod(s.ctx, t.profile, next.state, p.object)
	next.node = result.SuggestedHost
	if refusal, refused := errors.AsType[*framework.FitError](err); refused {
		t.diagnosis = cmp.Or(t.diagnosis, &refusal.Diagnosis)
		if nomination := s.postFilter(t, next, refusal); next.node == "" {
			return false, nomination.Mode() == fwk.ModeNoop
		}
	} else if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		t.diagnosis = &framework.Diagnosis{UnschedulablePlugins: sets.New(names.NodeUnschedulable)}
		return false, false
	} else if err != nil {
		s.check(p, fwk.AsStatus(err))
	}

	s.placer.place(t, next)
	s.conceal(p, next.node)
	s.assume(p, next.node)
	if t.steps = append(t.steps, next); t.diagnosis != nil {
		return true, false
	}
	next.reserved = true
	if placed = s.passes(t, p, t.profile.RunReservePluginsReserve(s.ctx, next.state, p.assumed, next.node)); placed && p.hasClaims() {
		s.readAllocation(t, next)
	}
	return placed, false
}

// check ends the run if a plugin has failed, as opposed to refusing.
func (s *Scheduler) check(p *pod, status *fwk.Status) {
	if status.Code() == fwk.Error {
		s.abort("schedule a pod of job %d, and a plugin failed: %s", p.Job.Index, status.Message())
	}
}

// passes reports whether plugins let an assumed pod go on. If not, the trial is told which refused.
func (s *Scheduler) passes(t *trial, p *pod, status *fwk.Status) bool {
	if s.check(p, status); status.IsRejected() {
		t.diagnosis = new(framework.Diagnosis)
		t.diagnosis.AddPluginStatus(status)
	}
	return !status.IsRejected()
}

// postFilter gives a step the node that plugins nominate, if they do, and takes its victims out of the cache.
func (s *Scheduler) postFilter(t *trial, next *step, refusal *framework.FitError) *fwk.NominatingInfo {
	s.api.deleted, s.api.unnominated = nil, nil
	clear(t.profile.victims)
	result, status := t.profile.RunPostFilterPlugins(s.ctx, next.state, next.object, orderedStatuses{refusal.Diagnosis.NodeToStatus, s.preempted})
	if s.check(next.pod, status); result == nil {
		return nil
	}
	if result.Mode() != fwk.ModeOverride || s.nodes[result.NominatedNodeName] == nil {
		return result.NominatingInfo
	}
	next.node = result.NominatedNodeName
	for _, victim := range t.profile.victims[next.node] {
		s.api.deleted = append(s.api.deleted, victim.Name)
	}
	next.victims, next.displaced = s.podsNamed(s.api.deleted), s.podsNamed(s.api.unnominated)
	for _, victim := range next.victims {
		must(s.real.Cache.RemovePod(quiet, cmp.Or(victim.assumed, victim.object)))
	}
	return result.NominatingInfo
}

func (s *Scheduler) podsNamed(names []string) (pods []*pod) {
	for _, name := range names {
		if p := s.byUID[types.UID(name)]; p != nil && !slices.Contains(pods, p) {
			pods = append(pods, p)
		}
	}
	return pods
}

// undo leaves the plugins, the cache and the nominations as they were before a trial.
func (s *Scheduler) undo(t *trial) {
	for _, step := range slices.Backward(t.steps) {
		if step.reserved {
			t.profile.RunReservePluginsUnreserve(s.ctx, step.state, step.assumed, step.node)
		}
		must(s.real.Cache.ForgetPod(quiet, step.assumed))
		step.assumed, step.places = nil, nil
		s.reveal(step.pod)
		s.restoreNomination(step.pod)
		for _, victim := range step.victims {
			if victim.assumed != nil {
				must(s.real.Cache.AssumePod(quiet, victim.assumed))
			} else {
				must(s.real.Cache.AddPod(quiet, victim.object))
			}
		}
	}
}

// requeue returns a claim to the queue, to be woken by what the plugins that refused it watch.
func (s *Scheduler) requeue(t *trial) {
	t.tried = s.clock.now
	t.info.PodInfo = podInfo(t.pods[0].object)
	t.info.UnschedulablePlugins, t.info.PendingPlugins = t.diagnosis.UnschedulablePlugins, t.diagnosis.PendingPlugins
	if len(t.info.UnschedulablePlugins)+len(t.info.PendingPlugins) == 0 {
		s.abort("schedule job %d, which was refused in the name of no plugin", t.Pods[0].Job.Index)
	}
	must(s.queue.AddUnschedulableIfNotPresent(quiet, t.info, s.queue.SchedulingCycle()))
}

func (s *Scheduler) evict(c sim.SchedulerControls, t *trial) {
	var victims []*pod
	for _, step := range t.steps {
		victims = append(victims, step.victims...)
	}
	for _, victim := range victims {
		victim.preempted = victim.preempted || victim.State() == sim.Bound
	}
	for _, victim := range victims {
		if victim.State() == sim.Bound { // An earlier victim may have taken its whole job with it.
			s.preempted++
			c.Preempt(victim.Pod, t.Pods[0].Job, manifests.TemplateOf(victim.Shape).Grace(), kube.PreemptionRule)
		} else if held := victim.claim.held; held != nil {
			held.refusal = cmp.Or(held.refusal, fwk.NewStatus(fwk.Unschedulable, "preempted").WithPlugin(names.NodeResourcesFit))
		}
	}
	for _, step := range t.steps {
		slices.SortFunc(step.displaced, func(a, b *pod) int { return cmp.Or(a.Job.Index-b.Job.Index, a.Number-b.Number) })
		for _, p := range step.displaced {
			if p.State() == sim.Pending && p.Nominated != sim.NoNode {
				s.nominate(c, p, "", true)
			}
		}
	}
}

// renominate gives a claim's pods the nodes of some steps, or none if there are no steps.
func (s *Scheduler) renominate(c sim.SchedulerControls, claim *claim, steps []*step) {
	asked, stirs := false, false
	for i, p := range claim.pods {
		name, old := "", p.object.Status.NominatedNodeName
		if steps != nil {
			name = steps[i].node
		}
		if name == old {
			continue
		}
		if old != "" && !asked {
			asked, stirs = true, claim.MayStir(c.Now())
		}
		s.nominate(c, p, name, stirs)
	}
}

func (s *Scheduler) activate(t *trial) {
	if len(t.activate.Map) > 0 {
		s.queue.Activate(quiet, t.activate.Map)
		clear(t.activate.Map)
	}
}
