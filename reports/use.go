package reports

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

// hardlyUsed tells what the ledger cannot: it counts a job's GPUs as useful however little the job does with them.
func (r *run) hardlyUsed() page.Finding {
	use := r.Inputs.RecordedUse
	if use == nil || ratio(use.HardlyUsedHours, use.HeldHours) < notableShare {
		return page.Finding{}
	}
	most := use.Teams[0]
	return page.Finding{
		Lead: fmt.Sprintf("%s of the measured GPU-hours were held but hardly used: their jobs kept the GPUs busy under %s of the time.",
			openingShare(use.HardlyUsedHours/use.HeldHours), human.Share(results.HardlyUsed)),
		Detail: sentences(
			fmt.Sprintf("That is %s of %s, in %s.", human.Number(use.HardlyUsedHours), gpuHours(use.HeldHours), human.Plural(use.HardlyUsedJobs, "job")),
			when(len(use.Teams) > 1, teamName(most.Team)+" has the most, "+human.Number(most.HardlyUsedHours)+"."),
			"The ledger counts them as useful.", when(use.UnmeasuredHours > 0, "Not measured: "+gpuHours(use.UnmeasuredHours)+".")),
	}
}

func (r *run) recordedUseBlocks() []page.Block {
	use := r.Inputs.RecordedUse
	if use == nil {
		return nil
	}
	table := &page.Table{
		ID: "recorded-use", Label: "GPUs held but hardly used, as measured",
		Columns: slices.Concat(page.ColumnsOf(page.Words, "Team"), page.ColumnsOf(page.Numbers, "GPU-hours held", "Busy", "GPU-hours hardly used", "Jobs hardly using theirs")),
	}
	for _, team := range use.Teams {
		table.Rows = append(table.Rows, page.Row{
			page.Name(teamName(team.Team)), page.Number(team.HeldHours, human.Number), page.Number(ratio(team.BusyHours, team.HeldHours), human.Share),
			page.Number(team.HardlyUsedHours, human.Number), countCell(team.HardlyUsedJobs),
		})
	}
	return []page.Block{{Heading: table.Label, Table: table}}
}
