// Package system offers Volcano's two engines to a scenario.
package system

import (
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/policies/volcano/fast"
	"github.com/rackcast/rackcast/policies/volcano/kinds"
	"github.com/rackcast/rackcast/policies/volcano/upstream"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// New returns Volcano.
func New() policies.System[sim.Scheduler] {
	return policies.System[sim.Scheduler]{Upstream: volcano.Release, Groups: kinds.Groups(), Prepare: prepare, Allowances: kinds.Allowances}
}

func prepare(setting *policies.Setting) (*policies.Plan[sim.Scheduler], error) {
	config, remarks, err := kinds.Load(setting)
	if err != nil {
		return nil, err
	}
	plan := &policies.Plan[sim.Scheduler]{
		Fast:      func() sim.Scheduler { return volcano.NewController(config, fast.New) },
		Upstream:  func() sim.Scheduler { return volcano.NewController(config, upstream.New) },
		Uncovered: fast.Uncovered(config, setting.Submitters), Remarks: remarks, Screen: policies.EverPasses(config.Eras(), kinds.Screen),
		Gang: func(job *sim.JobSpec) int {
			return config.Route(job.Team, job.Queue, manifests.TemplateOf(job.Shape.Sets[0].Pod)).MinMember
		},
		Assumptions: []results.Assumption{
			{Subject: "Time from one cycle of Volcano to the next", Value: volcano.Period.String(), Source: volcano.Release + ", --schedule-period"},
			{Subject: "Time that a cycle of Volcano takes, and to create or start a pod", Value: "none", Source: "assumption"},
		},
	}
	if config.Divider() != nil {
		for _, queue := range config.Queues {
			plan.Shares = append(plan.Shares, queue.Name)
		}
	}
	return plan, nil
}
