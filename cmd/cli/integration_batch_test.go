//go:build integration

package cli_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// desk is a user's folder, with a scenario whose files are spread about it. Its name tests the quoting.
type desk struct {
	*testing.T
	dir string
	env []string
}

func newDesk(t *testing.T, env ...string) *desk {
	d := &desk{t, filepath.Join(t.TempDir(), `a b'c"d $(e) #f;%j`), append(os.Environ(), env...)}
	for name, text := range map[string]string{
		"study/s.yaml":                     "fleet: [{name: gpu, nodes: 4, gpu: H100, price: 30}]\nworkload: [{trace: ../jobs.csv}]\nmanifests: [cluster]\npolicy: {scheduler: backfill}\n",
		"study/cluster/urgent.yaml":        "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: urgent}\nvalue: 9\n",
		"study/cluster/kustomization.yaml": "resources: [urgent.yaml]\n",
	} {
		path := filepath.Join(d.dir, name)
		d.check(os.MkdirAll(filepath.Dir(path), 0o777))
		d.check(os.WriteFile(path, []byte(text), 0o666))
	}
	d.start("trace", "generate", "--set", "jobs=2000", "--gpus", "32", "-o", "jobs.csv").ends(0)
	return d
}

func (d *desk) check(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

var sweepOfDesk = []string{"sweep", "study/s.yaml", "--vary", "fleet.gpu.nodes=4..9", "--replicates", "10", "--tables", "csv", "--no-report"}

// client is a running rackcast.
type client struct {
	*desk
	*exec.Cmd
	mutex  sync.Mutex
	output bytes.Buffer
}

func (c *client) Write(text []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.output.Write(text)
}

func (c *client) said() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.output.String()
}

func (d *desk) start(args ...string) *client {
	c := &client{desk: d, Cmd: exec.CommandContext(d.Context(), "rackcast", args...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = d.dir, d.env, c, c
	d.check(c.Start())
	return c
}

func (d *desk) sweep(output string, flags ...string) *client {
	return d.start(slices.Concat(sweepOfDesk, []string{"-o", output}, flags)...)
}

// ends waits for an exit status, and expects some texts in the output.
func (c *client) ends(status int, texts ...string) {
	c.Helper()
	_ = c.Wait() // The status tells.
	if got := c.ProcessState.ExitCode(); got != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(c.said(), text) }) {
		c.Fatalf("%q: status %d, want %d and %q:\n%s", c.Args, got, status, texts, c.said())
	}
}

func (d *desk) await(what string, holds func() bool) {
	d.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatal("gave up waiting for ", what)
		}
	}
}

func (c *client) says(text string) {
	c.Helper()
	c.await(text, func() bool {
		if strings.Contains(c.said(), "rackcast: ") {
			c.Fatal(c.said())
		}
		return strings.Contains(c.said(), text)
	})
}

// stored counts the runs in an output folder's store.
func (d *desk) stored(output string) int {
	runs, err := filepath.Glob(filepath.Join(d.dir, output, ".rackcast", "runs", "*", "*.json"))
	d.check(err)
	return len(slices.DeleteFunc(runs, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	}))
}

// halfOfAShard is how many runs one of three shards stores before it meets a snag.
const halfOfAShard = 10

// snag stops each shard of a sweep half-way, until it is undone. It puts pipes in the store for the runs of one replicate, which it knows from the local sweep.
func (d *desk) snag(output string) (undo func()) {
	local := filepath.Join(d.dir, "local")
	runs, _ := filepath.Glob(filepath.Join(local, ".rackcast", "runs", "*", "*.json"))
	var pipes []string
	for _, path := range runs {
		if strings.Contains(textOf(d.T, path), `"replicate":5,`) {
			pipe := filepath.Join(d.dir, output, strings.TrimPrefix(path, local))
			d.check(errors.Join(os.MkdirAll(filepath.Dir(pipe), 0o777), syscall.Mkfifo(pipe, 0o666)))
			pipes = append(pipes, pipe)
		}
	}
	return func() {
		for _, pipe := range pipes {
			if err := os.Remove(pipe); err != nil {
				d.Error(err)
			}
		}
	}
}

// same expects a file to be the same in two output folders.
func (d *desk) same(name, output, other string) {
	d.Helper()
	if text := textOf(d.T, d.dir, output, name); len(text) < 500 || text != textOf(d.T, d.dir, other, name) {
		d.Errorf("%s differs between %s and %s, or is too short to tell:\n%.1000s", name, output, other, text)
	}
}
