package reports

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/scenarios/study/calibrate"
)

// Calibration writes a calibration as plain text.
func Calibration(w io.Writer, c *calibrate.Calibration) error {
	var why []page.Finding
	if misses(c) {
		why = whyItMisses(c)
	}
	return writeParagraphs(w,
		hanging("", named(c.Name)+": "+calibrationScope(c))+RoleLines(c.Summary.Inputs.Policy),
		leads("! ", calibrationCaveats(c))+leads("- ", calibrationFindings(c))+leads("- ", why),
		tableLines(forecastTable("", "Held out", &c.HeldOut)), tableLines(calibratedSizes(c)),
		when(len(c.Overrides) > 0, "To run the fitted scenario, add:\n  "+strings.Join(setFlags(c.Overrides), " \\\n  ")+"\n"))
}

var plainWord = regexp.MustCompile(`^[\w.=-]+$`)

func setFlags(overrides []string) (flags []string) {
	for _, override := range overrides {
		if override = human.Text(override); !plainWord.MatchString(override) {
			override = "'" + strings.ReplaceAll(override, "'", `'\''`) + "'"
		}
		flags = append(flags, "--set "+override)
	}
	return flags
}

func calibrationScope(c *calibrate.Calibration) string {
	part := func(p *calibrate.Part) string {
		return human.Plural(p.Recorded.Jobs, c.Resource+" job") + " over " + human.Duration(p.To-p.From)
	}
	if c.Runs == 0 {
		return "as written, against the last " + part(&c.HeldOut)
	}
	return "fitted on " + part(&c.Fitted) + ", and judged on the next " + part(&c.HeldOut)
}

func signedShare(share float64) string {
	if math.Abs(share) < 0.005 {
		return "0%"
	}
	return fmt.Sprintf("%+.0f%%", 100*share)
}

func errorSize(share *float64) float64 {
	if share == nil {
		return math.Inf(1)
	}
	return math.Abs(*share)
}

func reproduced(f calibrate.Forecast) bool {
	return max(errorSize(f.MeanError), errorSize(f.P95Error)) <= calibrate.Tolerance
}

func misses(c *calibrate.Calibration) bool {
	return !reproduced(c.HeldOut.Simulated) || !reproduced(c.HeldOut.Replay)
}

func calibrationCaveats(c *calibrate.Calibration) (caveats []page.Finding) {
	add := func(condition bool, lead, detail string) {
		if condition {
			caveats = append(caveats, page.Finding{Lead: lead, Detail: detail})
		}
	}
	add(c.Unschedulable > 0, human.Plural(c.Unschedulable, "job")+" that really ran could never run in this scenario, and so cannot be compared.",
		"The fleet or its limits are smaller than they were; rackcast validate gives the reasons.")
	add(c.Unrecorded > 0, "Not compared, for lack of a recorded start: "+human.Plural(c.Unrecorded, "job")+".", "They are replayed, but are in neither the waits nor the recorded allocation.")
	peak := max(c.Fitted.Allocation.Recorded.Peak, c.HeldOut.Allocation.Recorded.Peak)
	add(peak > 1.001, fmt.Sprintf("The record has up to %s %ss in use, and the fleet has %s.", human.Number(peak*c.Capacity), c.Resource, human.Number(c.Capacity)),
		"Either the fleet was larger, or some jobs held less than the trace says.")
	return caveats
}

func calibrationFindings(c *calibrate.Calibration) []page.Finding {
	held := &c.HeldOut
	against := func(simulated, recorded float64, share *float64) string {
		return human.Duration(simulated) + " against " + human.Duration(recorded) + " recorded" + when(share != nil, " ("+human.Optional(share, signedShare)+")")
	}
	verdict := "The held-out waits are not reproduced to within " + human.Share(calibrate.Tolerance)
	if reproduced(held.Simulated) {
		verdict = strings.Replace(verdict, " not", "", 1) + when(!reproduced(held.Replay), ", though not by the replay alone")
	}
	first := page.Finding{Lead: verdict + ": the mean is " + against(held.Simulated.Mean, held.Recorded.Mean, held.Simulated.MeanError) +
		", and the p95 " + against(held.Simulated.P95, held.Recorded.P95, held.Simulated.P95Error) + "."}
	if r := held.MeanErrorRange; r != nil {
		first.Detail = "With the held-out periods redrawn, the mean's error lies from " + signedShare(r[0]) + " to " + signedShare(r[1]) + " nine times in ten."
	}
	allocation := held.Allocation
	findings := []page.Finding{first, againstBaselines(held), {
		Lead: "Allocation is " + human.Share(allocation.Simulated.Mean) + " against " + human.Share(allocation.Recorded.Mean) + " recorded.",
	}, whatWasFitted(c)}
	if u := c.Unexplained; u.Delay > 0 || u.Share > 0 {
		findings = slices.Insert(findings, 1, page.Finding{
			Lead: "The replay gives " + human.Share(ratio(held.Replay.Mean, held.Simulated.Mean)) + " of the simulated waiting. The rest is carried over, unexplained, from the first part: " +
				human.Duration(u.Delay) + " for every job" + when(u.Share > 0, ", and a mean of "+human.Duration(u.Mean)+" more for "+human.Share(u.Share)+" of them") + ".",
			Detail: "Other commands give the replay alone. No change of fleet or policy can be expected to shorten the rest.",
		})
	}
	return findings
}

