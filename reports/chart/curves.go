package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/models/units"
)

// Curves is a chart of one figure against another. Times that differ a hundredfold get a logarithmic scale, which still has zero.
type Curves struct {
	X, Y   Axis
	Curves []Curve
	// Limit, if it has a name, is drawn across at LimitAt.
	Limit   string
	LimitAt float64
}

// Axis says what one direction of a chart measures.
type Axis struct {
	Title string
	Unit  Unit
}

// Curve is some points from left to right.
type Curve struct {
	Series
	Points []Point
	// Loose leaves them unjoined.
	Loose bool
}

// Point is an estimate. Low and High are NaN if it has no interval.
type Point struct {
	X, Y, Low, High float64
	Hollow          bool
	Label           string // Written beside it, if there is room.
}

func (cs Curves) legend() (keys []key) {
	for _, curve := range cs.Curves {
		if curve.Name != "" && len(curve.Points) > 0 {
			keys = append(keys, key{curve.Series, !curve.Loose})
		}
	}
	if cs.Limit != "" {
		keys = append(keys, key{Series{cs.Limit, Ink}, true})
	}
	return keys
}

func (Curves) height(f format) vg.Length {
	if f.narrow {
		return 250
	}
	return 300
}

// vertical returns the ticks of the vertical axis, and where a value lies along it, from 0 to 1.
func (cs Curves) vertical() (ticks plot.ConstantTicks, place func(float64) float64) {
	lowest, most := math.Inf(1), cs.LimitAt
	for _, curve := range cs.Curves {
		for _, point := range curve.Points {
			lowest = min(lowest, point.Y)
			_, most = widened(0, most, point.Y, point.High)
		}
	}
	minute := units.Minute.Seconds()
	if most = orOne(most); cs.Y.Unit != Seconds || most < 100*max(lowest, minute) {
		return cs.Y.Unit.ticks(most, 5), func(y float64) float64 { return max(y, 0) / most }
	}
	ticks = plot.ConstantTicks{{Label: "0"}, {Value: minute, Label: "1 min"}, {Value: 10 * minute, Label: "10 min"}}
	for label, span := range map[string]units.Time{"1 h": units.Hour, "6 h": 6 * units.Hour, "1 day": units.Day, "7 days": units.Week, "30 days": 30 * units.Day, "1 year": units.Year} {
		if span.Seconds() <= most {
			ticks = append(ticks, plot.Tick{Value: span.Seconds(), Label: label})
		}
	}
	slices.SortFunc(ticks, func(a, b plot.Tick) int { return int(a.Value - b.Value) })
	return ticks, func(y float64) float64 { return math.Log1p(max(y, 0)/minute) / math.Log1p(most/minute) }
}

func (cs Curves) draw(c draw.Canvas, f format) {
	left, right := math.Inf(1), math.Inf(-1)
	for _, curve := range cs.Curves {
		for _, point := range curve.Points {
			left, right = widened(left, right, point.X)
		}
	}
	margin := (right - left) / 40
	if margin == 0 {
		margin = orOne(math.Abs(left)) / 10
	}
	mostTicks := 9
	if f.narrow {
		mostTicks = 4
	}
	p := newPlot()
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = left-margin, right+margin, 0, 1.03
	p.X.Tick.Marker, p.X.Label.Text = cs.X.Unit.ticksBetween(p.X.Min, p.X.Max, mostTicks), quietPen.fit(f, cs.X.Title, f.width-f.indent())
	ticks, place := cs.vertical()

	drawIndented(draw.Crop(c, 0, -6, 0, -4), p, f.indent(), func(area draw.Canvas, p *plot.Plot) {
		x, height := p.Transforms(&area)
		y := func(value float64) vg.Length { return height(place(value)) }
		for _, tick := range ticks {
			area.StrokeLine2(gridLine, area.Min.X, y(tick.Value), area.Max.X, y(tick.Value))
			quietPen.write(area, area.Min.X-6, y(tick.Value)-centreToBaseline, fromRight, tick.Label)
		}
		if cs.Limit != "" {
			area.StrokeLine2(draw.LineStyle{Color: Ink, Width: 1, Dashes: []vg.Length{5, 3}}, area.Min.X, y(cs.LimitAt), area.Max.X, y(cs.LimitAt))
		}
		for _, curve := range cs.Curves {
			curve.draw(area, x, y)
		}
		cs.writeLabels(area, f, x, y)
	})
}

func (curve Curve) draw(area draw.Canvas, x, y func(float64) vg.Length) {
	const crowded = 60
	radius := vg.Length(3.5)
	if len(curve.Points) > crowded {
		radius = 2
	}
	var line []vg.Point
	for _, point := range curve.Points {
		if line = append(line, vg.Point{X: x(point.X), Y: y(point.Y)}); !math.IsNaN(point.Low) {
			area.StrokeLine2(draw.LineStyle{Color: curve.Color, Width: 1}, x(point.X), y(point.Low), x(point.X), y(point.High))
		}
	}
	if !curve.Loose && len(line) > 1 {
		area.StrokeLines(draw.LineStyle{Color: curve.Color, Width: 1.75}, line)
	}
	drawn := map[[2]int]bool{}
	for i, at := range line {
		if spot := [2]int{int(at.X), int(at.Y)}; !drawn[spot] {
			drawn[spot] = true
			if fillDot(area, curve.Color, at.X, at.Y, radius); curve.Points[i].Hollow {
				fillDot(area, paper, at.X, at.Y, radius*0.6)
			}
		}
	}
}

// writeLabels puts each above its point and to the right, unless it would leave the chart or cover another.
func (cs Curves) writeLabels(area draw.Canvas, f format, x, y func(float64) vg.Length) {
	var taken []vg.Rectangle
	for _, curve := range cs.Curves {
		for _, point := range curve.Points {
			label := labelPen.fit(f, point.Label, 220)
			box := vg.Rectangle{Min: vg.Point{X: x(point.X) + 6, Y: y(point.Y) + 4}}
			box.Max = box.Min.Add(vg.Point{X: labelPen.width(label) + 4, Y: 13})
			covers := func(other vg.Rectangle) bool {
				return box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y
			}
			if label != "" && box.Max.X <= area.Max.X && box.Max.Y <= area.Max.Y+8 && !slices.ContainsFunc(taken, covers) {
				taken = append(taken, box)
				fillBox(area, paper, box.Min.X-1, box.Min.Y, box.Max.X, box.Max.Y)
				labelPen.write(area, box.Min.X, box.Min.Y+2, fromLeft, label)
			}
		}
	}
}
