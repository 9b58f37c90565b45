package traces

import (
	"strings"

	"github.com/rackcast/rackcast/models/units"
)

// ThetaGPU was made of DGX A100 nodes. The log's gpu_num counts nodes, not GPUs.
const thetaNodeGPUs = 8 * units.Whole

// alcf is the job log of Argonne's ThetaGPU, as DIR-LAB's Lumos converted it.
var alcf = format{
	name:     "alcf",
	required: []string{"submit_time", "wait_time", "run_time", "node_num"},
	optional: []string{"job", "project", "wall_time", "gpu_num", "user"},
	unused:   []string{"state", "cpu_num", "node_hour", "new_status"},
	changes: []string{
		"read each job as node_num pods of 8 GPUs, with project as its team, wall_time as its limit and its start as recorded; " +
			"a one-node job limited to an hour may really have held one GPU",
	},
	bind: bindALCF,
}

func bindALCF(l *loader) func() {
	id, project, nodes, gpuNodes := l.column("job"), l.column("project"), l.column("node_num"), l.column("gpu_num")
	submit, wait, run, wall := l.column("submit_time"), l.column("wait_time"), l.column("run_time"), l.column("wall_time")
	return func() {
		job := Job{Submit: required(l, submit, l.parseTime), Duration: required(l, run, parseSpan), Limit: optional(l, wall, parseSpan, units.Unknown)}
		job.Start = job.Submit + required(l, wait, parseSpan)
		pods := required(l, nodes, parsePods)
		if optional(l, gpuNodes, parseCount, int64(pods)) != int64(pods) {
			l.fail("gpu_num", "it differs from node_num, so this is not ThetaGPU's log and its nodes may not have 8 GPUs")
		}
		job.Request = l.indexRequest(&Request{GPUs: units.Milli(pods) * thetaNodeGPUs, Pods: pods}, nodes)
		l.keepOf(optional(l, l.users, parseALCFName, ""), job, strings.TrimSuffix(optional(l, id, parseName, ""), ".0"), optional(l, project, parseALCFName, ""), "", "")
	}
}

// parseALCFName reads a hashed name, which is 0 if none was recorded.
func parseALCFName(text string) (string, error) {
	if text = strings.TrimSuffix(text, ".0"); text == "0" {
		return "", nil
	}
	return parseName(text)
}
