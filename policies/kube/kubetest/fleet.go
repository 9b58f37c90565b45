package kubetest

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// The extended resources of a drawn fleet.
const (
	GPU = "nvidia.com/gpu"
	NIC = "example.com/nic"
)

const (
	tierLabel = "tier"
	rackLabel = "rack"
)

// size is the build of a scenario. The real schedulers' time grows with nodes, waiting pods and events all multiplied.
type size uint8

const (
	small size = iota
	deep       // A few nodes under a long backlog.
	wide       // Over 100 nodes, where sampling starts.
)

func drawPools(rng *rand.Rand, size size) []sim.Pool {
	pools := make([]sim.Pool, 1+rng.IntN(3))
	for i := range pools {
		pool := &pools[i]
		pool.Name, pool.GPUResource = "pool"+strconv.Itoa(i), GPU
		gpus := Pick[units.Milli](rng, 2, 4, 8, 8)
		switch size {
		case small:
			pool.Nodes = 1 + rng.IntN(4)
		case deep:
			pool.Nodes = 1 + rng.IntN(2)
		case wide:
			pool.Nodes, gpus = (105+rng.IntN(Pick(rng, 30, 30, 170)))/len(pools), Pick[units.Milli](rng, 1, 1, 2)
		}
		if i > 0 && oneIn(rng, 6) {
			gpus, pool.GPUResource = 0, ""
		}
		pool.Max, pool.Boot = pool.Nodes+rng.IntN(3), Pick(rng, 0, 20*units.Second)
		pool.Node = sim.Resources{
			GPU: gpus * units.Whole, CPU: Pick[units.Milli](rng, 15_500, 32_000, 96_000),
			Memory: Pick[units.Bytes](rng, 61, 128, 1000) * units.GiB, Extended: Pick(rng, nil, []int64{2}, []int64{8}),
		}
		for range Pick(rng, 0, 0, 1, 2) {
			pool.Daemons = append(pool.Daemons, sim.Resources{CPU: Pick[units.Milli](rng, 0, 250, 4000), Memory: Pick(rng, 0, 8*units.GiB)})
		}
		if oneIn(rng, 4) {
			pool.MaxPods = len(pool.Daemons) + 1 + rng.IntN(4)
		}
		pool.Labels = map[string]string{tierLabel: Pick(rng, "a", "b")}
		pool.Domains = []sim.Domain{{Label: rackLabel, Nodes: 1 + rng.IntN(1+pool.Nodes/2)}}
		switch rng.IntN(4) {
		case 0:
			pool.Labels[corev1.LabelTopologyZone] = Pick(rng, "east", "west")
		case 1:
			pool.Domains = append(pool.Domains, sim.Domain{Label: corev1.LabelTopologyZone, Nodes: 1 + rng.IntN(pool.Nodes)})
		}
		for _, taint := range taints {
			if oneIn(rng, 5) {
				pool.Taints = append(pool.Taints, taint)
			}
		}
	}
	return pools
}

var taints = []sim.Taint{
	{Key: "dedicated", Value: "research", Effect: string(corev1.TaintEffectNoSchedule)},
	{Key: "spot", Effect: string(corev1.TaintEffectPreferNoSchedule)},
	{Key: "old", Effect: string(corev1.TaintEffectPreferNoSchedule)},
}

func totalGPUs(fleet *sim.Fleet) (gpus int) {
	for _, pool := range fleet.Pools {
		gpus += pool.Nodes * int(pool.Node.GPU/units.Whole)
	}
	return gpus
}

// drawQuotas returns a ResourceQuota for some teams, and the PriorityClass that some are scoped to.
func drawQuotas(rng *rand.Rand, fleet *sim.Fleet) []string {
	documents := []string{"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}"}
	for _, team := range Teams[rng.IntN(len(Teams)):] {
		hard := fmt.Sprintf("%s: %d", Pick(rng, "requests."+GPU, "requests."+GPU, "pods"), 2+rng.IntN(totalGPUs(fleet)))
		scope := Pick(rng, "", "", ", scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [high]}]}")
		documents = append(documents, fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: share, namespace: %s}, spec: {hard: {%s}%s}}", team, hard, scope))
	}
	return documents
}
