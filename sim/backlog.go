package sim

import (
	"cmp"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// backlog knows why jobs wait and which free GPUs they want. Jobs that wait alike form
// a group with one stopwatch for each reason, so no event visits the jobs one by one.
type backlog struct {
	jobs int
	gpus units.Milli
	// groups is indexed by job shape, then by stated reason.
	groups  []*[Reasons + 1]*group
	reaches map[string]*reach
	// active are the reaches with waiting jobs, those with the fewest pools first.
	active []*reach
	// marked is whether some pool may show GPUs as wanted.
	marked bool
}

// waiter is a job's part in the backlog.
type waiter struct {
	refusal Reason
	group   *group
	// waited is less the group's stopwatches while the job is in one.
	waited [Reasons]units.Time
}

// group is the waiting jobs that miss the same pods and were refused for the same reason, if any.
type group struct {
	missing *JobShape
	gpus    units.Milli // Of each job.
	stated  bool
	reach   *reach
	jobs    int
	reason  Reason
	since   units.Time
	watches [Reasons]units.Time
}

// reach is the groups that can use one set of pools.
type reach struct {
	pools  []PoolID
	groups []*group // Those with jobs, the smallest first.
	// demand is the GPUs that they want, and misplaced those wanted by groups that wait on Fragmentation.
	demand, misplaced units.Milli
	// supply is the free and booting GPUs at the last look. Larger groups wait on Capacity.
	supply units.Milli
	// seen is the space's count of changes at that look, or zero if a group has joined since.
	seen uint64
}

func compareGroups(a, b *group) int {
	if a.gpus != b.gpus {
		return cmp.Compare(a.gpus, b.gpus)
	}
	return cmp.Compare(a.missing.ID, b.missing.ID)
}

func compareReaches(a, b *reach) int {
	return cmp.Or(cmp.Compare(len(a.pools), len(b.pools)), slices.Compare(a.pools, b.pools))
}

func (b *backlog) groupOf(missing *JobShape, refusal Reason) *group {
	b.groups = extend(b.groups, missing.ID+1)
	if b.groups[missing.ID] == nil {
		b.groups[missing.ID] = new([Reasons + 1]*group)
	}
	slot := &b.groups[missing.ID][refusal]
	if *slot == nil {
		key := string(appendKey(nil, missing.Pools...))
		if b.reaches[key] == nil {
			b.reaches[key] = &reach{pools: missing.Pools}
		}
		*slot = &group{missing: missing, gpus: missing.GPUs, stated: refusal != Unstated, reason: refusal, reach: b.reaches[key]}
	}
	return *slot
}

// file puts a waiting job in the group where it now belongs.
func (b *backlog) file(job *Job, missing *JobShape, now units.Time) {
	refusal := job.refusal
	if refusal == Unstated && (job.state == Queued || job.state == Withdrawing) {
		refusal = Quota
	}
	g := b.groupOf(missing, refusal)
	if g == job.group {
		return
	}
	b.leave(job, now)
	if r := g.reach; g.jobs == 0 {
		if len(r.groups) == 0 {
			b.active = insertSorted(b.active, r, compareReaches)
		}
		r.groups, r.seen = insertSorted(r.groups, g, compareGroups), 0
		if g.since = now; !g.stated {
			g.reason = Capacity
		}
	}
	job.group = g
	b.count(job, now, +1)
}

func (b *backlog) leave(job *Job, now units.Time) {
	g := job.group
	if g == nil {
		return
	}
	b.count(job, now, -1)
	job.group = nil
	if r := g.reach; g.jobs == 0 {
		if r.groups = deleteSorted(r.groups, g, compareGroups); len(r.groups) == 0 {
			b.active = deleteSorted(b.active, r, compareReaches)
		}
	}
}

// count adds a job to its group's totals, or takes it out.
func (b *backlog) count(job *Job, now units.Time, sign int) {
	g := job.group
	g.wind(now)
	for reason, watch := range &g.watches {
		job.waited[reason] -= watch * units.Time(sign)
	}
	gpus := g.gpus * units.Milli(sign)
	g.jobs += sign
	b.jobs += sign
	b.gpus += gpus
	if g.reach.demand += gpus; g.reason == Fragmentation {
		g.reach.misplaced += gpus
	}
}

func (g *group) wind(now units.Time) {
	g.watches[g.reason] += now - g.since
	g.since = now
}

func (g *group) setReason(reason Reason, now units.Time) {
	g.wind(now)
	if demand := g.gpus * units.Milli(g.jobs); g.reason == Fragmentation {
		g.reach.misplaced -= demand
	} else if reason == Fragmentation {
		g.reach.misplaced += demand
	}
	g.reason = reason
}

// diagnose finds, once an instant is over, why each group waits and which free GPUs are wanted.
func (c *Cluster) diagnose() {
	b := &c.backlog
	if b.jobs == 0 && !b.marked {
		return
	}
	b.marked = b.jobs > 0
	for id := range c.pools {
		c.pools[id].fragmented, c.pools[id].blocked = 0, 0
	}
	for _, r := range b.active {
		if r.seen != c.space.changes {
			c.diagnoseReach(r)
		}
		// A job that could use several pools wants its GPUs once, not once in each.
		left := r.misplaced
		for i := 0; left > 0 && i < len(r.pools); i++ {
			claimed := min(left, c.unwanted(r.pools[i]))
			c.pools[r.pools[i]].fragmented += claimed
			left -= claimed
		}
	}
	for _, r := range b.active {
		left := r.demand - r.misplaced
		for i := 0; left > 0 && i < len(r.pools); i++ {
			claimed := min(left, c.unwanted(r.pools[i]))
			c.pools[r.pools[i]].blocked += claimed
			left -= claimed
		}
	}
}

func (c *Cluster) unwanted(pool PoolID) units.Milli {
	return c.space.FreeGPUs(pool) - c.pools[pool].fragmented - c.pools[pool].blocked
}

func (c *Cluster) diagnoseReach(r *reach) {
	var free, booting Resources
	for _, id := range r.pools {
		free.add(&c.space.pools[id].free, 1)
		if nodes := c.pools[id].booting; nodes > 0 {
			booting.add(&c.space.pools[id].node, nodes)
		}
	}
	inDoubt := max(r.supply, free.GPU+booting.GPU)
	r.supply, r.seen = free.GPU+booting.GPU, c.space.changes
	for _, g := range r.groups {
		if g.gpus > inDoubt {
			break
		}
		if g.stated {
			continue
		}
		if reason := c.whyNot(g, &free, &booting); reason != g.reason {
			g.setReason(reason, c.now)
		}
	}
}

// whyNot tells why a group waits, given what is free and booting in its pools.
func (c *Cluster) whyNot(g *group, free, booting *Resources) Reason {
	if g.gpus <= free.GPU && c.space.Fits(g.missing) {
		return QueueOrder
	}
	// GPUs that are free beside no CPU or memory are stranded, so for a GPU job only GPUs count as capacity.
	need := Resources{GPU: g.gpus}
	if g.gpus == 0 {
		for _, set := range g.missing.Sets {
			need.add(&set.Pod.Request, set.Count)
		}
	}
	if booting.GPU > 0 || booting.CPU > 0 {
		soon := *free
		if soon.add(booting, 1); soon.covers(&need) {
			return NodeBoot
		}
	}
	if free.covers(&need) {
		return Fragmentation
	}
	return Capacity
}

// add adds GPUs, CPU and memory so many times over.
func (r *Resources) add(other *Resources, times int) {
	r.GPU += other.GPU * units.Milli(times)
	r.CPU += other.CPU * units.Milli(times)
	r.Memory += other.Memory * units.Bytes(times)
}

func insertSorted[T any](sorted []T, item T, compare func(T, T) int) []T {
	at, _ := slices.BinarySearchFunc(sorted, item, compare)
	return slices.Insert(sorted, at, item)
}

func deleteSorted[T comparable](sorted []T, item T, compare func(T, T) int) []T {
	at, _ := slices.BinarySearchFunc(sorted, item, compare)
	at += slices.Index(sorted[at:], item)
	return slices.Delete(sorted, at, at+1)
}
