package kube

import (
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/sim"
)

// ledger is one run's use of the quotas, and the jobs that wait for them.
type ledger struct {
	*Quotas
	used       []int64 // By limit.
	podCharges map[chargeKey][]charge
	lines      map[chargeKey]*heldLine
	accounts   []account // By team.
	freed      []sim.TeamID
	// holds numbers each wait, and held has the number of a job's present one, by slot.
	holds int64
	held  paged.Table[int64]
}

// chargeKey is all that decides the charges of a pod or a job, whose shape it has the ID of.
type chargeKey struct {
	team     sim.TeamID
	priority int32
	shape    int
}

type account struct {
	lines []*heldLine // Those with jobs.
	freed bool
}

// heldLine is the waiting jobs that have equal charges, so that one look refuses them all.
type heldLine struct {
	charges []charge
	jobs    []heldJob
}

type heldJob struct {
	slot int
	hold int64
}

func newLedger(quotas *Quotas) *ledger {
	if quotas == nil {
		return nil
	}
	return &ledger{
		Quotas: quotas, used: make([]int64, len(quotas.limits)), accounts: make([]account, len(quotas.byTeam)),
		podCharges: map[chargeKey][]charge{}, lines: map[chargeKey]*heldLine{},
	}
}

func (l *ledger) notice(change *sim.Change) {
	switch change.Kind {
	case sim.PodCreated:
		l.charge(change.Pod, +1)
	case sim.PodGone:
		l.charge(change.Pod, -1)
		if account := &l.accounts[change.Job.Team]; !account.freed && len(account.lines) > 0 {
			account.freed, l.freed = true, append(l.freed, change.Job.Team)
		}
	case sim.JobWithdrawn, sim.JobEnded:
		*l.held.At(change.Job.Slot) = 0
	}
}

func (l *ledger) charge(pod *sim.Pod, sign int64) {
	key := chargeKey{pod.Job.Team, pod.Job.Priority, pod.Shape.ID}
	charges, known := l.podCharges[key]
	if !known {
		charges = l.charges(&pod.Job.JobSpec, pod.Shape)
		l.podCharges[key] = charges
	}
	for _, each := range charges {
		l.used[each.limit] += each.amount * sign
	}
}

func (l *ledger) allows(line *heldLine) bool {
	return !slices.ContainsFunc(line.charges, func(c charge) bool { return l.used[c.limit]+c.amount > l.limits[c.limit].amount })
}

// passes reports whether a job's pods may all be created now. If not, the job waits for release.
func (l *ledger) passes(c sim.SchedulerControls, job *sim.Job) bool {
	key := chargeKey{job.Team, job.Priority, job.Grant.Shape.ID}
	line := l.lines[key]
	if line == nil {
		line = &heldLine{charges: l.total(&job.JobSpec, job.Grant.Shape)}
		l.lines[key] = line
	}
	if l.allows(line) {
		return true
	}
	if account := &l.accounts[job.Team]; len(line.jobs) == 0 {
		account.lines = append(account.lines, line)
	}
	l.holds++
	*l.held.At(job.Slot) = l.holds
	line.jobs = append(line.jobs, heldJob{job.Slot, l.holds})
	c.Refuse(job, sim.Quota)
	return false
}

// release creates the pods of the waiting jobs that the quotas now allow, the longest waiting first.
func (l *ledger) release(c sim.SchedulerControls) {
	for _, team := range l.freed {
		account := &l.accounts[team]
		for line := l.firstAllowed(account); line != nil; line = l.firstAllowed(account) {
			job := c.Job(line.jobs[0].slot)
			*l.held.At(job.Slot) = 0
			c.Refuse(job, sim.Unstated)
			c.CreatePods(job)
		}
		account.freed = false
	}
	l.freed = l.freed[:0]
}

func (l *ledger) firstAllowed(account *account) (first *heldLine) {
	account.lines = slices.DeleteFunc(account.lines, func(line *heldLine) bool {
		for len(line.jobs) > 0 && *l.held.At(line.jobs[0].slot) != line.jobs[0].hold {
			line.jobs = line.jobs[1:]
		}
		return len(line.jobs) == 0
	})
	for _, line := range account.lines {
		if (first == nil || line.jobs[0].hold < first.jobs[0].hold) && l.allows(line) {
			first = line
		}
	}
	return first
}
