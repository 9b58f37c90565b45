package sim

// Submit brings in a job that is not the next of the workload. Its index must be that of no live job.
// It returns nil if the job could never fit.
func (c EffectControls) Submit(index int, spec JobSpec) *Job { return c.submit(index, spec, c.now) }

// Retire ends a replica. Its pods go at once.
func (c EffectControls) Retire(job *Job) {
	if !job.Replica || job.state == ended {
		c.reject("retire job %d, which is not a live replica", job.Index)
	}
	c.end(job, Completed)
}

// Rate returns how fast a replica works, against its reference. It is zero while that is stopped or paused.
func (j *Job) Rate() float64 { return j.paced }

func (c *Cluster) pace(job *Job, rate float64) {
	if job.Replica && job.paced != rate {
		job.paced = rate
		c.announce(Change{Kind: ReplicaPaced, Job: job})
	}
}
