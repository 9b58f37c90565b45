package traces

import "github.com/rackcast/rackcast/models/units"

// philly is Microsoft's Philly trace, in the flat form that Pollux and ElasticFlow use.
var philly = format{
	name:     "philly",
	required: []string{"timestamp", "duration", "num_gpus"},
	optional: []string{"cluster"},
	unused:   []string{"gpu_time"},
	changes:  []string{"read each virtual cluster as a team"},
	bind: func(l *loader) func() {
		submit, duration, gpus, cluster := l.column("timestamp"), l.column("duration"), l.column("num_gpus"), l.column("cluster")
		return func() {
			job := Job{Submit: required(l, submit, l.parseTime), Duration: required(l, duration, parseSpan), Limit: units.Unknown, Start: units.Unknown}
			job.Request = l.indexRequest(&Request{GPUs: required(l, gpus, parseGPUs)}, gpus)
			l.keep(job, "", optional(l, cluster, parseName, ""), "", "")
		}
	},
}
