package traces

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

// Stats describes a trace as it stands, with no simulation.
type Stats struct {
	Group
	// Origin is the date of the first submission in RFC 3339, if the trace has dates.
	Origin string `json:"origin,omitempty"`
	// Span is the seconds from the first submission to the last.
	Span float64 `json:"span_s"`
	// PeakGPUs is the most held at once, if each job starts as recorded or else as soon as it is submitted.
	PeakGPUs float64 `json:"peak_gpus"`
	// RecordedStarts counts the jobs that have one. With none, PeakGPUs is demand, not use.
	RecordedStarts int `json:"recorded_starts"`
	// Sizes has an entry for each of results.SizeClasses that has jobs.
	Sizes map[string]Group `json:"sizes"`
	Teams map[string]Group `json:"teams"`
	// CPUOnly is nil unless some job asks for CPUs and no GPU.
	CPUOnly *CPUStats `json:"cpu_only,omitempty"`
}

// CPUStats describes the jobs that have no GPU, as Stats does the others.
type CPUStats struct {
	CPUHours float64       `json:"cpu_hours"`
	PeakCPUs float64       `json:"peak_cpus"`
	Waits    results.Waits `json:"wait_s"`
}

func describeCPUOnly(t *Table) *CPUStats {
	cpus, used := ofEachRequest(t, func(r *Request) units.Milli {
		if r.GPUs > 0 {
			return 0
		}
		return r.CPU
	})
	if !used {
		return nil
	}
	stats := CPUStats{PeakCPUs: peakOf(t, cpus).Float()}
	var waits []units.Time
	for i := range t.rows {
		if job := t.Job(i); t.requests[job.Request].GPUs == 0 {
			if stats.CPUHours += cpus[job.Request].Float() * job.Duration.Hours(); job.Start != units.Unknown {
				waits = append(waits, job.Start-job.Submit)
			}
		}
	}
	stats.Waits = distribution(waits)
	return &stats
}

// Group describes some jobs.
type Group struct {
	Jobs     int     `json:"jobs"`
	GPUJobs  int     `json:"gpu_jobs"`
	GPUHours float64 `json:"gpu_hours"`
	// Durations covers all the jobs, and Waits those with GPUs and a recorded start.
	Durations results.Waits `json:"duration_s"`
	Waits     results.Waits `json:"wait_s"`
}

// Describe sums up t.
func Describe(t *Table) Stats {
	gpus, _ := ofEachRequest(t, func(r *Request) units.Milli { return r.GPUs })
	stats := Stats{Span: t.span().Seconds(), PeakGPUs: peakOf(t, gpus).Float(), CPUOnly: describeCPUOnly(t), Sizes: map[string]Group{}, Teams: map[string]Group{}}
	if t.dated {
		stats.Origin = t.origin.Format(time.RFC3339Nano)
	}
	for i := range t.rows {
		if t.wait.at(i) >= 0 {
			stats.RecordedStarts++
		}
	}
	stats.Group = describeGroups(t, 1, func(Job) int { return 0 })[0]
	for i, group := range describeGroups(t, len(t.teams), func(job Job) int { return int(job.Team) }) {
		stats.Teams[t.teams[i]] = group
	}
	classes, _ := ofEachRequest(t, func(r *Request) int {
		return slices.IndexFunc(results.SizeClasses[:], func(class results.SizeClass) bool { return r.GPUs <= class.MostGPUs })
	})
	for i, group := range describeGroups(t, len(results.SizeClasses), func(job Job) int { return classes[job.Request] }) {
		if group.Jobs > 0 {
			stats.Sizes[results.SizeClasses[i].Name] = group
		}
	}
	return stats
}

func describeGroups(t *Table, count int, groupOf func(Job) int) []Group {
	groups := make([]Group, count)
	durations, waits := make([][]units.Time, count), make([][]units.Time, count)
	for i := range t.rows {
		job := t.Job(i)
		g := groupOf(job)
		groups[g].Jobs++
		durations[g] = append(durations[g], job.Duration)
		if gpus := t.requests[job.Request].GPUs; gpus > 0 {
			groups[g].GPUJobs++
			groups[g].GPUHours += gpus.Float() * job.Duration.Hours()
			if job.Start != units.Unknown {
				waits[g] = append(waits[g], job.Start-job.Submit)
			}
		}
	}
	for g := range groups {
		groups[g].Durations, groups[g].Waits = distribution(durations[g]), distribution(waits[g])
	}
	return groups
}

// distribution sorts spans and returns their nearest-rank percentiles.
func distribution(spans []units.Time) results.Waits {
	n := len(spans)
	if n == 0 {
		return results.Waits{}
	}
	slices.Sort(spans)
	sum := 0.0
	for _, span := range spans {
		sum += span.Seconds()
	}
	rank := func(percent int) *float64 { return new(spans[(percent*n+99)/100-1].Seconds()) }
	return results.Waits{Count: n, Mean: new(sum / float64(n)), P50: rank(50), P95: rank(95), P99: rank(99), Max: rank(100)}
}

// peakOf returns the most that jobs hold at once, given what each request does.
func peakOf(t *Table, amounts []units.Milli) units.Milli {
	type change struct {
		at     units.Time
		amount units.Milli
	}
	changes := make([]change, 0, 2*t.rows)
	for i := range t.rows {
		job := t.Job(i)
		start, amount := max(job.Submit, job.Start), amounts[job.Request]
		changes = append(changes, change{start, amount}, change{start + job.Duration, -amount})
	}
	// Ends come before starts, so a job of no length never counts.
	slices.SortFunc(changes, func(a, b change) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Compare(a.amount, b.amount)
	})
	var held, peak units.Milli
	for _, c := range changes {
		held += c.amount
		peak = max(peak, held)
	}
	return peak
}
