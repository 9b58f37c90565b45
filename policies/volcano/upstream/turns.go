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

	// ordered are the enqueued jobs that lack pods. While the session has a stand-in for its jobs, real has those,
	// and unfed the ones that preempt has yet to meet.
	ordered, unfed []*api.JobInfo
	real           map[api.JobID]*api.JobInfo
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

func (t *turns) fixTurns(s *framework.Session) {
	inUse := map[*api.QueueInfo]bool{}
	for _, job := range s.Jobs {
		if !job.IsPending() && job.ReadyTaskNum() < max(int32(len(job.Tasks)), job.MinAvailable) {
			t.ordered = append(t.ordered, job)
		}
		inUse[s.Queues[job.Queue]] = true
	}
	queues, jobs := map[api.QueueID]int{}, map[api.JobID]int{}
	for place, queue := range sortedBy(slices.Collect(maps.Keys(inUse)), s.QueueOrderFn) {
		queues[queue.UID] = place
	}
	for place, job := range sortedBy(t.ordered, s.JobOrderFn) {
		jobs[job.UID] = place
	}
	t.queues, t.jobs = queues, jobs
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

// standIn orders the "range ssn.Jobs" that opens preempt, which its second pass follows.
// The loop is given a map of shells, and feed makes each the next job as the loop validates it.
func (t *turns) standIn(s *framework.Session) {
	if len(t.ordered) == 0 {
		return
	}
	shells := make(map[api.JobID]*api.JobInfo, len(t.ordered))
	for _, job := range t.ordered {
		shells[job.UID] = new(*job)
	}
	t.unfed, t.real, s.Jobs = t.ordered, s.Jobs, shells
}

// feed validates nothing. All that an action changes in a job is behind its maps and pointers, which a shell shares.
func (p *pins) feed(shell any) *api.ValidateResult {
	if len(p.unfed) > 0 {
		*shell.(*api.JobInfo), p.unfed, p.session.Jobs = *p.unfed[0], p.unfed[1:], p.real
	}
	return nil
}
