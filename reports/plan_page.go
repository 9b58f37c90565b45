package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/scenarios/study/plan"
	"github.com/rackcast/rackcast/sim/results"
)

// RenderPlan draws a plan's report.html. The answer comes first and prints as one page; what backs it follows on screen.
func RenderPlan(from *plan.Plan) ([]File, error) {
	p := purchase{from}
	scope := p.scope()
	report := page.Page{
		Kind: "Capacity plan", Title: p.title(), Subtitle: strings.ToUpper(scope[:1]) + scope[1:], Caveats: p.caveats(), Doubt: p.doubt(),
		Source: p.title() + " · planned by Rackcast " + p.Summary.Inputs.Rackcast, Omitted: "On screen, report.html also has the evidence, inputs and assumptions.",
	}
	for i := range p.Answers {
		findings := p.findings(&p.Answers[i])
		if len(p.Answers) > 1 {
			findings = p.digest(&p.Answers[i], findings)
		}
		report.Findings = append(report.Findings, findings...)
	}
	if len(p.Answers) == 1 && p.Best != nil {
		report.Figures = p.keyFigures()
	}
	if p.anyBest() {
		report.Sections = append(report.Sections, page.Section{ID: "cost", Title: "What it costs a month", Blocks: []page.Block{
			{Table: p.costTable(), Note: fmt.Sprintf("Cost is nodes times price times %d hours. Owned and reserved nodes that are there today are sunk: "+
				"they cost the same whether or not they are used. All other nodes are new spending.", cost.HoursPerMonth) +
				when(p.Best != nil && slices.ContainsFunc(p.Best.Pools, func(l plan.Line) bool { return l.Metered }), " What is billed by use is instead the mean of the simulated bills.")},
		}})
	}
	if table := p.checkTable(); len(table.Rows) > 0 {
		report.Sections = append(report.Sections, page.Section{ID: "evidence", Title: "The evidence", ScreenOnly: true, Blocks: []page.Block{
			{Table: table, Note: "Each fleet's figure is the one nearest its limit, or furthest past it; " + plan.File + " has them all." +
				when(p.Replicates > 1, " The interval is for the mean of all its draws.")},
		}})
	}
	if quotas, note := p.quotaTable(mostQueueRows); len(quotas.Rows) > 0 {
		report.Sections = append(report.Sections, page.Section{ID: "quotas", Title: "Quotas to set", ScreenOnly: true, Blocks: []page.Block{{
			Text: "The answer holds with these quotas, which follow the size of the fleet.", Table: quotas, Note: note,
		}}})
		report.Omitted = "The answer needs the queues' quotas changed. On screen, report.html lists them, with the evidence, inputs and assumptions."
	}
	report.Sections = append(report.Sections, p.inputs())
	return report.Render()
}

func (p purchase) anyBest() bool {
	return slices.ContainsFunc(p.Answers, func(a plan.Answer) bool { return a.Best != nil })
}

// digest makes one finding of an answer's. The evidence has what it leaves out.
func (p purchase) digest(a *plan.Answer, findings []page.Finding) []page.Finding {
	digest := findings[0]
	for i, finding := range findings[1:] {
		if i > 0 || a.Best == nil {
			digest.Detail = sentences(digest.Detail, finding.Lead, finding.Detail)
		} else if !a.Best.Confidence.IsEmpty() {
			digest.Detail += " It passes, with " + confidence(a.Best.Confidence) + " confidence."
		}
	}
	return []page.Finding{digest}
}

func (p purchase) keyFigures() []page.Figure {
	bill := p.Best.Monthly
	figures := []page.Figure{
		{Label: "New spending", Value: human.Dollars(bill.New), Note: "a month"},
		{Label: "Sunk cost", Value: human.Dollars(bill.Sunk), Note: "a month, owned or reserved"},
	}
	if p.Today != nil {
		figures = append(figures, page.Figure{Label: "Against today", Value: changeOfCost(bill.Total - p.Today.Total), Note: "a month"})
	}
	if !p.Best.Confidence.IsEmpty() {
		figures = append(figures, page.Figure{Label: "Confidence", Value: confidence(p.Best.Confidence), Note: "that it passes on average"})
	}
	return figures
}

func changeOfCost(more units.USD) string { return when(more > 0, "+") + human.Dollars(more) }

