package reports

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

// committing sums the reservations that have a term.
func (r *run) committing() page.Finding {
	var all results.Commitment
	pools := slices.Sorted(maps.Keys(r.Commitments))
	for _, pool := range pools {
		c := r.Commitments[pool]
		all.Total, all.Unused, all.Owed = all.Total+c.Total, all.Unused+c.Unused, all.Owed+c.Owed
	}
	if all.Total == 0 {
		return page.Finding{}
	}
	return page.Finding{
		Lead:   fmt.Sprintf("Reserving %s commits %s, of which %s went unused in the window.", someNames(pools), human.Dollars(all.Total), human.Dollars(all.Unused)),
		Detail: when(all.Owed > 0, human.Dollars(all.Owed)+" falls due after it."),
	}
}

// bursting tells of the jobs that left the site where they waited.
func (r *run) bursting() page.Finding {
	var all results.Site
	var sites []string
	for _, name := range slices.Sorted(maps.Keys(r.Sites)) {
		site := r.Sites[name]
		if all.Bursts, all.TransferCost, all.OverBudget = all.Bursts+site.Bursts, all.TransferCost+site.TransferCost, all.OverBudget+site.OverBudget; site.Bursts > 0 {
			sites = append(sites, name)
		}
	}
	moved := when(all.Bursts > 0, fmt.Sprintf("A waiting job moved to %s %s.", someNames(sites), human.Plural(all.Bursts, "time")))
	return page.Finding{
		Lead:   sentences(moved, when(all.OverBudget > 0, "A site's budget turned away "+human.Plural(all.OverBudget, "job")+".")),
		Detail: when(all.TransferCost > 0 && all.Bursts+all.OverBudget > 0, "Moving data cost "+human.Dollars(all.TransferCost)+"."),
	}
}

func (r *run) moneySection() page.Section {
	section := page.Section{ID: "money", Title: "What is paid, and when"}
	if len(r.CashFlow) > 0 {
		section.Blocks = append(section.Blocks, page.Block{
			Text:  fmt.Sprintf("Cost spreads a purchase over its life, and a payment up front over its term. Cash flow shows each in the month of %d hours in which it is paid.", cost.HoursPerMonth),
			Table: r.cashTable(), Note: results.CashFlowFile + " splits this by pool, and " + results.BillFile + " has the quantities and prices behind the cost.",
		})
	}
	if len(r.Sites) > 0 {
		section.Blocks = append(section.Blocks, page.Block{Heading: "By site", Table: r.siteTable()})
	}
	return section
}

func (r *run) cashTable() *page.Table {
	table := &page.Table{ID: "cash-flow", Label: "Cash flow", Columns: page.ColumnsOf(page.Numbers, "Month", "Hours", "Up front", "Running", "Paid", "Paid so far")}
	var sum units.USD
	for i, month := range r.CashFlow {
		sum += month.Upfront + month.Running
		row := page.Row{countCell(i + 1), page.Number(month.Hours, human.Number)}
		for _, amount := range [...]units.USD{month.Upfront, month.Running, month.Upfront + month.Running, sum} {
			row = append(row, page.Number(amount, human.Dollars))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (r *run) siteTable() *page.Table {
	table := &page.Table{ID: "sites", Label: "Sites", Columns: slices.Concat(page.ColumnsOf(page.Words, "Site"),
		page.ColumnsOf(page.Numbers, "Jobs sent", "After a wait", "Over budget", "Useful GPU-hours", "Cost of nodes", "GB moved", "Cost of transfer"))}
	for _, name := range slices.Sorted(maps.Keys(r.Sites)) {
		site, useful, nodes := r.Sites[name], 0.0, units.USD(0)
		for _, pool := range r.Inputs.Fleet {
			if books := r.Pools[pool.Name]; pool.Site == name && books.Cost.Total != nil {
				useful, nodes = useful+books.GPUHours.Useful, nodes+*books.Cost.Total
			} else if pool.Site == name {
				useful, nodes = useful+books.GPUHours.Useful, cost.Unknown
			}
		}
		table.Rows = append(table.Rows, page.Row{
			page.Name(name), countCell(site.Jobs), countCell(site.Bursts), countCell(site.OverBudget), page.Number(useful, human.Number),
			page.Optional(cost.Known(nodes), human.Dollars), page.Number(site.TransferGB, human.Number), page.Number(site.TransferCost, human.Dollars),
		})
	}
	return table
}
