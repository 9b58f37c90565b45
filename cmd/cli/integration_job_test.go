//go:build integration

package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/rackcast/rackcast/internal/servers"
)

// kubelet runs each pod's command as a process, with its claim's folder in place of its mount.
type kubelet struct {
	*testing.T
	pods  corev1client.PodInterface
	claim string
	// paused leaves pods pending. If doomed is set, the next pod runs alone and meets it.
	paused atomic.Bool
	doomed atomic.Pointer[doom]
}

// doom kills a pod when it is due.
type doom struct {
	due   func() bool
	after func()
}

func (k *kubelet) serve(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for met := map[types.UID]bool{}; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		list, err := k.pods.List(ctx, metav1.ListOptions{})
		for i := 0; err == nil && i < len(list.Items) && !k.paused.Load(); i++ {
			if pod := &list.Items[i]; !met[pod.UID] {
				met[pod.UID] = true
				if doom := k.doomed.Swap(nil); doom != nil {
					k.run(ctx, pod, doom.due)
					doom.after()
				} else {
					running.Go(func() { k.run(ctx, pod, nil) })
				}
			}
		}
	}
}

func (k *kubelet) run(ctx context.Context, pod *corev1.Pod, doom func() bool) {
	container := pod.Spec.Containers[0]
	mount := container.VolumeMounts[0]
	var env []string
	replacements := []string{mount.MountPath, filepath.Join(k.claim, mount.SubPath)}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			variable.Value = pod.Labels[batchv1.JobCompletionIndexAnnotation]
		}
		env, replacements = append(env, variable.Name+"="+variable.Value), append(replacements, "$("+variable.Name+")", variable.Value)
	}
	var args []string
	for _, arg := range container.Command {
		args = append(args, strings.NewReplacer(replacements...).Replace(arg))
	}
	k.report(ctx, pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	life, kill := context.WithCancel(ctx)
	defer kill()
	go func() {
		for ; doom != nil && life.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if doom() {
				kill()
			}
		}
	}()
	command := exec.CommandContext(life, args[0], args[1:]...)
	command.Dir, command.Env = "/", env
	log, err := command.CombinedOutput()
	phase, end := corev1.PodSucceeded, &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}
	if err != nil {
		phase, end.ExitCode, end.Reason, end.Message = corev1.PodFailed, int32(command.ProcessState.ExitCode()), "Error", string(log)
		if end.ExitCode < 0 {
			end.ExitCode = 137
		}
	}
	k.report(ctx, pod, phase, corev1.ContainerState{Terminated: end})
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := k.pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil {
			now.Status.Phase, now.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state}}
			_, err = k.pods.UpdateStatus(ctx, now, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		k.Logf("the status of %s: %v", pod.Name, err) // Its Job may have been deleted.
	}
}

func TestIntegrationASweepAsAnIndexedJob(t *testing.T) {
	t.Parallel()
	cluster, d := servers.Kubernetes(t), newDesk(t)
	cluster.Control(t, "job", "garbagecollector")
	api, ctx := kubernetes.NewForConfigOrDie(cluster.Config), t.Context()
	// The guest has only the rights that the manual asks for.
	a := admin{t, api.Discovery().RESTClient()}
	const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/lab/"
	a.create("/api/v1/namespaces", "metadata: {name: lab, labels: {pod-security.kubernetes.io/enforce: baseline}}")
	a.create(rbac+"roles", `{metadata: {name: study}, rules: [{apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}, {apiGroups: [""], resources: [pods], verbs: [list]}]}`)
	a.create(rbac+"rolebindings", "{metadata: {name: study}, roleRef: {kind: Role, name: study}, subjects: [{kind: User, name: %s}]}", servers.Guest)
	jobs := api.BatchV1().Jobs("lab")
	node := &kubelet{T: t, pods: api.CoreV1().Pods("lab"), claim: d.dir}
	podCount := func(want int) func() bool {
		return func() bool {
			list, err := node.pods.List(ctx, metav1.ListOptions{})
			return err == nil && len(list.Items) == want
		}
	}
	node.paused.Store(true)
	var serving sync.WaitGroup
	serving.Go(func() { node.serve(ctx) })
	t.Cleanup(serving.Wait)
	onCluster := []string{"--on", "kubernetes", "--kubeconfig", cluster.GuestKubeconfig, "--namespace", "lab", "--image", "rackcast", "--volume", "studies=" + d.dir, "--shards", "3", "--memory", "1Gi"}
	d.sweep("local").ends(0)

	// Ctrl-C deletes the Job and its pods.
	c := d.sweep("out/job", onCluster...)
	c.says("Submitted the Job lab/rackcast-")
	d.await("three pods", podCount(3))
	d.check(c.Process.Signal(os.Interrupt))
	c.ends(3, "Cancelled", "interrupted")
	d.await("the pods to go", podCount(0))

	// A Job for a queue waits, and outlives a client that is killed. The test admits it, as Kueue would.
	queued := append(slices.Clone(onCluster), "--queue", "main")
	c = d.sweep("out/job", queued...)
	c.says("suspended until its queue admits it")
	d.check(c.Process.Kill())
	c.ends(-1)
	c = d.sweep("out/job", queued...)
	c.says("Picked up the Job")
	list, err := jobs.List(ctx, metav1.ListOptions{LabelSelector: "kueue.x-k8s.io/queue-name=main"})
	if d.check(err); len(list.Items) != 1 {
		t.Fatalf("the queue has %d Jobs", len(list.Items))
	}
	_, err = jobs.Patch(ctx, list.Items[0].Name, types.MergePatchType, []byte(`{"spec": {"suspend": false}}`), metav1.PatchOptions{})
	d.check(err)

	// The first pod is killed half-way, and the controller replaces it.
	node.doomed.Store(&doom{due: func() bool { return d.stored("out/job") == halfOfAShard }, after: d.snag("out/job")})
	node.paused.Store(false)
	c.ends(0)
	d.same("runs.csv", "out/job", "local")
	d.same("sweep.json", "out/job", "local")
	if job, err := jobs.Get(ctx, list.Items[0].Name, metav1.GetOptions{}); err == nil && (job.Status.Failed != 1 || job.Status.Succeeded != 3) || d.stored("out/job") != 60 {
		t.Errorf("want one failed pod, three that succeeded and 60 runs: %+v, %d runs", job.Status, d.stored("out/job"))
	}

	// A dry run's manifest can be submitted by hand. Here its copy of the trace is gone, so the shards are reported with their logs.
	node.paused.Store(true)
	dry := exec.CommandContext(ctx, "rackcast", slices.Concat(sweepOfDesk, onCluster, []string{"-o", "failed", "--dry-run"})...)
	dry.Dir = d.dir
	manifest, err := dry.Output()
	d.check(err)
	var job batchv1.Job
	d.check(yaml.UnmarshalStrict(manifest, &job))
	_, err = jobs.Create(ctx, &job, metav1.CreateOptions{})
	d.check(err)
	c = d.sweep("failed", onCluster...)
	c.says("Picked up the Job")
	inputs, _ := filepath.Glob(filepath.Join(d.dir, "failed", ".rackcast", "batch", "inputs-*"))
	d.check(os.Remove(filepath.Join(inputs[0], d.dir, "jobs.csv")))
	node.paused.Store(false)
	c.ends(3, "3 of 3 shards did not finish: shard 0-2 (Error, exit status 2)", "kubectl logs -n lab "+job.Name+"-0-", `there is no file "jobs.csv"`)
}
