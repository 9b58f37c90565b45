package upstream

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// pod is a simulated pod and the object that the scheduler knows it by. Its name is also its UID.
type pod struct {
	*sim.Pod
	object *corev1.Pod
	claim  *claim
	// assumed is the object on a node, while the cache holds room for a pod that is not bound.
	assumed   *corev1.Pod
	preempted bool
	// places are where it is bound or assumed, if the placer follows that node.
	places []sim.Device
}

func (s *Scheduler) enqueue(made kube.Claim) {
	index, _ := s.config.Profile(manifests.TemplateOf(made.Pods[0].Shape))
	c := &claim{Claim: made, profile: s.profiles[index], tried: s.clock.now}
	s.claims[c] = struct{}{}
	for _, simulated := range made.Pods {
		p := &pod{Pod: simulated, object: s.newObject(simulated, c), claim: c}
		c.pods = append(c.pods, p)
		*s.bySlot.At(p.Slot), s.byUID[p.object.UID] = p, p
		s.createClaims(p)
		s.api.pods.add(p.object)
		s.keepOutOfQueue(p)
	}
}

// keepOutOfQueue undoes the handlers' queueing of a pod that follows its gang's first, and keeps its nomination.
func (s *Scheduler) keepOutOfQueue(p *pod) {
	if p != p.claim.pods[0] {
		s.queue.Delete(p.object)
		s.restoreNomination(p)
	}
}

func (s *Scheduler) restoreNomination(p *pod) {
	if p.object.Status.NominatedNodeName != "" {
		s.queue.AddNominatedPod(quiet, podInfo(p.object), nil)
	}
}

func podInfo(object *corev1.Pod) *framework.PodInfo {
	info, err := framework.NewPodInfo(object)
	must(err)
	return info
}

func (s *Scheduler) newObject(p *sim.Pod, c *claim) *corev1.Pod {
	name := fmt.Sprintf("job-%d-%d-%d", p.Job.Index, p.Number, c.Serial)
	object := manifests.JobPod(s.config.Fleet, p, types.NamespacedName{Namespace: s.config.Namespaces[p.Job.Team].Name, Name: name}, s.clock.Now())
	object.Spec.SchedulerName = c.profile.ProfileName()
	return object
}

// update publishes a changed copy of a pod's object, as a change from old.
func (s *Scheduler) update(p *pod, old, object *corev1.Pod) {
	object.ResourceVersion, p.object = s.api.nextVersion(), object
	s.api.pods.update(old, object)
}

// assume holds room on a node for a pod, in place of its nomination.
func (s *Scheduler) assume(p *pod, node string) {
	// Start times break preemption's ties, so no two may be equal.
	if s.lastStart = s.lastStart.Add(time.Nanosecond); s.lastStart.Before(s.clock.Now()) {
		s.lastStart = s.clock.Now()
	}
	p.assumed = new(*p.object)
	p.assumed.Spec.NodeName, p.assumed.Status.StartTime = node, new(metav1.NewTime(s.lastStart))
	must(s.real.Cache.AssumePod(quiet, p.assumed))
	s.queue.DeleteNominatedPodIfExists(p.object)
}

func (s *Scheduler) bind(c sim.SchedulerControls, p *pod) {
	object := new(*p.assumed)
	object.Status.Phase, object.Status.NominatedNodeName, p.assumed = corev1.PodRunning, "", nil
	c.Bind(p.Pod, s.nodes[object.Spec.NodeName].id, p.places...)
	s.update(p, p.object, object)
}

// nominate sets or, given no name, clears a pod's nominated node. Unless it stirs, no pod is woken by the room given up.
func (s *Scheduler) nominate(c sim.SchedulerControls, p *pod, name string, stirs bool) {
	old, object, id := new(*p.object), new(*p.object), sim.NoNode
	if object.Status.NominatedNodeName = name; name != "" {
		id = s.nodes[name].id
	}
	if !stirs {
		old.Status.NominatedNodeName = ""
	}
	c.Nominate(p.Pod, id)
	s.queue.DeleteNominatedPodIfExists(p.object)
	s.update(p, old, object)
	s.keepOutOfQueue(p)
}

func (s *Scheduler) terminate(p *pod) {
	object := new(*p.object)
	if object.DeletionTimestamp = new(metav1.NewTime(time.UnixMicro(int64(p.Leaves)))); p.preempted {
		object.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		}}
	}
	s.update(p, p.object, object)
}

func (s *Scheduler) deletePod(p *pod) {
	if t := p.claim.held; t != nil {
		s.stopHolding(t)
		s.undo(t)
		s.queue.Done(t.info.Pod.UID)
		s.announceRoom(t)
	}
	delete(s.claims, p.claim)
	s.api.pods.delete(p.object)
	s.deleteClaims(p)
	delete(s.byUID, p.object.UID)
	*s.bySlot.At(p.Slot) = nil
}
