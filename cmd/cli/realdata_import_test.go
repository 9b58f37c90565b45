//go:build realdata

package cli_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/scenarios/importer"
)

func publicData(t *testing.T, path string) string {
	if os.Getenv("RACKCAST_DATA") == "" {
		t.Fatal("RACKCAST_DATA must name the folder of public data")
	}
	return filepath.Join(os.Getenv("RACKCAST_DATA"), path)
}

// refusalsOfWorkloads has each reason for which a public manifest is refused, and what the file must then hold.
var refusalsOfWorkloads = map[string]string{
	"is not a kind that Rackcast runs":  `(?m)^kind: "?(Deployment|ReplicaSet|StatefulSet|InferenceService|AppWrapper|RayCluster|RayService|SparkApplication|JobFlow|JobTemplate)\b`,
	"makes another object":              `resource:\s.*\n?\s*action: create`,
	"a job that grows and shrinks":      `(?s)elasticPolicy:.*metrics:`,
	"is an unrendered template":         `: \$[A-Z{]`,
	"resourceClaims: differs":           `(?s)Worker:.*resourceClaims:`,
	"ComputeDomains":                    `kind: ComputeDomain`,
	"is named by more than one pod":     `(?s)resourceClaimName: .*resourceClaimName: `,
	"names the ClusterTrainingRuntime":  `runtimeRef:`,
	"part of a device's capacity":       `capacity:`,
	"unknown DeviceClass":               `deviceClassName: gpu.example.com`,
	"Limit must be set":                 `requests:\s+cpu: \S+\s+nvidia.com/gpu`,
	"spec.priorityClass: is not a fiel": `priorityClass: `,
}

func TestRealDataWorkloadManifests(t *testing.T) {
	runsPods := regexp.MustCompile(`(?m)^(kind: "?|\s{0,4}"kind": ")(Pod|PodList|\w*Job|\w+Set|Deployment|Workflow|Ray\w+|AppWrapper|Spark\w+|InferenceService|JobFlow|JobTemplate)\b`)
	// Counted in the files themselves.
	shapes := map[string]string{
		"kubeflow/mpijob-tensorflow-benchmarks.yaml": "2*1/0 1*0/0", "kueue-v1beta2/jobs/ray-job-sample.yaml": "2*0/1 1*0/0.5", "lws/tensorrt-llm-lws.yaml": "2*8/",
		"kueue-v1beta2/pods-kueue/kueue-pod-group.yaml": "sample-group 0s+1h 2*0/3", "volcano/job.yaml": "6*0/1", "kubectl-dumps/pods-pending.json": "1*5/",
	}
	root, loaded, refused := publicData(t, "manifests"), 0, 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(filepath.Join(root, name))
		if !runsPods.Match(text) {
			return err
		}
		scenario := filepath.Join(t.TempDir(), "s.yaml")
		err = os.WriteFile(scenario, fmt.Appendf(nil, "fleet: [{nodes: 64, gpu: H100}]\nworkload: [{manifest: %q, duration: 1h, count: 1}]\npolicy: {scheduler: kube}", filepath.Join(root, name)), 0o666)
		status, _, stderr := execute(t.Context(), cli.Policies(), "run", scenario, "--no-report", "-o", t.TempDir())
		if status == 0 {
			if got := listedJobs(t, scenario); !strings.Contains(got, shapes[name]) {
				t.Errorf("%s gives %s, want %s", name, got, shapes[name])
			}
			delete(shapes, name)
			loaded++
			return err
		}
		refused++
		for line := range strings.Lines(stderr) {
			if status != 2 || !slices.ContainsFunc(slices.Collect(maps.Keys(refusalsOfWorkloads)), func(reason string) bool {
				return strings.Contains(line, reason) && regexp.MustCompile(refusalsOfWorkloads[reason]).Match(text)
			}) {
				t.Errorf("%s is refused, with status %d, for no known reason that is true of it: %s", name, status, line)
			}
		}
		return err
	})
	if err != nil || loaded != 66 || refused != 40 || len(shapes) > 0 {
		t.Errorf("%d loaded and %d refused, %v; not seen: %v", loaded, refused, err, shapes)
	}
}

// The figures expected were counted in the files without Rackcast.
func TestRealDataImports(t *testing.T) {
	for _, test := range []struct {
		source, path    string
		rows, jobs      int
		gpuHours, nodes float64
	}{
		{"slurm", "traces/sacct-xdmod/phillips.log.gz", 4285, 4046, 2 * (912426 + 17) / 3600.0, 0},
		{"slurm", "traces/sacct-gcm/sample-sacct-multiple-multiline.txt", 6, 2, (1024*79396 + 256*87356) / 3600.0, 0},
		{"slurm", "traces/sacct-slurm2sql/test-data1.csv", 5, 2, 0, 0},
		{"kubernetes", "manifests/kubectl-dumps", 0, 3, 0, 7},
	} {
		dir := t.TempDir()
		status, stdout, stderr := execute(t.Context(), cli.Policies(), "import", test.source, publicData(t, test.path), "--json", "-o", dir)
		var report importer.Report
		if err := json.Unmarshal([]byte(stdout), &report); status != 0 || err != nil {
			t.Fatalf("%s: status %d, %v: %s", test.path, status, err, stderr)
		}
		rows, gpuHours, nodes := report.Jobs, 0.0, 0.0
		for _, skipped := range report.Skipped {
			rows += skipped.Count
		}
		for _, day := range report.Coverage {
			gpuHours += day.GPUHours
		}
		for _, pool := range report.Pools {
			nodes += float64(pool.Nodes)
		}
		if report.Jobs != test.jobs || test.rows > 0 && rows != test.rows || fmt.Sprintf("%.4f", gpuHours) != fmt.Sprintf("%.4f", test.gpuHours) || test.nodes > 0 && nodes != test.nodes {
			t.Errorf("%s: %d jobs of %d rows, %v GPU-hours and %v nodes; want %+v", test.path, report.Jobs, rows, gpuHours, nodes, test)
		}
		if status, stdout, stderr = execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "scenario.yaml"), "--no-report", "--json", "-o", t.TempDir()); status != 0 ||
			test.source == "slurm" && !strings.Contains(stdout, `"unschedulable": 0`) {
			t.Errorf("%s: %s%.600s", test.path, stderr, stdout)
		}
	}
	status, _, stderr := execute(t.Context(), cli.Policies(), "import", "slurm", publicData(t, "traces/sacct-gcm/sample-sacct-running-output.txt"), "-o", t.TempDir())
	if status != 2 || !strings.Contains(stderr, "steps of jobs") {
		t.Errorf("a file of steps alone: status %d, %s", status, stderr)
	}
}
