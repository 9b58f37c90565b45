package policies

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Cast gives a run new policies for its roles. Call Close after the run.
func (s Setup) Cast(config *sim.Config) {
	if s.choice.Restart == LostPods {
		config.ReplaceLostPods = true
	}
	if s.OnKubernetes() {
		config.Scheduler = s.scheduler.cast(s.Names.Scheduler)
	} else {
		placement := s.Placement(config.Shapes.Fleet(), config.Workload)
		newScheduler := s.table.Schedulers[s.Names.Scheduler.Name]
		if s.Manager != nil {
			newScheduler = s.Manager.New
		}
		config.Scheduler, config.Share = newScheduler(placement.Pick), placement.Share
	}
	if s.admission.system != nil {
		config.Admission = s.admission.cast(s.Names.Admission)
	} else if newAdmission := s.table.Admissions[s.Names.Admission.Name]; newAdmission != nil {
		config.Admission = newAdmission()
	}
	if s.guard != nil {
		config.Effects = slices.Insert(config.Effects, 0, s.guard())
	}
	if s.OwnsPools() {
		config.Autoscaler = s.autoscaler.cast(s.Names.Autoscaler)
	} else if newAutoscaler := s.table.Autoscalers[s.Names.Autoscaler.Name]; newAutoscaler != nil {
		config.Autoscaler = newAutoscaler()
	} else if newScaler := s.table.Scalers[s.Names.Autoscaler.Name]; newScaler != nil {
		scaling := *cmp.Or(s.choice.Scaling, new(Scaling))
		scaling.OnKubernetes = s.OnKubernetes()
		config.Autoscaler = newScaler(scaling)
	}
}

// Placement returns the placement for one run.
func (s *Setup) Placement(fleet *sim.Fleet, workload sim.Workload) sim.Placement {
	if informed := s.table.Informed[s.Names.Placement]; informed != nil {
		return informed(fleet, sim.DemandOf(workload))
	}
	return sim.Placement{Pick: s.table.Placements[s.Names.Placement]}
}

func castOf(config *sim.Config) [3]sim.Listener {
	return [...]sim.Listener{config.Admission, config.Scheduler, config.Autoscaler}
}

// Assumer is a policy that can say, after a run, what it had to assume.
type Assumer interface {
	Assumptions() []results.Assumption
}

// Assumptions returns what the policies of a finished run assumed.
func Assumptions(config *sim.Config) (all []results.Assumption) {
	for _, policy := range castOf(config) {
		if assumer, ok := policy.(Assumer); ok {
			all = append(all, assumer.Assumptions()...)
		}
	}
	return all
}

// Reporter is a policy that has figures of its own for the summary of a finished run.
type Reporter interface{ Report(*results.Summary) }

// Report has each such policy add them.
func Report(config *sim.Config, summary *results.Summary) {
	for _, policy := range castOf(config) {
		if reporter, ok := policy.(Reporter); ok {
			reporter.Report(summary)
		}
	}
}

// CountRules passes on the counts of each policy of a finished run that is a RuleCounter, with its name.
func (s *Setup) CountRules(config *sim.Config, each func(policy string, rules map[string]int)) {
	for i, policy := range castOf(config) {
		if counter, ok := policy.(RuleCounter); ok {
			each(s.roles()[i].Name, counter.Rules())
		}
	}
}

// Close has the policies of a finished run give up what they hold.
func Close(config *sim.Config) {
	for _, policy := range castOf(config) {
		if closer, ok := policy.(Closer); ok {
			closer.Close()
		}
	}
}
