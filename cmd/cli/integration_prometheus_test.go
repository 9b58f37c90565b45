//go:build integration

package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/internal/servers"
)

// scrapes is what kube-state-metrics and DCGM's exporter would have left. Times are minutes from its midnight.
type scrapes struct {
	midnight time.Time
	strings.Builder
}

const scrapedMinutes = 14 * 60

func (s *scrapes) unix(minute int) float64 { return float64(s.midnight.Unix() + 60*int64(minute)) }

// add scrapes a series 20 seconds into each minute from one until another.
func (s *scrapes) add(name, labels string, value float64, from, until int) {
	for minute := max(from, 0); minute < min(until, scrapedMinutes); minute++ {
		fmt.Fprintf(s, "%s{%s} %f %.0f\n", name, labels, value, s.unix(minute)+20)
	}
}

// pod is made, scheduled, stopped and deleted. One that is deleted as it stops is never seen to have ended.
func (s *scrapes) pod(name, job string, gpus, busy float64, made, scheduled, stopped, deleted int) {
	labels := fmt.Sprintf(`namespace="ml",pod=%q,uid="%[1]s-%d"`, name, made)
	s.add("kube_pod_created", labels, s.unix(made), made, deleted)
	s.add("kube_pod_status_scheduled_time", labels, s.unix(scheduled), scheduled, deleted)
	s.add("kube_pod_completion_time", labels, s.unix(stopped), stopped, deleted)
	times := []int{made, scheduled, stopped, deleted}
	for i, phase := range []string{"Pending", "Running", "Succeeded"} {
		for j := range 3 {
			s.add("kube_pod_status_phase", labels+`,phase="`+phase+`"`, map[bool]float64{true: 1}[i == j], times[j], times[j+1])
		}
	}
	s.add("kube_pod_container_resource_requests", labels+`,container="main",resource="nvidia_com_gpu",unit="integer"`, gpus, made, deleted)
	s.add("kube_pod_container_resource_requests", labels+`,container="main",resource="cpu",unit="core"`, 1.5, made, deleted)
	s.add("kube_pod_tolerations", labels+`,key="dedicated",operator="Equal",value="ml",effect="NoSchedule"`, 1, made, deleted)
	s.add("kube_pod_nodeselectors", labels+`,nodeselector_example_com_tier="fast"`, 1, made, deleted)
	if job != "" {
		s.add("kube_pod_owner", labels+fmt.Sprintf(`,owner_kind="Job",owner_name=%q,owner_is_controller="true"`, job), 1, made, deleted)
	}
	if busy >= 0 {
		s.add("DCGM_FI_DEV_GPU_UTIL", fmt.Sprintf(`gpu="0",Hostname="gpu-0",modelName="NVIDIA H100 80GB HBM3",namespace="gpu-operator",pod="exporter",exported_namespace="ml",exported_pod=%q`, name),
			busy, scheduled, stopped)
	}
}

