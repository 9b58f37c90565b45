package sim

import (
	"sort"

	"github.com/rackcast/rackcast/models/units"
)

// Period is a part of a run.
type Period uint8

// The periods of a run, in order. Figures cover the window, which is the same for every policy.
const (
	InWarmup Period = iota
	InWindow
	InDrain
	// Periods is the number of periods.
	Periods = int(iota)
)

// Window is the span that figures cover.
type Window struct {
	Start, End units.Time
	Until      WindowEnd
	// Jobs is how many of the workload's jobs are submitted: those due before the horizon.
	Jobs int
}

// WindowEnd is what closes the window.
type WindowEnd uint8

// What can close the window.
const (
	Horizon        WindowEnd = iota
	LastSubmission           // With no horizon.
	BatchEnd                 // The end of the run, with no horizon and all jobs submitted within a day.
)

// windowOf lays out a run. A batch's End is not known until the run is over.
func windowOf(config *Config) Window {
	jobs := config.Workload
	window := Window{Start: config.Warmup, Jobs: jobs.Len()}
	switch {
	case config.Horizon > 0:
		window.End = config.Horizon
		window.Jobs = sort.Search(jobs.Len(), func(i int) bool { return jobs.Submit(i) >= config.Horizon })
	case jobs.Len() == 0 || jobs.Submit(jobs.Len()-1) < units.Day:
		window.End, window.Until = units.Forever, BatchEnd
	default:
		window.End, window.Until = jobs.Submit(jobs.Len()-1), LastSubmission
	}
	window.End = max(window.End, window.Start)
	return window
}

// advance moves the clock on, and books the time that passes.
func (c *Cluster) advance(to units.Time) {
	for c.now < to {
		periodEnd := [Periods]units.Time{c.window.Start, c.window.End, units.Forever}[c.period]
		if c.now == periodEnd {
			for job := range c.liveJobs {
				c.accrue(job)
			}
			c.period++
			continue
		}
		from := c.now
		c.now = min(to, periodEnd)
		c.bookPools(c.now - from)
		c.config.Observer.Elapsed(c.period, from, c.now, &c.gauges)
	}
}
