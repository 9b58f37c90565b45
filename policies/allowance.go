package policies

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Allowance is one amount in a manifest that limits what some jobs may use.
type Allowance struct {
	// Kind and Name are its object's.
	Kind, Name string
	// Flavor names the nodes that it is a part of, and NodeLabels picks them. Both are empty for the whole fleet.
	Flavor     string
	NodeLabels map[string]string
	Resource   corev1.ResourceName
	Term       Term
	Amount     resource.Quantity
	// Path leads from the object to the amount, as in an override.
	Path string
	// Parent names the owner, of the same kind, whose nominal quota and guarantee must cover its children's, if there is one.
	Parent string
}

// Term is the part that an allowance plays.
type Term string

// The terms. The nominal quotas of a flavor divide it up, and the others are caps.
const (
	Nominal        Term = "nominal"
	BorrowingLimit Term = "borrowing_limit"
	LendingLimit   Term = "lending_limit"
	HardLimit      Term = "hard_limit"
	Guarantee      Term = "guarantee"
)

// Override returns the --set that gives a manifest the allowance.
func (a *Allowance) Override() string {
	return "manifests." + a.Kind + "." + a.Name + "." + a.Path + "=" + a.Amount.String()
}

// Allowances lists those that the systems in use read.
func (s *Setup) Allowances(set *manifests.Set) ([]Allowance, error) {
	admission, admissionErr := s.admission.allowances(set)
	scheduler, schedulerErr := s.scheduler.allowances(set)
	return append(admission, scheduler...), errors.Join(admissionErr, schedulerErr)
}

func (p *part[Role]) allowances(set *manifests.Set) ([]Allowance, error) {
	if p.system == nil || p.system.Allowances == nil {
		return nil, nil
	}
	return p.system.Allowances(set)
}

// Rescale returns allowances that were written for one fleet as they would be for another: each in proportion to what its
// flavor's nodes offer of its resource. If they offered none, its nominal quotas are shares of all that they now offer.
func Rescale(written []Allowance, from, to *sim.Fleet) []Allowance {
	type account struct {
		flavor   string
		resource corev1.ResourceName
	}
	scaled, accounts := slices.Clone(written), map[account][]*Allowance{}
	for i := range scaled {
		key := account{scaled[i].Flavor, scaled[i].Resource}
		accounts[key] = append(accounts[key], &scaled[i])
	}
	for _, members := range accounts { // Each is on its own, so their order does not matter.
		if before, after := members[0].offered(from), members[0].offered(to); before != after {
			rescaleAccount(members, before, after, written)
			coverChildren(members)
		}
	}
	return scaled
}

// offered returns what the allowance's nodes have of its resource.
func (a *Allowance) offered(fleet *sim.Fleet) (total float64) {
	anywhere := new(manifests.Template).With(a.NodeLabels, []corev1.Toleration{{Operator: corev1.TolerationOpExists}})
	for _, id := range anywhere.Pools(fleet) {
		pool := &fleet.Pools[id]
		each := manifests.ResourceList(fleet, pool.Node, pool.GPUResource)[a.Resource]
		if a.Resource == corev1.ResourcePods {
			each.Set(int64(manifests.MaxPods(pool)))
		}
		total += each.AsApproximateFloat64() * float64(pool.MostNodes())
	}
	return total
}

func rescaleAccount(members []*Allowance, before, after float64, written []Allowance) {
	nominals := slices.DeleteFunc(slices.Clone(members), func(a *Allowance) bool { return a.Term != Nominal })
	var shares []float64
	for _, a := range nominals {
		shares = append(shares, a.Amount.AsApproximateFloat64())
	}
	total, factor := floats.Sum(shares), after/before
	switch {
	case before > 0:
		total *= factor
	case total > 0:
		total, factor = after, after/total
	default:
		total, factor, shares = after, 1, standings(nominals, written)
	}
	step := stepOf(members)
	for _, a := range members {
		if a.Term != Nominal {
			a.set(math.Round(a.Amount.AsApproximateFloat64()*factor/step), step)
		}
	}
	for i, steps := range apportion(math.Round(total/step), shares) {
		nominal := nominals[i]
		nominal.set(steps, step)
		for _, a := range members { // Rounding must not have a queue lend, or be guaranteed, more than it has.
			if (a.Term == LendingLimit || a.Term == Guarantee) && a.Kind == nominal.Kind && a.Name == nominal.Name && a.Amount.Cmp(nominal.Amount) > 0 {
				a.Amount = nominal.Amount
			}
			if a.Term == HardLimit && a.Kind == nominal.Kind && a.Name == nominal.Name && a.Amount.Cmp(nominal.Amount) < 0 {
				a.Amount = nominal.Amount
			}
		}
	}
}

// coverChildren raises each parent that rounding has left with less than its children have together.
func coverChildren(members []*Allowance) {
	type key struct {
		kind, name string
		term       Term
	}
	for range members { // Each pass settles one more level.
		sums, raised := map[key]resource.Quantity{}, false
		for _, a := range members {
			if a.Parent != "" && (a.Term == Nominal || a.Term == Guarantee) {
				sum := sums[key{a.Kind, a.Parent, a.Term}]
				sum.Add(a.Amount)
				sums[key{a.Kind, a.Parent, a.Term}] = sum
			}
		}
		for _, a := range members {
			term := a.Term
			if term == HardLimit {
				term = Nominal
			}
			if sum := sums[key{a.Kind, a.Name, term}]; sum.Cmp(a.Amount) > 0 {
				a.Amount, raised = sum, true
			}
		}
		if !raised {
			return
		}
	}
}

// standings returns what the owners of some quotas have of the same resource in all flavors, or equal shares if none has any.
func standings(nominals []*Allowance, written []Allowance) []float64 {
	shares := make([]float64, len(nominals))
	for i, a := range nominals {
		for _, other := range written {
			if other.Term == Nominal && other.Kind == a.Kind && other.Name == a.Name && other.Resource == a.Resource {
				shares[i] += other.Amount.AsApproximateFloat64()
			}
		}
	}
	if floats.Sum(shares) == 0 {
		floats.AddConst(1, shares)
	}
	return shares
}

// apportion divides a whole number by largest remainder, with ties to the first.
func apportion(total float64, shares []float64) []float64 {
	parts, remainders, order := make([]float64, len(shares)), make([]float64, len(shares)), make([]int, len(shares))
	sum := floats.Sum(shares)
	for i, share := range shares {
		if order[i] = i; sum > 0 {
			parts[i], remainders[i] = math.Modf(total * share / sum)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:int(min(max(0, total-floats.Sum(parts)), float64(len(order))))] {
		parts[i]++
	}
	return parts
}

// stepOf returns the unit to round an account's amounts to.
func stepOf(members []*Allowance) float64 {
	switch name := members[0].Resource; {
	case name == corev1.ResourceMemory:
		return 1 << 20
	case name == corev1.ResourceCPU && slices.ContainsFunc(members, func(a *Allowance) bool { return a.Amount.MilliValue()%1000 != 0 }):
		return 0.001
	}
	return 1
}

func (a *Allowance) set(steps, step float64) {
	const most = 1 << 53 // Past any fleet, so an amount that stood for no limit still does.
	switch {
	case step < 1:
		a.Amount = *resource.NewMilliQuantity(int64(min(steps, most)), resource.DecimalSI)
	case step > 1:
		a.Amount = *resource.NewQuantity(int64(min(steps*step, 1<<60)), resource.BinarySI)
	default:
		a.Amount = *resource.NewQuantity(int64(min(steps, most/1000)), resource.DecimalSI)
	}
}
