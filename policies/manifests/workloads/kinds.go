package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	lws "sigs.k8s.io/lws/api/leaderworkerset/v1"
	volcanobatch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	volcanoscheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	volcanotopology "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"github.com/rackcast/rackcast/policies/manifests"
)

const (
	trainingOperator = "Kubeflow's training operator v1.9.3"
	volcanoRelease   = "Volcano v1.15"
	lwsRelease       = "LeaderWorkerSet v0.8.0"
	argoRelease      = "Argo Workflows' v1alpha1"
	trainerGroup     = "trainer.kubeflow.org"
)

var readers = map[schema.GroupKind]reader{
	{Kind: "Pod"}:                                                {[]string{"v1"}, manifests.Release, readPod},
	{Group: "batch", Kind: "Job"}:                                {[]string{"v1"}, manifests.Release, readJob},
	{Group: "batch", Kind: "CronJob"}:                            {[]string{"v1"}, manifests.Release, readCronJob},
	{Group: "kubeflow.org", Kind: "PyTorchJob"}:                  {[]string{"v1"}, trainingOperator, readPyTorchJob},
	{Group: "kubeflow.org", Kind: "TFJob"}:                       {[]string{"v1"}, trainingOperator, readTFJob},
	{Group: "kubeflow.org", Kind: "XGBoostJob"}:                  {[]string{"v1"}, trainingOperator, readXGBoostJob},
	{Group: "kubeflow.org", Kind: "PaddleJob"}:                   {[]string{"v1"}, trainingOperator, readPaddleJob},
	{Group: "kubeflow.org", Kind: "JAXJob"}:                      {[]string{"v1"}, trainingOperator, readJAXJob},
	{Group: "kubeflow.org", Kind: "MPIJob"}:                      {[]string{"v1", "v2beta1"}, "Kubeflow's MPI operator v0.8.0", readMPIJob},
	{Group: trainerGroup, Kind: "TrainJob"}:                      {[]string{"v1alpha1"}, "Kubeflow Trainer v2.2.0", readTrainJob},
	{Group: "ray.io", Kind: "RayJob"}:                            {[]string{"v1"}, "KubeRay v1.6.2", readRayJob},
	{Group: "jobset.x-k8s.io", Kind: "JobSet"}:                   {[]string{"v1alpha2"}, "JobSet v0.11.1", readJobSet},
	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}: {[]string{"v1"}, lwsRelease, readLeaderWorkerSet},
	{Group: "argoproj.io", Kind: "Workflow"}:                     {[]string{"v1alpha1"}, argoRelease, readWorkflow},
	{Group: "argoproj.io", Kind: "WorkflowTemplate"}:             {[]string{"v1alpha1"}, argoRelease, readWorkflow},
	{Group: "batch.volcano.sh", Kind: "Job"}:                     {[]string{"v1alpha1"}, volcanoRelease, readVolcanoJob},
	{Group: "batch.volcano.sh", Kind: "CronJob"}:                 {[]string{"v1alpha1"}, volcanoRelease, readVolcanoCronJob},
}

func readPod(w *Workload, release string) {
	if pod := new(corev1.Pod); w.decode(pod, release) {
		if pod.Spec.NodeName != "" && w.Has("spec.priority") { // The API server adds that, so a scheduler chose the node.
			pod.Spec.NodeName = ""
			w.note("it is placed afresh, whichever node it was on")
		}
		w.add("", &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, 1)
		limit(w, pod.Spec.ActiveDeadlineSeconds)
	}
}

func readJob(w *Workload, release string) {
	if job := new(batchv1.Job); w.decode(job, release) {
		w.addJob("spec", &job.Spec, 1)
	}
}

// Parallelism returns how many pods a Job runs at once.
func Parallelism(spec *batchv1.JobSpec) int32 {
	pods := ptr.Deref(spec.Parallelism, 1)
	return min(pods, ptr.Deref(spec.Completions, pods))
}

