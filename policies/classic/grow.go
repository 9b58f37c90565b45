package classic

import (
	"slices"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/sim"
)

type passedJob struct {
	slot int
	key  pqueue.Key
}

// grow gives free nodes to running elastic jobs, in queue order. It is for when no job waits: nothing here takes them back.
func (q *queue) grow(c sim.SchedulerControls) {
	for q.growing.Len() > 0 && q.waiting.Len() == 0 {
		job, full := c.Job(q.growing.First()), true
		for _, pod := range job.Pods {
			if pod.State() != sim.Pending {
				continue
			}
			node, found := q.place(c.Space(), pod.Shape, domainOf(pod))
			if full = found; !found {
				break
			}
			c.Bind(pod, node)
		}
		if key := q.growing.FirstKey(); !full {
			q.passed = append(q.passed, passedJob{job.Slot, key})
		}
		q.growing.Remove(job.Slot)
	}
	for _, job := range q.passed {
		q.growing.Set(job.slot, job.key)
	}
	q.passed = q.passed[:0]
}

// domainOf accepts the nodes that a pod's admission keeps it to. It is nil if there are none.
func domainOf(pod *sim.Pod) sim.Filter {
	if pod.Job.Grant.Nodes == nil {
		return nil
	}
	return func(node sim.NodeID) bool { return slices.Contains(pod.Job.Grant.Nodes[pod.Number], node) }
}

// noticeGrowth keeps growing to the running elastic jobs that may have pods pending.
func (q *queue) noticeGrowth(change sim.Change) {
	switch job := change.Job; {
	case job == nil || !job.Elastic:
	case job.State() == sim.Running:
		q.growing.Set(job.Slot, pqueue.Key{A: -int64(job.Priority), B: int64(job.Arrival)})
	default:
		q.growing.Remove(job.Slot)
	}
}
