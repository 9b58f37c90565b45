package upstream

import (
	"fmt"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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

// newObject returns a pod as the Job controller would make it and the API server store it.
func (s *Scheduler) newObject(p *sim.Pod, c *claim) *corev1.Pod {
	template, job := manifests.TemplateOf(p.Shape), "job-"+strconv.Itoa(p.Job.Index)
	name := fmt.Sprintf("%s-%d-%d", job, p.Number, c.Serial)
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: s.config.Namespaces[p.Job.Team].Name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(s.clock.Now()),
			Labels: labels.Merge(template.Labels, labels.Set{
				batchv1.JobNameLabel: job, "job-name": job, batchv1.ControllerUidLabel: job, "controller-uid": job,
				batchv1.JobCompletionIndexAnnotation: strconv.Itoa(p.Number),
			}),
			Annotations: template.Annotations,
		},
		Spec:   template.PodSpec(s.config.Fleet, p.Shape.Request),
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
	object = object.DeepCopy()
	object.Spec.SchedulerName, object.Spec.Priority = c.profile.ProfileName(), new(p.Job.Priority)
	mergeLabelKeys(object)
	if domains := p.Job.Grant.Nodes; domains != nil {
		manifests.Confine(s.config.Fleet, &object.Spec, domains[p.Number])
	}
	return object
}

// mergeLabelKeys turns matchLabelKeys and mismatchLabelKeys into requirements on the pod's own values.
func mergeLabelKeys(object *corev1.Pod) {
	require := func(selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator, keys []string) {
		for _, key := range keys {
			if value, has := object.Labels[key]; has && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, constraint := range object.Spec.TopologySpreadConstraints {
		require(constraint.LabelSelector, metav1.LabelSelectorOpIn, constraint.MatchLabelKeys)
	}
	if object.Spec.Affinity == nil {
		return
	}
	var terms []corev1.PodAffinityTerm
	for _, rules := range []*corev1.PodAffinity{object.Spec.Affinity.PodAffinity, (*corev1.PodAffinity)(object.Spec.Affinity.PodAntiAffinity)} {
		if rules != nil {
			terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
			for _, preferred := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
				terms = append(terms, preferred.PodAffinityTerm)
			}
		}
	}
	for _, term := range terms {
		require(term.LabelSelector, metav1.LabelSelectorOpIn, term.MatchLabelKeys)
		require(term.LabelSelector, metav1.LabelSelectorOpNotIn, term.MismatchLabelKeys)
	}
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
