package kinds

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Allowances lists the quotas and limits of every ClusterQueue and Cohort.
func Allowances(set *manifests.Set) ([]policies.Allowance, error) {
	l := newLoader(&policies.Setting{Manifests: set})
	if l.read(); len(l.problems) > 0 {
		return nil, manifests.Join(l.problems)
	}
	return l.allowances(), nil
}

func (l *loader) allowances() (all []policies.Allowance) {
	for _, queue := range l.config.Queues {
		all = append(all, l.allowancesOf("ClusterQueue", queue.Name, queue.Spec.ResourceGroups)...)
	}
	for _, cohort := range l.config.Cohorts {
		all = append(all, l.allowancesOf("Cohort", cohort.Name, cohort.Spec.ResourceGroups)...)
	}
	return all
}

func (l *loader) allowancesOf(kind, name string, groups []kueueapi.ResourceGroup) (all []policies.Allowance) {
	for g, group := range groups {
		for _, flavor := range group.Flavors {
			a := policies.Allowance{Kind: kind, Name: name, Flavor: string(flavor.Name)}
			if at, found := find(l.config.Flavors, flavor.Name); found {
				a.NodeLabels = l.config.Flavors[at].Spec.NodeLabels
			}
			for _, quota := range flavor.Resources {
				add := func(term policies.Term, field string, amount *resource.Quantity) {
					if amount != nil {
						a.Resource, a.Term, a.Amount = quota.Name, term, *amount
						a.Path = fmt.Sprintf("spec.resourceGroups.%d.flavors.%s.resources.%s.%s", g, flavor.Name, quota.Name, field)
						all = append(all, a)
					}
				}
				add(policies.Nominal, "nominalQuota", &quota.NominalQuota)
				add(policies.BorrowingLimit, "borrowingLimit", quota.BorrowingLimit)
				add(policies.LendingLimit, "lendingLimit", quota.LendingLimit)
			}
		}
	}
	return all
}
