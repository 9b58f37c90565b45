package traces

import (
	"encoding/json"
	"errors"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
)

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

// phillyLog is the cluster_job_log that Microsoft published: JSON, with a list of attempts for each job.
var phillyLog = format{
	name:     "philly-log",
	storage:  tabular.JSONLines,
	fileName: "cluster_job_log",
	required: []string{"submitted_time", "attempts"},
	optional: []string{"jobid", "vc", "user"},
	unused:   []string{"status"},
	changes:  []string{"read each job's attempts as one run on the GPUs of the first, with its virtual cluster as its team"},
	bind:     bindPhillyLog,
}

type phillyAttempt struct {
	Start  string `json:"start_time"`
	End    string `json:"end_time"`
	Detail []struct {
		GPUs []string `json:"gpus"`
	} `json:"detail"`
}

func bindPhillyLog(l *loader) func() {
	id, team, submit, attempts := l.column("jobid"), l.column("vc"), l.column("submitted_time"), l.column("attempts")
	timeOf := func(text string) units.Time {
		if text == "" || text == "None" {
			return units.Unknown
		}
		at, err := l.parseTime(text)
		if err != nil {
			l.fail("attempts", "%.300s", err.Error())
		}
		return at
	}
	parseAttempts := func(text string) (list []phillyAttempt, err error) {
		if json.Unmarshal([]byte(text), &list) != nil {
			err = errors.New("it is not a list of attempts, each with a start_time, an end_time and a detail")
		}
		return list, err
	}
	return func() {
		job := Job{Submit: required(l, submit, l.parseTime), Start: units.Unknown, Limit: units.Unknown}
		var request Request
		for _, attempt := range optional(l, attempts, parseAttempts, nil) {
			start, end := timeOf(attempt.Start), timeOf(attempt.End)
			if job.Start == units.Unknown {
				job.Start = start
			}
			// An attempt with no end was still running when the log was taken, or its end was lost.
			if request.Unfinished = start != units.Unknown && end == units.Unknown; start == units.Unknown || end < start {
				continue
			}
			if job.Duration += end - start; request.GPUs == 0 {
				for _, server := range attempt.Detail {
					request.GPUs += units.Milli(len(server.GPUs)) * units.Whole
				}
			}
		}
		switch {
		case l.bad:
		case request.GPUs == 0:
			l.skip("no attempt has a start, an end and GPUs")
		case !job.inOrder():
			l.skip(outOfOrder)
		default:
			job.Request = l.indexRequest(&request, attempts)
			l.keep(job, optional(l, id, parseName, ""), optional(l, team, parseName, ""), "", "")
		}
	}
}
