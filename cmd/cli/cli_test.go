package cli_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rackcast": func() { cli.Main(cli.Policies()) }})
}

// TestScripts runs the stories in testdata. In them, `exits N command...` is exec with an exact status.
func TestScripts(t *testing.T) {
	exits := func(script *testscript.TestScript, _ bool, args []string) {
		status := 0
		if err := script.Exec(args[1], args[2:]...); err != nil {
			status = err.(interface{ ExitCode() int }).ExitCode() //nolint:errorlint // Exec does not wrap.
		}
		if strconv.Itoa(status) != args[0] {
			script.Fatalf("exit status %d, want %s", status, args[0])
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: os.Getenv("UPDATE") != "",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func execute(ctx context.Context, table policies.Table, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = cli.Execute(ctx, table, args, &out, &errs)
	return status, out.String(), errs.String()
}

// saboteur is a user's own scheduler, which does something at time zero and nothing else.
type saboteur func(sim.SchedulerControls)

func (saboteur) Watches() sim.ChangeKind         { return 0 }
func (saboteur) Notice(*sim.Cluster, sim.Change) {}
func (s saboteur) Act(c sim.SchedulerControls)   { s(c) }

func TestARunThatDiesHalfWayLeavesEarlierResultsWhole(t *testing.T) {
	dir := t.TempDir()
	args := []string{"run", "--no-report", "-o", dir, "--set", "horizon=3d"}
	if status, _, stderr := execute(t.Context(), cli.Policies(), args...); status != 0 {
		t.Fatal(stderr)
	}
	contents := func() (all string) {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range names {
			data, _ := os.ReadFile(name)
			all += name + string(data)
		}
		return all
	}
	before := contents()

	for want, sabotage := range map[string]func(sim.SchedulerControls, context.CancelFunc){
		"interrupted":                     func(_ sim.SchedulerControls, interrupt context.CancelFunc) { interrupt() },
		"the scheduler tried to wake":     func(c sim.SchedulerControls, _ context.CancelFunc) { c.WakeAt(-1) },
		"with seed 1, at 0s of simulated": func(sim.SchedulerControls, context.CancelFunc) { panic("oops") },
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		table := cli.Policies()
		table.Schedulers["mine"] = func(sim.Picker) sim.Scheduler {
			return saboteur(func(c sim.SchedulerControls) { sabotage(c, interrupt) })
		}
		status, stdout, stderr := execute(ctx, table, append(args, "--set", "policy.scheduler=mine")...)
		if interrupt(); status != 3 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("status %d with %q on stdout and %q on stderr; want 3 and %q", status, stdout, stderr, want)
		}
		if contents() != before {
			t.Errorf("%s: the earlier results changed", want)
		}
	}
}
