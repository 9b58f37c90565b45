package kueue

import (
	"fmt"

	"github.com/rackcast/rackcast/sim"
)

// Explainer is an Engine that can say why a queued workload has no quota.
type Explainer interface {
	Explain(w *Workload, id func(index int) string) sim.Hold
}

// Explain implements sim.Explainer.
func (k *controller) Explain(c *sim.Cluster, job *sim.Job, _ sim.Reason, id func(int) string) sim.Hold {
	w := *k.byJob.At(job.Slot)
	switch {
	case w.phase == admitted:
		return sim.Hold{}
	case w.phase == checking:
		return sim.Hold{
			Cause: "admission_check", Because: fmt.Sprintf("it had quota on %s, and its admission check takes %v", w.grant.terms, w.grant.delay),
			Figures: map[string]float64{"check_s": w.grant.delay.Seconds()},
		}
	case w.phase == backingOff || w.phase == evicted && w.requeueAt > c.Now():
		return sim.Hold{
			Cause: "backoff", Because: fmt.Sprintf("its pods were not all ready in time for waitForPodsReady, so Kueue made it back off for %v", k.backoff(w.timeouts)),
			Figures: map[string]float64{"timeouts": float64(w.timeouts), "backoff_s": k.backoff(w.timeouts).Seconds()},
		}
	case job.State() == sim.Withdrawing:
		return sim.Hold{}
	case w.phase == evicted:
		return sim.Hold{Cause: "stopping", Because: "Kueue had yet to take back its quota"}
	}
	hold := sim.Hold{Cause: "not_admitted", Because: "queue " + k.Queues[w.Queue].Name + " had not admitted it (only the fast engine says why)"}
	if engine, can := k.engine.(Explainer); can && w.phase == queued {
		hold = engine.Explain(w, id)
	}
	if blocked := len(k.orders) > 0; w.phase == promised || blocked && hold.Cause == Unconsidered {
		return sim.Hold{
			Cause: "admission_blocked", Because: fmt.Sprintf("blockAdmission lets no job in while another's pods are not ready, which was so of %d", k.unready),
			Figures: map[string]float64{"unready_jobs": float64(k.unready)},
		}
	}
	return hold
}

// Unconsidered is the cause of a wait that quota does not account for.
const Unconsidered = "not_retried"
