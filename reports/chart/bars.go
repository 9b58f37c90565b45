package chart

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/reports/human"
)

// Bars is a chart of horizontal stacked bars, first at the top.
type Bars struct {
	Unit   Unit
	Series []Series
	Rows   []Bar
}

// Bar is one row of Bars.
type Bar struct {
	Label string
	Parts []float64 // One for each series.
	Note  string    // Written after the bar.
	Apart bool      // Set off from the rows above.
}

const (
	apartGap   = 12
	axisHeight = 22
)

// legend leaves out the series that no bar has.
func (b Bars) legend() []key {
	var keys []key
	for i, series := range b.Series {
		if slices.ContainsFunc(b.Rows, func(row Bar) bool { return row.Parts[i] > 0 }) {
			keys = append(keys, key{Series: series})
		}
	}
	return keys
}

// rowSize returns a bar's thickness and the distance from one to the next.
func (b Bars) rowSize(f format) (thickness, pitch vg.Length) {
	thickness = 16
	if b.Unit == Shares && len(b.Rows) <= 4 {
		thickness = 26
	}
	if f.narrow { // The label and note go above the bar.
		return thickness, thickness + lineHeight + 8
	}
	return thickness, thickness + 9
}

func (b Bars) height(f format) vg.Length {
	_, pitch := b.rowSize(f)
	height := vg.Length(axisHeight)
	for _, row := range b.Rows {
		if height += pitch; row.Apart {
			height += apartGap
		}
	}
	return height
}

func (b Bars) draw(c draw.Canvas, f format) {
	const widestLabel, gap = 190, 12
	var labels, notes vg.Length
	largest := 0.0
	for _, row := range b.Rows {
		labels = max(labels, labelPen.width(labelPen.fit(f, row.Label, widestLabel)))
		notes = max(notes, quietPen.width(row.Note))
		largest = max(largest, floats.Sum(row.Parts))
	}
	if b.Unit == Shares {
		largest = 1
	}
	indent, outdent, mostTicks := labels+gap, notes+gap, 7
	if f.narrow {
		indent, outdent, mostTicks = 7, 0, 5
	}
	p := newPlot()
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, orOne(largest), 0, 1
	ticks := b.Unit.ticks(p.X.Max, mostTicks)
	p.X.Tick.Marker = ticks

	drawIndented(draw.Crop(c, 0, -outdent, 0, 0), p, indent, func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		thickness, pitch := b.rowSize(f)
		gridTop := area.Max.Y
		if f.narrow { // Lines would run through the labels.
			gridTop = area.Min.Y + 4
		}
		for _, tick := range ticks {
			area.StrokeLine2(gridLine, x(tick.Value), area.Min.Y, x(tick.Value), gridTop)
		}
		bottom := area.Max.Y + 4
		for _, row := range b.Rows {
			if bottom -= pitch; row.Apart {
				bottom -= apartGap
			}
			b.drawParts(area, row, x, bottom, thickness)
			left, room, baseline := c.Min.X, vg.Length(widestLabel), bottom+thickness/2-centreToBaseline
			note, anchor := x(floats.Sum(row.Parts))+6, fromLeft
			if b.Unit == Shares {
				note, anchor = c.Max.X, fromRight
			}
			if f.narrow {
				left, note, anchor, baseline = area.Min.X, area.Max.X, fromRight, bottom+thickness+5
				room = note - left - quietPen.width(row.Note) - gap
			}
			labelPen.write(c, left, baseline, fromLeft, labelPen.fit(f, row.Label, room))
			start := note - anchor*quietPen.width(row.Note) // The note hides the grid line behind it.
			fillBox(c, paper, start-2, baseline-3, start+quietPen.width(row.Note)+2, baseline+11)
			quietPen.write(c, note, baseline, anchor, row.Note)
		}
	})
}

func (b Bars) drawParts(c draw.Canvas, row Bar, x func(float64) vg.Length, bottom, thickness vg.Length) {
	whole, sum := 1.0, 0.0
	if b.Unit == Shares {
		whole = floats.Sum(row.Parts)
	}
	for i, part := range row.Parts {
		if part <= 0 {
			continue
		}
		left := x(sum / whole)
		sum += part
		right, fill := x(sum/whole), b.Series[i].Color
		fillBox(c, fill, left, bottom, right, bottom+thickness)
		inside, share := pen{size: 11, color: fill.legible()}, human.Share(part/whole)
		if b.Unit == Shares && inside.width(share)+6 < right-left {
			inside.write(c, (left+right)/2, bottom+thickness/2-centreToBaseline, centred, share)
		}
	}
}
