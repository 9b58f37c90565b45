package kube

import "github.com/rackcast/rackcast/sim"

// Gate creates jobs' pods as far as ResourceQuotas allow.
type Gate struct {
	ledger *ledger // Nil with no quotas.
}

// NewGate returns a gate for one run. The quotas may be nil.
func NewGate(quotas *Quotas) *Gate { return &Gate{newLedger(quotas)} }

// Notice must be told of each pod that is created or gone, and each job that is withdrawn or ends.
func (g *Gate) Notice(change *sim.Change) {
	if g.ledger != nil {
		g.ledger.notice(change)
	}
}

// CreatePods creates those of an admitted job, now or in a later Release.
func (g *Gate) CreatePods(c sim.SchedulerControls, job *sim.Job) {
	if g.ledger == nil || g.ledger.passes(c, job) {
		c.CreatePods(job)
	}
}

// Release creates the pods that were held back and are now allowed.
func (g *Gate) Release(c sim.SchedulerControls) {
	if g.ledger != nil {
		g.ledger.release(c)
	}
}

// Holds returns how often a job had to wait.
func (g *Gate) Holds() int {
	if g.ledger == nil {
		return 0
	}
	return int(g.ledger.holds)
}
