package traces

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
)

// swf is the Standard Workload Format of the Parallel Workloads Archive.
var swf = format{
	name:     "swf",
	storage:  tabular.SWF,
	required: []string{"job_number", "submit_time", "run_time", "allocated_processors"},
	optional: []string{"wait_time", "requested_processors", "requested_time", "status", "user", "group", "queue_number", "partition_number"},
	unused:   []string{"average_cpu_time", "used_memory", "requested_memory", "executable", "preceding_job", "think_time"},
	changes:  []string{"read processors as CPUs, with the group as the team and the requested time as the limit; memory and preceding jobs are left out"},
	bind:     bindSWF,
}

func bindSWF(l *loader) func() {
	id, status, group, queue, partition := l.column("job_number"), l.column("status"), l.column("group"), l.column("queue_number"), l.column("partition_number")
	submit, wait, run, limit := l.column("submit_time"), l.column("wait_time"), l.column("run_time"), l.column("requested_time")
	allocated, requested := l.column("allocated_processors"), l.column("requested_processors")
	zero, err := parseSpan(l.tag("UnixStartTime"))
	l.dated = err == nil && zero > 0
	// Some logs have other negative numbers than -1 for unknown.
	span := func(c column) units.Time {
		if strings.HasPrefix(l.text(c), "-") {
			return units.Unknown
		}
		return optional(l, c, parseSpan, units.Unknown)
	}
	count := func(c column) int64 {
		return max(0, optional(l, c, func(text string) (int64, error) { return parseWhole(text, maxCPU.Float()) }, 0))
	}
	uses := map[string]int{}
	return func() {
		job := Job{Submit: span(submit), Duration: span(run), Limit: span(limit), Start: span(wait)}
		processors := cmp.Or(count(allocated), count(requested))
		switch state := l.text(status); {
		case l.bad:
		case state == "2" || state == "3" || state == "4":
			l.skip("a part of a job that has a row of its own")
		case job.Submit == units.Unknown || job.Duration == units.Unknown:
			l.skip("the submission or the run time is unknown")
		case processors == 0:
			l.skip("the number of processors is unknown")
		default:
			if job.Submit < zero { // Otherwise the log already counts from 1970.
				job.Submit += zero
			}
			if job.Start != units.Unknown {
				job.Start += job.Submit
			}
			if job.Limit == 0 {
				job.Limit = units.Unknown
			}
			job.Request = l.indexRequest(&Request{CPU: units.Milli(processors) * units.Whole}, allocated)
			name := strings.Clone(optional(l, id, parseName, ""))
			if uses[name]++; uses[name] > 1 && name != "" { // A site's counter may wrap.
				name += "." + strconv.Itoa(uses[name])
			}
			l.keep(job, name, optional(l, group, parseName, ""), cmp.Or(optional(l, queue, parseName, ""), optional(l, partition, parseName, "")), "")
		}
	}
}
