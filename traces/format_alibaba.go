package traces

import "github.com/rackcast/rackcast/models/units"

// alibaba2023 is a pod list of Alibaba's cluster-trace-gpu-v2023.
var alibaba2023 = format{
	name:        "alibaba-2023",
	required:    []string{"cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "creation_time", "deletion_time", "scheduled_time"},
	optional:    []string{"name", "gpu_spec", "qos"},
	unused:      []string{"pod_phase"},
	whyRequired: ", and a pod list with no times cannot be replayed; pack takes one",
	changes:     []string{"read each pod as a job that runs from scheduled_time to deletion_time, with its qos class as its team"},
	bind:        bindAlibaba,
	timeless: &format{
		name: "alibaba-2023", required: []string{"cpu_milli", "memory_mib", "num_gpu", "gpu_milli"}, optional: []string{"name", "gpu_spec", "qos"},
		unused: []string{"pod_phase", "creation_time", "deletion_time", "scheduled_time"},
		bind: func(l *loader) func() {
			keep := bindAlibabaPod(l)
			return func() { keep(Job{Start: units.Unknown, Limit: units.Unknown}) }
		},
	},
}

func bindAlibaba(l *loader) func() {
	keep := bindAlibabaPod(l)
	created, scheduled, deleted := l.column("creation_time"), l.column("scheduled_time"), l.column("deletion_time")
	return func() {
		if l.text(scheduled) == "" {
			l.skip("never scheduled, so the duration is unknown")
			return
		}
		job := Job{Submit: required(l, created, parseSpan), Start: required(l, scheduled, parseSpan), Limit: units.Unknown}
		if job.Duration = required(l, deleted, parseSpan) - job.Start; job.Duration < 0 {
			l.fail("deletion_time", "it is before scheduled_time")
		}
		if job.Start < job.Submit {
			l.fail("scheduled_time", "it is before creation_time")
		}
		keep(job)
	}
}

func bindAlibabaPod(l *loader) func(Job) {
	name, qos, types := l.column("name"), l.column("qos"), l.column("gpu_spec")
	cpu, memory, gpus, share := l.column("cpu_milli"), l.column("memory_mib"), l.column("num_gpu"), l.column("gpu_milli")
	return func(job Job) {
		job.Request = l.indexRequest(&Request{
			GPUs:     units.Milli(required(l, gpus, parseCount) * required(l, share, parseCount)),
			CPU:      units.Milli(optional(l, cpu, parseCount, 0)),
			Memory:   units.Bytes(optional(l, memory, parseCount, 0)) * units.MiB,
			Pods:     1,
			GPUTypes: optional(l, types, parseAlternatives, nil),
		}, gpus)
		l.keep(job, optional(l, name, parseName, ""), optional(l, qos, parseName, ""), "", "")
	}
}
