package fast

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/sim"
)

// Screen returns a function that says why a job would not be admitted even with nothing else running, or else returns "".
func Screen(layout *kueue.Layout) func(*sim.JobSpec) string {
	var lock sync.Mutex
	idle := sync.OnceValue(func() *engine { return newEngine(layout) })
	return func(job *sim.JobSpec) string {
		lock.Lock()
		defer lock.Unlock()
		e, like := idle(), layout.ClassOf(job)
		w := &entry{Workload: &kueue.Workload{Class: like}, class: e.newClass(like)}
		asksForNothing := func(set sim.PodSet) bool {
			return slices.Max(layout.Vector(set.Pod.Request, like.Template.GPUResource)[kueue.PodsKind+1:]) == 0
		}
		if w.class.placed && slices.ContainsFunc(job.Shape.Sets, asksForNothing) { // Upstream would panic.
			return "asks for no resources, without which Kueue cannot place it in a topology"
		}
		var n nomination
		for range layout.IdleCycles {
			if e.nominate(&n, w, slices.Clone(n.resume), nil); n.hopeful() {
				return ""
			}
		}
		return e.explain(w.class)
	}
}

func (e *engine) explain(c *class) string {
	queue := e.layout.Queues[c.queue.index].Name
	for i, set := range c.sets {
		if set.uncovered != "" {
			return fmt.Sprintf("asks for %s, which ClusterQueue %s does not cover", set.uncovered, queue)
		}
		if i == 0 {
			set.pods = c.like.MinPods
		}
		for _, want := range set.wants {
			if objections := e.objections(c.queue, &want, int64(set.pods)); len(objections) == len(want.options) {
				return fmt.Sprintf("fits no flavor of ClusterQueue %s: %s", queue, strings.Join(objections, "; "))
			}
		}
	}
	if c.placed {
		return fmt.Sprintf("fits no topology domain that ClusterQueue %s has quota for", queue)
	}
	return fmt.Sprintf("needs more for all its pods than ClusterQueue %s can have", queue)
}

func (e *engine) objections(q *queue, w *want, pods int64) (objections []string) {
	for _, option := range w.options {
		for r, a := range option.accounts {
			if most := q.cells[a].potential; option.objection == "" && pods*w.perPod[r] > most {
				option.objection = fmt.Sprintf("allows it at most %s %s, borrowing included", quantity(w.names[r], most), w.names[r])
			}
		}
		if option.objection != "" {
			objections = append(objections, e.layout.Flavors[option.flavor].Name+" "+option.objection)
		}
	}
	return objections
}

func quantity(name corev1.ResourceName, size int64) *resource.Quantity {
	switch name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(size, resource.DecimalSI)
	case corev1.ResourceMemory:
		return resource.NewQuantity(size, resource.BinarySI)
	}
	return resource.NewQuantity(size, resource.DecimalSI)
}
