//go:build integration

package cli_test

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rackcast/rackcast/internal/servers"
	"github.com/rackcast/rackcast/sim/results"
)

// The fleet grows and shrinks, and its name needs escaping.
const exported = `name: "a \"b\" \\ c\nd"
horizon: 12h
drain: 0s
fleet: [{name: own, nodes: 2, gpu: H100}, {name: rented, nodes: 0, max: 4, gpu: H100, capacity: on-demand}]
workload: [{generate: {jobs: 150, load: 2}}]
policy: {autoscaler: cluster-autoscaler}
`

func TestIntegrationPrometheusShowsAnExport(t *testing.T) {
	t.Parallel()
	dir, start := t.TempDir(), time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	succeeds(t, "run", servers.File(t, "s.yaml", exported), "--no-report", "-o", dir)
	file := filepath.Join(dir, "run.om")
	succeeds(t, "export", dir, "--start", "2025-03-01", "--step", "1m", "-o", file)
	server := servers.Prometheus(t, strings.TrimSuffix(textOf(t, file), "# EOF\n"))
	result, err := results.Read(dir)
	if err != nil {
		t.Fatal(err)
	}

	const requested = `sum(kube_pod_container_resource_requests{resource="nvidia_com_gpu"} * on (namespace, pod) group_left kube_pod_status_phase{phase="PHASE"})`
	capacities := map[float64]bool{}
	for i := 0; i < len(result.Timeline); i += 7 {
		interval := result.Timeline[i]
		capacities[interval.Capacity] = true
		for query, want := range map[string]float64{
			`sum(DCGM_FI_DEV_GPU_UTIL{scenario="a \"b\" \\ c\nd"}) / 100`:  interval.Allocated,
			`sum(kube_node_status_allocatable{resource="nvidia_com_gpu"})`: interval.Capacity,
			strings.Replace(requested, "PHASE", "Running", 1):              interval.Allocated,
			strings.Replace(requested, "PHASE", "Pending", 1):              interval.WaitingGPUs,
			`sum(rackcast_gpus)`: interval.Capacity,
		} {
			// The range keeps a node that has gone from lingering for the five minutes of the lookback.
			for _, name := range []string{`DCGM_FI_DEV_GPU_UTIL{scenario="a \"b\" \\ c\nd"}`, `kube_node_status_allocatable{resource="nvidia_com_gpu"}`, `kube_pod_status_phase{phase="Running"}`} {
				query = strings.Replace(query, name, "last_over_time("+name+"[30s])", 1)
			}
			at := start.Add(time.Duration(interval.Start) * time.Second).Format(time.RFC3339)
			response, err := http.PostForm(server+"/api/v1/query", url.Values{"query": {query}, "time": {at}})
			if err != nil {
				t.Fatal(err)
			}
			var answer struct {
				Data struct {
					Result []struct{ Value [2]json.Number }
				}
			}
			if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.Body.Close() != nil || len(answer.Data.Result) != 1 {
				t.Fatalf("%s at %s: %v, %+v", query, at, err, answer)
			}
			// The heat map has four decimals.
			if got, _ := strconv.ParseFloat(answer.Data.Result[0].Value[1].String(), 64); math.Abs(got-want) > 48*0.0001 {
				t.Errorf("%s at %s is %v, and the timeline has %v", query, at, got, want)
			}
		}
	}
	if len(capacities) < 2 {
		t.Error("the fleet never changed")
	}
}
