package upstream

import (
	"cmp"
	"maps"
	"slices"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

// turns holds queues and jobs to the order in which they stood when an action began. Volcano fills its heaps in map
// order, and evictions then change their keys in place. Victims are still ordered as things stand.
type turns struct {
	queues          map[api.QueueID]int
	jobs            map[api.JobID]int
	choosingVictims bool

	// While the session has a stand-in for its jobs, real has those, and unfed the ones that the action has yet to meet.
	unfed []*api.JobInfo
	real  map[api.JobID]*api.JobInfo
}

func sortedBy[T comparable](items []T, before func(a, b any) bool) []T {
	slices.SortFunc(items, func(a, b T) int {
		switch {
		case a == b:
			return 0
		case before(a, b):
			return -1
		}
		return +1
	})
	return items
}

// lackingPods returns, in order, the jobs that lack pods: those that are enqueued, or all.
func lackingPods(s *framework.Session, all bool) []*api.JobInfo {
	return sortedBy(slices.DeleteFunc(slices.Collect(maps.Values(s.Jobs)), func(job *api.JobInfo) bool {
		return job.IsPending() && !all || !job.IsPending() && job.ReadyTaskNum() >= max(int32(len(job.Tasks)), job.MinAvailable)
	}), s.JobOrderFn)
}

// fixTurns returns the enqueued jobs that lack pods, in order.
func (t *turns) fixTurns(s *framework.Session) []*api.JobInfo {
	inUse := map[*api.QueueInfo]bool{}
	for _, job := range s.Jobs {
		inUse[s.Queues[job.Queue]] = true
	}
	byName := slices.SortedFunc(maps.Keys(inUse), func(a, b *api.QueueInfo) int { return cmp.Compare(a.Name, b.Name) })
	queues, jobs, ordered := map[api.QueueID]int{}, map[api.JobID]int{}, lackingPods(s, false)
	for place, queue := range sortedBy(byName, s.QueueOrderFn) {
		queues[queue.UID] = place
	}
	for place, job := range ordered {
		jobs[job.UID] = place
	}
	t.queues, t.jobs = queues, jobs
	return ordered
}

func (t *turns) compareQueues(a, b any) int {
	if t.choosingVictims {
		return 0
	}
	return cmp.Compare(t.queues[a.(*api.QueueInfo).UID], t.queues[b.(*api.QueueInfo).UID])
}

func (t *turns) compareJobs(a, b any) int {
	if t.choosingVictims {
		return 0
	}
	return cmp.Compare(t.jobs[a.(*api.JobInfo).UID], t.jobs[b.(*api.JobInfo).UID])
}

// standIn orders the "range ssn.Jobs" that opens an action. Preempt's second pass follows it.
// The loop is given a map of shells, and feed makes each the next job as the loop validates it.
func (t *turns) standIn(s *framework.Session, ordered []*api.JobInfo) {
	if len(ordered) == 0 {
		return
	}
	shells := make(map[api.JobID]*api.JobInfo, len(ordered))
	for _, job := range ordered {
		shells[job.UID] = new(*job)
	}
	t.unfed, t.real, s.Jobs = ordered, s.Jobs, shells
}

// feed validates nothing. All that an action changes in a job is behind its maps and pointers, which a shell shares.
func (p *pins) feed(shell any) *api.ValidateResult {
	if len(p.unfed) > 0 {
		*shell.(*api.JobInfo), p.unfed, p.session.Jobs = *p.unfed[0], p.unfed[1:], p.real
	}
	return nil
}
