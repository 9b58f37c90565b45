// Command bench prints the speed table of docs/speed.md. It times the built
// program as a user would run it: the whole process, CSV in and tables out.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"text/tabwriter"
	"time"
)

var (
	program = flag.String("rackcast", "bin/rackcast", "the program to time")
	floor   = flag.String("floor", "", "a program that prints the floor's rate as 'N jobs/s'")
	peer    = flag.String("peer", "", "a program that replays the CSV trace named by its argument on 1,000 nodes of 8 GPUs")
	repeats = flag.Int("repeats", 5, "runs of each case, of which the median is shown")
)

// workload is a built-in example, resized.
type workload struct {
	example     string
	nodes, jobs int
	// target is the divisor of the floor's rate that a run must reach, or zero.
	target float64
}

var (
	workloads = []workload{
		{"steady", 1000, 100_000, 0},
		{"steady", 1000, 1_000_000, 15},
		{"backlog", 1000, 200_000, 60},
		{"steady", 12_500, 1_000_000, 30},
		{"backlog", 12_500, 200_000, 120},
	}
	largest    = workload{"steady", 1000, 10_000_000, 15}
	schedulers = []string{"fifo", "backfill", "sjf", "kube"}
	// allowance multiplies a workload's target for the policies that have more to do than fifo.
	allowance = map[string]float64{"kube": 40.0 / 15}
)

const mostMiB = 1024

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "rackcast-bench")
	if err == nil {
		b := &bench{dir: dir, table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)}
		err = errors.Join(b.all(), b.table.Flush(), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	dir       string
	table     *tabwriter.Writer
	floorRate float64
}

func (b *bench) all() error {
	if err := b.timeFloor(); err != nil {
		return err
	}
	fmt.Fprintln(b.table, "Workload\tNodes\tJobs\tScheduler\tJobs/s\tOf floor\tTarget\tMiB\tPeak backlog\tEvictions\t")
	for _, w := range workloads {
		ours, err := b.timeWorkload(w, schedulers)
		if err == nil && *peer != "" && w.example == "steady" && w.nodes == 1000 {
			err = b.timePeer(w, ours[0])
		}
		if err != nil {
			return err
		}
	}
	_, err := b.timeWorkload(largest, schedulers[:1])
	return err
}

func (b *bench) timeFloor() error {
	if *floor == "" {
		fmt.Println("No floor was given, so targets are not checked: see docs/speed.md.")
		return nil
	}
	rates := make([]float64, *repeats)
	for i := range rates {
		run, err := execute(*floor)
		if err != nil {
			return err
		}
		match := regexp.MustCompile(`(\d+) jobs/s`).FindSubmatch(run.output)
		if match == nil {
			return fmt.Errorf("%s printed no rate", *floor)
		}
		rates[i], _ = strconv.ParseFloat(string(match[1]), 64) // The pattern admits only digits.
	}
	slices.Sort(rates)
	b.floorRate = rates[len(rates)/2]
	fmt.Printf("Floor: F = %.0f jobs/s\n\n", b.floorRate)
	return nil
}

func (b *bench) trace() string { return filepath.Join(b.dir, "jobs.csv") }

// timeWorkload writes a workload as CSV and replays it under each scheduler. It returns their rates.
func (b *bench) timeWorkload(w workload, schedulers []string) (rates []float64, err error) {
	scenario, nodes := filepath.Join(b.dir, "scenario.yaml"), fmt.Sprintf("--set=fleet.h100.nodes=%d", w.nodes)
	if _, err := execute(*program, "init", "--force", "--example", w.example, scenario); err != nil {
		return nil, err
	}
	if _, err := execute(*program, "trace", "convert", "--force", scenario, b.trace(), nodes, fmt.Sprintf("--set=workload.0.generate.jobs=%d", w.jobs)); err != nil {
		return nil, err
	}
	for _, scheduler := range schedulers {
		run, err := median(*program, "run", scenario, nodes, "--set=workload=[{trace: jobs.csv}]", "--set=policy.scheduler="+scheduler,
			"--set=policy.gangs=all-or-nothing", "--no-report", "--json", "-o", filepath.Join(b.dir, "results"))
		if err != nil {
			return nil, err
		}
		var summary struct {
			Jobs    struct{ Completed, Evictions int }
			Backlog struct {
				PeakJobs int `json:"peak_jobs"`
			}
		}
		if err := json.Unmarshal(run.output, &summary); err != nil {
			return nil, err
		}
		rate := float64(summary.Jobs.Completed) / run.wall.Seconds()
		rates = append(rates, rate)
		share, target, memory := "-", "-", strconv.FormatInt(run.mib, 10)
		if b.floorRate > 0 {
			share = fmt.Sprintf("F/%.1f", b.floorRate/rate)
		}
		if divisor := w.target * max(1, allowance[scheduler]); b.floorRate > 0 && divisor > 0 {
			target = fmt.Sprintf("F/%.0f %s", divisor, verdict(rate >= b.floorRate/divisor))
		}
		if w == largest {
			memory += fmt.Sprintf(" of %d %s", mostMiB, verdict(run.mib <= mostMiB))
		}
		fmt.Fprintf(b.table, "%s\t%d\t%d\t%s\t%.0f\t%s\t%s\t%s\t%d\t%d\t\n",
			w.example, w.nodes, w.jobs, scheduler, rate, share, target, memory, summary.Backlog.PeakJobs, summary.Jobs.Evictions)
	}
	return rates, nil
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// timePeer replays the trace that was written last.
func (b *bench) timePeer(w workload, ours float64) error {
	run, err := execute(*peer, b.trace())
	if err != nil {
		return err
	}
	rate := float64(w.jobs) / run.wall.Seconds()
	fmt.Fprintf(b.table, "%s\t%d\t%d\tthe peer\t%.0f\t\t%.0fx slower\t%d\t\t\t\n", w.example, w.nodes, w.jobs, rate, ours/rate, run.mib)
	return nil
}

type timedRun struct {
	output []byte
	wall   time.Duration
	mib    int64 // Peak resident memory.
}

func execute(name string, args ...string) (timedRun, error) {
	command, start := exec.Command(name, args...), time.Now()
	output, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return timedRun{}, fmt.Errorf("%v: %w\n%s", command, err, failure.Stderr)
	} else if err != nil {
		return timedRun{}, err
	}
	mib := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	if runtime.GOOS == "darwin" { // It counts bytes where Linux counts KiB.
		mib >>= 10
	}
	return timedRun{output, time.Since(start), mib}, nil
}

// median returns the run of median time, with the most memory that any took.
func median(name string, args ...string) (timedRun, error) {
	runs, mib := make([]timedRun, *repeats), int64(0)
	for i := range runs {
		var err error
		if runs[i], err = execute(name, args...); err != nil {
			return timedRun{}, err
		}
		mib = max(mib, runs[i].mib)
	}
	slices.SortFunc(runs, func(a, b timedRun) int { return int(a.wall - b.wall) })
	middle := runs[len(runs)/2]
	middle.mib = mib
	return middle, nil
}
