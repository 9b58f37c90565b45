package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

const listedFleet = `fleet:
  - {name: gpu, nodes: 4, gpu: H100, cpu: 64, labels: {tier: a}, taints: ["nvidia.com/gpu:NoSchedule"]}
  - {name: cpu, nodes: 1, cpu: 8, memory: 64Gi, labels: {tier: a}}
`

// listing writes a manifest, in which SMALL and LARGE are pod templates, and a scenario whose first entry lists it.
func listing(t *testing.T, manifest, entry, more string) string {
	pod := func(limits string) string {
		return "{spec: {containers: [{name: node, image: a, resources: {limits: {" + limits + "}}}]}}"
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"m.yaml": strings.NewReplacer("SMALL", pod("cpu: 2"), "LARGE", pod("cpu: 64, nvidia.com/gpu: 8")).Replace(manifest),
		"t.csv":  "submit,duration,gpus\n2025-03-03 09:00,60,0\n2025-03-04 09:00,60,0\n",
		"s.yaml": listedFleet + "workload:\n  - {manifest: m.yaml, " + entry + "}\n" + more,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "s.yaml")
}

// listedJobs describes each job as "id submit+duration count*GPUs/cores", or returns the scenario's problems.
func listedJobs(t *testing.T, path string, overrides ...string) string {
	s, err := scenarios.Load(t.Context(), scenarios.Source{Path: path, Overrides: overrides}, cli.Policies())
	if err != nil {
		return err.Error()
	}
	var described []string
	for i, jobs := 0, s.Workload(sim.NewShapes(&s.Fleet)); i < jobs.Len(); i++ {
		job := jobs.Job(i)
		text := fmt.Sprintf("%s %v+%v%s", s.JobID(i), jobs.Submit(i), job.Work, job.Misfit)
		if job.Shape != nil {
			for _, set := range job.Shape.Sets {
				text += fmt.Sprintf(" %d*%v/%v", set.Count, set.Pod.Request.GPU, set.Pod.Request.CPU)
			}
			if gang := job.Shape.Gang.Pods; gang < job.Shape.Pods {
				text += fmt.Sprint(" gang ", gang)
			}
		}
		described = append(described, text)
	}
	return strings.Join(described, "; ")
}

func kindWith(apiVersion, kind, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: x}\nspec: %s\n", apiVersion, kind, spec)
}

var (
	plainJob = kindWith("batch/v1", "Job", "{template: LARGE}")
	mpiJob   = kindWith("kubeflow.org/v2beta1", "MPIJob", "{mpiReplicaSpecs: {Launcher: {template: SMALL}, Worker: {replicas: 4, template: LARGE}}}")
)

