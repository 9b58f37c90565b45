package reports

import (
	"fmt"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

func harmText(harm *results.Harm, priced bool) string {
	if harm.Restarts == 0 {
		return "restarted no job"
	}
	return fmt.Sprintf("restarted a job %s, which threw away %s GPU-hours of work%s", human.Plural(harm.Restarts, "time"), human.Number(harm.LostGPUHours),
		when(priced, " ("+human.CompactDollars(harm.LostCost)+")"))
}

// consolidating sets what consolidation saved against the work that it destroyed.
func (r *run) consolidating() page.Finding {
	t := r.Turnover
	if t == nil || t.Consolidated.Nodes == 0 {
		return page.Finding{}
	}
	finding := page.Finding{
		Lead: fmt.Sprintf("Consolidation took %s from under their jobs, and %s.", human.Plural(t.Consolidated.Nodes, "node"), harmText(&t.Consolidated, billed(r.Cost.Total))),
		Detail: fmt.Sprintf("The autoscaler launched %s, %s of them in place of dearer ones, and removed %s that stood empty. These figures cover the whole run, with its drain.",
			human.Plural(t.Launches, "node"), human.Count(t.Replacements), human.Count(t.Emptied)),
	}
	switch {
	case t.Saved == nil:
		finding.Detail += " To see what it saves, compare NodePools with consolidationPolicy: WhenEmpty."
	case *t.Saved >= 0:
		finding.Lead += " Even so it saved " + human.CompactDollars(*t.Saved) + ", against a replay that removes only empty nodes."
	default:
		finding.Lead += " It saved nothing: a replay that removes only empty nodes costs " + human.CompactDollars(-*t.Saved) + " less."
	}
	return finding
}

func (r *run) expiring() page.Finding {
	t := r.Turnover
	if t == nil || t.Expired.Restarts == 0 {
		return page.Finding{}
	}
	return page.Finding{
		Lead:   fmt.Sprintf("The expiry of %s %s.", human.Plural(t.Expired.Nodes, "node"), harmText(&t.Expired, billed(r.Cost.Total))),
		Detail: "A NodePool's expireAfter is 720h unless it says otherwise, and the nodes that were there at the start all reach it together.",
	}
}
