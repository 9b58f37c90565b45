package results

// backlogGrows reports whether demand outran the fleet up to the last submission. The mean number
// of waiting jobs must rise through each quarter of that span, by half from the second to the
// fourth, and end large: a hundredth of all jobs, or more GPUs than the fleet has.
func backlogGrows(timeline []Interval, lastSubmit float64, jobs int) bool {
	const fewestJobs = 10
	var quarters [4]float64
	var last Interval
	for _, interval := range timeline {
		if interval.Start >= lastSubmit {
			break
		}
		last = interval
		for i := range quarters {
			from, to := lastSubmit*float64(i)/4, lastSubmit*float64(i+1)/4
			quarters[i] += interval.WaitingJobs * max(0, min(to, interval.End)-max(from, interval.Start))
		}
	}
	rises := quarters[0] <= quarters[1] && quarters[1] <= quarters[2] && quarters[2] < quarters[3] && quarters[3] >= 1.5*quarters[1]
	large := last.WaitingJobs >= fewestJobs && (last.WaitingJobs >= float64(jobs)/100 || last.WaitingGPUs > last.Capacity)
	return rises && large
}
