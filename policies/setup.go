package policies

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/budgets"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Setup is a checked choice, from which any number of runs can be made.
type Setup struct {
	Names results.Policy
	// Manager is nil unless the scheduler is a workload manager.
	Manager *Manager

	table      Table
	choice     Choice
	remarks    []string
	admission  part[sim.Admission]
	scheduler  part[sim.Scheduler]
	autoscaler part[sim.Autoscaler]
	// guard, if the manifests have disruption budgets, makes the effect that keeps them.
	guard func() sim.Effect
}

// part is a role as a system plays it. It is zero if no system does.
type part[Role sim.Listener] struct {
	system *System[Role]
	plan   Plan[Role]
}

func partOf[Role sim.Listener](systems map[string]System[Role], name string) part[Role] {
	if system, found := systems[name]; found {
		return part[Role]{system: &system}
	}
	return part[Role]{}
}

func (p *part[Role]) role(name string) results.Role {
	role := plainRole(name)
	if p.system != nil {
		role.Upstream = p.system.Upstream
	}
	return role
}

func (p *part[Role]) prepare(setting *Setting) error {
	if p.system == nil {
		return nil
	}
	plan, err := p.system.Prepare(setting)
	if err == nil {
		p.plan = *plan
	}
	return err
}

// drive gives a role the engine asked for or, if that does not cover its settings, the upstream one.
func (p *part[Role]) drive(role *results.Role, engine Engine) {
	switch {
	case p.system == nil:
	case engine == Upstream:
		role.Engine, role.Because = string(Upstream), ""
	case len(p.plan.Uncovered) > 0:
		role.Engine, role.Because = string(Upstream), "the fast engine does not model "+english.WordSeries(p.plan.Uncovered, "or")
	default:
		role.Engine = string(Fast)
	}
}

func (p *part[Role]) cast(role results.Role) Role {
	if Engine(role.Engine) == Upstream {
		return p.plan.Upstream()
	}
	return p.plan.Fast()
}

func (s *Setup) remarkf(format string, args ...any) {
	s.remarks = append(s.remarks, fmt.Sprintf(format, args...))
}

// HasSystem reports whether a System plays any role.
func (s *Setup) HasSystem() bool {
	return s.admission.system != nil || s.OnKubernetes() || s.OwnsPools()
}

// OwnsPools reports whether the autoscaler is a System, which may take a pool that has a max down to nothing.
func (s *Setup) OwnsPools() bool { return s.autoscaler.system != nil }

// Adopt has such an autoscaler say which of the pools it takes, and how it marks their nodes.
func (s *Setup) Adopt(set *manifests.Set, offers []Offer) ([]Adoption, []string, error) {
	return s.autoscaler.system.Adopt(set, offers)
}

// OnKubernetes reports whether the scheduler is a System.
func (s *Setup) OnKubernetes() bool { return s.scheduler.system != nil }

// OnlyCounts reports whether the scheduler knows how many GPUs and slices a node has free, but not which.
func (s *Setup) OnlyCounts() bool { return s.OnKubernetes() && !s.scheduler.system.ChoosesDevices }

// Groups returns the API groups of the systems in use, and those of the others with the setting that would put each to use.
func (s *Setup) Groups() (used []string, idle map[string]string) {
	idle = map[string]string{}
	sort := func(field, name, chosen string, groups []string) {
		if name == chosen {
			used = append(used, groups...)
			return
		}
		for _, group := range groups {
			idle[group] = cmp.Or(idle[group], field+": "+name)
		}
	}
	for _, name := range sortedNames(s.table.AdmissionSystems) {
		sort("admission", name, s.choice.Admission, s.table.AdmissionSystems[name].Groups)
	}
	for _, name := range sortedNames(s.table.SchedulerSystems) {
		sort("scheduler", name, s.choice.Scheduler, s.table.SchedulerSystems[name].Groups)
	}
	for _, name := range sortedNames(s.table.AutoscalerSystems) {
		sort("autoscaler", name, s.choice.Autoscaler, s.table.AutoscalerSystems[name].Groups)
	}
	return used, idle
}

