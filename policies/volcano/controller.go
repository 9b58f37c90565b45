package volcano

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Controller is the sim.Scheduler that an engine sits behind. It plays Volcano's job controller, and owns time:
// a cycle runs on each whole second, unless nothing has changed since one that decided nothing, or every group is settled.
type Controller struct {
	config *Config
	engine Engine
	books  *Books
	quotas *kube.Gate
	roster

	// changed is whether anything has since the last cycle began, and next is the earliest time for another.
	changed bool
	next    units.Time
	// seen is the serial of the newest group or task that a cycle has met.
	seen    int64
	outcome Outcome
	// edited counts the edits that have been made.
	edited int
	// shown is what the run was last told of each queue. It is empty if no plugin says what they deserve.
	shown []sim.Share
}

// NewController returns a scheduler for one run.
func NewController(config *Config, newEngine func(*Config, *Books) Engine) *Controller {
	k := &Controller{config: config, books: NewBooks(config), quotas: kube.NewGate(config.Quotas)}
	k.engine, k.present, k.classes = newEngine(config, k.books), make([][]bool, len(config.Fleet.Pools)), map[classKey]*Class{}
	for id := range config.Fleet.Pools {
		pool := &config.Fleet.Pools[id]
		k.present[id] = make([]bool, pool.MostNodes())
		for number := range int32(pool.Nodes) {
			k.noticeNode(sim.NodeOpened, sim.NodeID{Pool: sim.PoolID(id), Number: number})
		}
	}
	if config.Divider() != nil {
		k.shown = make([]sim.Share, len(config.Queues))
	}
	return k
}

// Act implements sim.Scheduler.
func (k *Controller) Act(c sim.SchedulerControls) {
	k.editQueues(c)
	k.createPods(c)
	if now := c.Now(); now >= k.next && now%Period == 0 {
		// What happens later in this instant waits for the next cycle, even if this one is skipped.
		if k.next = now + Period; k.due() {
			k.cycle(c)
			k.createPods(c)
		}
	}
	if k.due() {
		c.WakeAt(max(k.next, (c.Now()+Period-1)/Period*Period))
	}
	k.showShares(c)
}

func (k *Controller) due() bool { return k.changed && k.unsettled > 0 }

func (k *Controller) createPods(c sim.SchedulerControls) {
	k.quotas.Release(c)
	for _, g := range k.podless {
		if g.live {
			k.quotas.CreatePods(c, g.Job)
		}
	}
	k.podless = k.podless[:0]
}

// cycle has the engine decide, and carries that out. Binds go first, since a job that loses a pod may lose them all.
func (k *Controller) cycle(c sim.SchedulerControls) {
	o := &k.outcome
	o.Binds, o.Nominations, o.Evictions, o.Phases = o.Binds[:0], o.Nominations[:0], o.Evictions[:0], o.Phases[:0]
	k.engine.Cycle(o)
	k.changed, k.seen = len(o.Nominations)+len(o.Phases) > 0, k.serial

	slices.SortFunc(o.Phases, func(a, b Transition) int { return cmp.Compare(a.Group.Serial, b.Group.Serial) })
	for _, each := range o.Phases {
		g := each.Group
		if g.phase = each.Phase; len(g.Pods) == 0 && g.phase == Inqueue {
			k.podless = append(k.podless, g)
		}
		k.review(g)
	}
	for _, bind := range o.Binds {
		c.Bind(bind.Task.Pod, bind.Node)
	}
	for _, each := range o.Evictions {
		each.Victim.Preempted = true
	}
	for _, each := range o.Evictions {
		if victim := each.Victim; victim.State() == sim.Bound {
			c.Preempt(victim.Pod, each.By.Job, manifests.TemplateOf(victim.Shape).Grace(), evictionRules[each.Action])
		}
	}
	slices.SortFunc(o.Nominations, func(a, b Placement) int { return cmp.Compare(a.Task.Serial, b.Task.Serial) })
	for _, each := range o.Nominations {
		if each.Task.State() == sim.Pending {
			c.Nominate(each.Task.Pod, each.Node)
		}
	}
}

func (k *Controller) showShares(c sim.SchedulerControls) {
	if k.shown == nil || !k.books.moved {
		return
	}
	k.books.Settle()
	k.books.moved = false
	for queue := range k.shown {
		a := &k.books.Accounts[queue]
		if a.Groups == 0 && k.books.byWeight && k.shown[queue] == (sim.Share{}) {
			continue
		}
		if share := k.books.share(a); share != k.shown[queue] {
			k.shown[queue] = share
			c.Share(queue, share)
		}
	}
}

// Rules implements policies.RuleCounter.
func (k *Controller) Rules() map[string]int {
	counter, counts := k.engine.(policies.RuleCounter)
	if !counts {
		return nil
	}
	fired := counter.Rules()
	fired["resource quota"] = k.quotas.Holds()
	return fired
}
