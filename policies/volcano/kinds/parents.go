package kinds

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/apis/pkg/apis/scheduling"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
)

func (l *loader) checkParents(d *manifests.Document, queue *scheduling.Queue) {
	for steps, parent := 0, queue.Spec.Parent; parent != "" && parent != rootQueue; steps++ {
		at, found := l.findQueue(parent)
		if !found && steps == 0 {
			l.fail(d.Problemf("spec.parent", "%s", problem.Unknown("Queue", parent, l.queueNames())))
		} else if found && steps == len(l.config.Queues) {
			l.fail(d.Problemf("spec.parent", "leads round a cycle, and never to %s", rootQueue))
		}
		if !found || steps == len(l.config.Queues) {
			return
		}
		parent = l.config.Queues[at].Spec.Parent
	}
}

// parentOf returns nil for a child of the root, which the webhook holds to nothing.
func (l *loader) parentOf(queue *scheduling.Queue) *scheduling.Queue {
	at, found := l.findQueue(queue.Spec.Parent)
	if !found || queue.Spec.Parent == rootQueue || queue.Name == rootQueue {
		return nil
	}
	return l.config.Queues[at]
}

// checkFamilies refuses what Volcano's webhook does, whatever the plugins: children that have more than their parents.
func (l *loader) checkFamilies() {
	for _, field := range amountFields {
		sums := map[*scheduling.Queue]corev1.ResourceList{}
		for _, queue := range l.config.Queues {
			parent, list := l.parentOf(queue), field.of(&queue.Spec)
			if parent == nil {
				continue
			}
			if sums[parent] == nil {
				sums[parent] = corev1.ResourceList{}
			}
			for _, name := range slices.Sorted(maps.Keys(list)) {
				if field.term == policies.HardLimit {
					l.checkCapability(queue, name)
					continue
				}
				sum, most := sums[parent][name], field.of(&parent.Spec)[name]
				sum.Add(list[name])
				if sums[parent][name] = sum; sum.Cmp(most) > 0 {
					l.fail(l.queueSources[queue.Name].Problemf(field.path+"."+string(name),
						"brings the children of Queue %.60q to %s, and Volcano takes no more than that parent's own, %s", parent.Name, &sum, &most))
				}
			}
		}
	}
}

// checkCapability holds a queue to the nearest ancestor that has a capability above zero.
func (l *loader) checkCapability(queue *scheduling.Queue, name corev1.ResourceName) {
	for above := l.parentOf(queue); above != nil; above = l.parentOf(above) {
		if most := above.Spec.Capability[name]; most.Sign() > 0 {
			if most.Cmp(queue.Spec.Capability[name]) < 0 {
				l.fail(l.queueSources[queue.Name].Problemf("spec.capability."+string(name),
					"Volcano takes no more than the capability of Queue %.60q above it, %s", above.Name, &most))
			}
			return
		}
	}
}
