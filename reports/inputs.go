package reports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

func (r *run) inputsSection() page.Section {
	blocks := []page.Block{
		{Terms: r.settings()},
		{Heading: "Fleet", Table: r.fleetTable()},
		{Heading: "Workload", Table: r.workloadTable()},
	}
	blocks = append(blocks, r.recordedUseBlocks()...)
	if assumptions := r.Inputs.Assumptions; len(assumptions) > 0 {
		table := &page.Table{ID: "assumptions", Label: "Assumptions", Columns: page.ColumnsOf(page.Prose, "Subject", "Value", "Source")}
		for _, a := range assumptions {
			table.Rows = append(table.Rows, page.Row{page.Text(a.Subject), page.Text(a.Value), page.Text(a.Source)})
		}
		blocks = append(blocks, page.Block{Heading: table.Label, Table: table})
	}
	if len(r.Inputs.Remarks) > 0 {
		blocks = append(blocks, page.Block{Heading: "Remarks on the input", Items: r.Inputs.Remarks})
	}
	return page.Section{ID: "inputs", Title: "Inputs and assumptions", Blocks: blocks}
}

var windowEnds = map[results.WindowEnd]string{
	results.UntilHorizon:        "the horizon",
	results.UntilLastSubmission: "the last submission",
	results.UntilBatchEnd:       "the end of the batch",
}

func (r *run) settings() (terms []page.Term) {
	add := func(name, meaning string) {
		if meaning != "" {
			terms = append(terms, page.Term{Name: name, Meaning: meaning})
		}
	}
	window, policy := r.Window, r.Inputs.Policy
	date := func(second float64) string {
		return chart.Clock{Origin: r.origin}.Date(second).Format(chart.DateLayout)
	}
	add("Window", sentences(
		human.Duration(r.windowSeconds())+", up to "+windowEnds[window.Until]+when(!r.origin.IsZero(), ": "+date(window.Start)+" to "+date(window.End))+".",
		when(window.JobsAfter > 0, "Left out as due after it: "+human.Plural(window.JobsAfter, "job")+".")))
	add("Warm-up", when(window.Start > 0, human.Duration(window.Start)+" before the window. Run, but in no job figure: "+human.Plural(window.JobsBefore, "job")+"."))
	add("Drain", when(r.Drain.Duration > 0, human.Duration(r.Drain.Duration)+" after the window."))
	for _, role := range roleTerms(policy) {
		add(role.title, describeRole(role.Role))
	}
	add("Placement", policy.Placement)
	add("Overrides", strings.Join(r.Inputs.Overrides, "; "))
	add("Seed", strconv.FormatUint(r.Inputs.Seed, 10))
	add("Replicate", when(r.Inputs.Replicate > 0, strconv.Itoa(r.Inputs.Replicate)+": a redraw of the workload."))
	return terms
}

type roleTerm struct {
	title string
	results.Role
}

func roleTerms(policy results.Policy) []roleTerm {
	return []roleTerm{{"Admission", policy.Admission}, {"Scheduler", policy.Scheduler}, {"Autoscaler", policy.Autoscaler}}
}

func describeRole(role results.Role) string {
	switch {
	case role.Upstream == "":
		return role.Name + when(role.Engine != "", " (engine: "+role.Engine+")")
	case role.Engine == "fast":
		return role.Name + ", on the fast engine, a model of " + role.Upstream
	}
	return role.Name + ", on the " + role.Engine + " engine, " + role.Upstream + when(role.Because != "", ", because "+role.Because)
}

func (r *run) fleetTable() *page.Table {
	table := &page.Table{
		ID: "fleet", Label: "Fleet",
		Columns: slices.Concat(page.ColumnsOf(page.Words, "Pool", "GPU", "Terms"),
			page.ColumnsOf(page.Numbers, "Nodes", "GPUs per node", "Cores per node", "GiB per node", "Price per node-hour")),
	}
	for _, pool := range r.Inputs.Fleet {
		price := page.Text("not given")
		if pool.Price != nil {
			price = page.Number(*pool.Price, func(p units.USD) string { return cmp.Or(when(pool.Varies, "varies"), exactPrice(p)) })
		}
		nodes := page.Number(pool.Nodes, func(n int) string { return human.Count(n) + when(pool.Max > 0, " to "+human.Count(pool.Max)) })
		table.Rows = append(table.Rows, page.Row{
			page.Name(pool.Name), page.Name(cmp.Or(pool.GPU, human.None)), page.Text(termsOf(pool)), nodes, countCell(pool.GPUs),
			page.Number(pool.CPU, human.Number), page.Number(pool.MemoryGiB, human.Number), price,
		})
	}
	return table
}

// termsOf says how and where a pool is had: "reserved for 365 days, after 40 days, at site ours".
func termsOf(pool results.Pool) string {
	terms := pool.Capacity
	if pool.Reservation != nil {
		terms += " for " + human.Duration(pool.Reservation.TermHours*units.Hour.Seconds())
	}
	return terms + when(pool.Delivered > 0, ", after "+human.Duration(pool.Delivered)) + when(pool.Site != "", ", at "+named(pool.Site))
}

// exactPrice keeps the digits below a cent that cloud prices have, so that a reader can recompute the cost.
func exactPrice(price units.USD) string {
	const finest = 6
	_, fraction, _ := strings.Cut(strconv.FormatFloat(float64(price), 'f', -1, 64), ".")
	return "$" + human.Fixed(float64(price), min(max(2, len(fraction)), finest))
}

func (r *run) workloadTable() *page.Table {
	table := &page.Table{
		ID: "workload", Label: "Workload",
		Columns: slices.Concat(page.ColumnsOf(page.Prose, "Source"), page.ColumnsOf(page.Words, "Format"),
			page.ColumnsOf(page.Numbers, "Rows", "Jobs"), page.ColumnsOf(page.Prose, "Skipped or changed")),
	}
	for _, source := range r.Inputs.Workload {
		var changes []string
		for _, skipped := range source.Skipped {
			changes = append(changes, "skipped "+human.Plural(skipped.Rows, "row")+": "+skipped.Reason)
		}
		rows := countCell(source.Rows)
		if source.Format == "" {
			rows = page.Text(human.None)
		}
		table.Rows = append(table.Rows, page.Row{
			page.Text(source.Name), page.Text(cmp.Or(source.Format, human.None)), rows, countCell(source.Jobs),
			page.Text(cmp.Or(strings.Join(append(changes, source.Changes...), "; "), "nothing")),
		})
	}
	return table
}
