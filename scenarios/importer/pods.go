package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	volcanobatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	volcanoscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/manifests/workloads"
)

// The labels that tie pods to jobs and queues.
const (
	queueLabel         = kueueGroup + "/queue-name"
	priorityClassLabel = kueueGroup + "/priority-class"
	jobSetLabel        = "jobset.sigs.k8s.io/jobset-name"
	coschedulingLabel  = "scheduling.x-k8s.io/pod-group"
	lwsPrefix          = "leaderworkerset.sigs.k8s.io/"
)

// shape is what equal pods share: their requests and constraints.
type shape struct {
	namespace string
	requests  corev1.ResourceList
	// template has, of labels and annotations, only Kueue's requests for a topology.
	template *manifests.Template
	priority *int32
}

func (c *cluster) shapeOf(namespace string, pod *corev1.PodTemplateSpec) *shape {
	requests, _ := (*manifests.Limits)(nil).Requests(sizeOnly(&pod.Spec))
	s := &shape{namespace, requests, workloads.Constraints(pod), pod.Spec.Priority}
	s.template.Labels = nil
	maps.DeleteFunc(s.template.Annotations, func(key, _ string) bool {
		return !strings.HasPrefix(key, kueueGroup+"/podset-") || !strings.HasSuffix(key, "-topology") && !strings.HasSuffix(key, "-slice-size")
	})
	key, _ := json.Marshal([]any{namespace, requests, s.template.PodTemplateSpec, s.priority}) // These types cannot fail.
	if known := c.shapes[string(key)]; known != nil {
		return known
	}
	c.shapes[string(key)] = s
	return s
}

func sizeOnly(spec *corev1.PodSpec) *corev1.PodSpec {
	strip := func(containers []corev1.Container) (stripped []corev1.Container) {
		for i := range containers {
			stripped = append(stripped, corev1.Container{Resources: containers[i].Resources, RestartPolicy: containers[i].RestartPolicy})
		}
		return stripped
	}
	return &corev1.PodSpec{Containers: strip(spec.Containers), InitContainers: strip(spec.InitContainers), Resources: spec.Resources, Overhead: spec.Overhead}
}

// life is when something was made, began to hold nodes, and stopped. The last two may be units.Unknown.
type life struct{ created, start, end units.Time }

// pod is one pod's life.
type pod struct {
	ref
	life
	*shape
	node string
	// group, unless it is zero, is the job that the pod's labels put it in.
	group ref
	// queue is Kueue's, and volcanoGroup and volcanoQueue are Volcano's.
	queue, volcanoGroup, volcanoQueue string
	coscheduled, fromMetrics          bool
	// busy sums samples of its GPUs' utilization, each from 0 to 1.
	busy, samples float64
}

func groupRef(namespace, name string) ref {
	return ref{namespace: namespace, kind: "group", name: name}
}

