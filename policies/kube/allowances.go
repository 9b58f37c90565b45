package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Allowances lists the ResourceQuotas' limits on pods.
func Allowances(set *manifests.Set) (all []policies.Allowance, err error) {
	for _, quota := range set.ResourceQuotas {
		source := set.Source(quota)
		for _, key := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			if name, _ := limited(key); name != "" {
				all = append(all, policies.Allowance{
					Kind: source.Kind, Name: strings.TrimPrefix(source.Namespace+"/"+source.Name, "/"),
					Resource: name, Term: policies.HardLimit, Amount: quota.Spec.Hard[key], Path: "spec.hard." + string(key),
				})
			}
		}
	}
	return all, nil
}
