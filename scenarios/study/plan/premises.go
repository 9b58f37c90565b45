package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim/results"
)

// checkPremises loads the largest fleet of each family, and refuses a space in which the cheapest would win on a false premise.
// It returns the first one's scenario.
func (s *space) checkPremises(ctx context.Context, runner *study.Runner) (*scenarios.Scenario, error) {
	var variants []*study.Variant
	for family := range s.families {
		variants = append(variants, s.variant(s.top(family), s.Growth[0]))
	}
	for _, growth := range s.Growth[1:] {
		variants = append(variants, s.variant(s.top(0), growth))
	}
	outlines, err := runner.Outline(ctx, variants...)
	if err != nil {
		return nil, err
	}
	var first *scenarios.Scenario
	models := s.rivalModels()
	for family := range s.families {
		if outlines[family].Demand != outlines[0].Demand {
			return nil, problem.Newf("%s and %s have different jobs, and the one with less to do would win; give demand as --growth, which is solved rate by rate",
				variants[0].Name, variants[family].Name)
		}
		if outlines[family].Loads != outlines[0].Loads {
			return nil, problem.Newf("%s and %s give their services different loads, and the one with less to do would win; give demand as --growth, which is solved rate by rate",
				variants[0].Name, variants[family].Name)
		}
		if family > 0 && len(models) < 2 {
			continue
		}
		scenario, err := runner.Load(ctx, study.Run{Variant: variants[family]})
		if err == nil {
			err = s.checkSpeeds(scenario, models)
		}
		if err != nil {
			return nil, err
		}
		if family == 0 {
			first = scenario
		}
	}
	return first, nil
}

// rivalModels returns the GPU types of which some fleets have more than others.
func (s *space) rivalModels() []string {
	counts := func(p point) map[string]int {
		gpus := map[string]int{}
		for _, line := range s.lines(p, nil) {
			gpus[line.GPU] += max(line.Nodes, line.Max) * line.GPUs
		}
		return gpus
	}
	varied, first := map[string]bool{}, counts(0)
	for family := range s.families {
		for _, other := range []map[string]int{counts(point(family * s.grid)), counts(s.top(family))} {
			for _, model := range slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(other)) {
				if first[model] != other[model] {
					varied[model] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(varied))
}

// checkSpeeds wants the user's word if any job could run on more than one of the models.
func (s *space) checkSpeeds(scenario *scenarios.Scenario, models []string) error {
	for _, request := range scenario.Jobs.Requests() {
		accepted := slices.DeleteFunc(slices.Clone(models), func(model string) bool {
			return len(request.GPUTypes) > 0 && !slices.ContainsFunc(request.GPUTypes, func(name string) bool {
				return strings.EqualFold(name, model) || slices.Contains(scenario.Catalog.Matching(name), model)
			})
		})
		if request.GPUs == 0 || len(accepted) < 2 {
			continue
		}
		if slices.Contains(scenario.Inputs.Models, "speed") {
			break
		}
		if !s.SameSpeed {
			return problem.Newf("the plan sets %s against each other, and without models.speed a job runs equally fast on any GPU, so the cheapest would always win; "+
				"give speed ratios there, pass --same-speed if that holds for your jobs, or give each job a gpu_type", english.WordSeries(accepted, "and"))
		}
		s.assume(results.Assumption{Subject: fmt.Sprint("Speed of ", english.WordSeries(models, "and")), Value: "the same", Source: "given"})
		break
	}
	return nil
}
