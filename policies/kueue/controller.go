package kueue

import (
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// retryDelay is how long Kueue gathers freed quota before it returns parked workloads to their queues.
const retryDelay = units.Second

// controller plays Kueue's job and workload controllers around an engine.
type controller struct {
	*Layout
	engine Engine
	granter
	readiness

	classes   map[classKey]*Class
	workloads paged.Pool[Workload]
	byJob     paged.Table[*Workload]
	stamps    int64
	// queued counts the workloads that a retry could matter to.
	queued int
	events []event
	timers pqueue.Queue // Of workloads' slots.

	// unsettled trees need cycles. They get them in order, one tree at a time.
	unsettled pqueue.Queue
	// freed trees are due a retry at retryAt.
	freed   []TreeID
	retryAt units.Time
	// orders are the verdicts of the last cycle that have yet to be carried out.
	orders []order
	rules  map[string]int
	// edited counts the edits that have been made.
	edited int
}

type classKey struct {
	shape    int32
	team     sim.TeamID
	queue    sim.QueueID
	priority int32
	elastic  bool
}

type event struct {
	kind     sim.ChangeKind
	workload *Workload
}

// NewAdmission returns the admission role of one run.
func NewAdmission(layout *Layout, engine Engine) sim.Admission {
	return &controller{
		Layout: layout, engine: engine, readiness: readinessOf(layout.Settings),
		granter: granter{layout, map[flavored]*manifests.Template{}, map[*manifests.Template][]sim.PoolID{}},
		classes: map[classKey]*Class{}, retryAt: units.Forever, rules: noRulesFired(),
	}
}

func (k *controller) Watches() sim.ChangeKind {
	kinds := sim.JobArrived | sim.JobReleased | sim.JobEnded
	if k.waitsForPods {
		kinds |= sim.JobStarted | sim.JobStopped
	}
	if slices.Contains(k.TopologyAware, true) {
		kinds |= sim.PodBound | sim.PodGone
	}
	return kinds
}

func (k *controller) Notice(_ *sim.Cluster, change sim.Change) {
	w := k.byJob.At(change.Job.Slot)
	switch change.Kind {
	case sim.PodBound, sim.PodGone:
		if change.Node != sim.NoNode && change.Job.Grant.Nodes == nil {
			k.engine.Occupy(change.Pod, change.Kind == sim.PodBound)
			k.unsettleTopologies()
		}
		return
	case sim.JobArrived:
		*w = k.newWorkload(change.Job)
	case sim.JobEnded:
		(*w).job = nil
	}
	k.events = append(k.events, event{change.Kind, *w})
}

func (k *controller) newWorkload(job *sim.Job) *Workload {
	key := classKey{int32(job.Shape.ID), job.Team, job.Queue, job.Priority, job.Elastic}
	class := k.classes[key]
	if class == nil {
		class = k.ClassOf(&job.JobSpec)
		class.ID, k.classes[key] = len(k.classes), class
	}
	w, slot := k.workloads.Get()
	k.stamps++
	*w = Workload{Class: class, Slot: slot, Index: job.Index, Stamp: k.stamps, Created: k.stamps, life: life{job: job}}
	return w
}

func (k *controller) Act(c sim.AdmissionControls) {
	now := c.Now()
	if k.retryAt <= now { // Nobody was woken for it if nobody was queued.
		k.engine.Retry()
		for _, tree := range k.freed {
			k.unsettle(tree)
		}
		k.freed, k.retryAt = k.freed[:0], units.Forever
	}
	k.editQueues(c)
	for k.timers.Len() > 0 && units.Time(k.timers.FirstKey().A) <= now {
		w := k.workloads.At(k.timers.First())
		if k.timers.Remove(w.Slot); w.job != nil {
			k.expire(c, w)
		}
	}
	for _, e := range k.events {
		k.follow(c, e)
	}
	k.events = k.events[:0]
	k.settle(c)

	if len(k.events) > 0 { // Victims that had no pods.
		c.WakeAt(now)
	}
	if k.queued > 0 && k.retryAt != units.Forever {
		c.WakeAt(k.retryAt)
	}
	if k.timers.Len() > 0 {
		c.WakeAt(units.Time(k.timers.FirstKey().A))
	}
}

func (k *controller) settle(c sim.AdmissionControls) {
	for k.carryOut(c) && k.unsettled.Len() > 0 {
		tree := TreeID(k.unsettled.First())
		var verdicts []Verdict
		if k.queued > 0 {
			verdicts = k.engine.Advance(tree, c.Now())
		}
		if len(verdicts) == 0 {
			k.unsettled.Remove(int(tree))
		} else if k.TopologyAware[tree] {
			k.unsettleTopologies()
		}
		for i := range verdicts {
			k.orders = append(k.orders, k.orderFor(c, &verdicts[i]))
		}
	}
}

func (k *controller) unsettle(tree TreeID) {
	if !k.unsettled.Has(int(tree)) {
		k.unsettled.Set(int(tree), pqueue.Key{A: int64(tree)})
	}
}

// unsettleTopologies follows a change to the room in domains, which trees may share.
func (k *controller) unsettleTopologies() {
	for tree, aware := range k.TopologyAware {
		if aware {
			k.unsettle(TreeID(tree))
		}
	}
}

// free follows a workload's giving up its quota, or its place in a queue.
func (k *controller) free(w *Workload, now units.Time) { k.freeTree(k.TreeOf[w.Queue], now) }

func (k *controller) freeTree(tree TreeID, now units.Time) {
	if k.unsettle(tree); k.TopologyAware[tree] {
		k.unsettleTopologies()
	}
	if !slices.Contains(k.freed, tree) {
		k.freed = append(k.freed, tree)
	}
	k.retryAt = min(k.retryAt, now+retryDelay)
}

// Rules implements policies.RuleCounter.
func (k *controller) Rules() map[string]int {
	rules := maps.Clone(k.rules)
	if counter, ok := k.engine.(policies.RuleCounter); ok {
		maps.Copy(rules, counter.Rules())
	}
	return rules
}