func (p purchase) grows() bool { return len(p.Answers) > 1 || p.Answers[0].Growth != 0 }

func growthCell(a *plan.Answer) page.Cell {
	return page.Number(a.Growth, func(float64) string { return growthLabel(a) })
}

// answerTable has the varied values and the cost at each rate of growth.
func (p purchase) answerTable() *page.Table {
	table := &page.Table{Columns: page.ColumnsOf(page.Numbers, "Growth")}
	for i := range p.Design.Axes {
		table.Columns = append(table.Columns, page.ColumnsOf(page.Numbers, p.axisTitle(i))...)
	}
	table.Columns = append(table.Columns, page.ColumnsOf(page.Numbers, "New a month", "Sunk", "Total")...)
	for i := range p.Answers {
		if a := &p.Answers[i]; a.Best != nil {
			row := page.Row{growthCell(a)}
			for _, axis := range p.Design.Axes {
				row = append(row, page.Name(string(a.Best.Values[axis.Path])))
			}
			table.Rows = append(table.Rows, append(row, billCells(a.Best.Monthly)...))
		}
	}
	table.Drop(when(!p.grows(), "Growth"))
	return table
}

func billCells(bill plan.Bill) page.Row {
	return page.Row{page.Number(bill.New, human.Dollars), page.Number(bill.Sunk, human.Dollars), page.Number(bill.Total, human.Dollars)}
}

// costTable is one that finance can recompute.
func (p purchase) costTable() *page.Table {
	table := &page.Table{ID: "cost-table", Label: "Cost a month", Columns: slices.Concat(page.ColumnsOf(page.Words, "Growth", "Pool", "Node", "Terms"),
		page.ColumnsOf(page.Numbers, "Today", "Plan", "Per node-hour", "New spending", "Sunk", "Total"))}
	for i := range p.Answers {
		a := &p.Answers[i]
		if a.Best == nil {
			continue
		}
		for _, pool := range a.Best.Pools {
			nodes := page.Number(pool.Nodes, func(n int) string { return human.Count(n) + when(pool.Max > n, " to "+human.Count(pool.Max)) })
			row := page.Row{
				page.Name(cmp.Or(when(pool.GPUs > 0, fmt.Sprint(pool.GPUs, " × ", pool.GPU)), "no GPUs")), page.Text(pool.Capacity + when(pool.Metered, ", by use")),
				countCell(pool.Today), nodes, page.Number(pool.Price, exactPrice),
			}
			if pool.Capacity == "" { // It is not a pool, but the transfers between sites.
				row = textRow("", "by use", "", "", "")
			}
			table.Rows = append(table.Rows, slices.Concat(page.Row{growthCell(a), page.Name(pool.Pool)}, row, billCells(pool.Monthly)))
		}
		if len(a.Best.Pools) > 1 {
			table.Totals = append(table.Totals, slices.Concat(page.Row{growthCell(a)}, textRow("All", "", "", "", "", ""), billCells(a.Best.Monthly)))
		}
	}
	table.Drop(when(!p.grows(), "Growth"))
	return table
}

func (p purchase) checkTable() *page.Table {
	first := cmp.Or(when(p.Replicates == 1, "Value"), when(p.Recorded, "Recorded"), "First draw")
	table := &page.Table{ID: "evidence-table", Label: "The evidence", Columns: slices.Concat(page.ColumnsOf(page.Words, "Growth"),
		page.ColumnsOf(page.Prose, "Fleet"), page.ColumnsOf(page.Words, "Verdict", "Figure"),
		page.ColumnsOf(page.Numbers, "Limit", first, "Mean", "Fresh mean", "95% interval"))}
	for i := range p.Answers {
		a := &p.Answers[i]
		for _, f := range []*plan.Fleet{a.Best, a.NextCheaper, a.Closest, a.BeyondLimits} {
			if f == nil || f.Binds == nil {
				continue
			}
			c, fresh := f.Binds, human.None
			if c.Fresh != nil {
				fresh = besideLimit(c, c.Fresh.Mean)
			}
			verdict := cmp.Or(when(f.Sheds != "", "leaves work undone"), when(f.Failed, "fails"), when(len(f.Exceeds) > 0, "over the limits"), "passes")
			table.Rows = append(table.Rows, append(page.Row{growthCell(a)}, textRow(p.fleetWords(f), verdict, figureTitle(c.Figure),
				amount(c.Unit, c.Limit), besideLimit(c, c.First), besideLimit(c, c.Mean), fresh, amountRange(c.Unit, c.Pooled))...))
		}
	}
	if table.Drop(when(!p.grows(), "Growth")); p.Replicates == 1 {
		table.Drop("Mean", "Fresh mean", "95% interval")
	}
	return table
}

