package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
)

func TestExplainAgreesWithTheJobsTable(t *testing.T) {
	for _, example := range []string{"demo", "kueue"} {
		dir, scenario := t.TempDir(), []string{"--example", example, "--set", "workload.0.generate.span=4d"}
		if status, _, stderr := execute(t.Context(), cli.Policies(), append([]string{"run", "-o", dir, "--tables", "csv", "--no-report"}, scenario...)...); status != 0 {
			t.Fatal(stderr)
		}
		table, _ := os.ReadFile(filepath.Join(dir, "jobs.csv"))
		rows, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
		if err != nil || len(rows) < 500 {
			t.Fatal(len(rows), err)
		}
		for i := 1; i < len(rows); i += len(rows) / 15 {
			_, stdout, stderr := execute(t.Context(), cli.Policies(), append([]string{"explain", rows[i][0], "--json"}, scenario...)...)
			var life map[string]any
			if err := json.Unmarshal([]byte(stdout), &life); err != nil {
				t.Fatal(err, stderr)
			}
			for reason, wait := range life["wait_by_reason_s"].(map[string]any) {
				life["wait_"+reason+"_s"] = wait
			}
			for column, name := range rows[0] {
				var want any = rows[i][column]
				if _, isNumber := life[name].(float64); isNumber {
					want, _ = strconv.ParseFloat(rows[i][column], 64)
				}
				if life[name] != want && (life[name] != nil || want != "") {
					t.Errorf("%s: job %s has the %s %v, and %v in the table", example, rows[i][0], name, life[name], want)
				}
			}
		}
	}
}

func TestExplainSaysWhyKueueGaveAJobUp(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"queues.yaml":   cohortOf(map[string]int{"a": 16}),
		"jobs.csv":      "id,submit,duration,gpus,team\nfirst,0,1h,8,a\nsecond,60,1h,8,a\n",
		"scenario.yaml": "{fleet: [{nodes: 1, gpu: H100}], workload: [{trace: jobs.csv}], manifests: [queues.yaml], policy: {admission: kueue, scheduler: kube}}",
	})
	_, stdout, stderr := execute(t.Context(), cli.Policies(), "explain", filepath.Join(dir, "scenario.yaml"), "second",
		"--set", "manifests.Configuration.waitForPodsReady={timeout: 10m, requeuingStrategy: {backoffLimitCount: 1}}")
	if !strings.Contains(strings.Join(strings.Fields(stdout), " "), "failed at day 0 00:22:00, when its pods were not ready in time") {
		t.Errorf("it prints %s%s", stdout, stderr)
	}
}
