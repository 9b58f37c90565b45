//go:build integration

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/internal/servers"
)

// admin makes objects in a test's own cluster.
type admin struct {
	*testing.T
	client rest.Interface
}

// create returns the object's UID and when it was made. It waits for a kind that has just been defined.
func (a admin) create(path, format string, args ...any) (uid string, created time.Time) {
	a.Helper()
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err != nil {
		a.Fatal(err)
	}
	var answer []byte
	for range 100 {
		if answer, err = a.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).DoRaw(a.Context()); !apierrors.IsNotFound(err) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	var made struct {
		Metadata struct {
			UID               string
			CreationTimestamp time.Time
		}
	}
	if err != nil || json.Unmarshal(answer, &made) != nil {
		a.Fatalf("%s: %v: %s", path, err, answer)
	}
	return made.Metadata.UID, made.Metadata.CreationTimestamp
}

func (a admin) setStatus(path, format string, args ...any) {
	a.Helper()
	body, _ := yaml.YAMLToJSON(fmt.Appendf(nil, "status: "+format, args...))
	if answer, err := a.client.Patch("application/merge-patch+json").AbsPath(path, "status").Body(body).DoRaw(a.Context()); err != nil {
		a.Fatalf("%s: %v: %s", path, err, answer)
	}
}

func TestIntegrationImportFromAnAPIServer(t *testing.T) {
	t.Parallel()
	cluster := servers.Kubernetes(t)
	a := admin{t, discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).RESTClient()}
	const kueue, pods = "/apis/kueue.x-k8s.io/v1beta2", "/api/v1/namespaces/ml/pods"
	for kind, scope := range map[string]string{"ClusterQueue": "Cluster", "ResourceFlavor": "Cluster", "LocalQueue": "Namespaced"} {
		a.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `{metadata: {name: %ss.kueue.x-k8s.io}, spec: {group: kueue.x-k8s.io, scope: %s,
  names: {kind: %s, plural: %[1]ss}, versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			strings.ToLower(kind), scope, kind)
	}
	a.create("/api/v1/namespaces", "metadata: {name: ml}")
	a.create("/api/v1/namespaces", "metadata: {name: kueue-system}")
	a.create("/api/v1/namespaces/ml/secrets", "{metadata: {name: key}, stringData: {password: hunter2}}")
	a.create("/api/v1/namespaces/kueue-system/configmaps", `{metadata: {name: kueue-manager-config},
  data: {config.yaml: "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, waitForPodsReady: {timeout: 7m}}"}}`)
	a.create("/apis/scheduling.k8s.io/v1/priorityclasses", "{metadata: {name: urgent}, value: 900}")
	a.create(kueue+"/resourceflavors", "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}")
	a.create(kueue+"/clusterqueues", `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: all}, spec: {namespaceSelector: {},
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 200}]}]}]}}`)
	a.create(kueue+"/namespaces/ml/localqueues", "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: all}}")
	for i := range 25 {
		a.create("/api/v1/nodes", `{metadata: {name: gpu-%d, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}, status: {capacity: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8, pods: 110}}}`, i)
	}

	const spec = `{priorityClassName: urgent, restartPolicy: Never, containers: [{name: main, image: trainer, env: [{name: TOKEN, value: hunter2}], resources: {limits: {nvidia.com/gpu: 4}}}]}`
	want := map[string]string{}
	for i := range 12 {
		name := fmt.Sprint("train-", i)
		uid, created := a.create("/apis/batch/v1/namespaces/ml/jobs", `{metadata: {name: %s, labels: {kueue.x-k8s.io/queue-name: main}}, spec: {parallelism: 2, template: {spec: %s}}}`, name, spec)
		at := func(minutes int) string {
			return created.Add(time.Duration(minutes) * time.Minute).Format(time.RFC3339)
		}
		for pod := range 2 {
			a.create(pods, `{metadata: {name: %s-%d, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %[1]s, uid: %[3]s, controller: true}]}, spec: %s}`, name, pod, uid, spec)
			a.setStatus(fmt.Sprintf("%s/%s-%d", pods, name, pod), `{phase: Succeeded, conditions: [{type: PodScheduled, status: "True", lastTransitionTime: %q}],
  containerStatuses: [{name: main, image: trainer, imageID: "", ready: false, restartCount: 0, state: {terminated: {exitCode: 0, finishedAt: %q}}}]}`, at(5), at(15+i))
		}
		want["ml/"+name] = fmt.Sprintf("submit=%s start=%s duration=%d gpus=8 pods=2 queue=main priority=900", at(0), at(5), 60*(10+i))
	}
	a.create(pods, "{metadata: {name: waiting, labels: {kueue.x-k8s.io/queue-name: main}}, spec: %s}", spec)

	dir := t.TempDir()
	args := []string{"import", "kubernetes", "--kubeconfig", cluster.GuestKubeconfig, "--page-size", "10", "-o", dir}
	if status, _, stderr := execute(t.Context(), cli.Policies(), args...); status == 0 || !strings.Contains(stderr, "listing pods") || !strings.Contains(stderr, "forbidden") {
		t.Errorf("with no rights: status %d, %s", status, stderr)
	}
	// The guest may now do anything, so only the importer's own restraint keeps it from Secrets.
	a.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		"{metadata: {name: guest}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: %s}]}", servers.Guest)
	for range 100 {
		if status, _, _ := execute(t.Context(), cli.Policies(), args...); status == 0 {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	output := succeeds(t, args...)

	jobs := rowsOf(t, dir, "jobs.csv")
	if expectRows(t, jobs, want); len(jobs) != len(want) {
		t.Errorf("%d jobs, want %d", len(jobs), len(want))
	}
	expectRows(t, rowsOf(t, dir, "now.csv"), map[string]string{"ml/waiting": "gpus=4 queue=main"})
	if scenario := textOf(t, dir, "scenario.yaml"); !strings.Contains(scenario, "nodes: 25\n    gpu: H100") || !strings.Contains(scenario, "admission: kueue") ||
		!strings.Contains(textOf(t, dir, "cluster.yaml"), "timeout: 7m") {
		t.Errorf("the fleet or Kueue's settings are missing:\n%s", scenario)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	for _, path := range files {
		if info, _ := os.Stat(path); !info.IsDir() && strings.Contains(textOf(t, path)+output, "hunter2") {
			t.Errorf("%s has a secret", path)
		}
	}
	succeeds(t, "run", filepath.Join(dir, "scenario.yaml"), "--no-report", "--tables", "csv", "-o", filepath.Join(dir, "results"))
	expectRows(t, rowsOf(t, dir, "results", "jobs.csv"), map[string]string{"ml/train-0": "state=completed", "ml/train-11": "state=completed"})

	pages := 0
	for line := range strings.Lines(textOf(t, cluster.AuditLog)) {
		var request struct{ Verb, RequestURI string }
		if err := json.Unmarshal([]byte(line), &request); err != nil {
			t.Fatal(err)
		}
		if uri := request.RequestURI; request.Verb != "get" && (request.Verb != "list" || !strings.Contains(uri, "limit=10")) || strings.Contains(uri, "secrets") ||
			request.Verb == "list" && strings.Contains(uri, "configmaps") {
			t.Errorf("the importer sent %s %s", request.Verb, uri)
		} else if strings.Contains(uri, "/pods?continue=") {
			pages++
		}
	}
	if pages < 2 {
		t.Errorf("25 pods came in %d further pages of 10", pages)
	}
}
