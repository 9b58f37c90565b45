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
	Admissions  map[string]func() sim.Admission
	Schedulers  map[string]func(placement sim.Picker) sim.Scheduler
	Placements  map[string]sim.Picker
	Autoscalers map[string]func() sim.Autoscaler
	// The systems share their role's names with the plain policies above.
	AdmissionSystems map[string]System[sim.Admission]
	SchedulerSystems map[string]System[sim.Scheduler]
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
	// Checks states how long each AdmissionCheck takes, by name.
	Checks map[string]units.Time `yaml:"checks"`
}

// The ways to bind a job's pods.
const (
	OneByOne     = "one-by-one"
	AllOrNothing = "all-or-nothing"
)

// None is the choice of no policy for a role.
const None = "none"

// Setup is a checked choice, from which any number of runs can be made.
type Setup struct {
	Names results.Policy
	table Table
}

// Resolve fills in a choice's defaults and checks it. The problems' fields are Choice's.
func (t Table) Resolve(choice Choice) (Setup, problem.List) {
	var problems problem.List
	choose := func(field, given, fallback string, valid []string) string {
		name := cmp.Or(given, fallback)
		if !slices.Contains(valid, name) {
			problems.Addf(field, "%s", problem.Unknown(field, name, valid))
		}
		return name
	}
	names := results.Policy{
		Admission:  role(choose("admission", choice.Admission, None, append(sortedNames(t.Admissions), None))),
		Scheduler:  role(choose("scheduler", choice.Scheduler, "fifo", sortedNames(t.Schedulers))),
		Placement:  choose("placement", choice.Placement, "best-fit", sortedNames(t.Placements)),
		Autoscaler: role(choose("autoscaler", choice.Autoscaler, None, append(sortedNames(t.Autoscalers), None))),
	}
	engine := choose("engine", choice.Engine, "auto", []string{"auto", "fast", "upstream"})
	if engine == "upstream" && t.Schedulers[names.Scheduler.Name] != nil {
		problems.Addf("engine", "%s is Rackcast's own scheduler and has no upstream engine; valid: auto, fast", names.Scheduler.Name)
	}
	return Setup{names, t}, problems
}

func role(name string) results.Role {
	if name == None {
		return results.Role{Name: name}
	}
	return results.Role{Name: name, Engine: "fast"}
}

func sortedNames[T any](table map[string]T) []string { return slices.Sorted(maps.Keys(table)) }

// Assumer is a policy that can say, after a run, what it had to assume.
type Assumer interface {
	Assumptions() []results.Assumption
}

// Assumptions returns what the policies of a finished run assumed.
func Assumptions(config *sim.Config) (all []results.Assumption) {
	for _, policy := range []sim.Listener{config.Admission, config.Scheduler, config.Autoscaler} {
		if assumer, ok := policy.(Assumer); ok {
			all = append(all, assumer.Assumptions()...)
		}
	}
	return all
}

// Cast gives a run new policies for its roles.
func (s Setup) Cast(config *sim.Config) {
	config.Scheduler = s.table.Schedulers[s.Names.Scheduler.Name](s.table.Placements[s.Names.Placement])
	if newAdmission := s.table.Admissions[s.Names.Admission.Name]; newAdmission != nil {
		config.Admission = newAdmission()
	}
	if newAutoscaler := s.table.Autoscalers[s.Names.Autoscaler.Name]; newAutoscaler != nil {
		config.Autoscaler = newAutoscaler()
	}
}
