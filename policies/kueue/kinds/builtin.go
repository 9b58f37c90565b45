package kinds

import (
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/resources"

	"github.com/rackcast/rackcast/policies/manifests"
)

// The names of the built-in flavor and cohort.
const (
	builtInFlavor = "default"
	builtInCohort = "all"
)

// shareEqually gives each team a ClusterQueue with an equal share of the fleet, which the others may borrow.
func (l *loader) shareEqually() {
	c := l.config
	l.remarkf("With no ClusterQueue in the manifests, each team has a queue with an equal share of the fleet, which the others may borrow and Kueue does not reclaim.")
	if unused := len(c.Flavors) + len(c.Cohorts) + len(c.Topologies) + len(l.locals); unused > 0 {
		l.remarkf("Without a ClusterQueue, the manifests' flavors, cohorts, topologies and LocalQueues have no effect: %s.", english.Plural(unused, "object", ""))
	}
	if slices.ContainsFunc(l.Queues, func(name string) bool { return name != "" }) {
		l.remarkf("The queues that jobs name have no effect: each job goes to its team's.")
	}
	c.Flavors, c.Cohorts, c.Topologies = []*kueueapi.ResourceFlavor{{ObjectMeta: metav1.ObjectMeta{Name: builtInFlavor}}}, nil, nil

	teams, asked := map[string]bool{}, map[corev1.ResourceName]bool{}
	for _, submitter := range l.Submitters {
		teams[addressable(l.Teams[submitter.Team])] = true
		for _, name := range l.requested(submitter) {
			asked[name] = true
		}
	}
	covered, totals := slices.Sorted(maps.Keys(asked)), l.totals()
	for i, team := range slices.Sorted(maps.Keys(teams)) {
		queue := &kueueapi.ClusterQueue{
			ObjectMeta: metav1.ObjectMeta{Name: team},
			Spec:       kueueapi.ClusterQueueSpec{CohortName: builtInCohort, NamespaceSelector: &metav1.LabelSelector{}},
		}
		new(checker).clusterQueue(queue) // For its defaults.
		quotas := kueueapi.FlavorQuotas{Name: builtInFlavor}
		for _, name := range covered {
			quotas.Resources = append(quotas.Resources, kueueapi.ResourceQuota{Name: name, NominalQuota: share(name, totals[name], int64(i), int64(len(teams)))})
		}
		if len(covered) > 0 {
			queue.Spec.ResourceGroups = []kueueapi.ResourceGroup{{CoveredResources: covered, Flavors: []kueueapi.FlavorQuotas{quotas}}}
		}
		c.Queues = append(c.Queues, queue)
	}
}

// totals returns what the fleet offers at its largest, in the units that Kueue counts.
func (l *loader) totals() map[corev1.ResourceName]int64 {
	totals := map[corev1.ResourceName]int64{}
	for i := range l.Fleet.Pools {
		pool := &l.Fleet.Pools[i]
		for name, amount := range manifests.ResourceList(l.Fleet, pool.Node, pool.GPUResource) {
			totals[name] += resources.ResourceValue(name, amount) * int64(pool.MostNodes())
		}
	}
	return totals
}

// share returns the part of a total that falls to one of so many. The first get what does not divide.
func share(name corev1.ResourceName, total, which, among int64) resource.Quantity {
	amount := total / among
	if which < total%among {
		amount++
	}
	return resources.ResourceQuantity(name, amount)
}
