package karpenter

import (
	"fmt"
	"math"

	"github.com/rackcast/rackcast/sim"
)

// Screen says why the NodePools' limits would never let a job's gang be up at once, or returns "". It errs towards letting it try.
func (c *Config) Screen(job *sim.JobSpec) string {
	for _, set := range job.Shape.Gang.Sets {
		if most := c.mostPods(set.Pod); most < float64(set.Count) {
			return fmt.Sprintf("needs %d pods at once; the NodePools' limits leave room for %.0f", set.Count, most)
		}
	}
	return ""
}

// mostPods bounds how many pods of a shape the fleet could ever hold.
func (c *Config) mostPods(pod *sim.PodShape) (most float64) {
	if pod.Request.GPU == 0 || pod.Request.Sliced > 0 {
		return math.Inf(1)
	}
	perNode := func(id sim.PoolID) float64 { return float64(c.Fleet.Pools[id].Node.GPU / pod.Request.GPU) }
	launchable := make([][]sim.PoolID, len(c.NodePools))
	initial := make([]float64, len(c.NodePools))
	for _, id := range pod.Pools {
		if offer, pool := &c.Offers[id], &c.Fleet.Pools[id]; offer.Managed {
			i := offer.NodePool.Index
			launchable[i], initial[i] = append(launchable[i], id), initial[i]+perNode(id)*float64(pool.Nodes)
		} else {
			most += perNode(id) * float64(pool.MostNodes())
		}
	}
	for i, pools := range launchable {
		if len(pools) == 0 {
			continue
		}
		allowed := math.Inf(1)
		for name, limit := range c.NodePools[i].Spec.Limits {
			// The type that holds most pods for its part of the limit. One that lacks the resource is unbounded.
			best := 0.0
			for _, id := range pools {
				if capacity := c.Offers[id].Capacity[name]; capacity.IsZero() {
					best = math.Inf(1)
				} else {
					best = max(best, perNode(id)*limit.AsApproximateFloat64()/capacity.AsApproximateFloat64())
				}
			}
			allowed = min(allowed, math.Floor(best+1e-6))
		}
		most += max(allowed, initial[i])
	}
	return most
}
