package kube

import (
	"fmt"

	"github.com/rackcast/rackcast/sim"
)

// Explain is both engines' sim.Explainer.
func (k *Controller) Explain(job *sim.Job, reason sim.Reason) sim.Hold {
	if reason == sim.QueueOrder && job.State() == sim.Admitted {
		return sim.Hold{Cause: "passed_over", Because: "nodes had room for it, but kube-scheduler kept it off them: " +
			"they were promised to another pod, its affinity or topology ruled them out, or nothing had prompted a new attempt"}
	}
	return k.gate.Explain(job, reason)
}

// Explain names the ResourceQuota that holds a job back, if one does.
func (g *Gate) Explain(job *sim.Job, reason sim.Reason) sim.Hold {
	l := g.ledger
	if reason != sim.Quota || l == nil || job.State() != sim.Admitted {
		return sim.Hold{}
	}
	for _, need := range l.total(&job.JobSpec, job.Grant.Shape) {
		if limit, used := &l.limits[need.limit], l.used[need.limit]; used+need.amount > limit.amount {
			return sim.Hold{
				Cause: "resource_quota",
				Because: fmt.Sprintf("ResourceQuota %s allows %s %s, of which %s were in use, and it needed %s",
					limit.quota.Name, limit.format(limit.amount), limit.resource, limit.format(used), limit.format(need.amount)),
				Figures: map[string]float64{"limit": float64(limit.amount), "used": float64(used), "needed": float64(need.amount)},
			}
		}
	}
	return sim.Hold{}
}
