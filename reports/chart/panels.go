package chart

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/reports/human"
)

// Panels is small charts of stacked amounts against a limit, one under another on one clock. Each has its own scale.
type Panels struct {
	Clock  Clock
	Series []Series // The first is at the bottom.
	Limit  string   // Names the line.
	Rows   []Panel
}

// Panel is one row of Panels.
type Panel struct {
	Label, Note string
	Limit       float64
	// Layers has, for each series, a value for each interval of the clock.
	Layers [][]float64
}

const panelHead = 24

func (ps Panels) legend() (keys []key) {
	for i, series := range ps.Series {
		if slices.ContainsFunc(ps.Rows, func(row Panel) bool { return floats.Max(row.Layers[i]) > 0 }) {
			keys = append(keys, key{Series: series})
		}
	}
	return append(keys, key{Series{ps.Limit, Ink}, true})
}

func (ps Panels) height(format) vg.Length {
	rows := vg.Length(len(ps.Rows))
	return periodStrip + 40 + rows*(panelHead+max(46, 190/(rows+1)))
}

func (ps Panels) draw(c draw.Canvas, f format) {
	p := newPlot()
	p.Y.Min, p.Y.Max = 0, 1
	var panels []draw.Canvas
	ps.Clock.drawOver(c, f, p, f.indent(), func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		pitch := area.Size().Y / vg.Length(len(ps.Rows))
		for i, row := range ps.Rows {
			panel := area
			panel.Min.Y = area.Max.Y - pitch*vg.Length(i+1)
			panel.Max.Y = panel.Min.Y + pitch - panelHead
			ps.drawPanel(panel, f, row, x)
			panels = append(panels, panel)
		}
	})
	for i, panel := range panels {
		ps.Rows[i].drawHead(panel, f)
	}
}

func (ps Panels) drawPanel(area draw.Canvas, f format, row Panel, x func(float64) vg.Length) {
	tops, top := ps.Clock.stack(row.Layers)
	most := orOne(max(row.Limit, floats.Max(top)))
	y := func(value float64) vg.Length { return area.Min.Y + area.Size().Y*vg.Length(value/most) }
	for i, series := range slices.Backward(ps.Series) {
		if floats.Max(row.Layers[i]) > 0 {
			fillUnder(area, f, series.Color, ps.Clock.steps(tops[i], x, y))
		}
	}
	area.StrokeLine2(draw.LineStyle{Color: muted, Width: 0.5}, area.Min.X, y(0), area.Max.X, y(0))
	area.StrokeLine2(draw.LineStyle{Color: Ink, Width: 1.25}, area.Min.X, y(row.Limit), area.Max.X, y(row.Limit))
	quietPen.write(area, area.Min.X-6, y(row.Limit)-centreToBaseline, fromRight, human.Compact(row.Limit))
}

// drawHead writes above a panel, over the lines that part the periods.
func (row Panel) drawHead(area draw.Canvas, f format) {
	fillBox(area, paper, area.Min.X, area.Max.Y+1, area.Max.X+1, area.Max.Y+panelHead-1)
	baseline, note := area.Max.Y+5, row.Note
	if f.narrow {
		note = ""
	}
	name := pen{size: 12, color: Ink, bold: true}
	name.write(area, area.Min.X, baseline, fromLeft, name.fit(f, row.Label, area.Size().X-quietPen.width(note)-12))
	quietPen.write(area, area.Max.X, baseline, fromRight, note)
}