func (w *Workload) addJob(path string, spec *batchv1.JobSpec, replicas int32) {
	// With neither count, both are 1.
	if ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion && spec.Completions == nil && spec.Parallelism != nil {
		w.fail(path+".completions", "is required in an Indexed Job")
	}
	pods := Parallelism(spec)
	if completions := ptr.Deref(spec.Completions, 0); completions > pods {
		w.note("its %d completions run %d at a time, so the duration is that of them all", completions, pods)
	}
	w.add(path+".template", &spec.Template, pods, replicas)
	limit(w, spec.ActiveDeadlineSeconds)
}

func readCronJob(w *Workload, release string) {
	if job := new(batchv1.CronJob); w.decode(job, release) {
		spec := &job.Spec
		w.Meta.Labels, w.Meta.Annotations = spec.JobTemplate.Labels, spec.JobTemplate.Annotations
		w.schedule(spec.Schedule, spec.TimeZone, string(spec.ConcurrencyPolicy), spec.StartingDeadlineSeconds, spec.Suspend)
		w.addJob("spec.jobTemplate.spec", &spec.JobTemplate.Spec, 1)
	}
}

func readJobSet(w *Workload, release string) {
	if set := new(jobset.JobSet); w.decode(set, release) {
		w.refuse(set.Annotations[jobset.ExclusiveKey] != "", "metadata.annotations."+jobset.ExclusiveKey, "a topology domain that a job has to itself")
		for i, job := range set.Spec.ReplicatedJobs {
			path := fmt.Sprint("spec.replicatedJobs.", i)
			w.refuse(slices.ContainsFunc(job.DependsOn, awaitsEnd), path+".dependsOn", "the parts of a job running one after another")
			w.refuse(job.Template.Annotations[jobset.ExclusiveKey] != "", path+".template.metadata.annotations", "a topology domain that a job has to itself")
			if !w.Has(path + ".replicas") {
				job.Replicas = 1
			}
			w.addJob(path+".template.spec", &job.Template.Spec, job.Replicas)
		}
	}
}

func awaitsEnd(on jobset.DependsOn) bool { return on.Status == jobset.DependencyComplete }

func readLeaderWorkerSet(w *Workload, release string) { w.addGroups(release) }

// addGroups returns nil if the object cannot be decoded.
func (w *Workload) addGroups(release string) *lws.LeaderWorkerSet {
	set := new(lws.LeaderWorkerSet)
	if !w.decode(set, release) {
		return nil
	}
	const path = "spec.leaderWorkerTemplate"
	for _, key := range [...]string{lws.ExclusiveKeyAnnotationKey, lws.SubGroupExclusiveKeyAnnotationKey} {
		w.refuse(set.Annotations[key] != "", "metadata.annotations."+key, "a topology domain that a group has to itself")
	}
	group := &set.Spec.LeaderWorkerTemplate
	workers := ptr.Deref(group.Size, 1)
	if group.LeaderTemplate != nil {
		w.add(path+".leaderTemplate", group.LeaderTemplate, 1)
		workers--
	}
	w.add(path+".workerTemplate", &group.WorkerTemplate, workers)
	w.Copies = ptr.Deref(set.Spec.Replicas, 1)
	return set
}

