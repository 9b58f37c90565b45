package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
)

// withSystems adds two systems whose upstream engine takes the first node. So does the fast engine of one.
func withSystems() policies.Table {
	table := cli.Policies()
	table.SchedulerSystems = map[string]policies.System[sim.Scheduler]{}
	for name, pick := range map[string]sim.Picker{"faithful": (*sim.Space).First, "wayward": (*sim.Space).Emptiest} {
		table.SchedulerSystems[name] = policies.System[sim.Scheduler]{Upstream: "Toy v1", Prepare: func(*policies.Setting) (*policies.Plan[sim.Scheduler], error) {
			return &policies.Plan[sim.Scheduler]{
				Fast: func() sim.Scheduler { return classic.FIFO(pick) }, Upstream: func() sim.Scheduler { return classic.FIFO((*sim.Space).First) },
			}, nil
		}}
	}
	return table
}

func TestVerifySharesAFolderWithARunAndExitsByItsVerdict(t *testing.T) {
	dir := t.TempDir()
	expect := func(wantStatus int, want string, args ...string) string {
		t.Helper()
		status, stdout, stderr := execute(t.Context(), withSystems(), args...)
		if status != wantStatus || !strings.Contains(stdout+stderr, want) {
			t.Fatalf("%v: status %d with\n%s%s\nwant %d and %q", args, status, stdout, stderr, wantStatus, want)
		}
		return stdout
	}
	under := func(command, scheduler string, flags ...string) []string {
		return append([]string{command, "-o", dir, "--set", "horizon=3d", "--set", "policy.scheduler=" + scheduler}, flags...)
	}
	read := func(name string) string {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}

	summary := expect(0, `"upstream": "Toy v1"`, under("run", "faithful", "--no-report", "--json")...)
	expect(0, "the engines agree", under("verify", "faithful")...)
	expect(1, "They part at decision", under("verify", "wayward", "--from", "0s")...)
	printed := expect(1, `"verdict": "different"`, under("verify", "wayward", "--span", "1d", "--json")...)
	expect(2, "nothing to verify", under("verify", "fifo")...)
	expect(2, "--span: must be more than zero", under("verify", "faithful", "--span", "0s")...)
	expect(2, `--budget: "soon" is not a duration`, under("verify", "faithful", "--budget", "soon")...)
	expect(2, "--from: the run is over", under("verify", "faithful", "--from", "9y")...)
	if read("summary.json") != summary {
		t.Error("verify changed the run's summary")
	}
	expect(0, "Scheduler: faithful, on the fast engine, a model of Toy v1.", "report", dir)
	expect(0, "under fifo", under("run", "fifo", "--no-report")...)
	if read("verify.json") != printed {
		t.Error("verify.json is not what was printed")
	}

	expect(0, "wayward: Toy v1\n", "version")
	expect(0, "is valid: faithful.\nScheduler: faithful, on the upstream engine, Toy v1.\n",
		"validate", "--set", "policy.scheduler=faithful", "--set", "policy.engine=upstream")
}
