package cli_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

// TestSoak runs random mixtures of every policy and model. RACKCAST_SCENARIOS asks for more, and -artifacts keeps their files.
func TestSoak(t *testing.T) {
	count, err := strconv.Atoi(os.Getenv("RACKCAST_SCENARIOS"))
	if err != nil {
		count = 100
	}
	tried, refused := 0, 0
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if tried++; !soak(t, drawMixture(seed), seed%10 == 0) {
				refused++
			}
		})
	}
	if t.Logf("%d of %d were refused", refused, tried); tried >= 50 && refused > tried/5 {
		t.Error("too few ran")
	}
}

// soak runs a scenario twice and checks its results. It reports false if the scenario was refused.
func soak(t *testing.T, files map[string]string, withReport bool) bool {
	dir := t.ArtifactDir()
	writeFiles(t, dir, files)
	defer func() {
		if t.Failed() {
			t.Log("\n" + files["scenario.yaml"])
		}
	}()
	// A run takes a fraction of a second, so this only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var outputs [2]map[string]string
	for i := range outputs {
		out := filepath.Join(dir, fmt.Sprint("out", i))
		status, _, stderr := execute(ctx, cli.Policies(), "run", filepath.Join(dir, "scenario.yaml"), "--tables", "csv", "-o", out, fmt.Sprint("--no-report=", !withReport))
		if status == 2 && strings.Contains(stderr, ".yaml:") {
			t.Log(stderr)
			return false
		} else if status != 0 {
			t.Fatalf("status %d: %s", status, stderr)
		}
		outputs[i] = readFiles(t, out)
	}
	for name, text := range outputs[0] {
		if outputs[1][name] != text {
			t.Errorf("%s differs between two runs", name)
		}
	}
	var summary results.Summary
	if err := json.Unmarshal([]byte(outputs[0]["summary.json"]), &summary); err != nil {
		t.Fatal(err)
	}
	checkLedger(t, &summary, csvRows(t, outputs[0]["bill.csv"]))
	checkJobs(t, &summary, csvRows(t, files["jobs.csv"]), csvRows(t, outputs[0]["jobs.csv"]))
	return true
}

func bucketList[T any](b results.Buckets[T]) []T {
	return []T{b.Useful, b.Slowdown, b.Checkpoint, b.Lost, b.Startup, b.Held, b.Fragmented, b.Blocked, b.Idle, b.Unavailable}
}

// checkSum allows for the rounding of stored figures.
func checkSum[T ~float64](t *testing.T, what string, whole T, parts ...T) {
	t.Helper()
	var sum, least T
	for _, part := range parts {
		sum, least = sum+part, min(least, part)
	}
	if !(math.Abs(float64(sum-whole)) <= 1e-3) || least < -1e-6 {
		t.Errorf("%s: %v, which sum to %v, are not the parts of %v", what, parts, sum, whole)
	}
}

func checkLedger(t *testing.T, s *results.Summary, bill []map[string]string) {
	books := map[string]results.Books{"the window": s.Books, "the drain": s.Drain.Books}
	var capacity, allocated []float64
	var billed, shownBack []units.USD
	for name, pool := range s.Pools {
		books[name], capacity = pool, append(capacity, pool.GPUHours.Capacity)
	}
	for name, b := range books {
		checkSum(t, name+"'s hours", b.GPUHours.Capacity, bucketList(b.GPUHours.Buckets)...)
		costs := []units.USD{*b.Cost.Other}
		for _, cost := range bucketList(b.Cost.Buckets) {
			costs = append(costs, *cost)
		}
		checkSum(t, name+"'s costs", *b.Cost.Total, costs...)
	}
	for _, team := range s.Teams {
		allocated, shownBack = append(allocated, team.GPUHours.Allocated), append(shownBack, *team.Cost.Workload)
	}
	for _, line := range bill {
		billed = append(billed, units.USD(cell(line, "cost")))
	}
	hours := s.GPUHours
	checkSum(t, "pools' hours", hours.Capacity, capacity...)
	checkSum(t, "teams' hours", hours.Useful+hours.Slowdown+hours.Checkpoint+hours.Lost+hours.Startup+hours.Held, allocated...)
	checkSum(t, "teams' costs", *s.Cost.Total, append(shownBack, *s.Showback.Idle)...)
	var total units.USD
	for _, amount := range billed { // A credit is negative.
		total += amount
	}
	checkSum(t, "the bill", *s.Cost.Total, total)
}

func checkJobs(t *testing.T, s *results.Summary, trace, records []map[string]string) {
	if j := s.Jobs; j.Completed+j.Failed+j.Unfinished+j.Unschedulable != j.Total || j.Total+s.Window.JobsBefore+s.Window.JobsAfter != len(trace) {
		t.Errorf("of %d jobs, the summary has %+v and %+v", len(trace), j, s.Window)
	}
	byID := map[string]map[string]string{}
	for _, record := range records {
		if byID[record["id"]] != nil {
			t.Errorf("%s ended twice", record["id"])
		}
		byID[record["id"]] = record
	}
	for _, job := range trace {
		record := byID[job["id"]]
		if record["start_s"] == "" {
			continue
		}
		earliest := cell(job, "submit")
		for input := range strings.FieldsSeq(job["after"]) {
			if earliest = max(earliest, cell(byID[input], "end_s")); byID[input]["state"] != "completed" {
				t.Errorf("%s ran, though its input is %v", job["id"], byID[input])
			}
		}
		if cell(record, "start_s") < earliest {
			t.Errorf("%v started before %v", record, earliest)
		}
	}
	if s.Ending == results.Stalled {
		t.Logf("stalled: %+v", s.Stuck)
	}
}

func cell(row map[string]string, column string) float64 {
	value, err := strconv.ParseFloat(row[column], 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func csvRows(t *testing.T, text string) (rows []map[string]string) {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(lines) == 0 {
		t.Fatalf("%v in %q", err, text)
	}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// readFiles returns the contents of all below a folder, by path, but for Rackcast's own bookkeeping.
func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name, ".rackcast/") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
