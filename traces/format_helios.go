package traces

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

// helios is a cluster_log.csv of SenseTime's Helios traces.
var helios = format{
	name:     "helios",
	required: []string{"vc", "gpu_num", "node_num", "submit_time", "start_time", "end_time"},
	optional: []string{"job_id", "user", "cpu_num"},
	unused:   []string{"state", "duration", "queue"},
	changes:  []string{"read each job as running from start_time to end_time on node_num pods, with its virtual cluster as its team"},
	bind:     func(l *loader) func() { return bindHelios(l, l.column("vc")) },
}

// acme is Shanghai AI Lab's trace of Seren or Kalos, which follows Helios's layout. Kalos's duration includes the wait.
var acme = format{
	name:     "acme",
	required: []string{"type", "gpu_num", "node_num", "submit_time", "start_time", "end_time"},
	optional: []string{"job_id", "user", "cpu_num", "mem_per_pod_gb"},
	unused:   []string{"state", "duration", "queue", "gpu_time", "shared_mem_per_pod", "fail_time", "stop_time"},
	changes:  []string{"read each job as running from start_time to end_time on node_num pods, with its type as its team"},
	bind:     func(l *loader) func() { return bindHelios(l, l.column("type")) },
}

func bindHelios(l *loader, team column) func() {
	id, gpus, cpu, nodes, memory := l.column("job_id"), l.column("gpu_num"), l.column("cpu_num"), l.column("node_num"), l.column("mem_per_pod_gb")
	submit, start, end := l.column("submit_time"), l.column("start_time"), l.column("end_time")
	parseTime := l.parseTime
	return func() {
		if l.text(start) == "" || l.text(end) == "" {
			l.skip("never started or never ended, so the duration is unknown")
			return
		}
		job := Job{Submit: required(l, submit, parseTime), Start: required(l, start, parseTime), Limit: units.Unknown}
		if job.Duration = required(l, end, parseTime) - job.Start; !l.bad && !job.inOrder() {
			l.skip(outOfOrder)
			return
		}
		pods := optional(l, nodes, parseCount, 0)
		request := Request{GPUs: required(l, gpus, parseGPUs), CPU: optional(l, cpu, parseMilli, 0), Memory: optional(l, memory, gigabytes(max(pods, 1)), 0)}
		if pods > 0 && request.GPUs%(units.Milli(pods)*units.Whole) == 0 { // Otherwise it is cut into nodes.
			request.Pods = int32(pods)
		}
		job.Request = l.indexRequest(&request, gpus)
		l.keep(job, optional(l, id, parseName, ""), optional(l, team, parseName, ""), "", "")
	}
}

// A published trace cannot be mended, so such a row is counted where in a user's own it would be an error.
const outOfOrder = "its times are out of order"

func (j *Job) inOrder() bool {
	return j.Start >= j.Submit && j.Start-j.Submit <= units.MaxSpan && j.Duration >= 0 && j.Duration <= units.MaxSpan
}

// gigabytes returns a parser of GB that multiplies them.
func gigabytes(times int64) func(string) (units.Bytes, error) {
	return func(text string) (units.Bytes, error) {
		each, err := parseAmount(text)
		return units.Bytes(min(math.Round(each*1e9*float64(times)), 2*maxMemory)), err
	}
}
