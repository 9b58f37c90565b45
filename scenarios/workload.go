package scenarios

import (
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/traces"
)

// workload is one run's view of a scenario's jobs.
type workload struct {
	*traces.Table
	cutter
	accesses []*access
	// shaped holds each request's shape from its first use on.
	shaped []shapedRequest
}

// shapedRequest has a shape or a misfit, or neither until it is needed.
type shapedRequest struct {
	shape  *sim.JobShape
	misfit string
	gpus   units.Milli
}

// Workload returns the jobs for one run, whose shapes must be those of s.Fleet.
func (s *Scenario) Workload(shapes *sim.Shapes) sim.Workload {
	return &workload{s.Jobs, cutter{fleet: &s.Fleet, shapes: shapes}, s.accesses, make([]shapedRequest, len(s.accesses))}
}

func (w *workload) Job(i int) sim.JobSpec {
	job := w.Table.Job(i)
	r := &w.shaped[job.Request]
	if r.shape == nil && r.misfit == "" {
		*r = w.shapeRequest(&w.Requests()[job.Request], w.accesses[job.Request])
	}
	return sim.JobSpec{
		Shape: r.shape, Misfit: r.misfit, GPUs: r.gpus, Work: job.Duration, Limit: job.Limit,
		Team: sim.TeamID(job.Team), Queue: sim.QueueID(job.Queue), Priority: job.Priority,
	}
}

func (c *cutter) shapeRequest(r *traces.Request, a *access) shapedRequest {
	d := demand{sim.Resources{GPU: r.GPUs, CPU: r.CPU, Memory: r.Memory}, int(r.Pods), a}
	if len(r.Extended) > 0 {
		d.total.Extended = make([]int64, len(c.fleet.Extended))
		var lacking []string
		for name, amount := range r.Extended {
			if i, found := slices.BinarySearch(c.fleet.Extended, name); found {
				d.total.Extended[i] = amount
			} else {
				lacking = append(lacking, name)
			}
		}
		if slices.Sort(lacking); len(lacking) > 0 {
			return shapedRequest{misfit: "needs " + listed(lacking) + "; the fleet has none", gpus: r.GPUs}
		}
	}
	shape, misfit := c.shape(d)
	return shapedRequest{shape, misfit, r.GPUs}
}

// Misfits gives the commonest reasons why jobs submitted before the horizon could never run.
func (s *Scenario) Misfits() []results.Misfit {
	misfits, jobs := results.Misfits{}, s.Workload(sim.NewShapes(&s.Fleet))
	for i := 0; i < jobs.Len() && (s.Horizon == 0 || jobs.Submit(i) < s.Horizon); i++ {
		if job := jobs.Job(i); job.Shape == nil {
			misfits.Add(&job, s.Jobs.ID(i))
		}
	}
	return misfits.Commonest()
}