// quotaTable has at most so many of the quotas that differ from those written, with a column for each answer.
func (p purchase) quotaTable(most int) (_ *page.Table, note string) {
	table := &page.Table{ID: "quota-table", Label: "Quotas", Columns: append(page.ColumnsOf(page.Words, "Quota of", "Flavor", "Resource", "Term"), page.ColumnsOf(page.Numbers, "Written")...)}
	var changed []plan.Quota // With no planned amount.
	var planned []map[plan.Quota]string
	listed := map[plan.Quota]bool{}
	for i := range p.Answers {
		if a := &p.Answers[i]; a.Best != nil {
			amounts := map[plan.Quota]string{}
			for _, quota := range a.Best.Quotas {
				key := quota
				key.Planned = ""
				if amounts[key] = quota.Planned; quota.Planned != quota.Written && !listed[key] {
					listed[key], changed = true, append(changed, key)
				}
			}
			planned = append(planned, amounts)
			table.Columns = append(table.Columns, page.ColumnsOf(page.Numbers, cmp.Or(when(len(p.Answers) > 1, "At "+growthLabel(a)), "Planned"))...)
		}
	}
	for _, quota := range firstOf(changed, most) {
		row := page.Row{
			page.Name(when(quota.Kind != "ClusterQueue", quota.Kind+" ") + quota.Name), page.Name(cmp.Or(quota.Flavor, human.None)), page.Name(quota.Resource),
			page.Text(strings.ReplaceAll(string(quota.Term), "_", " ")), page.Text(quota.Written),
		}
		for _, amounts := range planned {
			row = append(row, page.Text(cmp.Or(amounts[quota], human.None)))
		}
		table.Rows = append(table.Rows, row)
	}
	return table, when(len(changed) > most, fmt.Sprintf("%s has %s more.", plan.File, human.Count(len(changed)-most)))
}

func (p purchase) inputs() page.Section {
	var terms []page.Term
	for _, axis := range p.Design.Axes {
		var values []string
		for _, choice := range axis.Choices {
			values = append(values, choice.Value)
		}
		if len(values) > 8 {
			values = []string{values[0], values[1], "…", values[len(values)-1]}
		}
		terms = append(terms, page.Term{Name: "Varied", Meaning: axis.Path + ": " + human.Clip(strings.Join(values, ", "), 200)})
	}
	var workload []string
	for _, source := range p.Summary.Inputs.Workload {
		workload = append(workload, named(source.Name))
	}
	terms = append(terms, page.Term{Name: "Demand", Meaning: sentences(
		fmt.Sprintf("%s, over %s; seed %d.", someNames(workload), human.Duration(p.Summary.Window.End-p.Summary.Window.Start), p.Summary.Inputs.Seed),
		when(p.grows(), "Growth adds copies of jobs beside their originals, so every team and every busy spell grows alike."))})
	if p.FixedQuotas {
		terms = append(terms, page.Term{Name: "Quotas", Meaning: "Fixed as written, whatever the fleet."})
	}
	if overrides := p.Design.Base.Overrides; len(overrides) > 0 {
		terms = append(terms, page.Term{Name: "Overrides", Meaning: strings.Join(overrides, "; ")})
	}
	for _, policy := range p.policies() {
		for _, role := range roleTerms(policy) {
			if played(role.Role) {
				terms = appendMissing(terms, []page.Term{{Name: role.title, Meaning: describeRole(role.Role)}})
			}
		}
	}
	summary := *p.Summary
	summary.Inputs.Assumptions = slices.Concat(p.Assumptions, summary.Inputs.Assumptions)
	section := newRun(&results.Result{Summary: summary}).inputsSection()
	section.Blocks = slices.DeleteFunc(section.Blocks, func(block page.Block) bool { return block.Heading == "Fleet" })
	section.Blocks[0].Terms, section.ScreenOnly = terms, true
	return section
}
