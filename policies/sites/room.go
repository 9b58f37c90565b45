package sites

import (
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// claims is what the jobs that were sent to a site, and do not yet run, will take of it.
type claims []claim

// claim sums the jobs that can use the same pools: their GPUs or, if they have none, their cores.
type claim struct {
	pools  []sim.PoolID
	ofGPUs bool
	size   units.Milli
}

func sizeOf(job *sim.JobShape) (size units.Milli) {
	for _, set := range job.Gang.Sets {
		size += set.Pod.Request.CPU * units.Milli(set.Count)
	}
	if job.GPUs > 0 {
		return job.Gang.GPUs
	}
	return size
}

func (all *claims) add(job *sim.JobShape, sign units.Milli) {
	at := slices.IndexFunc(*all, func(c claim) bool { return c.ofGPUs == (job.GPUs > 0) && slices.Equal(c.pools, job.Pools) })
	if at < 0 {
		at, *all = len(*all), append(*all, claim{pools: job.Pools, ofGPUs: job.GPUs > 0})
	}
	(*all)[at].size += sign * sizeOf(job)
}

// rivals returns the claims on any of a job's pools.
func (all claims) rivals(job *sim.JobShape) (size units.Milli) {
	for _, c := range all {
		if c.size > 0 && c.ofGPUs == (job.GPUs > 0) && slices.ContainsFunc(c.pools, func(pool sim.PoolID) bool { return slices.Contains(job.Pools, pool) }) {
			size += c.size
		}
	}
	return size
}

// hasRoom reports whether a job could start after others that claim so much, on nodes that are free or can be had.
func hasRoom(c *sim.Cluster, job *sim.JobShape, claimed units.Milli) bool {
	var free, coming units.Milli
	for _, id := range job.Pools {
		node, nodes := &c.Fleet().Pools[id].Node, units.Milli(c.Booting(id)+c.Launchable(id))
		if job.GPUs > 0 {
			free, coming = free+c.Space().FreeGPUs(id), coming+nodes*node.GPU
		} else {
			free, coming = free+c.Space().FreeCPU(id), coming+nodes*node.CPU
		}
	}
	size := sizeOf(job)
	return free+coming-claimed >= size && (coming > 0 && coming >= min(size, size-free+job.Sets[0].Pod.Request.GPU) || c.Space().Fits(job.Gang))
}
