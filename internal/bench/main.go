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
	only    = flag.String("only", "", "a regular expression for the policies to time")
	repeats = flag.Int("repeats", 3, "runs of each case, of which the median is shown")
)

// workload is a built-in example, resized.
type workload struct {
	example     string
	nodes, jobs int
	// allowance multiplies each policy's target. Zero means that there is none.
	allowance float64
}

var (
	workloads = []workload{
		{"steady", 1000, 100_000, 0},
		{"steady", 1000, 1_000_000, 1},
		{"backlog", 1000, 200_000, 4},
		{"steady", 12_500, 1_000_000, 2},
		{"backlog", 12_500, 200_000, 8},
	}
	largest = workload{"steady", 1000, 10_000_000, 1}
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
	fmt.Fprintln(b.table, "Workload\tNodes\tJobs\tPolicy\tJobs/s\tOf floor\tTarget\tMiB\tPeak backlog\tEvictions\t")
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(policies), func(p policy) bool { return !pattern.MatchString(p.name) })
	withFIFO := pattern.MatchString(policies[0].name)
	for _, w := range workloads {
		ours, err := b.timeWorkload(w, chosen)
		if err == nil && withFIFO && *peer != "" && w.example == "steady" && w.nodes == 1000 {
			err = b.timePeer(w, ours[0])
		}
		if err != nil {
			return err
		}
	}
	if withFIFO {
		if _, err := b.timeWorkload(largest, policies[:1]); err != nil {
			return err
		}
	}
	for _, p := range chosen {
		if p.beside.jobs > 0 {
			err = errors.Join(err, b.timeUpstream(p))
		}
	}
	return err
}

// timeUpstream times a policy's two engines on one trace.
func (b *bench) timeUpstream(p policy) error {
	beside := p.beside
	ours, err := b.timeWorkload(beside, []policy{p})
	if err != nil {
		return err
	}
	run, err := execute(*program, append(b.arguments(beside, p), "--set=policy.engine=upstream")...)
	if err == nil {
		b.printRival(beside, p.name+" upstream", run, ours[0])
	}
	return err
}

func (b *bench) arguments(w workload, p policy) []string {
	arguments := []string{"run", b.scenario(), "--no-report", "--json", "-o", filepath.Join(b.dir, "results")}
	for _, setting := range append(p.settings(w), w.size(), "workload=[{trace: jobs.csv}]") {
		arguments = append(arguments, "--set="+setting)
	}
	return arguments
}

func (w workload) size() string { return fmt.Sprint("fleet.h100.nodes=", w.nodes) }

func (b *bench) scenario() string { return filepath.Join(b.dir, "scenario.yaml") }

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

// timeWorkload writes a workload as CSV and replays it under each policy. It returns their rates.
func (b *bench) timeWorkload(w workload, policies []policy) (rates []float64, err error) {
	scenario, nodes := b.scenario(), "--set="+w.size()
	if _, err := execute(*program, "init", "--force", "--example", w.example, scenario); err != nil {
		return nil, err
	}
	if _, err := execute(*program, "trace", "convert", "--force", scenario, b.trace(), nodes, fmt.Sprintf("--set=workload.0.generate.jobs=%d", w.jobs)); err != nil {
		return nil, err
	}
	for _, p := range policies {
		run, err := median(*program, b.arguments(w, p)...)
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
		if divisor := w.allowance * p.target; b.floorRate > 0 && divisor > 0 {
			target = fmt.Sprintf("F/%.0f %s", divisor, verdict(rate >= b.floorRate/divisor))
		}
		if w == largest {
			memory += fmt.Sprintf(" of %d %s", mostMiB, verdict(run.mib <= mostMiB))
		}
		fmt.Fprintf(b.table, "%s\t%d\t%d\t%s\t%.0f\t%s\t%s\t%s\t%d\t%d\t\n",
			w.example, w.nodes, w.jobs, p.name, rate, share, target, memory, summary.Backlog.PeakJobs, summary.Jobs.Evictions)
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
	if err == nil {
		b.printRival(w, "the peer", run, ours)
	}
	return err
}

func (b *bench) printRival(w workload, name string, run timedRun, ours float64) {
	rate := float64(w.jobs) / run.wall.Seconds()
	fmt.Fprintf(b.table, "%s\t%d\t%d\t%s\t%.0f\t\t%.0fx slower\t%d\t\t\t\n", w.example, w.nodes, w.jobs, name, rate, ours/rate, run.mib)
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
