package reports

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
)

var shareSeries = []chart.Series{
	{Name: "Held and deserved", Color: allocated.Color}, {Name: "Held beyond that", Color: chart.Green}, {Name: "Deserved, not held", Color: chart.Silver},
}

func (r *run) sharesSection() page.Section {
	section := page.Section{ID: "shares", Title: "Fair shares"}
	clock, runs := r.clock()
	if len(r.shares) == 0 || !runs {
		return section
	}
	section.Blocks = []page.Block{
		{Text: "A queue's dominant share is the greatest part that it holds of any resource of the fleet. What it deserves is the scheduler's own figure. " +
			"Under Volcano's proportion plugin that follows demand, since a queue deserves no more than its enqueued jobs ask for."},
		{Chart: r.sharePanels(clock), Table: r.shareTable()},
	}
	return section
}

func (r *run) sharePanels(clock chart.Clock) *chart.Chart {
	panels := chart.Panels{Clock: clock, Series: shareSeries, Limit: "Mean deserved"}
	for _, history := range firstOf(r.shares, mostBars) {
		layers, mean := make([][]float64, len(shareSeries)), r.Shares[history.Queue]
		for _, share := range history.Shares {
			for i, part := range [...]float64{max(0, share.Held-share.Above), share.Above, share.Below()} {
				layers[i] = append(layers[i], 100*part)
			}
		}
		panels.Rows = append(panels.Rows, chart.Panel{
			Label: history.Queue, Limit: 100 * mean.Deserved, Layers: layers,
			Note: fmt.Sprintf("held %s, deserved %s", human.Share(mean.Held), human.Share(mean.Deserved)),
		})
	}
	return &chart.Chart{
		Name: "shares", Title: "Each queue's dominant share against what it deserves", Body: panels,
		Subtitle: sentences("Percent of the fleet, as means over short intervals. Each queue has its own scale.",
			when(len(r.Shares) > mostBars, fmt.Sprintf("The %d that held most, of %s.", mostBars, human.Plural(len(r.Shares), "queue"))), clock.Caution()),
	}
}

func (r *run) shareTable() *page.Table {
	table := &page.Table{
		ID: "queue-shares", Label: "Mean dominant share by queue",
		Columns: slices.Concat(page.ColumnsOf(page.Words, "Queue"), page.ColumnsOf(page.Numbers, "Held", "Deserved", "Held beyond that", "Deserved, not held")),
	}
	for _, history := range firstOf(r.shares, mostQueueRows) {
		row, mean := page.Row{page.Name(history.Queue)}, r.Shares[history.Queue]
		for _, share := range [...]float64{mean.Held, mean.Deserved, mean.Above, mean.Below()} {
			row = append(row, page.Number(share, human.Share))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (r *run) shareLines() string {
	if len(r.shares) == 0 {
		return ""
	}
	rows := [][]string{{"Queue's dominant share", "Held", "Deserved", "Beyond", "Short"}}
	for _, history := range firstOf(r.shares, terminalTeams) {
		mean := r.Shares[history.Queue]
		rows = append(rows, []string{
			human.Clip(history.Queue, terminalName), human.Share(mean.Held), human.Share(mean.Deserved), human.Share(mean.Above), human.Share(mean.Below()),
		})
	}
	others := len(r.Shares) - terminalTeams
	return human.Columns("lrrrr", rows) + when(others > 0, "and "+human.Plural(others, "more queue")+"\n")
}
