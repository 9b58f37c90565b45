package volcano

import (
	"fmt"

	"github.com/rackcast/rackcast/sim"
)

// Explain implements sim.Explainer, from the books alone, so that both engines say the same.
func (k *Controller) Explain(_ *sim.Cluster, job *sim.Job, reason sim.Reason, _ func(int) string) sim.Hold {
	g := k.groups.At(job.Slot)
	switch {
	case !g.live:
		return sim.Hold{}
	case reason == sim.Quota:
		return k.quotas.Explain(job, reason)
	case reason != sim.QueueOrder:
		return sim.Hold{}
	case max(g.Serial, g.lastTask) > k.seen:
		return sim.Hold{Cause: "next_cycle", Because: "Volcano takes one cycle, each a second, to enqueue a job and another to bind its pods"}
	}
	if hold := k.queueHold(g); hold.Cause != "" {
		return hold
	}
	if g.phase == Pending {
		return sim.Hold{Cause: "not_enqueued", Because: "Volcano had not enqueued it: the jobs that it had already let in filled its queue's capability or the fleet's overcommit"}
	}
	return sim.Hold{Cause: "passed_over", Because: "nodes had room for it, but Volcano kept it off them: they were held for a gang that awaited evictions, or its affinity or topology ruled them out"}
}

// OverShare implements sim.Rationer.
func (k *Controller) OverShare(job *sim.Job) bool {
	g := k.groups.At(job.Slot)
	return g.live && k.queueHold(g).Cause != ""
}

// queueHold names a resource of which a group's queue, or one above it, may not have enough for its gang.
func (k *Controller) queueHold(g *Group) sim.Hold {
	if k.config.Divider() == nil || g.bound > 0 {
		return sim.Hold{}
	}
	r, whose := k.books.Resources, "its queue"
	for a := &k.books.Accounts[g.Route.Queue]; a != nil; a, whose = a.parent, "a queue above its own" {
		limits, cause, verb := a.Ceiling, "queue_capability", "can have"
		if k.books.byWeight && g.pending > 0 {
			limits, cause, verb = a.Deserved, "queue_deserved", "deserved"
		}
		for _, term := range g.Minimum.Terms {
			held, needed := Scaled(term.Resource, a.Held[term.Resource]), Scaled(term.Resource, term.Amount)
			if limit := limits[term.Resource]; held+needed > limit {
				return sim.Hold{Cause: cause, Because: fmt.Sprintf("%s, %s, %s %s and held %s, and it needed %s",
					whose, a.Name, verb, r.Format(term.Resource, limit), r.Format(term.Resource, held), r.Format(term.Resource, needed))}
			}
		}
	}
	return sim.Hold{}
}