func (c *cluster) addPod(self ref, given *corev1.Pod) *pod {
	labels, annotations, status := given.Labels, given.Annotations, &given.Status
	p := &pod{
		ref: self, life: life{instant(given.CreationTimestamp.Time), units.Unknown, units.Unknown}, node: given.Spec.NodeName,
		shape: c.shapeOf(self.namespace, &corev1.PodTemplateSpec{ObjectMeta: given.ObjectMeta, Spec: given.Spec}), queue: labels[queueLabel],
		volcanoGroup: annotations[volcanoscheduling.KubeGroupNameAnnotationKey], coscheduled: labels[coschedulingLabel] != "",
		volcanoQueue: cmp.Or(annotations[volcanobatch.QueueNameKey], annotations[volcanoscheduling.QueueNameAnnotationKey]),
	}
	group := cmp.Or(labels[workloads.PodGroupLabel], labels[coschedulingLabel])
	if set := labels[lwsPrefix+"name"]; set != "" {
		group = set + "-" + labels[lwsPrefix+"group-index"]
	} else if group == "" && len(given.OwnerReferences) == 0 {
		group = p.volcanoGroup
	}
	if group != "" {
		p.group = groupRef(self.namespace, group)
	}
	c.linkToJobSet(c.owners[self], labels)

	var changed, stopped units.Time
	for _, condition := range status.Conditions {
		at := instant(condition.LastTransitionTime.Time)
		if changed = max(changed, at); condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue {
			p.start = at
		}
	}
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if state := container.State; state.Terminated != nil {
			stopped = max(stopped, instant(state.Terminated.FinishedAt.Time))
		} else if state.Running != nil {
			c.saw(state.Running.StartedAt.Time)
		}
	}
	if p.start == units.Unknown && status.StartTime != nil {
		p.start = instant(status.StartTime.Time)
	} else if p.start == units.Unknown && p.node != "" {
		p.start = p.created
	}
	if status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed {
		p.end = max(cmp.Or(stopped, changed), p.start, p.created)
	}
	c.history.Now = max(c.history.Now, changed, stopped, p.start)
	c.pods = append(c.pods, p)
	return p
}

// linkToJobSet stands in for a Job that is gone, or was not given.
func (c *cluster) linkToJobSet(job ref, labels map[string]string) {
	if _, known := c.owners[job]; !known && job.kind == "Job" && labels[jobSetLabel] != "" {
		c.owners[job] = ref{job.namespace, "JobSet", labels[jobSetLabel], types.UID(labels["jobset.sigs.k8s.io/jobset-uid"])}
	}
}

// outline is what a Job or a Workload says of a job, which outlasts its pods.
type outline struct {
	ref
	life
	sets []podSet
	// earlier is how long it ran before its last start.
	earlier, limit units.Time
	// pods is how many it has had, if it says.
	pods                               int
	queue, volcanoQueue, priorityClass string
	// gang is Volcano's minimum, if it is less than all.
	gang int32
}

type podSet struct {
	*shape
	count int32
}

func timeOf(at *metav1.Time) units.Time {
	if at == nil {
		return units.Unknown
	}
	return instant(at.Time)
}

func secondsOf[T int32 | int64](seconds *T) units.Time {
	if seconds == nil || *seconds <= 0 {
		return units.Unknown
	}
	return units.Time(min(int64(*seconds), int64(units.MaxSpan/units.Second))) * units.Second
}

func (c *cluster) addOutline(o *outline) {
	c.history.Now = max(c.history.Now, o.start, o.end)
	c.outlines = append(c.outlines, o)
}

func (c *cluster) addJob(self ref, job *batchv1.Job) {
	status := &job.Status
	o := &outline{
		ref: self, life: life{instant(job.CreationTimestamp.Time), timeOf(status.StartTime), timeOf(status.CompletionTime)},
		sets: []podSet{{c.shapeOf(self.namespace, &job.Spec.Template), workloads.Parallelism(&job.Spec)}}, limit: secondsOf(job.Spec.ActiveDeadlineSeconds),
		pods: int(status.Succeeded + status.Failed + status.Active), queue: job.Labels[queueLabel], priorityClass: job.Labels[priorityClassLabel],
	}
	for _, condition := range status.Conditions {
		if (condition.Type == batchv1.JobFailed || condition.Type == batchv1.JobComplete) && condition.Status == corev1.ConditionTrue && o.end == units.Unknown {
			o.end = instant(condition.LastTransitionTime.Time)
		}
	}
	// A Job starts when its controller first sees it, whether or not a pod finds a node.
	if o.end == units.Unknown && (ptr.Deref(job.Spec.Suspend, false) || ptr.Deref(status.Ready, 1) == 0 && status.Succeeded == 0) {
		o.start = units.Unknown
	}
	c.addOutline(o)
}

