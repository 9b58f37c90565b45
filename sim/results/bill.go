package results

import (
	"io"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// BillFile is the name of the bill in a results folder. It is for spreadsheets, so it is always CSV.
const BillFile = "bill.csv"

// Charge is one item of one pool's cost in the window.
type Charge struct {
	Pool, Capacity, Item, Unit string
	Quantity                   float64
	Price, Cost                units.USD
	// Unused is the part of Cost for GPUs that no pod held, and Monthly is Cost at the window's rate.
	Unused, Monthly units.USD
}

// billOf has no lines unless the whole cost is known.
func billOf(s *Summary, accounts []sim.PoolAccount) (bill []Charge) {
	months := (s.Window.End - s.Window.Start) / units.Hour.Seconds() / cost.HoursPerMonth
	if s.Cost.Total == nil || months == 0 {
		return nil
	}
	for id, pool := range s.Inputs.Fleet {
		if pool.Price == nil {
			continue // It never had a node.
		}
		items := []cost.Item{{Name: "nodes", Unit: "node-hour", PerNodeHour: 1, Price: *pool.Price}}
		if pool.Ownership != nil {
			items = pool.Ownership.Items()
		}
		var unused units.USD
		if allocation := s.Pools[pool.Name].Allocation; allocation != nil {
			unused = units.USD(1 - *allocation)
		}
		for _, item := range items {
			quantity := accounts[id].NodeHours * item.PerNodeHour
			amount := units.USD(quantity) * item.Price
			bill = append(bill, Charge{
				pool.Name, pool.Capacity, item.Name, item.Unit, tidy(quantity),
				tidy(item.Price), tidy(amount), tidy(amount * unused), tidy(amount / units.USD(months)),
			})
		}
	}
	return bill
}

func (r *Result) writeBill(w io.Writer) error {
	var columns []tabular.Column
	for _, name := range [...]string{"pool", "capacity", "item", "unit"} {
		columns = append(columns, tabular.Column{Name: name, Kind: tabular.Text})
	}
	for _, name := range [...]string{"quantity", "unit_price", "cost", "unused_cost", "monthly_cost"} {
		columns = append(columns, tabular.Column{Name: name, Kind: tabular.Float})
	}
	table, err := tabular.NewWriter(w, tabular.CSV, columns)
	if err != nil {
		return err
	}
	for _, c := range r.Bill {
		for _, text := range [...]string{c.Pool, c.Capacity, c.Item, c.Unit} {
			table.Text(text)
		}
		table.Float(c.Quantity)
		for _, amount := range [...]units.USD{c.Price, c.Cost, c.Unused, c.Monthly} {
			table.Float(float64(amount))
		}
		table.EndRow()
	}
	return table.Close()
}
