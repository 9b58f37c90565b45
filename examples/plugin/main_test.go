package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/sim/results"
)

func run(t *testing.T, plugins []cli.Plugin, flags ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	args := append([]string{"run", "scenario.yaml", "--json", "--no-report", "-o", t.TempDir()}, flags...)
	status = cli.Execute(t.Context(), cli.Policies(plugins...), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestThePluginRunsUpstreamRepeatsAndShortensWaits(t *testing.T) {
	summarize := func(flags ...string) (summary results.Summary, text string) {
		status, text, stderr := run(t, plugins, flags...)
		if err := json.Unmarshal([]byte(text), &summary); status != 0 || err != nil || summary.Jobs.Completed != 1000 {
			t.Fatalf("status %d, %v, %+v: %s", status, err, summary.Jobs, stderr)
		}
		return summary, text
	}
	stock, _ := summarize("--set", "manifests=[]")
	with, text := summarize()
	if !strings.Contains(text, "the fast engine does not model the plugin KeepWhole") {
		t.Errorf("the summary does not say why it ran upstream:\n%s", text)
	}
	if *with.Wait.Mean*5 > *stock.Wait.Mean {
		t.Errorf("jobs wait %v with the plugin and %v without", *with.Wait.Mean, *stock.Wait.Mean)
	}
	if _, again := summarize(); again != text {
		t.Error("a second run gave another summary")
	}
}

func TestTheStockProgramNamesThePluginThatItLacks(t *testing.T) {
	if status, _, stderr := run(t, nil); status != 2 || !strings.Contains(stderr, `scheduler.yaml:7`) || !strings.Contains(stderr, `plugin "KeepWhole"`) {
		t.Errorf("status %d: %s", status, stderr)
	}
}
