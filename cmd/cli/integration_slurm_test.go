//go:build integration

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/servers"
)

func TestIntegrationStudiesOnSlurm(t *testing.T) {
	t.Parallel()
	// The second variable would hide every job from a careless squeue.
	d := newDesk(t, "SLURM_CONF="+servers.Slurm(t, 2), "SQUEUE_PARTITION=other")
	slurm := func(program string, args ...string) []string {
		command := exec.Command(program, args...)
		command.Env = d.env[:len(d.env)-1]
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
		return strings.Fields(string(output))
	}
	tasks := func(states string) []string {
		return slurm("squeue", "--noheader", "--array", "--states="+states, "--format=%i")
	}
	t.Cleanup(func() {
		slurm("scancel", "--partition=main")
		d.await("the tasks to end", func() bool { return len(tasks("running,completing")) == 0 })
	})
	onSlurm := []string{"--on", "slurm", "--shards", "3", "--memory", "1Gi", "--queue", "main"}
	held := append(slices.Clone(onSlurm), "--sbatch=--hold", `--sbatch=--comment=it's "$(mine)" \ #1`)
	d.sweep("local").ends(0)

	// Ctrl-C cancels the array.
	c := d.sweep("slurm", held...)
	c.says("Submitted the job array")
	if comments := slurm("squeue", "--noheader", "--format=%k"); strings.Join(comments, " ") != `it's "$(mine)" \ #1` {
		t.Errorf("the comment reached Slurm as %q", comments)
	}
	d.check(c.Process.Signal(os.Interrupt))
	if c.ends(3, "Cancelled", "interrupted"); len(tasks("pending,running")) > 0 {
		t.Fatal("tasks outlive the interrupt")
	}

	// A client that is killed leaves its array, and the next one picks that up.
	c = d.sweep("slurm", held...)
	c.says("Submitted the job array")
	d.check(c.Process.Kill())
	c.ends(-1)
	c = d.sweep("slurm", onSlurm...)
	c.says("Picked up the job array")
	waiting := tasks("pending")
	if len(waiting) != 3 {
		t.Fatalf("the tasks are %q, want three", waiting)
	}

	// One task is killed half-way. It works from its own copy of the trace.
	trace := filepath.Join(d.dir, "jobs.csv")
	d.check(os.Rename(trace, trace+".away"))
	undo := d.snag("slurm")
	slurm("scontrol", "release", waiting[0])
	d.await("half of a shard", func() bool { return d.stored("slurm") == halfOfAShard })
	slurm("scancel", "--signal=KILL", "--full", waiting[0])
	d.await("the task to die", func() bool { return len(tasks("running,completing")) == 0 })
	undo()
	d.check(os.Rename(trace+".away", trace))
	slurm("scontrol", "release", strings.Join(waiting[1:], ","))
	c.ends(0, "Trying again: shard 0 (", "for shard 0.")
	d.same("runs.csv", "slurm", "local")
	d.same("sweep.json", "slurm", "local")
	if _, err := os.Stat(filepath.Join(d.dir, "slurm", ".rackcast", "batch")); err == nil || d.stored("slurm") != 60 {
		t.Errorf("the stage is left, or the store has %d runs and not 60", d.stored("slurm"))
	}

	// The other studies give the same too, from a scenario named by its absolute path.
	scenario := filepath.Join(d.dir, "study", "s.yaml")
	for name, flags := range map[string][]string{
		"compare": {"--vary", "fleet.gpu.nodes=4,6"},
		"gate":    {"--set", "fleet.gpu.nodes=9", "--require", "jobs.unfinished<=0"},
		"plan":    {"--vary", "fleet.gpu.nodes=8,9", "--require", "jobs.unfinished<=0"},
	} {
		args := slices.Concat([]string{name, scenario, "--replicates", "3", "--no-report"}, flags)
		d.start(append(args, "-o", "here")...).ends(0)
		d.start(append(args, "-o", "there/"+name, "--on", "slurm", "--shards", "2")...).ends(0, "Submitted")
		d.same(name+".json", "there/"+name, "here")
	}

	// A shard that keeps failing is reported with its log. Here its copy of the trace is gone.
	c = d.sweep("failed", append(held, "--retries", "0")...)
	c.says("Submitted the job array")
	inputs, _ := filepath.Glob(filepath.Join(d.dir, "failed", ".rackcast", "batch", "inputs-*"))
	d.check(os.Remove(filepath.Join(inputs[0], trace)))
	slurm("scontrol", "release", strings.Join(tasks("pending"), ","))
	c.ends(3, "3 of 3 shards did not finish: shard 0-2 (FAILED)", "/0.log", `there is no file "jobs.csv"`)
}