func TestEachKindIsThePodsThatItRunsAtOnce(t *testing.T) {
	for manifest, want := range map[string]string{
		// The second init container runs beside the sidecar, and with it needs more than the app and the sidecar do.
		kindWith("v1", "Pod", `{overhead: {cpu: 250m}, containers: [{name: a, resources: {limits: {cpu: 3}}}, {name: b, resources: {requests: {cpu: 1}, limits: {cpu: 9}}}],
  initContainers: [{name: c, resources: {requests: {cpu: 6}}}, {name: d, restartPolicy: Always, resources: {requests: {cpu: 2}}}, {name: e, resources: {requests: {cpu: 5}}}]}`): "x 0s+1h 1*0/7.25",
		kindWith("batch/v1", "Job", "{completionMode: Indexed, completions: 3, parallelism: 9, activeDeadlineSeconds: 60, template: LARGE}"):              "x 0s+1m 3*8/64",
		kindWith("kubeflow.org/v1", "PyTorchJob", "{pytorchReplicaSpecs: {Master: {template: LARGE}, Worker: {replicas: 2, template: LARGE}}}"):           "x 0s+1h 3*8/64",
		kindWith("kubeflow.org/v1", "TFJob", "{tfReplicaSpecs: {PS: {replicas: 2, template: SMALL}, Worker: {template: LARGE}}}"):                         "x 0s+1h 1*8/64 2*0/2",
		kindWith("jobset.x-k8s.io/v1alpha2", "JobSet", "{replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 2, template: LARGE}}}]}"): "x 0s+1h 4*8/64",
		mpiJob: "x 0s+1h 4*8/64 1*0/2",
		kindWith("ray.io/v1", "RayJob", "{rayClusterSpec: {headGroupSpec: {template: SMALL}, workerGroupSpecs: [{replicas: 1, numOfHosts: 2, template: LARGE}]}}"): "x 0s+1h 2*8/64 1*0/2 1*0/0.5",
		kindWith("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "{replicas: 2, leaderWorkerTemplate: {size: 3, leaderTemplate: SMALL, workerTemplate: LARGE}}"): "x 0s+1h 2*8/64 1*0/2; x#2 0s+1h 2*8/64 1*0/2",
		kindWith("trainer.kubeflow.org/v1alpha1", "TrainJob", "{runtimeRef: {name: x}, trainer: {numNodes: 3, resourcesPerNode: {limits: {nvidia.com/gpu: 2}}}}") + "---\n" +
			kindWith("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", `{template: {spec: {replicatedJobs: [{name: data, template: {spec: {template: SMALL}}},
  {name: node, dependsOn: [{name: data, status: Complete}], template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: SMALL}}}]}}}`): "x 0s+1h 3*2/0",
		kindWith("batch.volcano.sh/v1alpha1", "Job", "{minAvailable: 2, schedulerName: volcano, tasks: [{name: a, replicas: 3, template: LARGE}]}"): "x 0s+1h 3*8/64 gang 2",
	} {
		if got := listedJobs(t, listing(t, manifest, "duration: 1h", "policy: {scheduler: volcano}")); got != want {
			t.Errorf("%s\ngives %s, want %s", manifest, got, want)
		}
	}
}

func TestWhenListedJobsAreSubmitted(t *testing.T) {
	const trace, traced = "  - trace: t.csv\n", "2-1 0s+1m 1*0/0; "
	cron := func(more string) string {
		return kindWith("batch/v1", "CronJob", `{schedule: "0 */6 * * *", jobTemplate: {spec: {template: SMALL}}`+more+"}")
	}
	for _, c := range []struct{ manifest, entry, more, want string }{
		{plainJob, "duration: 1h, submit: 2h, count: 2, every: 30m", "", "x 2h+1h 1*8/64; x#2 2h30m+1h 1*8/64"},
		{plainJob, "duration: 1h, submit: 2025-03-03 12:00", trace, traced + "x 3h+1h 1*8/64; 2-2 1d+1m 1*0/0"},
		{plainJob, "duration: 1h, submit: last", trace, traced + "x 1d+1h 1*8/64; 2-2 1d+1m 1*0/0"},
		{plainJob, "duration: 1h, every: 2h", "horizon: 4h", "x 0s+1h 1*8/64; x#2 2h+1h 1*8/64"},
		{cron(", timeZone: Asia/Kolkata"), "duration: 1h, count: 1", trace, traced + "x 3h30m+1h 1*0/2; 2-2 1d+1m 1*0/0"},
		{cron(", concurrencyPolicy: Replace"), "duration: 7h", "horizon: 7h", "x 0s+6h 1*0/2; x#2 6h+6h 1*0/2"},
		{cron(", concurrencyPolicy: Forbid"), "duration: 13h, count: 2", "", "x 0s+13h 1*0/2; x#2 13h+13h 1*0/2"},
		{cron(", concurrencyPolicy: Forbid, startingDeadlineSeconds: 60"), "duration: 13h, count: 2", "", "x 0s+13h 1*0/2; x#2 18h+13h 1*0/2"},
	} {
		if got := listedJobs(t, listing(t, c.manifest, c.entry, c.more)); got != c.want {
			t.Errorf("%s %s\ngives %s, want %s", c.manifest, c.entry, got, c.want)
		}
	}
}

func TestListedManifestsAreRefusedWithTheirCause(t *testing.T) {
	pod := func(spec string) string { return kindWith("v1", "Pod", "{containers: [{name: a}], "+spec+"}") }
	for _, c := range []struct{ manifest, entry, want string }{
		{plainJob, "count: 1", "workload.0.duration: is required"},
		{plainJob, "duration: 1h, trace: t.csv", "workload.0.trace: cannot go with manifest"},
		{plainJob, "duration: 1h, submit: 2025-03-03", "no trace of the workload has dates"},
		{plainJob, "duration: 1h, every: 1s, count: 9999999", "workload.0.count"},
		{kindWith("apps/v1", "Deployment", "{}"), "duration: 1h", "m.yaml:1: Deployment x: is not a kind that Rackcast runs"},
		{kindWith("v1", "Service", "{}"), "duration: 1h", "has no object that runs pods"},
		{kindWith("batch/v1", "Job", "{paralelism: 2}"), "duration: 1h", `did you mean "parallelism"`},
		{kindWith("batch/v1", "Job", "{parallelism: 0, template: SMALL}"), "duration: 1h", "runs no pod"},
		{kindWith("v1", "Pod", "{containers: [{name: a, resources: {requests: {nvidia.com/gpu: 1}}}]}"), "duration: 1h", "spec.containers.a.resources.limits: required value"},
		{pod("nodeName: a"), "duration: 1h", "spec.nodeName: is not modelled"},
		{pod("priorityClassName: a"), "duration: 1h", `names the PriorityClass "a"`},
		{pod("nodeSelector: {tier: b}"), "duration: 1h", "workload.0.manifest: selects no node"},
		{kindWith("trainer.kubeflow.org/v1alpha1", "TrainJob", "{runtimeRef: {name: a}}"), "duration: 1h", `names the ClusterTrainingRuntime "a"`},
	} {
		if got := listedJobs(t, listing(t, c.manifest, c.entry, "")); !strings.Contains(got, c.want) {
			t.Errorf("%s %s\ngives %s, want %s", c.manifest, c.entry, got, c.want)
		}
	}
}

func TestAListedManifestTakesOverridesAndGivesTemplates(t *testing.T) {
	if got := listedJobs(t, listing(t, plainJob, "duration: 1h", "manifests: [.]"), "manifests.Job.x.spec.parallelism=2"); got != "x 0s+1h 2*8/64" {
		t.Error(got)
	}
	path := listing(t, kindWith("v1", "Pod", "{containers: [{name: a}], nodeSelector: {rackcast/gpu: H100}}"), "duration: 1h", "  - trace: t.csv\ntemplates: [{from: m.yaml}]")
	if got := listedJobs(t, path); strings.Count(got, "does not tolerate the taint") != 3 {
		t.Errorf("the trace's jobs should be kept to the tainted pool too: %s", got)
	}
}

// The workers fill the GPU nodes' cores, so the job runs only if its launcher may go elsewhere.
func TestALauncherRunsBesideItsWorkersUnderEveryPolicy(t *testing.T) {
	for _, policy := range []string{"{}", "{scheduler: backfill}", "{scheduler: slurm}", "{admission: kueue}", "{scheduler: kube}", "{admission: kueue, scheduler: kube}", "{scheduler: volcano}"} {
		path, out := listing(t, mpiJob, "duration: 1h, count: 3, every: 1m", "policy: "+policy), t.TempDir()
		if status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", path, "--no-report", "--json", "-o", out); status != 0 || !strings.Contains(stdout, `"completed": 3`) {
			t.Errorf("%s: %s%.900s", policy, stderr, stdout)
		}
		if strings.Contains(policy, "ku") || strings.Contains(policy, "volcano") {
			if status, stdout, stderr := execute(t.Context(), cli.Policies(), "verify", path, "-o", t.TempDir()); status != 0 {
				t.Errorf("%s: %s%s", policy, stderr, stdout)
			}
		}
	}
}
