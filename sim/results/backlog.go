package results

import "math"

// backlogGrows reports whether demand outran the fleet up to the last submission. The mean number
// of waiting jobs must rise by half from the first half of that span to the second. It must not
// clear during the last quarter, as it does between bursts, nor have mostly cleared by the end.
// And it must end large: a hundredth of all jobs, or ten times the GPUs that the fleet has.
func backlogGrows(timeline []Interval, lastSubmit float64, jobs int) bool {
	const fewestJobs = 10
	var means [4]float64
	var last Interval
	quarter, lowest := lastSubmit/4, math.Inf(1)
	for _, interval := range timeline {
		if interval.Start >= lastSubmit {
			break
		}
		for i := range means {
			overlap := min(quarter*float64(i+1), interval.End) - max(quarter*float64(i), interval.Start)
			means[i] += interval.WaitingJobs * max(0, overlap) / quarter
		}
		if last = interval; interval.End > 3*quarter {
			lowest = min(lowest, interval.WaitingJobs)
		}
	}
	rises := means[2]+means[3] >= 1.5*(means[0]+means[1])
	lasts := lowest >= means[3]/10 && last.WaitingJobs >= means[3]/2
	large := last.WaitingJobs >= fewestJobs && (last.WaitingJobs >= float64(jobs)/100 || last.WaitingGPUs > 10*last.Capacity)
	return rises && lasts && large
}
