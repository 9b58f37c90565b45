package scenarios

import (
	"context"
	"errors"
	"fmt"

	"github.com/rackcast/rackcast/internal/buildinfo"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/pipelines"
	"github.com/rackcast/rackcast/sim/results"
)

// Subject describes the scenario to whatever records a run of it.
func (s *Scenario) Subject() results.Subject {
	inputs := s.Inputs
	inputs.Rackcast, inputs.Policy = buildinfo.Version(), s.Policy.Names
	return results.Subject{
		Name: s.Name, Inputs: inputs, Fleet: &s.Fleet, Prices: s.Prices, Terms: s.terms, Sites: s.siteNames(), Warmup: s.Warmup,
		Teams: s.Jobs.Teams(), Jobs: s.jobCount(), JobID: s.JobID, Quotas: s.Policy.Quotas(), Shares: s.Policy.Shares(),
	}
}

// Run replays the scenario once. It passes each job's record to each, if that is not nil,
// as the job ends. Runs of one scenario may go on at the same time.
func (s *Scenario) Run(ctx context.Context, each func(*sim.Record)) (*results.Result, error) {
	return s.Watch(ctx, Watcher{Ended: each})
}

// Watcher follows a run more closely than its result does. Any field may be nil.
type Watcher struct {
	// Ended receives each job's record as the job ends.
	Ended func(*sim.Record)
	// Decided receives each decision before it takes effect.
	Decided func(sim.Decision)
	// Counted receives, once the run is over or has been cancelled, how often the rules of each policy that counts them fired.
	Counted func(policy string, rules map[string]int)
	// Elapsed is sim.Observer's, and Halt is sim.Config's.
	Elapsed func(period sim.Period, from, to units.Time, gauges *sim.Gauges)
	Halt    func(now, next units.Time) units.Time
	// Cast receives the run's configuration once it has its policies, and may add to it.
	Cast func(*sim.Config)
	// NoHeat is results.Subject's.
	NoHeat bool
}

// gaugeWatcher passes the gauges to a watcher as well as to the recorder.
type gaugeWatcher struct {
	*results.Recorder
	elapsed func(sim.Period, units.Time, units.Time, *sim.Gauges)
}

func (w gaugeWatcher) Elapsed(period sim.Period, from, to units.Time, gauges *sim.Gauges) {
	w.Recorder.Elapsed(period, from, to, gauges)
	w.elapsed(period, from, to, gauges)
}

// Watch is Run with a watcher.
func (s *Scenario) Watch(ctx context.Context, watcher Watcher) (*results.Result, error) {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("with seed %d, %v", s.Seed, cause))
		}
	}()
	subject := s.Subject()
	subject.NoHeat = watcher.NoHeat
	shapes, recorder := sim.NewShapes(&s.Fleet), results.NewRecorder(subject, watcher.Ended)
	config := sim.Config{
		Shapes: shapes, Workload: s.Workload(shapes), Observer: recorder, Decided: watcher.Decided, Halt: watcher.Halt,
		Warmup: s.Warmup, Horizon: s.Horizon, Drain: s.Drain,
	}
	if watcher.Elapsed != nil {
		config.Observer = gaugeWatcher{recorder, watcher.Elapsed}
	}
	for _, newEffect := range s.effects {
		config.Effects = append(config.Effects, newEffect(s, recorder))
	}
	s.Policy.Cast(&config)
	s.castSites(&config, recorder)
	serving := s.castServices(&config)
	var gate *pipelines.Gate
	if graph := s.Jobs.Graph(); graph != nil && s.excerpt == nil { // An excerpt's jobs lack their inputs.
		gate = pipelines.New(graph, s.Jobs.Len())
		config.Gate = gate
	}
	defer policies.Close(&config)
	if watcher.Cast != nil {
		watcher.Cast(&config)
	}
	if watcher.Counted != nil {
		defer s.Policy.CountRules(&config, watcher.Counted)
	}
	report, err := sim.Run(ctx, config)
	if errors.Is(err, sim.ErrEndOfTime) {
		return nil, problem.Newf("%v; check that durations are in seconds, or limit the run with drain", err)
	} else if err != nil {
		return nil, err
	}
	result := recorder.Result(report)
	if serving != nil {
		serving.Report(&result.Summary, report.End)
	}
	if gate != nil {
		result.AddPipelines(&subject, gate.Pipelines(s.Warmup))
	}
	policies.Report(&config, &result.Summary)
	result.Summary.Inputs.Assumptions = append(result.Summary.Inputs.Assumptions, policies.Assumptions(&config)...)
	return result, nil
}
