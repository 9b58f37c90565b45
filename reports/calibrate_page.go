package reports

import (
	"math"
	"strings"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/scenarios/study/calibrate"
	"github.com/rackcast/rackcast/sim/results"
)

var (
	recordedSeries  = chart.Series{Name: "Recorded", Color: chart.Ink}
	simulatedSeries = chart.Series{Name: "Simulated", Color: chart.Blue}
)

// RenderCalibration draws a calibration's report.html and charts.
func RenderCalibration(c *calibrate.Calibration) ([]File, error) {
	held, scope := &c.HeldOut, calibrationScope(c)
	report := page.Page{
		Kind: "Calibration", Title: named(c.Name), Subtitle: strings.ToUpper(scope[:1]) + scope[1:], Caveats: calibrationCaveats(c), Findings: calibrationFindings(c),
		Figures: []page.Figure{
			{Label: "Error in mean wait", Value: human.Optional(held.Simulated.MeanError, signedShare), Note: "earlier waits: " + human.Optional(held.Earlier.MeanError, signedShare)},
			{Label: "Error in p95 wait", Value: human.Optional(held.Simulated.P95Error, signedShare), Note: "earlier waits: " + human.Optional(held.Earlier.P95Error, signedShare)},
			{Label: "Allocation", Value: human.Share(held.Allocation.Simulated.Mean), Note: "recorded: " + human.Share(held.Allocation.Recorded.Mean)},
			{Label: "Held-out jobs", Value: human.Count(held.Recorded.Jobs), Note: "over " + human.Duration(held.To-held.From)},
		},
		Doubt:  "The replay is given the held-out jobs' submissions, sizes and run times, but not their starts. Another split would give other errors.",
		Source: named(c.Name) + " · calibrated by Rackcast " + c.Summary.Inputs.Rackcast,
	}
	if misses(c) {
		report.Findings = append(report.Findings, whyItMisses(c)...)
	}
	inputs := newRun(&results.Result{Summary: *c.Summary}).inputsSection()
	report.Sections = []page.Section{
		{ID: "waits", Title: "Held-out waits", Blocks: []page.Block{
			{Chart: percentilesChart(held), Table: forecastTable("held-out", "Held out", held), Note: "Simulated is the fitted replay with the unexplained waiting added. Distance is the mean gap between the two distributions' percentiles. " +
				"By period is the gap between the mean waits of a job's period, on average. For both, less is better."},
			{Heading: "By job size", Table: calibratedSizes(c), Note: "Each simulated figure follows the recorded one."},
		}},
		{ID: "time", Title: "Over time", Blocks: []page.Block{
			{Chart: periodsChart(c, "waits-over-time", "Mean wait by period of submission", chart.Axis{Title: "Mean wait", Unit: chart.Seconds},
				func(p calibrate.Period) (float64, float64, bool) { return p.RecordedWait, p.SimulatedWait, p.Jobs > 0 })},
			{Chart: periodsChart(c, "allocation-over-time", "Allocation by period", chart.Axis{Title: c.Resource + "s held", Unit: chart.Amount},
				func(p calibrate.Period) (float64, float64, bool) {
					return p.RecordedAllocation * c.Capacity, p.SimulatedAllocation * c.Capacity, true
				}), Table: allocationTable(held.Allocation), Note: "Percentiles are over the held-out time, as shares of the fleet as written."},
		}},
		fitSection(c), inputs,
	}
	return report.Render()
}

func plainPoint(x, y float64) chart.Point {
	return chart.Point{X: x, Y: y, Low: math.NaN(), High: math.NaN()}
}

func percentilesChart(p *calibrate.Part) *chart.Chart {
	body := chart.Curves{X: chart.Axis{Title: "Percentile of jobs"}, Y: chart.Axis{Title: "Wait", Unit: chart.Seconds}}
	for i, series := range []chart.Series{{Name: "Earlier waits", Color: chart.Steel}, {Name: "Replay alone", Color: chart.Amber}, simulatedSeries, recordedSeries} {
		curve := chart.Curve{Series: series}
		for at, seconds := range []calibrate.Waits{p.Earlier.Waits, p.Replay.Waits, p.Simulated.Waits, p.Recorded}[i].Percentiles {
			if percent := at + 1; percent%5 == 0 || percent == 99 {
				curve.Points = append(curve.Points, plainPoint(float64(percent), seconds))
			}
		}
		body.Curves = append(body.Curves, curve)
	}
	return &chart.Chart{Name: "percentiles", Title: "The distribution of waits", Subtitle: "The wait that each share of the held-out jobs did not exceed.", Body: body}
}

func periodsChart(c *calibrate.Calibration, name, title string, y chart.Axis, values func(calibrate.Period) (recorded, simulated float64, known bool)) *chart.Chart {
	curves := []chart.Curve{{Series: simulatedSeries}, {Series: recordedSeries}}
	for _, period := range c.Periods {
		if recorded, simulated, known := values(period); known {
			for i, value := range []float64{simulated, recorded} {
				point := plainPoint((period.From+period.To)/2, value)
				point.Hollow = !period.HeldOut
				curves[i].Points = append(curves[i].Points, point)
			}
		}
	}
	return &chart.Chart{
		Name: name, Title: title, Subtitle: "Hollow points are of the first part, and solid ones are held out.",
		Body: chart.Curves{X: chart.Axis{Title: "Since the first submission", Unit: chart.Seconds}, Y: y, Curves: curves},
	}
}

func allocationTable(a calibrate.Allocation) *page.Table {
	table := &page.Table{ID: "allocation", Label: "Held-out allocation", Columns: append(page.ColumnsOf(page.Words, "Allocation"), page.ColumnsOf(page.Numbers, "Mean", "p5", "Median", "p95", "Peak")...)}
	for i, s := range []calibrate.Shares{a.Recorded, a.Simulated} {
		row := page.Row{page.Text([]string{recordedSeries.Name, simulatedSeries.Name}[i])}
		for _, share := range []float64{s.Mean, s.P5, s.P50, s.P95, s.Peak} {
			row = append(row, page.Number(share, human.Share))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func fitSection(c *calibrate.Calibration) page.Section {
	section := page.Section{ID: "fit", Title: "The first part"}
	if len(c.Settings) > 0 {
		table := &page.Table{ID: "settings", Label: "Settings", Columns: page.ColumnsOf(page.Prose, "Setting", "Chosen", "Tried")}
		for _, s := range c.Settings {
			table.Rows = append(table.Rows, page.Row{page.Text(s.Name), page.Text(s.Chosen + when(s.Changed, " (changed)")), page.Text(human.Clip(strings.Join(s.Tried, ", "), 200))})
		}
		section.Blocks = append(section.Blocks, page.Block{
			Text:  "From the scenario as written, the fit made whichever one change helped most, until none helped by a tenth. That took " + human.Plural(c.Runs, "replay") + ".",
			Table: table, Note: when(len(c.Overrides) > 0, "To run the fitted scenario, add: "+strings.Join(setFlags(c.Overrides), " ")),
		})
	}
	section.Blocks = append(section.Blocks, page.Block{Table: forecastTable("first-part", "First part", &c.Fitted)})
	return section
}
