package chart

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Areas is a chart of amounts over time, stacked with the first at the bottom.
type Areas struct {
	Clock  Clock
	Unit   string // What the vertical axis counts.
	Layers []Layer
	// Total, if set, names the top of the stack, which is then drawn as a line.
	Total string
}

// Layer is a series with a value for each interval of the clock.
type Layer struct {
	Series
	Values []float64
}

func (a Areas) shown() []Layer {
	return slices.DeleteFunc(slices.Clone(a.Layers), func(layer Layer) bool { return floats.Max(layer.Values) <= 0 })
}

func (a Areas) legend() []key {
	var keys []key
	for _, layer := range a.shown() {
		keys = append(keys, key{Series: layer.Series})
	}
	if a.Total != "" {
		keys = append(keys, key{Series{a.Total, Ink}, true})
	}
	return keys
}

func (a Areas) height(f format) vg.Length {
	if f.narrow || len(a.Layers) == 1 {
		return 190
	}
	return 280
}

func (a Areas) draw(c draw.Canvas, f format) {
	layers := a.shown()
	values := make([][]float64, len(layers))
	for i, layer := range layers {
		values[i] = layer.Values
	}
	tops, top := a.Clock.stack(values)
	p := newPlot()
	p.Y.Min, p.Y.Max = 0, orOne(floats.Max(top))*1.04
	ticks := Amount.ticks(p.Y.Max, 6)
	p.Y.Tick.Marker = ticks

	a.Clock.drawOver(c, f, p, f.indent(), func(area draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&area)
		quietPen.write(c, area.Min.X-8, c.Max.Y-13, fromRight, a.Unit)
		for _, tick := range ticks {
			area.StrokeLine2(gridLine, area.Min.X, y(tick.Value), area.Max.X, y(tick.Value))
		}
		// Each layer is filled down to the axis, over the one above it, so that no seam shows between them.
		for i, layer := range slices.Backward(layers) {
			fillUnder(area, f, layer.Color, a.Clock.steps(tops[i], x, y))
		}
		if a.Total != "" {
			area.StrokeLines(draw.LineStyle{Color: Ink, Width: 1.25}, a.Clock.steps(top, x, y))
		}
		area.StrokeLine2(draw.LineStyle{Color: muted, Width: 0.5}, area.Min.X, y(0), area.Max.X, y(0))
	})
}

// stack returns the top of each layer, and that of them all.
func (k Clock) stack(layers [][]float64) (tops [][]float64, top []float64) {
	top = make([]float64, len(k.Edges)-1)
	for _, values := range layers {
		floats.Add(top, values)
		tops = append(tops, slices.Clone(top))
	}
	return tops, top
}

// fillUnder fills from steps down to the axis. The rasterizer's time grows with the square of the
// edges on a row, so a PNG is filled in slabs. Steps end on its pixels, so the joins do not show.
func fillUnder(area draw.Canvas, f format, fill Color, steps []vg.Point) {
	points := max(1, len(steps))
	if f.raster {
		points = 32
	}
	for slab := range slices.Chunk(steps, points) {
		area.FillPolygon(fill, append(slab, vg.Point{X: slab[len(slab)-1].X, Y: area.Min.Y}, vg.Point{X: slab[0].X, Y: area.Min.Y}))
	}
}

// steps outlines values with as few points, of as few digits, as the eye needs.
func (k Clock) steps(values []float64, x, y func(float64) vg.Length) []vg.Point {
	snap := func(length vg.Length) vg.Length { return vg.Length(math.Round(float64(length)*2) / 2) }
	var points []vg.Point
	for _, column := range k.columns(x) {
		level := snap(y(k.mean(values, column)))
		left, right := snap(x(k.Edges[column.first])), snap(x(k.Edges[column.after]))
		if last := len(points) - 1; last >= 0 && points[last].Y == level {
			points[last].X = right
		} else {
			points = append(points, vg.Point{X: left, Y: level}, vg.Point{X: right, Y: level})
		}
	}
	return points
}
