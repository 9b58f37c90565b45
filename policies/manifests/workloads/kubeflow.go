package workloads

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	mpi "github.com/kubeflow/mpi-operator/pkg/apis/kubeflow/v2beta1"
	trainer "github.com/kubeflow/trainer/v2/pkg/apis/trainer/v1alpha1"
	training "github.com/kubeflow/training-operator/pkg/apis/kubeflow.org/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

func readPyTorchJob(w *Workload, release string) {
	if job := new(training.PyTorchJob); w.decode(job, release) {
		if elastic := job.Spec.ElasticPolicy; elastic != nil {
			w.refuse(len(elastic.Metrics) > 0, "spec.elasticPolicy.metrics", "a job that grows and shrinks")
		}
		w.addReplicas("spec.pytorchReplicaSpecs", job.Spec.PyTorchReplicaSpecs, &job.Spec.RunPolicy)
	}
}

func readTFJob(w *Workload, release string) {
	if job := new(training.TFJob); w.decode(job, release) {
		w.addReplicas("spec.tfReplicaSpecs", job.Spec.TFReplicaSpecs, &job.Spec.RunPolicy)
	}
}

func readXGBoostJob(w *Workload, release string) {
	if job := new(training.XGBoostJob); w.decode(job, release) {
		w.addReplicas("spec.xgbReplicaSpecs", job.Spec.XGBReplicaSpecs, &job.Spec.RunPolicy)
	}
}

func readPaddleJob(w *Workload, release string) {
	if job := new(training.PaddleJob); w.decode(job, release) {
		w.addReplicas("spec.paddleReplicaSpecs", job.Spec.PaddleReplicaSpecs, &job.Spec.RunPolicy)
	}
}

func readJAXJob(w *Workload, release string) {
	if job := new(training.JAXJob); w.decode(job, release) {
		w.addReplicas("spec.jaxReplicaSpecs", job.Spec.JAXReplicaSpecs, &job.Spec.RunPolicy)
	}
}

func (w *Workload) addReplicas(path string, roles map[training.ReplicaType]*training.ReplicaSpec, policy *training.RunPolicy) {
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if role := roles[name]; role != nil {
			w.add(path+"."+string(name)+".template", &role.Template, ptr.Deref(role.Replicas, 1))
		}
	}
	if gang := policy.SchedulingPolicy; gang != nil {
		w.askOfVolcano("spec.runPolicy.schedulingPolicy.minAvailable", ptr.Deref(gang.MinAvailable, 0), gang.Queue, gang.PriorityClass)
	}
	limit(w, policy.ActiveDeadlineSeconds)
}

func readMPIJob(w *Workload, release string) {
	const path = "spec.mpiReplicaSpecs"
	if old := new(training.MPIJob); w.Version == "v1" {
		if w.decode(old, trainingOperator) {
			w.addReplicas(path, old.Spec.MPIReplicaSpecs, &old.Spec.RunPolicy)
		}
		return
	}
	job := new(mpi.MPIJob)
	if !w.decode(job, release) {
		return
	}
	mpi.SetDefaults_MPIJob(job)
	roles, policy := map[training.ReplicaType]*training.ReplicaSpec{}, &training.RunPolicy{ActiveDeadlineSeconds: job.Spec.RunPolicy.ActiveDeadlineSeconds}
	for name, role := range job.Spec.MPIReplicaSpecs {
		if role != nil {
			roles[training.ReplicaType(name)] = &training.ReplicaSpec{Replicas: role.Replicas, Template: role.Template}
		}
	}
	if gang := job.Spec.RunPolicy.SchedulingPolicy; gang != nil {
		policy.SchedulingPolicy = &training.SchedulingPolicy{MinAvailable: gang.MinAvailable, Queue: gang.Queue, PriorityClass: gang.PriorityClass}
	}
	w.addReplicas(path, roles, policy)
}

// The names by which Kubeflow Trainer finds the parts of a runtime.
const (
	stepLabel   = "trainer.kubeflow.org/trainjob-ancestor-step"
	trainerStep = "trainer"
	trainerNode = "node"
)

func readTrainJob(w *Workload, release string) {
	job := new(trainer.TrainJob)
	if !w.decode(job, release) {
		return
	}
	kind, name := ptr.Deref(job.Spec.RuntimeRef.Kind, trainer.ClusterTrainingRuntimeKind), job.Spec.RuntimeRef.Name
	source := w.set.TakeNamed(trainerGroup, kind, w.Meta.Namespace, name)
	if source == nil {
		w.fail("spec.runtimeRef.name", "names the %.60s %.100q, which describes its pods; add that to the manifests, or to this file", kind, name)
		return
	}
	runtime := new(trainer.TrainingRuntime) // Both kinds have this form.
	if !w.decodeOther(source, runtime, release) {
		return
	}
	w.refuse(len(job.Spec.RuntimePatches) > 0, "spec.runtimePatches", "patches to a runtime")
	own, policy := cmp.Or(job.Spec.Trainer, new(trainer.Trainer)), cmp.Or(runtime.Spec.MLPolicy, new(trainer.MLPolicy))
	nodes := ptr.Deref(own.NumNodes, ptr.Deref(policy.NumNodes, 1))

	parts := runtime.Spec.Template.Spec.ReplicatedJobs
	for i, part := range parts {
		if slices.ContainsFunc(parts, func(other jobset.ReplicatedJob) bool {
			return slices.ContainsFunc(other.DependsOn, func(on jobset.DependsOn) bool { return on.Name == part.Name && awaitsEnd(on) })
		}) {
			w.note("its runtime's %s ends before training starts, and is left out", part.Name)
			continue
		}
		template, pods := &part.Template.Spec.Template, Parallelism(&part.Template.Spec)
		isNodes := part.Template.Labels[stepLabel] == trainerStep
		hasResources := isNodes
		if policy.MPI != nil { // The trainer step is then the launcher, which may count as a node.
			launcherWorks := ptr.Deref(policy.MPI.RunLauncherAsNode, false)
			hasResources, isNodes = isNodes || part.Name == trainerNode && launcherWorks, part.Name == trainerNode
			if isNodes && launcherWorks {
				nodes = max(nodes-1, 1)
			}
		}
		if isNodes {
			pods = nodes
		}
		if hasResources && own.ResourcesPerNode != nil {
			giveResources(&template.Spec, own.ResourcesPerNode)
		}
		before := len(w.Roles)
		if w.add(fmt.Sprint("spec.template.spec.replicatedJobs.", i, ".template.spec.template"), template, pods, cmp.Or(part.Replicas, 1)); len(w.Roles) > before {
			w.Roles[before].source = source
		}
	}
	limit(w, &job.Spec.ActiveDeadlineSeconds)
}

func giveResources(spec *corev1.PodSpec, resources *corev1.ResourceRequirements) {
	for i := range spec.Containers {
		if container := &spec.Containers[i]; container.Name == trainerNode {
			container.Resources = *resources
		}
	}
}
