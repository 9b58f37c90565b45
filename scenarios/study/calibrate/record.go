package calibrate

import (
	"cmp"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

const (
	fewestJobs = 10
	// With so many GPU jobs, those are compared even if most jobs have no GPU.
	enoughGPUJobs = 100
	mostPeriods   = 40
)

// record is what really happened to the jobs that are compared.
type record struct {
	resource string
	capacity units.Milli
	// jobs are in order of submission. Those from split on are held out, which is those submitted from splitAt on.
	jobs    []job
	waits   []units.Time
	split   int
	splitAt units.Time
	// period is the length of one. splitAt is the start of one.
	period units.Time
	// held counts the jobs that are not compared too.
	held                      steps
	unrecorded, unschedulable int
}

type job struct {
	row    int
	submit units.Time
	size   units.Milli
}

func newRecord(s *scenarios.Scenario, split string) (*record, error) {
	r := &record{resource: "GPU"}
	started, withGPUs := 0, 0
	for i := range s.Jobs.Len() {
		if job := s.Jobs.Job(i); job.Start != units.Unknown {
			if started++; s.Jobs.Requests()[job.Request].GPUs > 0 {
				withGPUs++
			}
		}
	}
	if started == 0 {
		return nil, problem.Newf("no job of the workload has a recorded start, so there are no waits to compare with; a trace needs a start column")
	}
	if withGPUs < enoughGPUJobs && 2*withGPUs < started {
		r.resource = "CPU"
	}
	for i := range s.Fleet.Pools {
		pool := &s.Fleet.Pools[i]
		r.capacity += r.amount(pool.Node.GPU, pool.Node.CPU) * units.Milli(pool.MostNodes())
	}
	workload := s.Workload(sim.NewShapes(&s.Fleet))
	for i := 0; i < s.Jobs.Len() && (s.Horizon == 0 || s.Jobs.Submit(i) < s.Horizon); i++ {
		row, fits := s.Jobs.Job(i), workload.Job(i).Shape != nil
		size := r.sizeOf(s.Jobs, &row)
		if row.Start != units.Unknown {
			r.held.add(row.Start, row.Start+row.Duration, size)
		}
		switch {
		case row.Submit < s.Warmup || size == 0 && r.resource == "GPU":
		case row.Start == units.Unknown:
			r.unrecorded++
		case !fits:
			r.unschedulable++
		default:
			r.jobs, r.waits = append(r.jobs, job{i, row.Submit, size}), append(r.waits, row.Start-row.Submit)
		}
	}
	r.held.seal()
	return r, r.splitBy(cmp.Or(split, "0.5"), s.Jobs)
}

func (r *record) amount(gpus, cpu units.Milli) units.Milli {
	if r.resource == "GPU" {
		return gpus
	}
	return cpu
}

func (r *record) sizeOf(table *traces.Table, job *traces.Job) units.Milli {
	request := &table.Requests()[job.Request]
	return r.amount(request.GPUs, request.CPU)
}

func (r *record) splitBy(text string, table *traces.Table) error {
	if len(r.jobs) < 2*fewestJobs {
		return problem.Newf("only %d jobs have a recorded start and fit the fleet, and %d do not fit; calibrating takes at least %d", len(r.jobs), r.unschedulable, 2*fewestJobs)
	}
	fail := func(message string) error { return problem.Problem{Field: "--split", Message: message} }
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if origin, dated := table.Origin(); err != nil {
		at, isDate, err := traces.ParseInstant(text, cmp.Or(origin.Location(), time.UTC))
		switch r.splitAt = at; {
		case err != nil:
			return fail(err.Error())
		case isDate && !dated:
			return fail("the trace has no dates; give a share of the jobs such as 0.5, or an offset such as 30d")
		case isDate:
			r.splitAt -= units.Time(origin.UnixMicro())
		}
	} else if share > 0 && share < 1 {
		r.splitAt = r.jobs[int(share*float64(len(r.jobs)))].submit
	} else {
		return fail(text + " is not a share of the jobs between 0 and 1; an offset needs a unit, as in 30d")
	}
	r.split = sort.Search(len(r.jobs), func(i int) bool { return r.jobs[i].submit >= r.splitAt })
	if min(r.split, len(r.jobs)-r.split) < fewestJobs {
		return fail(text + " leaves " + strconv.Itoa(r.split) + " jobs to fit on and " + strconv.Itoa(len(r.jobs)-r.split) + " to hold out; each part needs " + strconv.Itoa(fewestJobs))
	}
	span := r.end() - r.jobs[0].submit
	for _, r.period = range []units.Time{units.Minute, 10 * units.Minute, units.Hour, 6 * units.Hour, units.Day, 2 * units.Day, units.Week} {
		if span <= (mostPeriods+mostPeriods/2)*r.period {
			return nil
		}
	}
	r.period = (span/mostPeriods/units.Week + 1) * units.Week
	return nil
}

// end is just after the last submission.
func (r *record) end() units.Time { return r.jobs[len(r.jobs)-1].submit + 1 }

// periods returns the index of the first job of each period that has any, within some jobs, and then their end.
func (r *record) periods(from, to int) (bounds []int) {
	for i := from; i < to; i++ {
		if i == from || r.periodStart(r.jobs[i].submit) != r.periodStart(r.jobs[i-1].submit) {
			bounds = append(bounds, i)
		}
	}
	return append(bounds, to)
}

func (r *record) periodStart(at units.Time) units.Time {
	return at - ((at-r.splitAt)%r.period+r.period)%r.period
}
