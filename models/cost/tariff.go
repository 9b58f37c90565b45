package cost

import (
	"sort"

	"github.com/rackcast/rackcast/models/units"
)

// Step is a price by the hour, from a time on.
type Step struct {
	From  units.Time
	Price units.USD
}

// Tariff is a price that changes over time.
type Tariff struct {
	steps []Step
	// before has the cost of one node from time zero to each step.
	before []units.USD
	period units.Time
}

// NewTariff takes steps in order, the first of them at time zero. Unless the period is zero, they come again in each.
func NewTariff(steps []Step, period units.Time) *Tariff {
	t := &Tariff{steps: steps, before: make([]units.USD, len(steps)), period: period}
	for i, step := range steps[1:] {
		t.before[i+1] = t.before[i] + steps[i].Price*units.USD((step.From-steps[i].From).Hours())
	}
	return t
}

// Over returns the cost of one node between two times.
func (t *Tariff) Over(from, to units.Time) units.USD {
	if t.period == 0 {
		return t.upTo(to) - t.upTo(from)
	}
	return units.USD(to/t.period-from/t.period)*t.upTo(t.period) + t.upTo(to%t.period) - t.upTo(from%t.period)
}

func (t *Tariff) upTo(at units.Time) units.USD {
	i := sort.Search(len(t.steps), func(i int) bool { return t.steps[i].From > at }) - 1
	return t.before[i] + t.steps[i].Price*units.USD((at-t.steps[i].From).Hours())
}

// Typical stands for the tariff where one price is needed: its mean over a period or, with none, its first price.
func (t *Tariff) Typical() units.USD {
	if t.period == 0 {
		return t.steps[0].Price
	}
	return t.upTo(t.period) / units.USD(t.period.Hours())
}

// Range returns its least and greatest prices.
func (t *Tariff) Range() (least, most units.USD) {
	least = t.steps[0].Price
	for _, step := range t.steps {
		least, most = min(least, step.Price), max(most, step.Price)
	}
	return least, most
}

// At returns the price at a time.
func (t *Tariff) At(at units.Time) units.USD {
	if t.period > 0 {
		at %= t.period
	}
	return t.steps[sort.Search(len(t.steps), func(i int) bool { return t.steps[i].From > at })-1].Price
}
