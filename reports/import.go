package reports

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/importer"
	"github.com/rackcast/rackcast/traces"
)

// ImportText says what an import read, skipped and assumed, and what to do with its folder.
func ImportText(r *importer.Report, dir string) string {
	const width = 116
	var text strings.Builder
	if r.Jobs > 0 {
		fmt.Fprintf(&text, "Imported %s from %s, submitted from %s to %s.\n", human.Plural(r.Jobs, "job"), r.Source, r.From.Format(time.DateTime), r.To.Format(time.DateTime))
	} else {
		fmt.Fprintf(&text, "Imported a fleet from %s, and no jobs.\n", r.Source)
	}
	for _, part := range []struct {
		title  string
		counts []importer.Count
	}{{"Read", r.Read}, {"Skipped", r.Skipped}} {
		for i, count := range part.counts {
			fmt.Fprintf(&text, "%s%11s  %s\n", when(i == 0, "\n"+part.title+"\n"), human.Count(count.Count), human.Text(count.What))
		}
	}
	for i, assumed := range r.Assumed {
		fmt.Fprintf(&text, "%s  - %s\n", when(i == 0, "\nAssumed\n"), strings.Join(human.Wrap(assumed, width), "\n    "))
	}
	pools := [][]string{{"Pool", "Nodes", "GPU", "GPUs", "Cores", "Memory"}}
	for _, pool := range r.Pools {
		pools = append(pools, []string{pool.Name, human.Count(pool.Nodes), pool.GPU, human.Count(pool.GPUs), human.Optional(pool.CPU, human.Number), pool.Memory})
	}
	text.WriteString("\n" + human.Columns("lrlrrr", pools) + coverageText(r.Coverage))

	path := func(name string) string { return human.Text(filepath.Join(dir, name)) }
	fmt.Fprintf(&text, "\nWrote %s in %s. Next:\n  rackcast run %s\n", human.List(r.Files), human.Text(dir), path(importer.ScenarioFile))
	if slices.Contains(r.Files, importer.NowFile) {
		fmt.Fprintf(&text, "  rackcast run %s, which starts from the %s running and the %s waiting\n", path(importer.NowFile), human.Plural(r.Running, "job"), human.Count(r.Waiting))
	}
	return text.String()
}

// coverageText has a row for each day with jobs, and one for each gap.
func coverageText(days []traces.Day) string {
	const mostDays, barWidth = 120, 30
	if len(days) == 0 {
		return ""
	}
	date := func(day traces.Day) time.Time {
		parsed, _ := time.Parse(time.DateOnly, day.Date) // It was written so.
		return parsed
	}
	between := func(a, b traces.Day) int { return int(date(b).Sub(date(a)).Hours() / 24) }
	ended := len(slices.DeleteFunc(slices.Clone(days), func(day traces.Day) bool { return day.Ended == 0 }))
	text := fmt.Sprintf("\nCoverage: the records span %s, and jobs end on %s of them.\n", human.Plural(between(days[0], days[len(days)-1])+1, "day"), human.Count(ended))
	if len(days) > mostDays {
		text += fmt.Sprintf("The last %d days with jobs follow; %s has all.\n", mostDays, importer.ReportFile)
		days = days[len(days)-mostDays:]
	}
	most := max(1, slices.MaxFunc(days, func(a, b traces.Day) int { return a.Submitted - b.Submitted }).Submitted)
	rows := [][]string{{"Day", "Submitted", "Ended", "GPU-hours", ""}}
	for i, day := range days {
		if gap := between(days[max(i-1, 0)], day) - 1; gap > 0 {
			rows = append(rows, []string{"(" + human.Plural(gap, "day") + ")", "0", "0", "0", ""})
		}
		rows = append(rows, []string{day.Date, human.Count(day.Submitted), human.Count(day.Ended), human.Number(day.GPUHours), strings.Repeat("#", (day.Submitted*barWidth+most-1)/most)})
	}
	return text + human.Columns("lrrrl", rows)
}
