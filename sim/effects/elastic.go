package effects

import (
	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Elasticity is how some elastic jobs take a change in their number of workers.
type Elasticity struct {
	Curve  traits.Curve
	Resize units.Time
}

// Resizes paces elastic jobs by their scaling curves, and pauses them as workers come and go.
type Resizes struct {
	ByProfile []Elasticity

	jobs    paged.Table[resizer] // By job slot.
	changed []*sim.Job
	paused  pqueue.Queue
}

type resizer struct {
	changed bool
	// Workers that join by forming are part of the start, and cost no pause.
	forming units.Time
}

// gathering is how long after its gang a job's other workers count as starting with it. Schedulers bind pods one by one.
const gathering = 10 * units.Second

// Watches implements sim.Effect.
func (*Resizes) Watches() sim.ChangeKind {
	return sim.JobStarted | sim.JobStopped | sim.JobEnded | sim.PodBound | sim.PodEvicted
}

// Notice implements sim.Effect.
func (r *Resizes) Notice(c *sim.Cluster, change sim.Change) {
	job := change.Job
	if !job.Elastic {
		return
	}
	state := r.jobs.At(job.Slot)
	switch change.Kind {
	case sim.JobStopped, sim.JobEnded:
		r.paused.Remove(job.Slot)
		state.changed = false
		return
	case sim.JobStarted:
		state.forming = c.Now() + gathering
	case sim.PodEvicted:
		state.forming = units.Unknown
	}
	if job.State() == sim.Running && !state.changed {
		state.changed, r.changed = true, append(r.changed, job)
	}
}

// Act implements sim.Effect.
func (r *Resizes) Act(c sim.EffectControls) {
	for _, job := range r.changed {
		if state := r.jobs.At(job.Slot); state.changed {
			state.changed = false
			r.resize(c, job, state.forming != units.Unknown && c.Now() <= state.forming)
		}
	}
	r.changed = r.changed[:0]
	for r.paused.Len() > 0 && units.Time(r.paused.FirstKey().A) <= c.Now() {
		job := c.Job(r.paused.First())
		r.paused.Remove(job.Slot)
		c.Resume(job)
	}
	if r.paused.Len() > 0 {
		c.WakeAt(units.Time(r.paused.FirstKey().A))
	}
}

func (r *Resizes) resize(c sim.EffectControls, job *sim.Job, forming bool) {
	e, workers := &r.ByProfile[job.Profile], 0.0
	for _, pod := range job.Pods {
		if pod.State() == sim.Bound {
			workers++
		}
	}
	recorded := float64(job.GPUs) / float64(job.Shape.Sets[0].Pod.Request.GPU)
	const least, most = 1e-6, 1e6
	factor := min(max(e.Curve.PerWorker(workers)/e.Curve.PerWorker(recorded), least), most)
	for _, pod := range job.Pods {
		if pod.State() == sim.Bound {
			c.SetFactor(pod, sim.Scaling, factor)
		}
	}
	if !forming && e.Resize > 0 {
		c.Pause(job, sim.Startup)
		r.paused.Set(job.Slot, pqueue.Key{A: int64(c.Now() + e.Resize), B: int64(job.Index)})
	}
}
