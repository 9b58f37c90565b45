package volcano

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/sim"
)

// division is how the fleet is divided among the queues, and the room for working it out.
type division struct {
	// byWeight is the plugin proportion. Otherwise each queue states what it deserves.
	byWeight, hierarchical bool
	wanting                []*Account
	left, given            []float64
}

func newDivision(config *Config, resources int) division {
	return division{
		byWeight: config.Plugin(Proportion) != nil, hierarchical: config.Hierarchical(Capacity),
		left: make([]float64, resources), given: make([]float64, resources),
	}
}

// Settle brings each account's limits up to date.
func (b *Books) Settle() {
	if b.resized {
		b.setCeilings()
	}
	if b.byWeight && (b.resized || b.restless) {
		b.divideByWeight()
	}
	b.resized, b.restless = false, false
}

func (b *Books) setCeilings() {
	if b.hierarchical {
		return // A hierarchy's do not depend on the fleet.
	}
	for resource, total := range b.Total {
		var promised float64
		for i := range b.Accounts {
			promised += b.Accounts[i].Guarantee[resource]
		}
		for i := range b.Accounts {
			a := &b.Accounts[i]
			unpromised := max(0, Scaled(resource, total)-promised)
			ceiling := min(unpromised+a.Guarantee[resource], a.capability[resource])
			a.Ceiling[resource], a.MostDeserved[resource] = ceiling, ceiling
			if _, guaranteed := a.Spec.Guarantee.Resource[b.Resources[resource]]; resource >= Pods && unpromised == 0 && !guaranteed {
				a.MostDeserved[resource] = math.Inf(+1)
			}
			a.Deserved[resource] = max(min(a.stated[resource], a.MostDeserved[resource]), a.Guarantee[resource])
		}
	}
}

// divideByWeight pours the fleet, in rounds, into the queues that have jobs and want more.
func (b *Books) divideByWeight() {
	b.wanting = b.wanting[:0]
	for i := range b.Accounts {
		a := &b.Accounts[i]
		if clear(a.Deserved); a.Groups > 0 {
			b.wanting = append(b.wanting, a)
		}
	}
	for resource, total := range b.Total {
		b.left[resource] = Scaled(resource, total)
	}
	for more := true; more && len(b.wanting) > 0; {
		more = b.pour()
	}
	for i := range b.Accounts {
		if a := &b.Accounts[i]; a.Groups > 0 {
			for resource, deserved := range a.Deserved {
				a.Deserved[resource] = Denoise(deserved, Scaled(resource, a.Asked[resource]))
			}
		}
	}
}

// pour plays one round, and reports whether another could give more.
func (b *Books) pour() bool {
	var weights float64
	for _, a := range b.wanting {
		weights += float64(a.Spec.Weight)
	}
	clear(b.given)
	b.wanting = slices.DeleteFunc(b.wanting, func(a *Account) bool {
		part, met, moved := float64(a.Spec.Weight)/weights, true, false
		for resource, before := range a.Deserved {
			asked := Scaled(resource, a.Asked[resource])
			after := before + float64(b.left[resource]*part)
			// Not min and max, which spend as long on NaN as all the rest takes.
			if after > asked {
				after = asked
			}
			if after > a.MostDeserved[resource] {
				after = a.MostDeserved[resource]
			}
			if after < a.Guarantee[resource] {
				after = a.Guarantee[resource]
			}
			a.Deserved[resource], met, moved = after, met && asked-after < Tolerance, moved || after != before
			b.given[resource] += after - before
		}
		return met || !moved
	})
	some, shrank := false, false
	for resource, before := range b.left {
		b.left[resource] = max(0, before-b.given[resource])
		some, shrank = some || resource != Pods && b.left[resource] >= Tolerance, shrank || b.left[resource] != before
	}
	return some && shrank
}

// share returns a queue's dominant shares. Pods do not count as a resource.
func (b *Books) share(a *Account) (s sim.Share) {
	for resource, total := range b.Total {
		if resource == Pods || total == 0 {
			continue
		}
		if held := float64(a.Held[resource]) / float64(total); held > s.Held {
			s.Held = held
		}
		if deserved := a.Deserved[resource] / Scaled(resource, total); deserved > s.Deserved {
			s.Deserved = min(1, deserved)
		}
	}
	return s
}
