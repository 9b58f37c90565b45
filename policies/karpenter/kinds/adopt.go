package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Adopt gives each NodePool the offers that meet its requirements. The heaviest NodePool of an offer comes first.
func Adopt(set *manifests.Set, offers []policies.Offer) (adoptions []policies.Adoption, remarks []string, err error) {
	pools, _, err := read(set)
	if err != nil {
		return nil, nil, err
	}
	slices.SortStableFunc(pools, func(a, b nodePool) int {
		return cmp.Compare(*cmp.Or(b.Spec.Weight, new(int32)), *cmp.Or(a.Spec.Weight, new(int32)))
	})
	adopted, refusals := make([]bool, len(pools)), make([]string, len(pools))
	var taints [][]sim.Taint
	for number, offer := range offers {
		if offer.Capacity != v1.CapacityTypeSpot && offer.Capacity != v1.CapacityTypeOnDemand {
			remarks = append(remarks, fmt.Sprintf("Pool %s is %s, so it keeps its nodes and its max has no effect: Karpenter launches only on-demand and spot.", offer.Name, offer.Capacity))
			continue
		}
		if len(pools) == 0 { // A NodePool's nodes all have the same taints.
			if !slices.ContainsFunc(taints, func(each []sim.Taint) bool { return slices.Equal(each, offer.Taints) }) {
				taints = append(taints, offer.Taints)
			}
			name := strings.TrimSuffix(fmt.Sprint("default-", 1+slices.IndexFunc(taints, func(each []sim.Taint) bool { return slices.Equal(each, offer.Taints) })), "-1")
			labels, _ := builtIn(name).labelsFor(offer)
			adoptions = append(adoptions, policies.Adoption{Offer: number, Owner: name, Labels: labels})
			continue
		}
		before := len(adoptions)
		for i, pool := range pools {
			labels, refusal := pool.labelsFor(offer)
			if refusal = cmp.Or(refusal, pool.outgrows(offer.Pool)); refusal != "" {
				refusals[i] = cmp.Or(refusals[i], "pool "+offer.Name+" "+refusal)
				continue
			}
			adoption := policies.Adoption{Offer: number, Owner: pool.Name, Labels: labels}
			for _, taint := range pool.Spec.Template.Spec.Taints {
				adoption.Taints = append(adoption.Taints, sim.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
			}
			adopted[i], adoptions = true, append(adoptions, adoption)
		}
		if len(adoptions) == before {
			remarks = append(remarks, fmt.Sprintf("No NodePool can launch pool %s, so it keeps its nodes.", offer.Name))
		}
	}

	var problems problem.List
	for i, pool := range pools {
		switch {
		case adopted[i] || refusals[i] == "":
		case len(adoptions) == 0:
			problems = append(problems, pool.document.Problemf("", "can launch none of the fleet's pools: %s", refusals[i]))
		default:
			remarks = append(remarks, fmt.Sprintf("NodePool %s can launch none of the fleet's pools: %s.", pool.Name, refusals[i]))
		}
	}
	if len(adoptions) == 0 && len(problems) == 0 {
		remarks = append(remarks, "Karpenter has nothing to launch: give an on-demand or spot pool a max.")
	}
	return adoptions, remarks, problems.Err()
}

// ofProvider reports whether a label describes an instance type. Any other is one that a NodePool can give its nodes.
func ofProvider(key string) bool {
	return v1.WellKnownLabels.Has(key) || slices.Contains(Groups, v1.GetLabelDomain(key)) || key == "topology.k8s.aws/zone-id"
}

// labelsFor returns the labels that an offer's nodes would have, or how it fails a requirement.
func (p nodePool) labelsFor(offer policies.Offer) (labels map[string]string, refusal string) {
	labels = map[string]string{
		corev1.LabelOSStable: string(corev1.Linux), corev1.LabelArchStable: v1.ArchitectureAmd64,
		corev1.LabelInstanceTypeStable: offer.Name, corev1.LabelTopologyZone: "default",
	}
	maps.Copy(labels, offer.Labels)
	labels[v1.CapacityTypeLabelKey] = offer.Capacity
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(p.Spec.Template.Spec.Requirements...)
	requirements.Add(scheduling.NewLabelRequirements(p.Spec.Template.Labels).Values()...)
	requirements.Add(scheduling.NewRequirement(v1.NodePoolLabelKey, corev1.NodeSelectorOpIn, p.Name))
	if p.document == nil || labels[v1.NodePoolLabelKey] == "" {
		labels[v1.NodePoolLabelKey] = p.Name
	}
	for _, key := range slices.Sorted(maps.Keys(requirements)) {
		if name, found := strings.CutPrefix(key, autoModeGroup); found && labels[awsGroup+name] != "" {
			labels[key] = cmp.Or(labels[key], labels[awsGroup+name])
		}
		requirement := requirements[key]
		switch value, has := labels[key]; {
		case has && !requirement.Has(value):
			return nil, fmt.Sprintf("has %s=%s, and it requires %s", key, value, describe(requirement))
		case has || requirement.Operator() == corev1.NodeSelectorOpNotIn || requirement.Operator() == corev1.NodeSelectorOpDoesNotExist:
		case ofProvider(key) && p.Spec.Template.Labels[key] == "" || requirement.Operator() != corev1.NodeSelectorOpIn:
			return nil, fmt.Sprintf("lacks the label %s; name the pool's instance, or add that to its labels", key)
		default:
			labels[key] = slices.Min(requirement.Values())
		}
	}
	return labels, ""
}

func describe(requirement *scheduling.Requirement) string {
	if requirement.Operator() == corev1.NodeSelectorOpIn {
		return fmt.Sprintf("%.200s", english.WordSeries(slices.Sorted(slices.Values(requirement.Values())), "or"))
	}
	return requirement.String()
}

// outgrows says how a single node of a pool is over the limits, if it is.
func (p nodePool) outgrows(pool *sim.Pool) string {
	capacity := manifests.ResourceList(new(sim.Fleet), sim.Resources{GPU: pool.Node.Unsliced(), CPU: pool.Node.CPU, Memory: pool.Node.Memory}, pool.GPUResource)
	for _, name := range slices.Sorted(maps.Keys(p.Spec.Limits)) {
		if has, limit := capacity[name], p.Spec.Limits[name]; has.Cmp(limit) > 0 {
			return fmt.Sprintf("has %s of %s on one node, which is over its limit of %s", has.String(), name, limit.String())
		}
	}
	return ""
}
