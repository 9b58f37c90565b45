// Package policies names the policies that a scenario can choose, and checks its choice.
// Each lives in a package of its own, and only the command line assembles the table.
package policies

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Table lists the policies of each role by name. Each function makes one for a single run.
type Table struct {
	Admissions map[string]func() sim.Admission
	Schedulers map[string]func(placement sim.Picker) sim.Scheduler
	Placements map[string]sim.Picker
	// Informed placements are made for a fleet and its workload's pods. They share their names with the others.
	Informed    map[string]func(*sim.Fleet, []sim.Demand) sim.Placement
	Autoscalers map[string]func() sim.Autoscaler
	// Scalers are the autoscalers that take policy.scaling. They share their names with the others.
	Scalers map[string]func(Scaling) sim.Autoscaler
	// Managers are the schedulers that take policy.slurm.
	Managers map[string]func(*Site) (*Manager, problem.List)
	// The systems share their role's names with the plain policies above.
	AdmissionSystems  map[string]System[sim.Admission]
	SchedulerSystems  map[string]System[sim.Scheduler]
	AutoscalerSystems map[string]System[sim.Autoscaler]
}

// Choice is the policy section of a scenario. An empty field takes its default.
type Choice struct {
	Admission  string `yaml:"admission"`
	Scheduler  string `yaml:"scheduler"`
	Placement  string `yaml:"placement"`
	Autoscaler string `yaml:"autoscaler"`
	Engine     string `yaml:"engine"`
	// Gangs is how kube binds a job's pods: OneByOne or AllOrNothing.
	Gangs string `yaml:"gangs"`
	// Restart is what a job that falls below its gang replaces: WholeJob or LostPods.
	Restart string `yaml:"restart"`
	// Checks states how long each AdmissionCheck takes, by name.
	Checks       map[string]units.Time `yaml:"checks"`
	QuotaChanges []QuotaChange         `yaml:"quota_changes"`
	Scaling      *Scaling              `yaml:"scaling"`
	Slurm        *Slurm                `yaml:"slurm"`
	// SpotToSpot is Karpenter's feature gate SpotToSpotConsolidation.
	SpotToSpot bool `yaml:"spot_to_spot"`
}

// The ways to bind a job's pods.
const (
	OneByOne     = "one-by-one"
	AllOrNothing = "all-or-nothing"
)

// What a restart replaces.
const (
	WholeJob = "whole"
	LostPods = "lost-pods"
)

// None is the choice of no policy for a role.
const None = "none"

// Engine is one of the two ways to run a system.
type Engine string

// The engines. Rackcast's own policies have only the first.
const (
	Fast     Engine = "fast"
	Upstream Engine = "upstream"
	// auto is the choice of Fast wherever it covers the settings.
	auto Engine = "auto"
)

// Choices returns the names that each of Choice's named fields may have, by the field's name in a scenario.
func (t Table) Choices() map[string][]string {
	return map[string][]string{
		"admission":  append(namesOf(t.Admissions, t.AdmissionSystems), None),
		"scheduler":  slices.Sorted(slices.Values(append(namesOf(t.Schedulers, t.SchedulerSystems), sortedNames(t.Managers)...))),
		"placement":  namesOf(t.Placements, t.Informed),
		"autoscaler": slices.Concat(namesOf(t.Autoscalers, t.Scalers), sortedNames(t.AutoscalerSystems), []string{None}),
		"engine":     {string(auto), string(Fast), string(Upstream)},
		"gangs":      {OneByOne, AllOrNothing},
		"restart":    {WholeJob, LostPods},
	}
}

// Resolve fills in a choice's defaults and checks it. The problems' fields are Choice's.
// If the setup HasSystem, it must be prepared before it is cast.
func (t Table) Resolve(choice Choice) (Setup, problem.List) {
	var problems problem.List
	valid := t.Choices()
	choose := func(field string, name *string, fallback string) {
		if *name = cmp.Or(*name, fallback); !slices.Contains(valid[field], *name) {
			problems.Addf(field, "%s", problem.Unknown(field, *name, valid[field]))
		}
	}
	choose("admission", &choice.Admission, None)
	choose("scheduler", &choice.Scheduler, "fifo")
	s := Setup{table: t, admission: partOf(t.AdmissionSystems, choice.Admission), scheduler: partOf(t.SchedulerSystems, choice.Scheduler)}
	if !s.OnKubernetes() || choice.Placement != "" {
		choose("placement", &choice.Placement, "best-fit")
	}
	choose("autoscaler", &choice.Autoscaler, None)
	s.autoscaler = partOf(t.AutoscalerSystems, choice.Autoscaler)
	choose("engine", &choice.Engine, string(auto))
	if Engine(choice.Engine) == Upstream && !s.HasSystem() && (t.Schedulers[choice.Scheduler] != nil || t.Managers[choice.Scheduler] != nil) {
		problems.Addf("engine", "%s is Rackcast's own scheduler and has no upstream engine; valid: auto, fast", choice.Scheduler)
	}

	if s.OnKubernetes() && choice.Placement != "" {
		s.remarkf("placement has no effect: %s chooses nodes by its own scores.", choice.Scheduler)
		choice.Placement = ""
	} else if !s.OnKubernetes() && choice.Gangs == OneByOne {
		s.remarkf("gangs has no effect: %s binds all of a job's pods at once.", choice.Scheduler)
	}
	choose("gangs", &choice.Gangs, OneByOne)
	if choose("restart", &choice.Restart, WholeJob); choice.Restart == LostPods && t.Managers[choice.Scheduler] != nil {
		problems.Addf("restart", "%s requeues a job whole; valid: %s", choice.Scheduler, WholeJob)
	}
	if len(choice.Checks) > 0 && s.admission.system == nil {
		s.remarkf("checks has no effect with admission: %s.", choice.Admission)
	}
	if choice.Slurm != nil && t.Managers[choice.Scheduler] == nil {
		s.remarkf("slurm has no effect with scheduler: %s.", choice.Scheduler)
	}
	choice.checkQuotaChanges(&problems)
	if choice.Scaling != nil && t.Scalers[choice.Autoscaler] == nil {
		s.remarkf("scaling has no effect with autoscaler: %s.", choice.Autoscaler)
	} else if choice.Scaling != nil {
		choice.Scaling.check(&problems)
	}
	if choice.SpotToSpot && s.autoscaler.system == nil {
		s.remarkf("spot_to_spot has no effect with autoscaler: %s.", choice.Autoscaler)
	}
	s.choice, s.Names = choice, results.Policy{
		Admission: s.admission.role(choice.Admission), Scheduler: s.scheduler.role(choice.Scheduler),
		Placement: choice.Placement, Autoscaler: s.autoscaler.role(choice.Autoscaler),
	}
	return s, problems
}

func plainRole(name string) results.Role {
	if name == None {
		return results.Role{Name: name}
	}
	return results.Role{Name: name, Engine: string(Fast)}
}

func sortedNames[T any](table map[string]T) []string { return slices.Sorted(maps.Keys(table)) }

func namesOf[Plain, System any](plain map[string]Plain, systems map[string]System) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(sortedNames(plain), sortedNames(systems)...))))
}
