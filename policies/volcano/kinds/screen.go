package kinds

import (
	"fmt"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/sim"
)

// Screen returns a test of whether Volcano would ever start a job, as policies.Plan takes it.
func Screen(config *volcano.Config) func(*sim.JobSpec) string {
	books, divider := largest(config), config.Divider()
	limits := divider != nil && volcano.On(divider.EnabledAllocatable) && config.Plugin(volcano.Gang) != nil
	bounds := "its capability"
	if config.Hierarchical(volcano.Capacity) {
		bounds += ", its ancestors'"
	}
	return func(job *sim.JobSpec) string {
		minimum := books.Minimum(job.Shape)
		if len(minimum.Terms) == 0 && !config.Runs(volcano.Backfill) {
			return "requests nothing, and Volcano places such pods only in the action backfill"
		}
		a := &books.Accounts[config.Route(job.Team, job.Queue, manifests.TemplateOf(job.Shape.Sets[0].Pod)).Queue]
		ceilings := a.Ceiling
		if divider != nil && divider.Name == volcano.Proportion && !config.Runs(volcano.Enqueue) {
			ceilings = a.MostDeserved
		}
		for _, term := range minimum.Terms {
			if ceiling := ceilings[term.Resource]; limits && volcano.Scaled(term.Resource, term.Amount) > ceiling {
				return fmt.Sprintf("needs %s; Volcano's queue %s can have %s, by %s and the other queues' guarantees",
					books.Resources.Format(term.Resource, volcano.Scaled(term.Resource, term.Amount)), a.Name, books.Resources.Format(term.Resource, ceiling), bounds)
			}
		}
		if config.Quotas != nil {
			return config.Quotas.Screen(job)
		}
		return ""
	}
}
