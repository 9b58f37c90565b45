package sim

import (
	"maps"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// Gate keeps jobs from the policies until those that they wait for have completed.
type Gate interface {
	// Withholds is asked as each of the workload's jobs falls due.
	Withholds(index int) bool
	// Done is told of each of them as it ends, or when the run does.
	Done(*Record)
	// Next returns a withheld job whose inputs are settled, and how: Completed, or the outcome that it shares with one of them.
	Next() (index int, inputs Outcome, found bool)
}

// withheldJob has fallen due, and not yet arrived.
type withheldJob struct {
	JobSpec
	due units.Time
}

// release brings in the withheld jobs that are free to go, and ends those that never will be.
func (c *Cluster) release() {
	for len(c.withheld) > 0 {
		index, inputs, found := c.config.Gate.Next()
		if !found {
			return
		}
		job := c.withheld[index]
		if delete(c.withheld, index); inputs != Completed {
			c.forgo(index, job, inputs)
		} else {
			c.submit(index, job.JobSpec, job.due)
		}
	}
}

// forgo ends a job that never arrived.
func (c *Cluster) forgo(index int, job withheldJob, outcome Outcome) {
	switch {
	case job.Shape == nil:
		outcome = Unschedulable
	case outcome == Unschedulable:
		job.Shape, job.Misfit = nil, "waits for a job that could never fit"
	}
	c.finish(Record{JobSpec: job.JobSpec, Index: index, Outcome: outcome, Submit: job.due, Start: units.Unknown, End: units.Unknown, Withheld: units.Forever})
}

func (c *Cluster) forgoAll() {
	for _, index := range slices.Sorted(maps.Keys(c.withheld)) {
		c.forgo(index, c.withheld[index], Unfinished)
	}
}
