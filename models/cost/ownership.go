package cost

import "github.com/rackcast/rackcast/models/units"

// HoursPerMonth is a twelfth of a year.
const HoursPerMonth = 730

// Ownership is what one node costs its owner.
type Ownership struct {
	Purchase  units.USD `json:"purchase"`
	LifeHours float64   `json:"life_hours"`
	// KW is its mean draw, and PUE the building's draw over that of its machines.
	KW          float64   `json:"kw"`
	PUE         float64   `json:"pue"`
	PricePerKWh units.USD `json:"price_per_kwh"`
	// Hosting is by the month.
	Hosting units.USD `json:"hosting"`
}

// Item is a line of a bill: each node-hour uses so much of something that has a price.
type Item struct {
	Name, Unit  string
	PerNodeHour float64
	Price       units.USD
}

// Items depreciates the purchase in a straight line, to nothing.
func (o *Ownership) Items() []Item {
	return []Item{
		{"depreciation", "node-hour", 1, o.Purchase / units.USD(o.LifeHours)},
		{"power", "kWh", o.KW * o.PUE, o.PricePerKWh},
		{"hosting", "node-month", 1.0 / HoursPerMonth, o.Hosting},
	}
}

// Price returns the cost of a node-hour.
func (o *Ownership) Price() (price units.USD) {
	for _, item := range o.Items() {
		price += units.USD(item.PerNodeHour) * item.Price
	}
	return price
}