// Prepare readies the systems for a setting, whose Choice and OnKubernetes it fills in, and picks their engines.
// Its error is problem.Problems, joined; those that name no file have a field of the scenario.
func (s *Setup) Prepare(setting Setting) error {
	setting.Choice, setting.OnKubernetes = s.choice, s.OnKubernetes()
	if err := errors.Join(s.admission.prepare(&setting), s.scheduler.prepare(&setting)); err != nil {
		return err
	}
	if err := s.autoscaler.prepare(&setting); err != nil {
		return err
	}
	if all := setting.Manifests.DisruptionBudgets; len(all) > 0 {
		s.guard = func() sim.Effect { return budgets.New(all, setting.Manifests.NamespacesOf(setting.Teams)) }
		tracker := budgets.New(all, setting.Manifests.NamespacesOf(setting.Teams))
		for _, submitter := range setting.Submitters {
			if remark := tracker.Remark(submitter.Team, submitter.Template); remark != "" && submitter.Jobs && !slices.Contains(s.remarks, remark) {
				s.remarkf("%s", remark)
			}
		}
	}
	*s = s.WithEngine(Engine(s.choice.Engine))
	var problems problem.List
	if fixed := s.FixedFleet(); fixed != "" && s.OwnsPools() {
		problems.Addf("policy.autoscaler", "%s changes the fleet, and Rackcast cannot follow that with %s", s.choice.Autoscaler, fixed)
	}
	for _, role := range s.roles() {
		if role.Because != "" && Engine(s.choice.Engine) == Fast {
			problems.Addf("policy.engine", "for %s, %s; choose auto or upstream", role.Name, role.Because)
		}
	}
	return problems.Err()
}

// WithEngine returns a prepared setup with every system on one engine, but upstream where the fast one does not cover it.
func (s Setup) WithEngine(engine Engine) Setup {
	s.admission.drive(&s.Names.Admission, engine)
	s.scheduler.drive(&s.Names.Scheduler, engine)
	s.autoscaler.drive(&s.Names.Autoscaler, engine)
	return s
}

func (s *Setup) roles() [3]results.Role {
	return [...]results.Role{s.Names.Admission, s.Names.Scheduler, s.Names.Autoscaler}
}

// Foil returns the setup with the autoscaler's foil, if it has one and no role is on the slow engine.
func (s Setup) Foil() (Setup, bool) {
	roles := s.roles()
	s.autoscaler.plan.Fast = s.autoscaler.plan.Foil
	return s, s.autoscaler.plan.Foil != nil && !slices.ContainsFunc(roles[:], func(role results.Role) bool { return Engine(role.Engine) == Upstream })
}

// Remarks returns what a reader should know of the choice and of the systems' settings.
func (s *Setup) Remarks() []string {
	return slices.Concat(s.remarks, cmp.Or(s.Manager, new(Manager)).Remarks, s.admission.plan.Remarks, s.scheduler.plan.Remarks, s.autoscaler.plan.Remarks)
}

// Fallbacks has a remark for each role that runs upstream unasked.
func (s *Setup) Fallbacks() (remarks []string) {
	for _, role := range s.roles() {
		if role.Because != "" {
			remarks = append(remarks, fmt.Sprintf("%s runs on the upstream engine, which is far slower, because %s.", role.Name, role.Because))
		}
	}
	return remarks
}

// Assumptions returns what the systems assume before any run.
func (s *Setup) Assumptions() []results.Assumption {
	return slices.Concat(cmp.Or(s.Manager, new(Manager)).Assumptions, s.admission.plan.Assumptions, s.scheduler.plan.Assumptions, s.autoscaler.plan.Assumptions)
}

// FixedFleet names a setting that cannot follow nodes out of service, or returns "".
func (s *Setup) FixedFleet() string {
	return cmp.Or(s.admission.plan.FixedFleet, s.scheduler.plan.FixedFleet)
}

// Quotas returns those that the admission meters, by sim.QuotaID.
func (s *Setup) Quotas() []results.Quota { return s.admission.plan.Quotas }

// Shares names the queues whose shares the scheduler states.
func (s *Setup) Shares() []string { return s.scheduler.plan.Shares }

// Gang returns a job's shape with the gang minimum that the scheduler gives it.
func (s *Setup) Gang(shapes *sim.Shapes, job *sim.JobSpec) *sim.JobShape {
	if s.scheduler.plan.Gang == nil || job.Elastic {
		return job.Shape
	}
	return shapes.Job(s.scheduler.plan.Gang(job), job.Shape.Sets...)
}

// Outcomes returns the templates that the systems, one after the other, may leave a submitter's pods with.
func (s *Setup) Outcomes(submitter Submitter) []*manifests.Template {
	templates := []*manifests.Template{submitter.Template}
	for _, outcomes := range [...]func(Submitter) []*manifests.Template{s.admission.plan.Outcomes, s.scheduler.plan.Outcomes} {
		if outcomes == nil {
			continue
		}
		var next []*manifests.Template
		for _, submitter.Template = range templates {
			next = append(next, outcomes(submitter)...)
		}
		templates = next
	}
	return templates
}

// Screen says why a system would never let a job run, or returns "".
func (s *Setup) Screen(job *sim.JobSpec) string {
	for _, screen := range [...]func(*sim.JobSpec) string{s.admission.plan.Screen, s.scheduler.plan.Screen, s.autoscaler.plan.Screen} {
		if screen == nil {
			continue
		}
		if reason := screen(job); reason != "" {
			return reason
		}
	}
	return ""
}
