package scenarios

import (
	"context"
	"errors"
	"fmt"

	"github.com/rackcast/rackcast/internal/buildinfo"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Subject describes the scenario to whatever records a run of it.
func (s *Scenario) Subject() results.Subject {
	inputs := s.Inputs
	inputs.Rackcast, inputs.Policy = buildinfo.Version(), s.Policy.Names
	return results.Subject{
		Name: s.Name, Inputs: inputs, Fleet: &s.Fleet, Prices: s.Prices, Warmup: s.Warmup,
		Teams: s.Jobs.Teams(), Jobs: s.Jobs.Len(), JobID: s.Jobs.ID,
	}
}

// Run replays the scenario once. It passes each job's record to each, if that is not nil,
// as the job ends. Runs of one scenario may go on at the same time.
func (s *Scenario) Run(ctx context.Context, each func(*sim.Record)) (*results.Result, error) {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("with seed %d, %v", s.Seed, cause))
		}
	}()
	shapes, recorder := sim.NewShapes(&s.Fleet), results.NewRecorder(s.Subject(), each)
	config := sim.Config{
		Shapes: shapes, Workload: s.Workload(shapes), Observer: recorder,
		Warmup: s.Warmup, Horizon: s.Horizon, Drain: s.Drain,
	}
	s.Policy.Cast(&config)
	report, err := sim.Run(ctx, config)
	if errors.Is(err, sim.ErrEndOfTime) {
		return nil, problem.Newf("%v; check that durations are in seconds, or limit the run with drain", err)
	} else if err != nil {
		return nil, err
	}
	result := recorder.Result(report)
	result.Summary.Inputs.Assumptions = append(result.Summary.Inputs.Assumptions, policies.Assumptions(&config)...)
	return result, nil
}
