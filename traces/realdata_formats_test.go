//go:build realdata

package traces

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/units"
)

// The figures are sums over the published files, made without Rackcast.
func TestRealDataOtherSchemas(t *testing.T) {
	venus := Columns{"id": "job_id", "submit": "submit_time in us", "duration": "duration_s", "gpus": "num_chips", "pods": "num_nodes", "team": "tenant", "class": "="}
	for _, c := range []struct {
		file, format  string
		columns       Columns
		rows, gpuJobs int
		hours, peak   float64
		waits         []float64
	}{
		{"helios/helios_venus_2vc_sept.csv", "mapped", venus, 1867, 1867, 118317.81, 400, nil},
		{"helios/cluster_log_3rows.csv", "helios", nil, 3, 3, (36848 + 4*249 + 675233) / 3600.0, 6, []float64{0, 0, 0}},
		{"acme/trace_seren_2rows.csv", "acme", nil, 2, 2, (936 + 21544) / 3600.0, 8, []float64{22.5, 13, 32}},
		{"acme/trace_kalos_2rows.csv", "acme", nil, 2, 2, 64 * (8 + 70) / 3600.0, 64, []float64{11, 10, 12}},
		{"philly/cluster_job_log_one_entry.json", "philly-log", nil, 1, 1, 8 * (74 + 193182) / 3600.0, 8, []float64{30, 30, 30}},
	} {
		table, source, err := Read(t.Context(), realTrace(t, c.file), Options{Columns: c.columns})
		if err != nil || source.Rows != c.rows || source.Format != c.format {
			t.Fatalf("%s: %+v, %v", c.file, source, err)
		}
		stats := Describe(table)
		near(t, c.file+": GPU jobs", float64(stats.GPUJobs), float64(c.gpuJobs), 0)
		near(t, c.file+": hours", stats.GPUHours, c.hours, 0.005)
		near(t, c.file+": peak", stats.PeakGPUs, c.peak, 0)
		for i, want := range c.waits {
			near(t, c.file+": waits", *[]*float64{stats.Waits.Mean, stats.Waits.P50, stats.Waits.P95}[i], want, 0.005)
		}
	}
}

func TestRealDataHPC2N(t *testing.T) {
	table, source, err := Read(t.Context(), realTrace(t, "swf/hpc2n.swf"), Options{})
	if err != nil || source.Rows != 3170 || source.Jobs != 3145 || Describe(table).GPUJobs != 0 {
		t.Fatalf("%+v, %v", source, err)
	}
	if origin, _ := table.Origin(); origin.Format("2006-01-02") != "2002-07-28" {
		t.Errorf("it starts on %v", origin)
	}
	stats := Describe(table).CPUOnly
	for i, pair := range [][2]float64{{stats.CPUHours, 139904.22}, {stats.PeakCPUs, 224}, {float64(stats.Waits.Count), 3145}, {*stats.Waits.Mean, 17285.42}, {*stats.Waits.P50, 3540}, {*stats.Waits.P95, 80003}} {
		near(t, []string{"hours", "peak", "waits", "mean", "median", "p95"}[i], pair[0], pair[1], 0.005)
	}
}

func TestRealDataEagleByColumns(t *testing.T) {
	columns := Columns{"submit": "submit_time", "start": "start_time", "duration": "run_time", "gpus": "gpus_req", "cpu": "processors_req", "team": "account", "queue": "partition"}
	if stats := Describe(mustRead(t, realTrace(t, "nrel-eagle/sample_eagle_data.csv"), Options{Columns: columns})); stats.Jobs != 1000 || stats.GPUJobs != 4 {
		t.Errorf("%d jobs, %d with GPUs", stats.Jobs, stats.GPUJobs)
	}
}

func TestRealDataAlibaba2020Headers(t *testing.T) {
	for file, want := range map[string][]string{"pai_job_table.header": alibaba2020.headless, "pai_task_table.header": paiTaskColumns} {
		if got, err := os.ReadFile(realTrace(t, "alibaba-2020-headers/"+file)); strings.TrimSpace(string(got)) != strings.Join(want, ",") {
			t.Errorf("%s has %s, %v", file, got, err)
		}
	}
}

func TestRealDataPinsMatch(t *testing.T) {
	files := map[string]string{"alibaba-2023": alibabaFile, "alibaba-2023-nodes": "alibaba-2023/openb_node_list_all_node.csv", "philly": phillyFile, "thetagpu": thetaFile}
	for _, public := range Publics() {
		content, err := os.ReadFile(realTrace(t, files[public.Name]))
		if zipped, notZipped := gzip.NewReader(bytes.NewReader(content)); notZipped == nil {
			content, err = io.ReadAll(zipped)
		}
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
		if err := public.Fetch(t.Context(), server.URL, io.Discard); err != nil || public.Bytes != int64(len(content)) {
			t.Errorf("%s, of %d bytes: %v", public.Name, len(content), err)
		}
		server.Close()
	}
}

// Ten times the span keeps the heavy tails' noise within the tolerance.
func TestRealDataFitKeepsThePaceAndTheWork(t *testing.T) {
	for _, file := range []string{phillyFile, thetaFile} {
		table := mustRead(t, realTrace(t, file), Options{})
		g := refit(t, table)
		g.Span = new(*g.Span * 10 / units.Week * units.Week)
		drawn, _, err := g.Generate(t.Context(), 1, 0)
		if err != nil {
			t.Fatal(err)
		}
		got, want := Describe(drawn), Describe(table)
		t.Logf("%s: median duration %.0f s, against %.0f s", file, *got.Durations.P50, *want.Durations.P50)
		near(t, file+": jobs", float64(got.Jobs)/got.Span/(float64(want.Jobs)/want.Span), 1, 0.05)
		near(t, file+": GPU-hours", got.GPUHours/got.Span/(want.GPUHours/want.Span), 1, 0.05)
	}
}
