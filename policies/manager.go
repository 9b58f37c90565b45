package policies

import (
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Site is what a workload manager is prepared for.
type Site struct {
	Settings Slurm
	Fleet    *sim.Fleet
	// Teams, Queues and Users name each sim.TeamID, sim.QueueID and sim.UserID.
	Teams, Queues, Users []string
	// Members are the distinct pairs among the workload's jobs.
	Members []Member
	// LowestPriority and HighestPriority bound those of the jobs.
	LowestPriority, HighestPriority int32
}

// Member is a user who submits for a team.
type Member struct {
	Team sim.TeamID
	User sim.UserID
}

// Manager is a batch system's scheduler, ready to play any number of runs, some of them at the same time.
type Manager struct {
	New func(placement sim.Picker) sim.Scheduler
	// Partition returns the name and the pools of the partition that a queue's jobs run in.
	Partition func(sim.QueueID) (string, []sim.PoolID)
	// Screen says why it would never let a job run, or returns "".
	Screen      func(sim.JobSpec) string
	Remarks     []string
	Assumptions []results.Assumption
}

// Managed reports whether the scheduler is a workload manager, which needs Manage before it is cast.
func (s *Setup) Managed() bool { return s.table.Managers[s.choice.Scheduler] != nil }

// Manage readies the workload manager for a site, whose Settings it fills in. The problems' fields are Slurm's.
func (s *Setup) Manage(site Site) (problems problem.List) {
	if s.choice.Slurm != nil {
		site.Settings = *s.choice.Slurm
	}
	manager, problems := s.table.Managers[s.choice.Scheduler](&site)
	if len(problems) == 0 {
		s.Manager = manager
	}
	return problems
}

// SlurmSettings returns policy.slurm as it was written.
func (s *Setup) SlurmSettings() Slurm {
	if s.choice.Slurm == nil {
		return Slurm{}
	}
	return *s.choice.Slurm
}
