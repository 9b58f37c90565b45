package reports

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

func (r *run) powerUse() page.Finding {
	p := r.Power
	if p == nil || r.windowSeconds() == 0 {
		return page.Finding{}
	}
	cost := "Give models.thermal.price_per_kwh for its cost."
	if p.Cost != nil {
		cost = "That costs " + human.Dollars(*p.Cost) + ", which the fleet's cost does not include."
	}
	return page.Finding{
		Lead:   fmt.Sprintf("The nodes drew %s kW on average, and %s kW at their peak.", human.Number(p.MeanKW), human.Number(p.PeakKW)),
		Detail: sentences(fmt.Sprintf("At a PUE of %g the facility used %s kWh.", p.PUE, human.Number(p.EnergyKWh)), cost),
	}
}

func (r *run) throttling() page.Finding {
	if r.Power == nil || r.Power.SlowedGPUHours == 0 {
		return page.Finding{}
	}
	return page.Finding{
		Lead:   fmt.Sprintf("Heat and power caps cost %s of work.", gpuHours(r.SlowdownHours["heat"])),
		Detail: fmt.Sprintf("GPUs ran below their full clock for %s, and each held back its whole job.", gpuHours(r.Power.SlowedGPUHours)),
	}
}

func (r *run) powerSection(history []results.PowerInterval) page.Section {
	section := page.Section{ID: "power", Title: "Power and heat"}
	clock, runs := r.clock()
	if r.Power == nil || len(history) == 0 || !runs {
		return section
	}
	panels := chart.Panels{Clock: clock, Series: []chart.Series{{Name: "Mean over a short interval", Color: allocated.Color}}, Limit: "Highest such mean"}
	add := func(label, note string, of func(results.PowerInterval) float64) {
		values := make([]float64, len(history))
		for i, interval := range history {
			values[i] = of(interval)
		}
		if most := floats.Max(values); most > 0 {
			panels.Rows = append(panels.Rows, chart.Panel{Label: label, Note: note, Limit: most, Layers: [][]float64{values}})
		}
	}
	add("Nodes' power, kW", "peak "+human.Number(r.Power.PeakKW), func(p results.PowerInterval) float64 { return p.KW })
	add("Working GPUs, °C", "hottest "+human.Fixed(r.Power.HottestC, 0), func(p results.PowerInterval) float64 { return p.Temperature })
	add("Their clock, % of full", "", func(p results.PowerInterval) float64 { return 100 * p.Clock })
	add("GPUs slowed", gpuHours(r.Power.SlowedGPUHours), func(p results.PowerInterval) float64 { return p.SlowedGPUs })
	if len(panels.Rows) > 0 {
		section.Blocks = []page.Block{{
			Chart: &chart.Chart{Name: "power", Title: "Power, temperature and clock", Body: panels, Subtitle: clock.Caution()},
			Note:  "No public data calibrates the thermal constants. They are assumptions, listed with the inputs; set them from your own nodes before you rely on a temperature.",
		}}
	}
	return section
}
