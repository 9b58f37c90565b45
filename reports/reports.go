// Package reports draws the result of one run for people: a terminal summary, a page and its charts.
package reports

import (
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

// File is a part of a report. Its name is a slash-separated path inside the results folder.
type File = page.File

// Render draws report.html and charts/*.png. A chart that would be empty is left out.
// Equal results give equal bytes.
func Render(result *results.Result) ([]File, error) {
	r := newRun(result)
	overTime, byNode := r.historySections(result.Heat)
	report := page.Page{
		Kind: "GPU fleet replay", Title: r.title(), Subtitle: r.scope(),
		Caveats: r.caveats(), Findings: r.findings(), Figures: r.keyFigures(),
		Doubt:  oneSample + " Other weeks of demand would give other figures, above all for the longest waits.",
		Source: r.title() + " · simulated by Rackcast " + r.Inputs.Rackcast,
	}
	for _, section := range []page.Section{
		r.ledgerSection(), overTime, r.servicesSection(), r.pipelinesSection(), r.waitsSection(), r.queuesSection(), r.sharesSection(), r.preemptionsSection(), r.troubledSection(),
		byNode, r.powerSection(result.Power), r.moneySection(), r.showbackSection(), r.inputsSection(),
	} {
		if len(section.Blocks) > 0 {
			report.Sections = append(report.Sections, section)
		}
	}
	return report.Render()
}

const oneSample = "One replay is one sample: these figures have no interval."
