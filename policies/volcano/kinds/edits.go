package kinds

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"volcano.sh/apis/pkg/apis/scheduling"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/volcano"
)

// scheduleEdits gives the configuration its changes of quota, and holds each to the rules of Volcano's webhook.
func (l *loader) scheduleEdits() {
	c := l.config
	queues := slices.Clone(c.Queues)
	for _, change := range l.Choice.QuotaChangesIn(l.Fleet, (*policies.QuotaChange).OfVolcano) {
		index, found := l.findQueue(change.Queue)
		switch {
		case c.Hierarchical(volcano.Capacity) || slices.ContainsFunc(queues, func(q *scheduling.Queue) bool { return l.parentOf(q) != nil }):
			l.fail(inScenario("policy.quota_changes", "are not modelled in a tree of Volcano's queues, whose limits depend on each other"))
		case !found:
			l.fail(inScenario(change.Field+".queue", "%s", problem.Unknown("Queue", change.Queue, l.queueNames())))
		case !slices.Contains(largest(c).Resources, change.Resource):
			l.fail(inScenario(change.Field+".resource", "no node has %q", change.Resource))
		default:
			queue := queues[index].DeepCopy()
			if !edit(&queue.Spec, &change) {
				l.fail(inScenario(change.Field, "Volcano takes a guarantee only up to what Queue %s deserves, and that only up to its capability", queue.Name))
			}
			l.remarkIdleFields(queue)
			queues[index], c.Edits = queue, append(c.Edits, volcano.Edit{At: *change.At, Queue: index, Object: queue})
		}
	}
}

// edit reports whether the queue is still valid.
func edit(spec *scheduling.QueueSpec, change *policies.QuotaChange) bool {
	set := func(list *corev1.ResourceList, amount *resource.Quantity) (resource.Quantity, bool) {
		if amount != nil && *list == nil {
			*list = corev1.ResourceList{}
		}
		if amount != nil {
			(*list)[change.Resource] = *amount
		}
		now, given := (*list)[change.Resource]
		return now, given
	}
	spec.Weight = int32(*cmp.Or(change.Weight, new(int(spec.Weight))))
	deserved, deserves := set(&spec.Deserved, change.Deserved)
	guarantee, guaranteed := set(&spec.Guarantee.Resource, change.Guarantee)
	capability, capped := set(&spec.Capability, change.Capability)
	return (!guaranteed || deserves && guarantee.Cmp(deserved) <= 0) && (!capped || deserved.Cmp(capability) <= 0)
}
