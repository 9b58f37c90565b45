package reports

// Advice names a setting to try, and is empty unless the run's policies have that setting.

func (r *run) underKube() bool  { return r.Inputs.Policy.Scheduler.Name == "kube" }
func (r *run) underKueue() bool { return r.Inputs.Policy.Admission.Name == "kueue" }

func (r *run) packingAdvice() string {
	return when(r.underKube(), "Stock kube-scheduler scores nodes by CPU and memory, not GPUs, and spreads pods. "+
		"If you run it so, try a profile in which NodeResourcesFit scores the GPU resource with MostAllocated.")
}

func (r *run) topologyAdvice() string {
	return when(r.underKueue(), "Kueue counts quota and not nodes, unless a flavor names a Topology, so it can admit a job that fits nowhere.")
}

func (r *run) quotaAdvice() string {
	return when(r.underKueue(), "Quota holds GPUs back where queues share no cohort, have borrowing or lending limits, or are StrictFIFO.")
}

func (r *run) gangAdvice() string {
	return when(r.underKube(), "Unless policy.gangs is all-or-nothing, kube-scheduler binds a gang's pods one by one."+
		when(r.underKueue(), " Kueue's waitForPodsReady evicts a gang that stays half placed."))
}