func againstBaselines(p *calibrate.Part) page.Finding {
	var won, lost []string
	for _, measure := range []struct {
		name string
		of   func(*calibrate.Forecast) float64
	}{
		{"the mean", func(f *calibrate.Forecast) float64 { return math.Abs(f.Mean - p.Recorded.Mean) }},
		{"the p95", func(f *calibrate.Forecast) float64 { return math.Abs(f.P95 - p.Recorded.P95) }},
		{"the whole distribution", func(f *calibrate.Forecast) float64 { return f.Distance }},
		{"each period's mean", func(f *calibrate.Forecast) float64 { return f.PeriodError }},
	} {
		if measure.of(&p.Simulated) < min(measure.of(&p.NoWait), measure.of(p.Earlier)) {
			won = append(won, measure.name)
		} else {
			lost = append(lost, measure.name)
		}
	}
	finding := page.Finding{Detail: "One naive forecast is that no job waits, and the other that waits stay as they were in the first part."}
	if finding.Lead = "It beats both naive forecasts on " + human.List(won) + when(len(lost) > 0, ", but not on "+human.List(lost)) + "."; len(won) == 0 {
		finding.Lead = "On every measure, a naive forecast does at least as well."
	}
	return finding
}

func whatWasFitted(c *calibrate.Calibration) page.Finding {
	var changed []string
	for _, setting := range c.Settings {
		if setting.Changed {
			changed = append(changed, setting.Name+" ("+setting.Chosen+")")
		}
	}
	switch {
	case c.Runs == 0:
		return page.Finding{Lead: "Nothing was fitted."}
	case len(changed) == 0:
		return page.Finding{Lead: "No setting that was tried fits the first part clearly better than the scenario as written."}
	}
	return page.Finding{Lead: "The fit changed " + human.List(changed) + ".", Detail: "A fitted value stands in for what the log does not record. It is no proof of how the cluster was run."}
}

// whyItMisses lists what in the record no replay of submissions can be expected to give.
func whyItMisses(c *calibrate.Calibration) (reasons []page.Finding) {
	const much, some = 0.3, 0.05
	add := func(condition bool, lead, detail string) {
		if condition {
			reasons = append(reasons, page.Finding{Lead: lead, Detail: detail})
		}
	}
	now, before := c.HeldOut.Evidence, c.Fitted.Evidence
	add(max(now.WithRoom, before.WithRoom) > much,
		fmt.Sprintf("For %s of the held-out waiting, enough %ss were free for the job (%s in the first part).", human.Share(now.WithRoom), c.Resource, human.Share(before.WithRoom)),
		"Queue order and fragmentation explain some of that. Holds, dependencies, limits, reservations and downtime are not in the trace.")
	add(max(now.WhileEmpty, before.WhileEmpty) > some,
		fmt.Sprintf("For %s of it, nothing at all was running (%s in the first part).", human.Share(now.WhileEmpty), human.Share(before.WhileEmpty)), "That is downtime, or jobs that were held.")
	add(now.Longest > much, "The longest 1% of the recorded waits make up "+human.Share(now.Longest)+" of all held-out waiting.", "So a few jobs set the mean.")
	add(!reproduced(c.Fitted.Replay), "The replay alone misses the first part, by "+human.Optional(c.Fitted.Replay.MeanError, signedShare)+" in the mean and "+
		human.Optional(c.Fitted.Replay.P95Error, signedShare)+" in the p95.", "What made the jobs wait is not among the settings.")
	add(reproduced(c.Fitted.Replay), "The replay reproduces the first part, so the cluster changed or the fit is right there by chance.", "")
	return reasons
}

func forecastTable(id, label string, p *calibrate.Part) *page.Table {
	table := &page.Table{ID: id, Label: label, Columns: append(page.ColumnsOf(page.Words, label), page.ColumnsOf(page.Numbers, "Mean", "Error", "Median", "p95", "Error", "Distance", "By period")...)}
	span, none := func(seconds float64) page.Cell { return page.Number(seconds, human.Duration) }, page.Text("")
	table.Rows = []page.Row{{page.Text("Recorded"), span(p.Recorded.Mean), none, span(p.Recorded.P50), span(p.Recorded.P95), none, none, none}}
	for i, f := range []*calibrate.Forecast{&p.Simulated, &p.Replay, &p.AsWritten, &p.NoWait, p.Earlier} {
		if f != nil {
			table.Rows = append(table.Rows, page.Row{
				page.Text([]string{"Simulated", "Replay alone", "Before the fit", "No waits", "Earlier waits"}[i]), span(f.Mean), page.Optional(f.MeanError, signedShare),
				span(f.P50), span(f.P95), page.Optional(f.P95Error, signedShare), span(f.Distance), span(f.PeriodError),
			})
		}
	}
	return table
}

func calibratedSizes(c *calibrate.Calibration) *page.Table {
	table := &page.Table{ID: "sizes", Label: "Held-out waits by size", Columns: append(page.ColumnsOf(page.Words, "Size"),
		page.ColumnsOf(page.Numbers, "Jobs", "Mean", "Simulated", "p95", "Simulated")...)}
	for _, size := range c.HeldOut.Sizes {
		row := page.Row{page.Text(strings.Replace(sizeLabel(size.Class), "GPU", c.Resource, 1)), countCell(size.Recorded.Jobs)}
		for _, seconds := range []float64{size.Recorded.Mean, size.Simulated.Mean, size.Recorded.P95, size.Simulated.P95} {
			row = append(row, page.Number(seconds, human.Duration))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
