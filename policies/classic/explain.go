package classic

import (
	"fmt"

	"github.com/rackcast/rackcast/sim"
)

// Explain implements sim.Explainer.
func (q *queue) Explain(c *sim.Cluster, job *sim.Job, reason sim.Reason, id func(int) string) sim.Hold {
	return q.behindHead(c, job, reason, id, "enough GPUs were free, but job %s was at the head of the queue and its %v did not fit")
}

// Explain implements sim.Explainer.
func (b *backfill) Explain(c *sim.Cluster, job *sim.Job, reason sim.Reason, id func(int) string) sim.Hold {
	return b.behindHead(c, job, reason, id, "it would have fitted, but might have delayed job %s, which was at the head of the queue and waiting for its %v")
}

func (q *queue) behindHead(c *sim.Cluster, job *sim.Job, reason sim.Reason, id func(int) string, format string) sim.Hold {
	if reason != sim.QueueOrder || q.waiting.Len() == 0 || q.waiting.First() == job.Slot {
		return sim.Hold{}
	}
	head := c.Job(q.waiting.First())
	needs := fmt.Sprint(head.GPUs, " GPUs")
	switch head.GPUs.Float() {
	case 0:
		needs = "CPU and memory"
	case 1:
		needs = "1 GPU"
	}
	return sim.Hold{Cause: "behind_head", Because: fmt.Sprintf(format, id(head.Index), needs), Figures: map[string]float64{"head_gpus": head.GPUs.Float()}}
}
