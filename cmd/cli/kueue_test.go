package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/sim/results"
)

// cohortOf returns the manifests of fair sharing among queues with the given quotas of GPUs.
func cohortOf(quotas map[string]int) string {
	text := `{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpus}}`
	for name, quota := range quotas {
		text += fmt.Sprintf(`
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %q}
spec:
  cohortName: all
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpus, resources: [{name: nvidia.com/gpu, nominalQuota: %d}]}]}]`, name, quota)
	}
	return text
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// kueue#6774 and #14543. The long grace period keeps the turns of the loop few.
func TestALoopOfFairSharePreemptionsIsReported(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"queues.yaml": cohortOf(map[string]int{"a": 2, "b": 6}),
		"jobs.csv":    "id,submit,duration,gpus,team,priority\nsmall,0,1h,2,a,1\nborrower,60,1h,6,a,0\nlarge,120,1h,7,b,0\n",
		"scenario.yaml": `fleet: [{nodes: 1, gpu: H100, gpus: 8}]
workload: [{trace: jobs.csv}]
manifests: [queues.yaml]
templates: [{spec: {terminationGracePeriodSeconds: 21600}}]
policy: {admission: kueue, scheduler: kube}`,
	})
	outputs := map[string]string{}
	for _, engine := range []string{"fast", "upstream", "upstream"} {
		status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "scenario.yaml"), "--set=policy.engine="+engine, "--json", "--no-report", "-o", t.TempDir())
		var s results.Summary
		if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
			t.Fatalf("%s: status %d, %v: %s", engine, status, err, stderr)
		}
		if earlier, ran := outputs[engine]; ran && earlier != stdout {
			t.Errorf("%s gave other bytes the second time", engine)
		}
		outputs[engine] = stdout
		if len(s.Stuck) == 0 || s.Stuck[0].Cause != results.PreemptionLoop {
			t.Fatalf("%s: the stuck jobs are %+v", engine, s.Stuck)
		}
		var loop []string
		for _, job := range s.Stuck[0].First {
			loop = append(loop, job.ID+" for "+job.PreemptedBy[0].ID)
		}
		if got := strings.Join(loop, ", "); got != "small for large, borrower for large" {
			t.Errorf("%s: the loop is %s", engine, got)
		}
	}
}

func TestStudiesSayWhenQuotasDoNotFollowTheFleet(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"queues.yaml":   cohortOf(map[string]int{"a": 8}),
		"jobs.csv":      "submit,duration,gpus,team\n0,1h,8,a\n0,1h,8,a\n0,1h,64,a\n",
		"scenario.yaml": "{fleet: [{nodes: 1, gpu: H100}], workload: [{trace: jobs.csv}], manifests: [queues.yaml], policy: {admission: kueue}}",
	})
	for _, command := range []string{"compare", "sweep"} {
		for flags, warns := range map[string]bool{
			"--vary=fleet.0.nodes=1,2":                    true,
			"--vary=fleet.0.nodes=1,2 --set=manifests=[]": false,
			"--vary=policy.scheduler=fifo,sjf":            false,
		} {
			_, stdout, stderr := execute(t.Context(), cli.Policies(),
				append([]string{command, filepath.Join(dir, "scenario.yaml"), "--replicates=1", "--no-report", "-o", t.TempDir()}, strings.Fields(flags)...)...)
			if strings.Contains(stdout, "the queues' quotas do not") != warns || !strings.Contains(stdout, "Every variant has jobs that could never fit") {
				t.Errorf("%s %s prints %s%s", command, flags, stdout, stderr)
			}
		}
	}
}

func TestMatchLabelKeysKeepsEachJobApartFromItselfAlone(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"jobs.csv": "submit,duration,gpus,pods\n0,1h,2,2\n0,1h,2,2\n",
		"scenario.yaml": `fleet: [{nodes: 2, gpu: H100}]
workload: [{trace: jobs.csv}]
policy: {scheduler: kube}
templates:
  - spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {}, matchLabelKeys: [job-name]}]`,
	})
	const keys = "templates.0.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.matchLabelKeys"
	for override, want := range map[string]float64{"seed=1": 3600, keys + "=null": 7200} {
		_, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "scenario.yaml"), "--set", override, "--json", "--no-report", "-o", t.TempDir())
		var s results.Summary
		if err := json.Unmarshal([]byte(stdout), &s); err != nil || s.Makespan != want {
			t.Errorf("with %s the jobs end at %v, want %v: %v %s", override, s.Makespan, want, err, stderr)
		}
	}
}
