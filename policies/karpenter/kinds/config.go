package kinds

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Load returns the installation for a fleet that has been through Adopt, and remarks.
func Load(setting *policies.Setting) (*karpenter.Config, []string, error) {
	pools, remarks, err := read(setting.Manifests)
	if err != nil {
		return nil, nil, err
	}
	config := &karpenter.Config{
		Fleet: setting.Fleet, Offers: make([]karpenter.Offer, len(setting.Fleet.Pools)), Namespaces: setting.Manifests.NamespacesOf(setting.Teams),
		Budgets: setting.Manifests.DisruptionBudgets, Origin: setting.Origin, SpotToSpot: setting.Choice.SpotToSpot, OnKubernetes: setting.OnKubernetes,
	}
	if len(pools) == 0 {
		pools = builtInsOf(config.Fleet)
	}
	var problems problem.List
	for id := range config.Offers {
		config.Offers[id].Capacity = manifests.Node(config.Fleet, sim.NodeID{Pool: sim.PoolID(id)}).Status.Capacity
	}
	for _, given := range pools {
		spec := &given.Spec.Template.Spec
		pool := &karpenter.NodePool{
			NodePool: given.NodePool, Index: len(config.NodePools), DrainLimit: karpenter.Never,
			ConsolidateAfter: karpenter.Span(given.Spec.Disruption.ConsolidateAfter.Duration), ExpireAfter: karpenter.Span(spec.ExpireAfter.Duration),
		}
		if spec.TerminationGracePeriod != nil {
			pool.DrainLimit = karpenter.Span(&spec.TerminationGracePeriod.Duration)
		}
		if problems = append(problems, gather(config, pool)...); len(pool.Types) > 0 {
			config.NodePools = append(config.NodePools, pool)
		}
	}
	if priced, faults := setPrices(config, setting.Tariffs); !priced {
		problems = append(problems, faults...)
		remarks = append(remarks, "Karpenter chooses by price, and its pools have none, so it takes a node's price to follow its GPUs, and then its CPUs.")
	}
	return config, remarks, problems.Err()
}

func builtInsOf(fleet *sim.Fleet) (pools []nodePool) {
	names := map[string]bool{}
	for _, pool := range fleet.Pools {
		if pool.Max > 0 {
			names[pool.Labels[v1.NodePoolLabelKey]] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		pools = append(pools, builtIn(name))
	}
	return pools
}

// gather finds a NodePool's pools, sorts them into instance types, and limits it to what they can come to.
func gather(config *karpenter.Config, nodePool *karpenter.NodePool) (problems problem.List) {
	pools, types, most := config.Fleet.Pools, map[string]int{}, corev1.ResourceList{}
	var members []sim.PoolID
	for id := range pools {
		pool, offer := &pools[id], &config.Offers[id]
		if pool.Labels[v1.NodePoolLabelKey] != nodePool.Name {
			continue
		}
		members = append(members, sim.PoolID(id))
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceName(pool.GPUResource)} {
			if each, has := offer.Capacity[name]; has {
				each.Mul(int64(pool.MostNodes()))
				each.Add(most[name])
				most[name] = each
			}
		}
		if pool.Max == 0 {
			continue
		}
		offer.Managed, offer.Type, offer.Spot = true, pool.Labels[corev1.LabelInstanceTypeStable], pool.Labels[v1.CapacityTypeLabelKey] == v1.CapacityTypeSpot
		at, known := types[offer.Type]
		if !known {
			at, types[offer.Type], nodePool.Types = len(types), len(types), append(nodePool.Types, nil)
		}
		for _, other := range nodePool.Types[at] {
			if fault := clash(&pools[other], pool); fault != "" {
				problems.Addf("fleet", "pools %s and %s are both %s under NodePool %s, %s", pools[other].Name, pool.Name, offer.Type, nodePool.Name, fault)
				break
			}
		}
		nodePool.Types[at] = append(nodePool.Types[at], sim.PoolID(id))
	}
	if len(nodePool.Types) == 0 {
		return nil
	}
	first := &pools[nodePool.Types[0][0]]
	for _, id := range slices.Concat(nodePool.Types...) {
		if !slices.Equal(pools[id].Taints, first.Taints) {
			problems.Addf("fleet", "pools %s and %s have different taints, and NodePool %s gives all its nodes the same; make a NodePool for each", first.Name, pools[id].Name, nodePool.Name)
			break
		}
	}
	for _, id := range members {
		config.Offers[id].NodePool = nodePool
	}
	// Without a limit, each batch would plan a node for every pod in a backlog, only for the cloud to refuse them.
	for name, limit := range nodePool.Spec.Limits {
		if all, has := most[name]; !has || limit.Cmp(all) < 0 {
			most[name] = limit
		}
	}
	nodePool.Spec.Limits = v1.Limits(most)
	return problems
}

// clash says why two pools cannot be offerings of one instance type, if they cannot.
func clash(a, b *sim.Pool) string {
	same := func(key string) bool { return a.Labels[key] == b.Labels[key] }
	if same(corev1.LabelTopologyZone) && same(v1.CapacityTypeLabelKey) {
		return "in the same zone and on the same terms; keep one"
	}
	if !reflect.DeepEqual(a.Node, b.Node) || !reflect.DeepEqual(a.Daemons, b.Daemons) || a.MaxPods != b.MaxPods || a.GPUModel != b.GPUModel {
		return "and yet their nodes differ in size; give each an instance type of its own"
	}
	return ""
}

// setPrices reports whether every managed pool has a price. Having none at all is no problem.
func setPrices(config *karpenter.Config, tariffs []*cost.Tariff) (priced bool, problems problem.List) {
	unpriced, some := map[string]bool{}, false
	for id := range config.Offers {
		offer, node := &config.Offers[id], &config.Fleet.Pools[id].Node
		if !offer.Managed {
			continue
		}
		size := units.USD(node.GPU.Float() + node.CPU.Float()/1000)
		if offer.Tariff = cmp.Or(tariffs[id], cost.NewTariff([]cost.Step{{Price: size}}, 0)); tariffs[id] == nil {
			unpriced[config.Fleet.Pools[id].Name] = true
		} else {
			some = true
		}
	}
	if some && len(unpriced) > 0 {
		problems.Addf("fleet", "Karpenter chooses by price, and pool %s has none; give it a price, or a row in the price file", slices.Min(slices.Collect(maps.Keys(unpriced))))
	}
	return len(unpriced) == 0, problems
}
