package results

// HardlyUsed is the mean share of their time at work below which a job's GPUs count as hardly used.
const HardlyUsed = 0.1

// RecordedUse is how hard the GPUs of a trace's jobs really worked. It is measured, not simulated.
type RecordedUse struct {
	Use
	UnmeasuredHours float64 `json:"unmeasured_gpu_hours"`
	// Teams has the most hardly used hours first.
	Teams []TeamUse `json:"teams"`
}

// TeamUse is one team's part of it.
type TeamUse struct {
	Team string `json:"team"`
	Use
}

// Use sums up the jobs that were measured.
type Use struct {
	HeldHours       float64 `json:"held_gpu_hours"`
	BusyHours       float64 `json:"busy_gpu_hours"`
	HardlyUsedHours float64 `json:"hardly_used_gpu_hours"`
	HardlyUsedJobs  int     `json:"hardly_used_jobs"`
}

// Add counts a job that held so many GPU-hours, and was at work for a share of them.
func (u *Use) Add(gpuHours, busy float64) {
	u.HeldHours += gpuHours
	if u.BusyHours += gpuHours * busy; busy < HardlyUsed {
		u.HardlyUsedHours += gpuHours
		u.HardlyUsedJobs++
	}
}
