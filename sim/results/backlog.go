package results

import "math"

// backlogGrows reports whether demand outran the fleet up to the last submission. The mean number
// of waiting jobs must rise through each quarter of that span, and by half from the second to the
// fourth. It must not clear during the fourth, as it does between bursts. And it must end large:
// a hundredth of all jobs, or more GPUs than the fleet has.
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
	rises := means[0] <= means[1] && means[1] <= means[2] && means[2] < means[3] && means[3] >= 1.5*means[1]
	lasts := lowest >= means[3]/10
	large := last.WaitingJobs >= fewestJobs && (last.WaitingJobs >= float64(jobs)/100 || last.WaitingGPUs > last.Capacity)
	return rises && lasts && large
}
