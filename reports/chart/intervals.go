package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Intervals is a chart of estimates on either side of zero, each a dot on a line, first at the top.
type Intervals struct {
	Unit   Unit
	Series []Series
	Rows   []Interval
}

// Interval is one row of Intervals. Low and High are NaN if it has only a dot.
type Interval struct {
	Label, Note     string
	Low, Mean, High float64
	Series          int
	Apart           bool // Set off from the rows above.
}

func (iv Intervals) legend() (keys []key) {
	for i, series := range iv.Series {
		if series.Name != "" && slices.ContainsFunc(iv.Rows, func(row Interval) bool { return row.Series == i }) {
			keys = append(keys, key{Series: series})
		}
	}
	return keys
}

func (Intervals) pitch(f format) vg.Length {
	if f.narrow { // The label and note go above the line.
		return 20 + lineHeight
	}
	return 24
}

func (iv Intervals) height(f format) vg.Length {
	height := vg.Length(axisHeight)
	for _, row := range iv.Rows {
		if height += iv.pitch(f); row.Apart {
			height += apartGap
		}
	}
	return height
}

func (iv Intervals) draw(c draw.Canvas, f format) {
	const widestLabel, gap = 240, 16
	var labels, notes vg.Length
	least, most := 0.0, 0.0
	for _, row := range iv.Rows {
		labels, notes = max(labels, labelPen.width(labelPen.fit(f, row.Label, widestLabel))), max(notes, quietPen.width(row.Note))
		least, most = widened(least, most, row.Low, row.Mean, row.High)
	}
	indent, outdent, mostTicks := labels+gap, notes+gap, 7
	if f.narrow {
		indent, outdent, mostTicks = 20, 6, 4
	}
	p := newPlot()
	ticks := iv.Unit.ticksBetween(least, least+orOne(most-least), mostTicks)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max, p.X.Tick.Marker = least, least+orOne(most-least), 0, 1, ticks

	drawIndented(draw.Crop(c, 0, -outdent, 0, 0), p, indent, func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		bottom := area.Max.Y
		for _, row := range iv.Rows {
			top := bottom
			if bottom -= iv.pitch(f); row.Apart {
				bottom -= apartGap
			}
			middle, baseline, room := bottom+12, bottom+12-centreToBaseline, vg.Length(widestLabel)
			if f.narrow {
				top, baseline, room = bottom+21, bottom+25, c.Size().X-quietPen.width(row.Note)-gap
			}
			for _, tick := range ticks {
				area.StrokeLine2(gridLine, x(tick.Value), bottom, x(tick.Value), top)
			}
			area.StrokeLine2(draw.LineStyle{Color: muted, Width: 1}, x(0), bottom, x(0), top)
			color := iv.Series[row.Series].Color
			if !math.IsNaN(row.Low) {
				area.StrokeLine2(draw.LineStyle{Color: color, Width: 2.5}, x(row.Low), middle, x(row.High), middle)
			}
			fillDot(area, color, x(row.Mean), middle, 4.5)
			labelPen.write(c, c.Min.X, baseline, fromLeft, labelPen.fit(f, row.Label, room))
			quietPen.write(c, c.Max.X, baseline, fromRight, row.Note)
		}
	})
}

// widened stretches a range to hold the values that are numbers.
func widened(least, most float64, values ...float64) (float64, float64) {
	for _, value := range values {
		if !math.IsNaN(value) {
			least, most = min(least, value), max(most, value)
		}
	}
	return least, most
}

func fillDot(c draw.Canvas, fill Color, x, y, radius vg.Length) {
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: fill, Radius: radius, Shape: draw.CircleGlyph{}}, vg.Point{X: x, Y: y})
}
