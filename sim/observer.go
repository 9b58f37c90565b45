package sim

import (
	"cmp"

	"github.com/rackcast/rackcast/models/units"
)

// Observer receives a run as it goes. The pointers that it is given are valid only during the call.
type Observer interface {
	// Elapsed reports that the gauges held from one instant to the next. No span crosses periods.
	Elapsed(period Period, from, to units.Time, gauges *Gauges)
	// NodeAllocated reports that pods on a node gained GPUs or, if negative, gave them up.
	NodeAllocated(node NodeID, gained units.Milli)
	// QuotaUsed reports that admitted jobs took GPUs from one of the admission's quotas or, if negative, gave them back.
	QuotaUsed(quota QuotaID, gained units.Milli)
	// Preempted is called once for each job withdrawn, and each pod evicted, for the sake of another job.
	Preempted(*Preemption)
	// JobDone is called once for each job submitted: as it ends, or when the run does.
	JobDone(*Record)
}

// QuotaID numbers an admission policy's GPU quotas from zero.
type QuotaID int32

// Gauges is the state of the fleet between two instants. The first five sum to its GPUs.
type Gauges struct {
	Allocated, Fragmented, Blocked, Idle, Unavailable units.Milli
	// WaitingGPUs is what waiting jobs still need.
	WaitingGPUs              units.Milli
	WaitingJobs, RunningJobs int
}

// Outcome is how a job left the run.
type Outcome uint8

// The outcomes of a job.
const (
	Completed Outcome = iota
	Failed
	Unfinished    // It was waiting or running when the run ended.
	Unschedulable // It could never fit.
)

func (o Outcome) String() string {
	return [...]string{"completed", "failed", "unfinished", "unschedulable"}[o]
}

// Record is a job's history.
type Record struct {
	JobSpec
	Index   int
	Outcome Outcome
	// Start is when its gang first ran. Start and End may be units.Unknown.
	Submit, Start, End units.Time
	// Withheld is how long after Submit its inputs were done, or units.Forever if they never were.
	Withheld units.Time
	// Wait is all the time since then that it was not running, by Reason.
	Wait                [Reasons]units.Time
	Restarts, Evictions int
	// Stops is how often it was withdrawn or fell below its gang.
	Stops int
	// Standing is zero unless it is Unfinished.
	Standing Standing
}

// Standing is where a job stood when the run ended.
type Standing struct {
	State JobState
	// Remaining is its work still to do, as time at its reference rate.
	Remaining units.Time
	// BoundPods are those of its pods that had a node, and HeldGPUs what they held.
	BoundPods int
	HeldGPUs  units.Milli
	// FutileStops are those of its stops that came since any job last got nearer its end.
	FutileStops int
	// OverShare is whether the run stalled while nodes had room for it, and a Rationer kept it off them.
	OverShare bool
}

// Arrived reports whether the policies ever saw the job. If not, it has no wait.
func (r *Record) Arrived() bool { return r.Outcome != Unschedulable && r.Withheld != units.Forever }

// Absence says why a job never arrived.
func (r *Record) Absence() string {
	return cmp.Or(r.Misfit, "waits for a job that did not complete")
}

// Waited returns the job's whole wait.
func (r *Record) Waited() (total units.Time) {
	for _, wait := range r.Wait {
		total += wait
	}
	return total
}
