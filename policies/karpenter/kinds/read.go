// Package kinds reads NodePools, and decides which of a fleet's pools each may launch.
package kinds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Groups are those of Karpenter's kinds and of its providers' node classes.
var Groups = []string{"karpenter.sh", awsGroup, autoModeGroup, "karpenter.azure.com", "karpenter.k8s.gcp"}

const (
	awsGroup      = "karpenter.k8s.aws"
	autoModeGroup = "eks.amazonaws.com"
)

// nodePool is a NodePool with its defaults. The built-in one has no document.
type nodePool struct {
	*v1.NodePool
	document *manifests.Document
}

// builtIn returns a NodePool for a scenario that has none.
func builtIn(name string) nodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	setDefaults(pool, func(string) bool { return false })
	return nodePool{NodePool: pool}
}

// read returns the NodePools in order of name, and remarks.
func read(set *manifests.Set) (pools []nodePool, remarks []string, err error) {
	var problems []error
	for _, d := range set.InGroups(Groups...) {
		switch {
		case d.Group == Groups[0] && d.Kind == "NodePool":
			pool, err := readNodePool(d)
			if problems = append(problems, err); err == nil {
				pools = append(pools, nodePool{pool, d})
			}
			if d.Version == "v1beta1" {
				remarks = append(remarks, fmt.Sprintf("%v is v1beta1, and is read as %s would have it: its nodes expire without waiting for a budget or a replacement.", d, karpenter.Release))
			}
		case d.Kind == "NodeClaim":
			remarks = append(remarks, "NodeClaims were skipped: the nodes at the start are those of the fleet.")
		case slices.Contains([]string{"EC2NodeClass", "NodeClass", "AKSNodeClass", "GCENodeClass"}, d.Kind):
			problems = append(problems, checkNodeClass(d))
			remarks = append(remarks, "Node classes were skipped: a node's zone, size and time to boot are those of its pool in the fleet.")
		case d.Kind == "NodeOverlay":
			problems = append(problems, d.Problemf("", "is not modelled; write its price and capacity in the fleet, as price, resources or sharing, and remove it"))
		default:
			problems = append(problems, d.Problemf("kind", "%s has no such kind; it reads NodePools", karpenter.Release))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, nil, err
	}
	if len(pools) == 0 {
		remarks = append(remarks, "With no NodePool among the manifests, Karpenter's defaults cover every pool that has a max.")
	}
	slices.SortFunc(pools, func(a, b nodePool) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(remarks)
	return pools, slices.Compact(remarks), nil
}

// checkNodeClass refuses the settings that change what a node can hold.
func checkNodeClass(d *manifests.Document) error {
	var problems problem.List
	for _, field := range [...][2]string{
		{"spec.kubelet.maxPods", "max_pods"}, {"spec.maxPods", "max_pods"}, {"spec.kubelet.podsPerCore", "max_pods"},
		{"spec.kubelet.kubeReserved", "cpu and memory"}, {"spec.kubelet.systemReserved", "cpu and memory"}, {"spec.kubelet.evictionHard", "memory"},
		{"spec.capacityReservationSelectorTerms", "nodes, with capacity: reserved"},
	} {
		if d.Has(field[0]) {
			problems = append(problems, d.Problemf(field[0], "is not modelled; give the fleet's pools their %s, and remove it", field[1]))
		}
	}
	return problems.Err()
}

func readNodePool(d *manifests.Document) (*v1.NodePool, error) {
	pool, has := new(v1.NodePool), d.Has
	switch d.Version {
	case "v1":
		if err := d.Decode(pool, karpenter.Release); err != nil {
			return nil, err
		}
	case "v1beta1":
		if err := readBeta(d, pool); err != nil {
			return nil, err
		}
		has = func(path string) bool {
			return d.Has(path) || path == expirePath && d.Has("spec.disruption.expireAfter")
		}
	default:
		return nil, d.Problemf("apiVersion", "must be karpenter.sh/v1 or v1beta1")
	}
	setDefaults(pool, has)
	return pool, check(d, pool).Err()
}

const expirePath = "spec.template.spec.expireAfter"

// setDefaults applies those of the CRD.
func setDefaults(pool *v1.NodePool, has func(path string) bool) {
	disruption := &pool.Spec.Disruption
	if !has("spec.disruption.consolidateAfter") {
		disruption.ConsolidateAfter = v1.MustParseNillableDuration("0s")
	}
	if !has(expirePath) {
		pool.Spec.Template.Spec.ExpireAfter = v1.MustParseNillableDuration("720h")
	}
	if disruption.ConsolidationPolicy = cmp.Or(disruption.ConsolidationPolicy, v1.ConsolidationPolicyWhenEmptyOrUnderutilized); !has("spec.disruption.budgets") {
		disruption.Budgets = []v1.Budget{{}}
	}
	for i := range disruption.Budgets {
		disruption.Budgets[i].Nodes = cmp.Or(disruption.Budgets[i].Nodes, "10%")
	}
}

var budgetNodes = regexp.MustCompile(`^((100|\d{1,2})%|\d{1,9})$`)

// check applies the CRD's rules, and then Karpenter's own.
func check(d *manifests.Document, pool *v1.NodePool) (problems problem.List) {
	addf := func(path, format string, args ...any) { problems = append(problems, d.Problemf(path, format, args...)) }
	oneOf := func(path, value string, valid ...string) {
		if !slices.Contains(valid, value) {
			addf(path, "%s (in %s)", problem.Unknown("value", value, valid), karpenter.Release)
		}
	}
	within := func(path string, duration *time.Duration, least time.Duration) {
		if duration != nil && (*duration < least || *duration%time.Second != 0 || karpenter.Span(duration) > units.MaxSpan) {
			addf(path, "must be whole seconds, minutes or hours, from %v", least)
		}
	}
	spec, disruption := &pool.Spec.Template.Spec, &pool.Spec.Disruption
	if len(validation.IsDNS1123Subdomain(pool.Name))+len(validation.IsValidLabelValue(pool.Name)) > 0 {
		addf("metadata.name", "needs up to 63 lower-case letters, digits, dashes and dots")
	}
	if pool.Spec.Replicas != nil {
		addf("spec.replicas", "makes a static NodePool, which is a pool with so many nodes and no max; write it so in the fleet, and remove it")
	}
	if weight := pool.Spec.Weight; weight != nil && (*weight < 1 || *weight > 100) {
		addf("spec.weight", "is out of range; valid: 1 to 100")
	}
	if d.Version == "v1" && d.Has("spec.disruption") && !d.Has("spec.disruption.consolidateAfter") {
		addf("spec.disruption.consolidateAfter", "is required once disruption is given; the default is 0s")
	}
	oneOf("spec.disruption.consolidationPolicy", string(disruption.ConsolidationPolicy), "WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced")
	within("spec.disruption.consolidateAfter", disruption.ConsolidateAfter.Duration, 0)
	within(expirePath, spec.ExpireAfter.Duration, time.Minute)
	if spec.TerminationGracePeriod != nil {
		within("spec.template.spec.terminationGracePeriod", &spec.TerminationGracePeriod.Duration, 0)
	}
	for i, taint := range spec.Taints {
		oneOf(fmt.Sprint("spec.template.spec.taints.", i, ".effect"), string(taint.Effect),
			string(corev1.TaintEffectNoSchedule), string(corev1.TaintEffectPreferNoSchedule), string(corev1.TaintEffectNoExecute))
	}
	for i, budget := range disruption.Budgets {
		path := fmt.Sprint("spec.disruption.budgets.", i)
		if !budgetNodes.MatchString(budget.Nodes) {
			addf(path+".nodes", `must be a number or a percentage, as in "5" or "20%%"`)
		}
		for _, reason := range budget.Reasons {
			oneOf(path+".reasons", string(reason), "Underutilized", "Empty", "Drifted")
		}
		if (budget.Schedule == nil) != (budget.Duration == nil) {
			addf(path, "needs both schedule and duration, or neither")
		} else if budget.Schedule != nil {
			if _, err := cron.ParseStandard("TZ=UTC " + *budget.Schedule); err != nil {
				addf(path+".schedule", "is not a cron schedule: %v", err)
			}
			if duration := budget.Duration.Duration; duration < 0 || duration%time.Minute != 0 {
				addf(path+".duration", "must be whole minutes or hours")
			}
		}
	}
	if err := pool.RuntimeValidate(logr.NewContext(context.Background(), logr.Discard())); err != nil {
		addf("spec.template", "%s would refuse it: %.600s", karpenter.Release, err)
	}
	return problems
}
