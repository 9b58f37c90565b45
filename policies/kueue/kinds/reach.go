package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// flavorReach is where a flavor's quota of one resource can be spent.
type flavorReach struct {
	name    string
	pools   []sim.PoolID
	nominal int64
}

// remarkUnreached names the pools that the quotas could never fill, whose idle GPUs would otherwise pass for a lack of demand.
// The remarks hold no amounts, so that a study's variants share them.
func (l *loader) remarkUnreached() {
	if !slices.ContainsFunc(l.config.Queues, func(queue *kueueapi.ClusterQueue) bool { return l.sources[queue] != nil }) {
		return // The built-in queues share out the whole fleet.
	}
	var resources []string
	for _, submitter := range l.Submitters {
		if name := submitter.Template.GPUResource; name != "" && !slices.Contains(resources, name) && slices.Contains(l.requested(submitter), corev1.ResourceName(name)) {
			resources = append(resources, name)
		}
	}
	for _, resource := range resources {
		flavors := l.reaches(resource)
		for _, pool := range l.poolsWith(resource, nil) {
			if !slices.ContainsFunc(flavors, func(f flavorReach) bool { return slices.Contains(f.pools, pool) }) {
				l.remarkf("No job can use the GPUs of the pool %s: no flavor with a quota of %s matches its labels.", l.Fleet.Pools[pool].Name, resource)
			}
		}
		for _, flavor := range flavors {
			var spare int64
			for _, pool := range flavor.pools {
				spare += int64(l.Fleet.Pools[pool].Nodes) * l.Fleet.Pools[pool].Node.WholeGPUs()
			}
			for _, other := range flavors {
				if slices.ContainsFunc(other.pools, func(pool sim.PoolID) bool { return slices.Contains(flavor.pools, pool) }) {
					spare -= other.nominal
				}
			}
			if spare > 0 {
				l.remarkf("The nominal quotas of flavor %s add up to fewer GPUs than its nodes have, so some always stand idle; raise the quotas with the fleet.", flavor.name)
			}
		}
	}
}

// reaches sums the queues' and cohorts' nominal quotas of a resource by flavor.
func (l *loader) reaches(resource string) (flavors []flavorReach) {
	index := map[string]int{}
	for _, a := range l.allowances() {
		if a.Term != policies.Nominal || string(a.Resource) != resource {
			continue
		}
		if _, known := index[a.Flavor]; !known {
			index[a.Flavor], flavors = len(flavors), append(flavors, flavorReach{name: a.Flavor, pools: l.poolsWith(resource, a.NodeLabels)})
		}
		flavors[index[a.Flavor]].nominal += a.Amount.Value()
	}
	return flavors
}

// poolsWith returns the pools that have nodes with some labels and GPUs of a name, whatever their taints.
func (l *loader) poolsWith(resource string, labels map[string]string) []sim.PoolID {
	anywhere := (&manifests.Template{GPUResource: resource}).With(labels, []corev1.Toleration{{Operator: corev1.TolerationOpExists}})
	return slices.DeleteFunc(anywhere.Pools(l.Fleet), func(pool sim.PoolID) bool {
		return l.Fleet.Pools[pool].Nodes == 0 || l.Fleet.Pools[pool].GPUResource != resource
	})
}
