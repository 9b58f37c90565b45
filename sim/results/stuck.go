package results

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// StuckCause is why a job could not finish.
type StuckCause string

// The causes, in the order in which a summary lists them: the later are often effects of the earlier.
const (
	PreemptionLoop StuckCause = "preemption_loop" // It is preempted again and again.
	RetryLoop      StuckCause = "retry_loop"      // It is stopped again and again for no other job, as by a timeout.
	HalfPlaced     StuckCause = "half_placed"     // Some of its pods have nodes, and too few for its gang.
	OverShare      StuckCause = "over_share"      // Nodes have room for it, and it needs more than the scheduler lets its queue have.
	Unplaced       StuckCause = "unplaced"        // It is admitted, and none of its pods has a node.
	Unadmitted     StuckCause = "unadmitted"      // It has no quota.
	NotWorking     StuckCause = "not_working"     // It has its nodes, and gets no nearer its end.
)

var stuckCauses = []StuckCause{PreemptionLoop, RetryLoop, HalfPlaced, OverShare, Unplaced, Unadmitted, NotWorking}

// Stuck is the jobs, of warm-up too, that a stalled run left for one cause.
type Stuck struct {
	Cause StuckCause `json:"cause"`
	Jobs  int        `json:"jobs"`
	// GPUs is what they ask for, and HeldGPUs what their pods held at the end.
	GPUs     float64 `json:"gpus"`
	HeldGPUs float64 `json:"held_gpus"`
	// First has the earliest twenty.
	First []JobHistory `json:"first"`
}

// JobHistory is what happened to one job over the whole run.
type JobHistory struct {
	ID    string  `json:"id"`
	Team  string  `json:"team"`
	GPUs  float64 `json:"gpus"`
	Pods  int     `json:"pods"`
	State string  `json:"state"`
	// BoundPods had nodes when the run ended, and held HeldGPUs.
	BoundPods int     `json:"bound_pods"`
	HeldGPUs  float64 `json:"held_gpus"`
	// Stops is how often it lost its quota or its nodes, and Preemptions how often that was for another job.
	Stops       int `json:"stops"`
	Preemptions int `json:"preemptions"`
	// PreemptedBy has the commonest first. If more than eight jobs preempted it, its counts may be too low.
	PreemptedBy []Preemptor `json:"preempted_by,omitempty"`
}

// Preemptor is a job for whose sake another was stopped so many times.
type Preemptor struct {
	ID    string `json:"id"`
	Count int    `json:"count"`
}

const (
	loopStops      = 3  // With no job getting nearer its end in between.
	manyStops      = 12 // Make a job worth listing.
	mostStopped    = 10
	mostStuck      = 20
	mostPreemptors = 8
)

// stops remembers who preempted each live job, and keeps the jobs that a summary may name.
type stops struct {
	live map[int]*history // By index, for the jobs that have been preempted.
	most []troubled       // The most stopped first.
	left map[StuckCause]*leftJobs
}

type history struct {
	count int
	last  preemptionKey
	by    [mostPreemptors]preemptor
}

// preemptionKey is equal for the pods of a job that are evicted together.
type preemptionKey struct {
	at        units.Time
	by, stops int
}

type preemptor struct{ index, count int }

type troubled struct {
	sim.Record
	history
}

type leftJobs struct {
	jobs       int
	gpus, held units.Milli
	first      []troubled
}

// preempted reports whether this is a new preemption, and not one more pod of the last.
func (s *stops) preempted(p *sim.Preemption, now units.Time) bool {
	h, key := s.live[p.Victim.Index], preemptionKey{now, p.By.Index, p.Victim.Stops}
	if h == nil {
		h = new(history)
		s.live[p.Victim.Index] = h
	} else if h.last == key {
		return false
	}
	h.count, h.last = h.count+1, key
	rarest := &h.by[0]
	for i := range h.by {
		if by := &h.by[i]; by.index == key.by {
			by.count++
			return true
		} else if by.count < rarest.count {
			rarest = by
		}
	}
	*rarest = preemptor{key.by, 1}
	return true
}

// stops includes the preemptions of a gang that was not yet whole, which the engine does not count as stops.
func (t *troubled) stops() int { return max(t.Stops, t.count) }

func (s *stops) done(record *sim.Record) {
	if record.Stops+record.Evictions == 0 && record.Outcome != sim.Unfinished || !record.Arrived() {
		return
	}
	job := troubled{Record: *record}
	if h := s.live[record.Index]; h != nil {
		job.history = *h
		delete(s.live, record.Index)
	}
	if job.stops() >= manyStops {
		at := len(s.most)
		for at > 0 && s.most[at-1].stops() < job.stops() {
			at--
		}
		s.most = slices.Insert(s.most, at, job)
		s.most = s.most[:min(len(s.most), mostStopped)]
	}
	if record.Outcome != sim.Unfinished {
		return
	}
	cause := job.cause()
	if s.left[cause] == nil {
		s.left[cause] = new(leftJobs)
	}
	left := s.left[cause]
	left.jobs, left.gpus, left.held = left.jobs+1, left.gpus+record.GPUs, left.held+record.Standing.HeldGPUs
	if len(left.first) < mostStuck {
		left.first = append(left.first, job)
	}
}

// cause is why the job is stuck, if the run has stalled.
func (t *troubled) cause() StuckCause {
	standing := &t.Standing
	// A preemption counts towards a loop only if it was one of the futile stops.
	lately := t.count >= loopStops && t.last.stops > t.Stops-standing.FutileStops
	switch looping := standing.FutileStops >= loopStops; {
	case looping && lately:
		return PreemptionLoop
	case looping:
		return RetryLoop
	case standing.State == sim.Running:
		return NotWorking
	case standing.BoundPods > 0:
		return HalfPlaced
	case standing.State == sim.Queued || standing.State == sim.Withdrawing:
		return Unadmitted
	case standing.OverShare:
		return OverShare
	}
	return Unplaced
}

func (s *stops) stuck(subject *Subject) (stuck []Stuck) {
	for _, cause := range stuckCauses {
		if left := s.left[cause]; left != nil {
			stuck = append(stuck, Stuck{cause, left.jobs, left.gpus.Float(), left.held.Float(), subject.histories(left.first)})
		}
	}
	return stuck
}

func (s *Subject) histories(jobs []troubled) (histories []JobHistory) {
	for _, job := range jobs {
		history := JobHistory{
			ID: s.JobID(job.Index), Team: s.Teams[job.Team], GPUs: job.GPUs.Float(), Pods: job.Shape.Pods, State: job.Outcome.String(),
			BoundPods: job.Standing.BoundPods, HeldGPUs: job.Standing.HeldGPUs.Float(), Stops: job.stops(), Preemptions: job.count,
		}
		slices.SortFunc(job.by[:], func(a, b preemptor) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.index, b.index)) })
		for _, by := range job.by {
			if by.count > 0 {
				history.PreemptedBy = append(history.PreemptedBy, Preemptor{s.JobID(by.index), by.count})
			}
		}
		histories = append(histories, history)
	}
	return histories
}
