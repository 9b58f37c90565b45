package sim

import "github.com/rackcast/rackcast/models/units"

// Workload is the jobs of a run, in order of submission. The first is submitted at time zero or later.
type Workload interface {
	Len() int
	// Submit returns when job i is submitted.
	Submit(i int) units.Time
	// Job describes job i. The engine asks once for each job, in order.
	Job(i int) JobSpec
}

// TeamID numbers the workload's teams from zero.
type TeamID int32

// QueueID numbers its queues from zero.
type QueueID int32

// UserID numbers its users from zero.
type UserID int32

// ProfileID numbers the ways in which its jobs behave on hardware. Only effects know what each means.
type ProfileID int32

// JobSpec is a job as submitted.
type JobSpec struct {
	// Shape comes from the run's Shapes. It is nil if the job could never fit.
	Shape *JobShape
	// Misfit is why it could never fit.
	Misfit string
	// GPUs is the job's total, known even if it has no shape. Its slices may add up to more or less.
	GPUs units.Milli
	// Work is how long the job runs at its reference rate.
	Work units.Time
	// Limit is the length that its owner declared, or units.Unknown.
	Limit    units.Time
	Team     TeamID
	Queue    QueueID
	User     UserID
	Priority int32
	Profile  ProfileID
	// Replica marks a server that works until an effect retires it. It has no work to lose, and no run waits for it.
	Replica bool
	// Elastic marks a job whose Work is at GPUs, whatever its Shape: that has its most workers, and their gang is its fewest.
	Elastic bool
}