// workload has the fields of Kueue's Workload in v1beta1 and v1beta2.
type workload struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		PodSets []struct {
			Name     string
			Count    *int32
			Template corev1.PodTemplateSpec
		}
		QueueName                              string
		PriorityClassName, PriorityClassSource string
		PriorityClassRef                       struct{ Kind, Name string }
		MaximumExecutionTimeSeconds            *int32
		Active                                 *bool
	}
	Status struct {
		Conditions []metav1.Condition
		Admission  struct {
			PodSetAssignments []struct {
				Name  string
				Count *int32
			}
		}
		Earlier      int32 `json:"accumulatedPastExecutionTimeSeconds"`
		EarlierBeta1 int32 `json:"accumulatedPastExexcutionTimeSeconds"` //nolint:misspell // Kueue's own spelling.
	}
}

func (c *cluster) addWorkload(self ref, w *workload) {
	since := func(kind string) units.Time {
		if condition := apimeta.FindStatusCondition(w.Status.Conditions, kind); condition != nil && condition.Status == metav1.ConditionTrue {
			return instant(condition.LastTransitionTime.Time)
		}
		return units.Unknown
	}
	spec := &w.Spec
	o := &outline{
		ref: self, life: life{instant(w.Metadata.CreationTimestamp.Time), since("Admitted"), since("Finished")}, queue: spec.QueueName,
		earlier: units.Time(max(w.Status.Earlier, w.Status.EarlierBeta1, 0)) * units.Second, limit: secondsOf(spec.MaximumExecutionTimeSeconds),
	}
	if o.end == units.Unknown && !ptr.Deref(spec.Active, true) {
		o.end = max(since("Evicted"), o.start, o.created)
	}
	if spec.PriorityClassRef.Kind == "WorkloadPriorityClass" || strings.HasPrefix(spec.PriorityClassSource, kueueGroup) {
		o.priorityClass = cmp.Or(spec.PriorityClassRef.Name, spec.PriorityClassName)
	}
	for i := range spec.PodSets {
		set := &spec.PodSets[i]
		count := ptr.Deref(set.Count, 1)
		for _, assigned := range w.Status.Admission.PodSetAssignments {
			if assigned.Name == set.Name {
				count = ptr.Deref(assigned.Count, count)
			}
		}
		o.sets = append(o.sets, podSet{c.shapeOf(self.namespace, &set.Template), count})
	}
	if w.Metadata.Annotations[kueueGroup+"/is-group-workload"] == "true" {
		c.owners[self] = groupRef(self.namespace, self.name)
	}
	c.addOutline(o)
}

type volcanoJob = volcanobatch.Job

func (c *cluster) addVolcanoJob(self ref, job *volcanoJob) {
	status := &job.Status
	o := &outline{
		ref: self, life: life{instant(job.CreationTimestamp.Time), units.Unknown, units.Unknown}, limit: units.Unknown,
		pods: int(status.Succeeded + status.Failed + status.Running), queue: job.Labels[queueLabel], volcanoQueue: job.Spec.Queue,
	}
	for _, condition := range slices.Backward(status.Conditions) {
		if condition.Status == volcanobatch.Running {
			o.start = timeOf(condition.LastTransitionTime)
		}
	}
	if slices.Contains([]volcanobatch.JobPhase{volcanobatch.Completed, volcanobatch.Failed, volcanobatch.Terminated, volcanobatch.Aborted}, status.State.Phase) {
		o.end = instant(status.State.LastTransitionTime.Time)
	}
	var pods int32
	for i := range job.Spec.Tasks {
		task := &job.Spec.Tasks[i]
		spec := &task.Template.Spec
		spec.SchedulerName, spec.PriorityClassName = "volcano", cmp.Or(job.Spec.PriorityClassName, spec.PriorityClassName)
		o.sets, pods = append(o.sets, podSet{c.shapeOf(self.namespace, &task.Template), task.Replicas}), pods+task.Replicas
	}
	if job.Spec.MinAvailable < pods {
		o.gang = job.Spec.MinAvailable
	}
	c.addOutline(o)
}
