package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
)

// Each has "zz" in it, by which it can be found in any output.
var hostileNames = []string{`<script>zz</script>`, `=zz()`, `../zz`, `$(zz)`, `"><zz>`, `@zz`, `![zz](x)|`, `-zz&amp;`}

func mustRun(t *testing.T, want int, args ...string) (stdout string) {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), cli.Policies(), args...)
	if status != want {
		t.Fatalf("%v: status %d: %s", args, status, stderr)
	}
	return stdout
}

func TestNamesStayTextInEveryOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	var trace strings.Builder
	rows := csv.NewWriter(&trace)
	records := [][]string{{"id", "team", "queue", "user", "submit", "duration", "gpus", "after"}}
	for i, name := range hostileNames {
		records = append(records, []string{name, name, name, name, fmt.Sprint(i * 600), "1h", "8", ""},
			[]string{name + "2", name, name, name, fmt.Sprint(i * 600), "10m", "1", name}, []string{name + "3", name, name, name, "0", "1h", "99", ""})
	}
	if err := rows.WriteAll(records); err != nil {
		t.Fatal(err)
	}
	writeFiles(t, ".", map[string]string{"jobs.csv": trace.String(), "s.yaml": `
name: <script>zz</script>
fleet: [{name: a, nodes: 2, gpu: H100, price: 9, term: 1y, upfront: 100}]
workload: [{trace: jobs.csv}]
study: {replicates: 2, variants: [{name: "../zz"}, {name: "=zz()<zz>", set: [fleet.a.nodes=3]}]}`})
	mustRun(t, 0, "run", "s.yaml", "--tables", "csv", "-o", "out/run")
	mustRun(t, 0, "compare", "s.yaml", "-o", "out/compare")
	mustRun(t, 0, "sweep", "s.yaml", "--tables", "csv", "--figure", "teams.*.wait_s.mean", "-o", "out/sweep")
	mustRun(t, 1, "gate", "s.yaml", "--require", "teams.*.wait_s.mean<=1s", "--replicates", "1", "-o", "out/gate")
	mustRun(t, 0, "export", "out/run", "-o", "out/run.om")
	mustRun(t, 0, "trace", "convert", "jobs.csv", "out/jobs.csv")

	files := readFiles(t, ".")
	for name, text := range files {
		if !regexp.MustCompile(`^(out/[\w./-]+|jobs\.csv|s\.yaml)$`).MatchString(name) || strings.Contains(name, "zz") {
			t.Errorf("a name made the path %s", name)
		}
		if strings.HasPrefix(name, "out/") {
			checkInert(t, name, text)
		}
	}
	for _, name := range []string{"run/jobs.csv", "run/pipelines.csv", "run/report.html", "compare/report.html", "sweep/report.html", "gate/gate.md", "gate/junit.xml", "run.om", "sweep/runs.csv"} {
		if !strings.Contains(files["out/"+name], "zz") {
			t.Errorf("%s has none of the names; there are %v", name, slices.Sorted(maps.Keys(files)))
		}
	}
	if a, b := mustRun(t, 0, "trace", "stats", "jobs.csv", "--json"), mustRun(t, 0, "trace", "stats", "out/jobs.csv", "--json"); a != strings.Replace(b, "out/", "", 1) {
		t.Errorf("converted, the trace\n%s\nbecame\n%s", a, b)
	}
}

// checkInert fails if a file's own reader would take one of the names for more than text.
func checkInert(t *testing.T, name, text string) {
	t.Helper()
	var live string
	switch filepath.Ext(name) {
	case ".html":
		live = regexp.MustCompile(`<script>zz|<zz|-zz&amp;[^a]`).FindString(text)
	case ".md":
		live = regexp.MustCompile(`(^|[^\\])(<script|<zz|\$\(zz|\[zz)|@zz`).FindString(text)
	case ".svg", ".xml":
		for tokens := xml.NewDecoder(strings.NewReader(text)); ; {
			token, err := tokens.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", name, err)
			} else if start, is := token.(xml.StartElement); is && (start.Name.Local == "script" || start.Name.Local == "zz") {
				live = start.Name.Local
			}
		}
	case ".csv":
		cells, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, cell := range slices.Concat(cells...) {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@") == 0 {
				live = cell
			}
		}
	case ".json":
		if !json.Valid([]byte(text)) {
			live = "bad JSON"
		}
	}
	if live != "" {
		t.Errorf("%s has %q", name, live)
	}
}

func TestNamesThatBecomeLabelsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, settings := range []string{
		"fleet: [{name: %q, nodes: 1, gpu: H100}]",
		"fleet: [{site: %q, nodes: 1, gpu: H100}]\nsites: [{name: %[1]q}]",
		"fleet: [{nodes: 1, gpu: H100}]\nservices: [{name: %q, gpus: 1, replicas: 1, latency: 1s, load: {rate: 1}}]",
	} {
		for name, status := range map[string]int{"zz": 0, `<script>`: 2, `=zz()`: 2, `../zz`: 2, `$(zz)`: 2, `-zz`: 2} {
			writeFiles(t, ".", map[string]string{"s.yaml": "horizon: 1d\nworkload: [{generate: {jobs: 3}}]\n" + fmt.Sprintf(settings, name)})
			mustRun(t, status, "validate", "s.yaml")
		}
	}
}

func TestAnImportKeepsNamesAsText(t *testing.T) {
	t.Chdir(t.TempDir())
	names := []string{"<script>", "=zz()", "../zz", "$(zz)", "*zz", "zz: #", "{zz}", "null"}
	sacct := "JobID|User|Account|Partition|Submit|Start|End|Elapsed|State|ReqTRES\n"
	for i, name := range names {
		sacct += fmt.Sprintf("%d|%s|%[2]s|%[2]s|2025-03-03T09:00:00|2025-03-03T09:00:00|2025-03-03T10:00:00|01:00:00|COMPLETED|gres/gpu=1,node=1\n", i+1, name)
	}
	writeFiles(t, ".", map[string]string{
		"sacct.txt": sacct, "slurm.conf": "NodeName=g1 CPUs=64 RealMemory=512000 Gres=gpu:h100:8\n",
		// A GPU that the catalog lacks is named in a comment, and YAML ends a line at a carriage return too.
		"node.json": `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"nvidia.com/gpu.product": "zz\rseed: 7\r#"}}, "status": {"allocatable": {"cpu": "8", "memory": "64Gi", "nvidia.com/gpu": "8"}}}`,
	})
	mustRun(t, 0, "import", "slurm", "sacct.txt", "slurm.conf", "-o", "site")
	var summary struct{ Teams map[string]struct{} }
	if err := json.Unmarshal([]byte(mustRun(t, 0, "run", "site/scenario.yaml", "--no-report", "--json")), &summary); err != nil {
		t.Fatal(err)
	}
	if teams := slices.Sorted(maps.Keys(summary.Teams)); !slices.Equal(teams, slices.Sorted(slices.Values(names))) {
		t.Errorf("the teams are %q", teams)
	}
	for name, text := range readFiles(t, "site") {
		checkInert(t, name, text)
	}
	execute(t.Context(), cli.Policies(), "import", "kubernetes", "node.json", "-o", "odd")
	if text, err := os.ReadFile("odd/scenario.yaml"); err != nil || strings.Contains(string(text), "\r") {
		t.Errorf("%v: %q", err, text)
	}
}
