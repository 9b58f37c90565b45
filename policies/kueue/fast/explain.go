package fast

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/sim"
)

// Explain implements kueue.Explainer.
func (e *engine) Explain(workload *kueue.Workload, id func(int) string) sim.Hold {
	w := e.entries.At(workload.Slot)
	q, name := w.class.queue, e.layout.Queues[w.class.queue.index].Name
	if hold := e.shortage(w.class); hold.Cause != "" {
		return hold
	}
	if q.strict {
		if head := q.head(); head != nil && head != w {
			return sim.Hold{
				Cause: "behind_head", Figures: map[string]float64{"head_gpus": head.Shape.GPUs.Float()},
				Because: fmt.Sprintf("queue %s had quota for it, but is StrictFIFO, and job %s at its head was waiting for %v GPUs", name, id(head.Index), head.Shape.GPUs),
			}
		}
	}
	if w.class.placed {
		return sim.Hold{Cause: "topology", Because: "queue " + name + " had quota for it, but Kueue had found no topology domain with room"}
	}
	return sim.Hold{Cause: kueue.Unconsidered, Because: "Kueue had yet to retry it, or kept the free quota for another job"}
}

// shortage says what a class lacks in each flavor, if some resource group has none with enough.
// Its pod sets are taken to share a flavor, and the cause and figures are those of the first flavor.
func (e *engine) shortage(c *class) sim.Hold {
	for _, wanted := range c.sets[0].wants {
		var holds []sim.Hold
		var reasons []string
		for _, option := range wanted.options {
			if option.objection != "" {
				continue
			}
			hold := e.shortageIn(c, &wanted, &option)
			if holds, reasons = append(holds, hold), append(reasons, hold.Because); hold.Cause == "" {
				holds = nil
				break
			}
		}
		if len(holds) > 0 {
			holds[0].Because = strings.Join(reasons, "; and ")
			return holds[0]
		}
	}
	return sim.Hold{}
}

// needOf returns the least of a resource that a class can be admitted with.
func (c *class) needOf(name corev1.ResourceName) (need int64) {
	for i, set := range c.sets {
		if i == 0 {
			set.pods = c.like.MinPods
		}
		for _, wanted := range set.wants {
			if at := slices.Index(wanted.names, name); at >= 0 {
				need += wanted.perPod[at] * int64(set.pods)
			}
		}
	}
	return need
}

func (e *engine) shortageIn(c *class, wanted *want, o *option) (hold sim.Hold) {
	q, spec := c.queue, e.layout.Queues[c.queue.index]
	for r, a := range slices.Backward(o.accounts) { // GPUs come last.
		name, cell := wanted.names[r], &q.cells[a]
		need, available := c.needOf(name), max(0, q.available(a))
		if need <= available {
			continue
		}
		noun, size := string(name), func(amount int64) string { return quantity(name, amount).String() }
		if noun == c.like.Template.GPUResource {
			noun = "GPUs"
		}
		hold.Figures = map[string]float64{"needed": float64(need), "used": float64(cell.usage), "nominal": float64(cell.quota), "available": float64(available)}
		left := "none"
		if available > 0 {
			left = "only " + size(available)
		}
		switch {
		case q.parent == nil || strings.HasPrefix(string(spec.Spec.CohortName), "only/"):
			hold.Cause, hold.Because = "nominal_quota", "has no cohort to borrow from"
		case cell.usage+need > cell.ceiling:
			hold.Figures["borrowing_limit"] = float64(cell.ceiling - cell.quota)
			hold.Cause, hold.Because = "borrowing_limit", "has a borrowing limit of "+size(cell.ceiling-cell.quota)
		case cell.usage+need <= cell.quota:
			hold.Cause, hold.Because = "quota_lent", "others had borrowed the rest, leaving "+left
		default:
			hold.Cause, hold.Because = "cohort_full", fmt.Sprintf("cohort %s had %s free for it", spec.Spec.CohortName, left)
		}
		hold.Because = fmt.Sprintf("queue %s was using %s %s of flavor %s, against a quota of %s, and %s; the job needed %s",
			spec.Name, size(cell.usage), noun, e.layout.Flavors[o.flavor].Name, size(cell.quota), hold.Because, size(need))
		break
	}
	return hold
}