func readRayJob(w *Workload, release string) {
	job := new(rayv1.RayJob)
	if !w.decode(job, release) {
		return
	}
	const path = "spec.rayClusterSpec"
	cluster := job.Spec.RayClusterSpec
	if cluster == nil || len(job.Spec.ClusterSelector) > 0 {
		w.fail(path, "is required, with no clusterSelector: a job on a Ray cluster that already runs asks nothing of the fleet")
		return
	}
	w.refuse(ptr.Deref(cluster.EnableInTreeAutoscaling, false), path+".enableInTreeAutoscaling", "a Ray cluster that grows and shrinks")
	if !job.Spec.ShutdownAfterJobFinishes && job.Spec.DeletionStrategy == nil {
		w.note("without shutdownAfterJobFinishes its cluster outlives its work, so the duration is the cluster's")
	}
	w.add(path+".headGroupSpec.template", &cluster.HeadGroupSpec.Template, 1)
	for i, group := range cluster.WorkerGroupSpecs {
		replicas := max(ptr.Deref(group.Replicas, 0), ptr.Deref(group.MinReplicas, 0))
		if !ptr.Deref(group.Suspend, false) {
			w.add(fmt.Sprint(path, ".workerGroupSpecs.", i, ".template"), &group.Template, min(replicas, ptr.Deref(group.MaxReplicas, replicas)), cmp.Or(group.NumOfHosts, 1))
		}
	}
	// KubeRay's own submitter has these requests.
	submitter := corev1.Container{Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("200Mi")},
	}}
	switch cmp.Or(job.Spec.SubmissionMode, rayv1.K8sJobMode) {
	case rayv1.K8sJobMode:
		own := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{submitter}}}
		w.add("spec.submitterPodTemplate", cmp.Or(job.Spec.SubmitterPodTemplate, own), 1)
	case rayv1.SidecarMode:
		w.Roles[0].Spec.Containers = append(w.Roles[0].Spec.Containers, submitter)
	}
	limit(w, job.Spec.ActiveDeadlineSeconds)
}

func readVolcanoJob(w *Workload, release string) {
	if job := new(volcanobatch.Job); w.decode(job, release) {
		w.addVolcanoJob("spec", &job.Spec)
	}
}

func readVolcanoCronJob(w *Workload, release string) {
	if job := new(volcanobatch.CronJob); w.decode(job, release) {
		spec := &job.Spec
		w.Meta.Labels, w.Meta.Annotations = spec.JobTemplate.Labels, spec.JobTemplate.Annotations
		w.schedule(spec.Schedule, spec.TimeZone, string(spec.ConcurrencyPolicy), spec.StartingDeadlineSeconds, spec.Suspend)
		w.addVolcanoJob("spec.jobTemplate.spec", &spec.JobTemplate.Spec)
	}
}

func (w *Workload) addVolcanoJob(path string, spec *volcanobatch.JobSpec) {
	var fewest int32
	for i, task := range spec.Tasks {
		at := fmt.Sprint(path, ".tasks.", i)
		least := ptr.Deref(task.MinAvailable, task.Replicas)
		w.refuse(least != task.Replicas && len(spec.Tasks) > 1, at+".minAvailable", "a gang minimum for each task")
		w.refuse(task.PartitionPolicy != nil, at+".partitionPolicy", "gangs within a task")
		w.refuse(task.TopologyPolicy != "" && task.TopologyPolicy != volcanobatch.None, at+".topologyPolicy", "NUMA nodes")
		w.add(at+".template", &task.Template, task.Replicas)
		fewest += least
	}
	w.askOfVolcano(path+".minAvailable", cmp.Or(spec.MinAvailable, fewest), spec.Queue, spec.PriorityClassName)
	if topology := spec.NetworkTopology; topology != nil {
		w.refuse(topology.HighestTierName != "", path+".networkTopology.highestTierName", "a tier by its name here, only by highestTierAllowed")
		w.annotate(volcanotopology.NetworkTopologyModeAnnotationKey, cmp.Or(string(topology.Mode), string(volcanobatch.HardNetworkTopologyMode)))
		if tier := topology.HighestTierAllowed; tier != nil {
			w.annotate(volcanotopology.NetworkTopologyHighestTierAnnotationKey, strconv.Itoa(*tier))
		}
	}
}

// askOfVolcano follows the workload's roles. A gang of zero is all their pods.
func (w *Workload) askOfVolcano(gangPath string, gang int32, queue, priorityClass string) {
	var pods int32
	for i := range w.Roles {
		pods += w.Roles[i].Count
	}
	if gang < 0 || gang > pods {
		w.fail(gangPath, "is not from 0 to the job's %d pods", pods)
	} else if gang > 0 && gang < pods {
		w.annotate(volcanoscheduling.VolcanoGroupMinMemberAnnotationKey, strconv.Itoa(int(gang)))
	}
	w.annotate(volcanoscheduling.QueueNameAnnotationKey, queue)
	w.gang.Spec.PriorityClassName = priorityClass
}