func TestIntegrationImportFromPrometheus(t *testing.T) {
	t.Parallel()
	s := &scrapes{midnight: time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)}
	const never = 10_000
	for node, until := range map[string]int{"gpu-0": never, "gpu-1": never, "gone": 100} {
		for resource, amount := range map[string]float64{"cpu": 96, "memory": 1 << 40, "nvidia_com_gpu": 8, "pods": 110} {
			s.add("kube_node_status_allocatable", fmt.Sprintf(`node=%q,resource=%q`, node, resource), amount, 0, until)
		}
		s.add("kube_node_labels", fmt.Sprintf(`node=%q,label_example_com_tier="fast",label_nvidia_com_gpu_product="NVIDIA-H100-80GB-HBM3"`, node), 1, 0, until)
		s.add("kube_node_spec_taint", fmt.Sprintf(`node=%q,key="dedicated",value="ml",effect="NoSchedule"`, node), 1, 0, until)
	}
	s.pod("old", "", 2, 50, -600, -590, 120, 130)
	s.pod("train-0", "train", 4, 90, 60, 70, 430, 440) // It spans two stretches.
	s.pod("train-1", "train", 4, 80, 60, 70, 430, 440)
	s.add("kube_job_created", `namespace="ml",job_name="train"`, s.unix(50), 50, 440)
	s.pod("train-2", "train", 1, -1, 500, 500, 530, 540) // Another Job of the same name.
	s.add("kube_job_created", `namespace="ml",job_name="train"`, s.unix(500), 500, 540)
	s.pod("notebook", "", 1, 2, 100, 100, 340, 340)
	s.pod("notebook", "", 1, 40, 600, 601, never, never)
	s.pod("gave-up", "", 8, -1, 200, 260, 260, 260)
	s.pod("waits", "", 8, -1, 700, never, never, never)
	address, err := url.Parse(servers.Prometheus(t, s.String()))
	if err != nil {
		t.Fatal(err)
	}
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" && r.Header.Get("Authorization") != "Bearer hunter2" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
	}))
	defer guarded.Close()

	dir, dates := t.TempDir(), []string{"--from", "2025-03-03", "--to", "2025-03-04"}
	output := succeeds(t, append([]string{"import", "prometheus", guarded.URL, "--token-file", servers.File(t, "token", "hunter2\n"), "-o", dir}, dates...)...)
	jobs := rowsOf(t, dir, "jobs.csv")
	expectRows(t, jobs, map[string]string{
		"ml/old":        "submit=2025-03-03T00:00:00Z duration=7200 gpus=2 gpu_busy=0.5",
		"ml/train":      "submit=2025-03-03T00:50:00Z start=2025-03-03T01:10:00Z duration=21600 gpus=8 pods=2 cpu=3 gpu_busy=0.85 tolerations=dedicated=ml:NoSchedule node_selector=example_com_tier=fast",
		"ml/train#2":    "duration=1800 gpus=1 gpu_busy=",
		"ml/notebook":   "duration=14360 gpu_busy=0.02 unfinished=", // Until its last sample.
		"ml/notebook#2": "duration=14300 gpu_busy=0.4 unfinished=true",
	})
	expectRows(t, rowsOf(t, dir, "now.csv"), map[string]string{"ml/waits": "gpus=8", "ml/notebook#2": "gpus=1"})
	for _, want := range []string{"1  never started: ended or deleted while waiting", "1  never started: still waiting", "1  nodes that were gone", "h100      2  H100"} {
		if !strings.Contains(output, want) || len(jobs) != 5 {
			t.Errorf("%d jobs, and no %q in\n%s", len(jobs), want, output)
		}
	}
	// 4 hours of the notebook, of 4 + 48 + 4 + 4 that were measured.
	if output := succeeds(t, "run", filepath.Join(dir, "scenario.yaml"), "-o", filepath.Join(dir, "results")); !strings.Contains(output, "6.7% of the measured GPU-hours were held but hardly used") {
		t.Errorf("the run says\n%s", output)
	}

	again := t.TempDir()
	succeeds(t, append([]string{"import", "prometheus", strings.Replace(guarded.URL, "//", "//me:hunter2@", 1), "--stretch", "95m", "-o", again}, dates...)...)
	if textOf(t, again, "jobs.csv") != textOf(t, dir, "jobs.csv") {
		t.Errorf("the jobs depend on the stretch:\n%s", textOf(t, again, "jobs.csv"))
	}
	for want, args := range map[string][]string{
		"401":                          {strings.Replace(guarded.URL, "//", "//me:hunter3@", 1)},
		"has no kube_pod_status_phase": {address.String(), "--match", `namespace="other"`},
		"most likely for its --match":  {address.String(), "--match", `namespace=ml`},
	} {
		status, _, stderr := execute(t.Context(), cli.Policies(), slices.Concat([]string{"import", "prometheus", "-o", t.TempDir()}, dates, args)...)
		if status == 0 || !strings.Contains(stderr, want) || strings.Contains(stderr, "hunter") {
			t.Errorf("status %d and %q, want %q and no password", status, stderr, want)
		}
	}
}
