package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

var stuckNames = map[results.StuckCause]string{
	results.PreemptionLoop: "Preemption loop", results.RetryLoop: "Retry loop", results.HalfPlaced: "Half placed",
	results.OverShare: "Over its queue's share", results.Unplaced: "No node", results.Unadmitted: "No quota", results.NotWorking: "Not working",
}

const podsReadyEvicts = "With waitForPodsReady, Kueue evicts a job whose pods find no nodes in time, and admits it again."

// stuckJobs has a finding for each cause of a stall.
func (r *run) stuckJobs() (findings []page.Finding) {
	for _, stuck := range r.Stuck {
		if len(stuck.First) > 0 {
			findings = append(findings, r.whyStuck(stuck))
		}
	}
	return findings
}

func (r *run) whyStuck(stuck results.Stuck) page.Finding {
	var ids []string
	for _, job := range firstOf(stuck.First, mostNamed) {
		ids = append(ids, named(job.ID))
	}
	if more := stuck.Jobs - len(ids); more > 0 {
		ids = append(ids, human.Count(more)+" more")
	}
	jobs, first := human.Plural(stuck.Jobs, "job")+" ("+human.List(ids)+")", stuck.First[0]
	switch stuck.Cause {
	case results.PreemptionLoop:
		var turns []string
		for _, job := range firstOf(stuck.First, 2) {
			for _, by := range firstOf(job.PreemptedBy, 1) {
				turns = append(turns, named(by.ID)+" evicted "+named(job.ID)+" "+times(by.Count))
			}
		}
		return page.Finding{
			Lead: "A preemption loop caught " + jobs + ": " + strings.Join(turns, ", and ") + ".",
			Detail: sentences("Each starts again from nothing, so none ends.",
				when(r.underKueue(), "The rules under “Who preempted whom” show which preemption policy of the queues allows it.")),
		}
	case results.RetryLoop:
		return page.Finding{
			Lead: "A loop of retries caught " + jobs + ": " + named(first.ID) + " was stopped " + times(first.Stops) + ".",
			Detail: sentences("No other job preempted it in the end.",
				when(r.underKueue(), podsReadyEvicts)),
		}
	case results.HalfPlaced:
		lead := "A deadlock of half-placed gangs holds " + gpuCount(stuck.HeldGPUs) + ": " + jobs + "."
		if stuck.Jobs == 1 {
			lead = "The gang of job " + named(first.ID) + " is left half placed, and holds " + gpuCount(stuck.HeldGPUs) + "."
		}
		return page.Finding{Lead: lead, Detail: sentences(
			fmt.Sprintf("Job %s has nodes for %s of its %s, and keeps them while it waits for the rest.", named(first.ID), human.Count(first.BoundPods), human.Plural(first.Pods, "pod")),
			r.gangAdvice())}
	case results.OverShare:
		return page.Finding{
			Lead: "The queue's share was too small for " + jobs + ", though nodes had room.",
			Detail: "Under Volcano's proportion, a queue never gets more than it deserves, so gangs that each need more wait for ever. " +
				"The plugin capacity lets a queue borrow, up to its capability.",
		}
	case results.Unplaced:
		lead := "No node was found for " + jobs + "."
		if played(r.Inputs.Policy.Admission) {
			lead = "No node was found for " + jobs + " that had been admitted, with quota for " + gpuCount(stuck.GPUs) + "."
		}
		return page.Finding{Lead: lead, Detail: r.topologyAdvice()}
	case results.Unadmitted:
		return page.Finding{Lead: "No quota was left for " + jobs + ".", Detail: "The demand that waited for admission at the end was " + gpuCount(stuck.GPUs) + "."}
	}
	return page.Finding{Lead: "No progress was made by " + jobs + " with nodes."}
}

func gpuCount(gpus float64) string {
	number := human.Number(gpus)
	return number + " GPU" + when(number != "1", "s")
}

// muchStopped tells of jobs that were stopped again and again, unless a loop already has.
func (r *run) muchStopped() page.Finding {
	looped := slices.ContainsFunc(r.Stuck, func(s results.Stuck) bool { return s.Cause == results.PreemptionLoop || s.Cause == results.RetryLoop })
	if len(r.MostStopped) == 0 || looped {
		return page.Finding{}
	}
	job := r.MostStopped[0]
	finding := page.Finding{Lead: "Job " + named(job.ID) + " was evicted " + times(job.Stops) + "."}
	finding.Detail = fmt.Sprintf("It belongs to %s, asks for %s and is %s.", named(teamName(job.Team)), gpuCount(job.GPUs), job.State)
	for _, by := range firstOf(job.PreemptedBy, 1) {
		finding.Detail += " It was preempted " + times(job.Preemptions) + when(by.Count > 1, ", "+human.Count(by.Count)+" of them by "+named(by.ID)) + "."
	}
	return finding
}

func (r *run) troubledSection() page.Section {
	section := page.Section{ID: "stuck", Title: "Jobs in trouble"}
	if len(r.Stuck) > 0 {
		table, unlisted := historyTable("stuck-jobs", "Stuck when the run ended", "Cause"), 0
		for _, stuck := range r.Stuck {
			unlisted += stuck.Jobs - len(stuck.First)
			for _, job := range stuck.First {
				table.Rows = append(table.Rows, historyRow(job, cmp.Or(stuckNames[stuck.Cause], string(stuck.Cause))))
			}
		}
		if r.Preemptions == nil {
			table.Drop("Preempted by")
		}
		section.Blocks = append(section.Blocks, page.Block{
			Heading: table.Label, Table: table,
			Note: when(unlisted > 0, "These are the earliest of each cause. The jobs table has "+human.Count(unlisted)+" more that are unfinished."),
		})
	}
	if len(r.MostStopped) > 0 {
		table := historyTable("most-stopped", "Evicted most often", "State")
		for _, job := range r.MostStopped {
			table.Rows = append(table.Rows, historyRow(job, job.State))
		}
		table.Drop("Pods with nodes", "GPUs held")
		unprovoked := slices.ContainsFunc(r.MostStopped, func(job results.JobHistory) bool { return job.Stops > job.Preemptions })
		section.Blocks = append(section.Blocks, page.Block{
			Heading: table.Label, Table: table,
			Note: when(unprovoked && r.underKueue(), "Not all were preemptions. "+podsReadyEvicts),
		})
	}
	return section
}

func historyTable(id, label, status string) *page.Table {
	return &page.Table{ID: id, Label: label, Columns: slices.Concat(page.ColumnsOf(page.Words, "Job", "Team", status),
		page.ColumnsOf(page.Numbers, "GPUs", "Pods with nodes", "GPUs held", "Evictions"), page.ColumnsOf(page.Words, "Preempted by"))}
}

func historyRow(job results.JobHistory, status string) page.Row {
	by := human.None
	for _, commonest := range firstOf(job.PreemptedBy, 1) {
		by = named(commonest.ID) + " (" + times(commonest.Count) + ")" + when(commonest.Count < job.Preemptions, " and others")
	}
	return page.Row{
		page.Name(job.ID), page.Name(teamName(job.Team)), page.Text(status), page.Number(job.GPUs, human.Number),
		page.Number(job.BoundPods, func(bound int) string { return human.Count(bound) + " of " + human.Count(job.Pods) }),
		page.Number(job.HeldGPUs, human.Number), countCell(job.Stops), page.Text(by),
	}
}
