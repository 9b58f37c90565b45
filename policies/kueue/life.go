package kueue

import (
	"slices"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// QuickestEviction is how long even a victim with no pods keeps its quota. With no time
// for the controllers' round trips, queues that evict each other would do so without end in one instant.
const QuickestEviction = units.Second

// phase is where a workload is in its life.
type phase uint8

const (
	queued   phase = iota
	promised       // A cycle has reserved its quota, and is waiting for other workloads to be ready.
	checking       // It has quota, and waits for its admission checks.
	admitted
	evicted // It holds its quota until its pods are gone.
	backingOff
)

// life is the controller's record of a workload.
type life struct {
	job   *sim.Job // Nil once it has ended.
	phase phase
	grant *grant // While it holds quota.
	nodes [][]sim.NodeID
	// ready is whether its pods are running, if anything waits for that.
	ready    bool
	timeouts int32
	// After an eviction its quota is free no sooner than releaseAt, and it is queued no sooner than requeueAt.
	releaseAt, requeueAt units.Time
}

// order is a verdict to carry out. Its workloads may have ended since, so it has their indexes too.
type order struct {
	workload, by   *Workload
	index, byIndex int
	rule           string
	grant          *grant
	nodes          [][]sim.NodeID
}

// Names of the rules under which Kueue preempts.
var preemptionRules = map[string]string{
	kueueapi.InClusterQueueReason:                "priority in queue",
	kueueapi.InCohortReclamationReason:           "reclaim",
	kueueapi.InCohortFairSharingReason:           "fair-share preemption",
	kueueapi.InCohortReclaimWhileBorrowingReason: "reclaim while borrowing",
}

// Names of the controller's other rules.
const (
	blockingRule     = "admission blocked"
	checkingRule     = "admission check"
	timeoutRule      = "pods-ready timeout"
	deactivationRule = "deactivation"
)

func noRulesFired() map[string]int {
	rules := map[string]int{blockingRule: 0, checkingRule: 0, timeoutRule: 0, deactivationRule: 0}
	for _, name := range preemptionRules {
		rules[name] = 0
	}
	return rules
}

func (k *controller) orderFor(c sim.AdmissionControls, v *Verdict) order {
	w := v.Workload
	if v.By != nil {
		return order{workload: w, index: w.Index, by: v.By, byIndex: v.By.Index, rule: preemptionRules[v.Rule]}
	}
	k.queued--
	w.phase, w.Stamp = promised, w.Created
	return order{workload: w, index: w.Index, grant: k.grantFor(c.Shapes(), w.Class, v.Sets), nodes: k.nodesOf(v.Sets)}
}

// carryOut reports whether it got through the orders. With blockAdmission a cycle halts before each
// admission, and then goes on from its old snapshot, so its verdicts can be known first and carried out later.
func (k *controller) carryOut(c sim.AdmissionControls) bool {
	for i := range k.orders {
		switch o := &k.orders[i]; {
		case o.workload.job == nil || o.workload.Index != o.index:
		case o.by != nil:
			k.preempt(c, o)
		case k.blocksAdmission && k.unready > 0:
			k.orders = slices.Delete(k.orders, 0, i)
			k.rules[blockingRule]++
			return false
		default:
			k.reserve(c, o)
		}
	}
	k.orders = k.orders[:0]
	return true
}

func (k *controller) reserve(c sim.AdmissionControls, o *order) {
	w := o.workload
	w.grant, w.nodes, w.ready = o.grant, o.nodes, false
	k.unready++
	for _, use := range w.grant.uses {
		c.Meter(use.quota, use.gpus)
	}
	if w.grant.delay == 0 {
		k.admit(c, w)
		return
	}
	w.phase = checking
	k.rules[checkingRule]++
	k.setTimer(w, c.Now()+w.grant.delay)
}

func (k *controller) admit(c sim.AdmissionControls, w *Workload) {
	w.phase = admitted
	c.Admit(w.job, sim.Grant{Shape: w.grant.shape, Nodes: w.nodes, Terms: w.grant.terms})
	if k.waitsForPods {
		k.setTimer(w, c.Now()+k.timeout)
	}
}

func (k *controller) preempt(c sim.AdmissionControls, o *order) {
	w := o.workload
	switch {
	case w.phase == checking:
		k.events = append(k.events, event{sim.JobReleased, w})
	case w.phase != admitted: // It timed out while the cycle was halted.
		return
	case o.by.job == nil || o.by.Index != o.byIndex:
		c.Withdraw(w.job, w.Template.Grace())
	default:
		c.Preempt(w.job, o.by.job, w.Template.Grace(), o.rule)
	}
	w.phase, w.releaseAt = evicted, c.Now()+QuickestEviction
	k.timers.Remove(w.Slot)
	k.rules[o.rule]++
}

func (k *controller) setTimer(w *Workload, at units.Time) {
	k.timers.Set(w.Slot, pqueue.Key{A: int64(at), B: int64(w.Index)})
}

// expire acts on a workload's timer.
func (k *controller) expire(c sim.AdmissionControls, w *Workload) {
	switch w.phase {
	case checking:
		k.admit(c, w)
	case admitted:
		k.timeOut(c, w)
	case evicted:
		k.release(c, w)
	case backingOff:
		k.engine.Resume(w)
		k.enqueue(w)
	}
}

func (k *controller) enqueue(w *Workload) {
	w.phase = queued
	k.queued++
	k.unsettle(k.TreeOf[w.Queue])
}

// follow acts on a change to a workload's job.
func (k *controller) follow(c sim.AdmissionControls, e event) {
	switch w := e.workload; e.kind {
	case sim.JobArrived:
		k.engine.Add(w)
		k.enqueue(w)
	case sim.JobStarted, sim.JobStopped:
		k.setReady(w, e.kind == sim.JobStarted, c.Now())
	case sim.JobReleased:
		if c.Now() < w.releaseAt {
			k.setTimer(w, w.releaseAt)
		} else {
			k.release(c, w)
		}
	case sim.JobEnded:
		if w.phase == queued {
			k.queued--
		}
		k.engine.Remove(w)
		k.giveBack(c, w)
		k.timers.Remove(w.Slot)
		k.workloads.Put(w.Slot)
	}
}

func (k *controller) release(c sim.AdmissionControls, w *Workload) {
	backOff := w.requeueAt > c.Now()
	k.engine.Release(w, backOff)
	if k.giveBack(c, w); backOff {
		w.phase = backingOff
		k.setTimer(w, w.requeueAt)
	} else {
		k.enqueue(w)
	}
}

func (k *controller) giveBack(c sim.AdmissionControls, w *Workload) {
	if k.free(w, c.Now()); w.grant == nil {
		return
	}
	for _, use := range w.grant.uses {
		c.Meter(use.quota, -use.gpus)
	}
	if !w.ready {
		k.unready--
	}
	w.grant, w.nodes = nil, nil
}
