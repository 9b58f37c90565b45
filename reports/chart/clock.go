package chart

import (
	"math"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/human"
)

// Clock is the time axis of a run, in seconds since its first submission. The warm-up
// before the window and the drain after it are marked, and compressed if they are long.
type Clock struct {
	// Edges bound the intervals for which a chart has values. The last is above the first.
	Edges                  []float64
	WindowStart, WindowEnd float64
	// Origin is the date of second zero, or the zero time.
	Origin time.Time
}

// longestAside is the most room that the warm-up or the drain may take, against the window's.
const longestAside = 0.25

const periodStrip = 20

// DateLayout is how a report writes an instant.
const DateLayout = "2 Jan 2006 15:04 MST"

// period is a part of the axis, drawn as wide as so many seconds of the window.
type period struct {
	name             string
	start, end, room float64
}

func (p period) compressed() bool { return p.room < p.end-p.start }

// periods is the warm-up, the window and the drain. It is the axis's plot.Normalizer.
type periods [3]period

func (k Clock) periods() periods {
	first, last := k.Edges[0], k.Edges[len(k.Edges)-1]
	opens, closes := min(max(k.WindowStart, first), last), min(max(k.WindowEnd, first), last)
	limit := math.Inf(1)
	if closes > opens {
		limit = longestAside * (closes - opens)
	}
	return periods{
		{"Warm-up", first, opens, min(opens-first, limit)},
		{"Window", opens, closes, closes - opens},
		{"Drain", closes, last, min(last-closes, limit)},
	}
}

// Normalize returns how far along the axis a second lies, from 0 to 1.
func (ps periods) Normalize(_, _, second float64) float64 {
	before, all := 0.0, 0.0
	for _, p := range ps {
		if p.end > p.start {
			before += p.room * min(max((second-p.start)/(p.end-p.start), 0), 1)
			all += p.room
		}
	}
	return before / all
}

// indent leaves room for the labels of a chart over time.
func (f format) indent() vg.Length {
	if f.narrow {
		return 48
	}
	return 76
}

// drawOver completes a plot with the time axis, and draws it with the periods marked.
func (k Clock) drawOver(c draw.Canvas, f format, p *plot.Plot, indent vg.Length, paint plotter) {
	ps := k.periods()
	p.X.Min, p.X.Max, p.X.Scale = ps[0].start, ps[2].end, ps
	ticks, label := k.ticks(ps, f.width-indent)
	p.X.Tick.Marker, p.X.Label.Text = ticks, label
	p.X.Tick.Length, p.X.Tick.LineStyle, p.X.Padding = 4, draw.LineStyle{Color: muted, Width: 1}, 0

	drawIndented(draw.Crop(c, 0, 0, 0, -periodStrip), p, indent, func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		top := c.Max.Y
		for _, aside := range []period{ps[0], ps[2]} {
			if aside.room > 0 {
				fillBox(area, wash, x(aside.start), area.Min.Y, x(aside.end), top)
			}
		}
		paint(area, p)
		boundary := draw.LineStyle{Color: Ink, Width: 1, Dashes: []vg.Length{3, 3}}
		for _, second := range []float64{ps[1].start, ps[1].end} {
			if second > p.X.Min && second < p.X.Max {
				area.StrokeLine2(draw.LineStyle{Color: paper, Width: boundary.Width}, x(second), area.Min.Y, x(second), top)
				area.StrokeLine2(boundary, x(second), area.Min.Y, x(second), top)
			}
		}
		ps.writeNames(area, x, top-13)
	})
}

// writeNames labels each period in as many words as fit. One too slim for its name is labelled from inside the window.
func (ps periods) writeNames(c draw.Canvas, x func(float64) vg.Length, baseline vg.Length) {
	for i, p := range ps {
		if p.room == 0 {
			continue
		}
		left, right := x(p.start), x(p.end)
		span := p.name + ", " + human.Duration(p.end-p.start)
		names := []string{span, p.name}
		if p.compressed() {
			names = []string{span + " (compressed)", span, p.name}
		}
		for len(names) > 0 && quietPen.width(names[0])+4 > right-left {
			names = names[1:]
		}
		switch {
		case len(names) > 0:
			quietPen.write(c, (left+right)/2, baseline, centred, names[0])
		case i == 0:
			quietPen.write(c, right+4, baseline, fromLeft, "← "+p.name)
		case i == 2:
			quietPen.write(c, left-4, baseline, fromRight, p.name+" →")
		}
	}
}

// Caution says, for a subtitle, which periods are drawn to a smaller scale than the window. It is empty if none is.
func (k Clock) Caution() string {
	switch ps := k.periods(); {
	case ps[0].compressed() && ps[2].compressed():
		return "The warm-up and the drain are compressed."
	case ps[0].compressed():
		return "The warm-up is compressed."
	case ps[2].compressed():
		return "The drain is compressed."
	}
	return ""
}

// ticks marks the part of the axis that is drawn to the window's scale, and names the axis.
func (k Clock) ticks(ps periods, width vg.Length) (ticks plot.ConstantTicks, label string) {
	const tickRoom = 68
	from, to := ps[0].start, ps[2].end
	if ps[0].compressed() {
		from = ps[0].end
	}
	if ps[2].compressed() {
		to = ps[2].start
	}
	most := max(2, float64(width)*(ps.Normalize(0, 0, to)-ps.Normalize(0, 0, from))/tickRoom)
	if !k.Origin.IsZero() && to-from >= 3*units.Day.Seconds() {
		return k.dateTicks(from, to, (to-from)/most)
	}
	unit := human.TimeUnitFor(to - from)
	step := roundStep((to - from) / unit.Seconds / most)
	decimals := max(0, -int(math.Floor(math.Log10(step))))
	for i := math.Ceil(from / unit.Seconds / step); i*step*unit.Seconds <= to && len(ticks) <= int(most); i++ {
		ticks = append(ticks, plot.Tick{Value: i * step * unit.Seconds, Label: human.Fixed(i*step, decimals)})
	}
	label = "Time since the first submission, in " + unit.Name
	if !k.Origin.IsZero() {
		label = "Time since " + k.Origin.Format(DateLayout) + ", in " + unit.Name
	}
	return ticks, label
}

// dateTicks marks midnights, months or years that are at least so many seconds apart.
func (k Clock) dateTicks(from, to, apart float64) (ticks plot.ConstantTicks, label string) {
	first, last := k.Date(from), k.Date(to)
	year, month, day := first.Date()
	var months, days int
	layout := "2 Jan"
	switch least := apart / units.Day.Seconds(); {
	case least <= 14:
		days = leastOf(least, 1, 2, 4, 7, 14)
	case least <= 6*30:
		months, month, day, layout = leastOf(least/30, 1, 2, 3, 6), time.January, 1, "Jan 2006"
	default:
		months, month, day, layout = 12*int(roundStep(max(1, least/365))), time.January, 1, "2006"
	}
	for at := time.Date(year, month, day, 0, 0, 0, 0, first.Location()); !at.After(last); at = at.AddDate(0, months, days) {
		if !at.Before(first) {
			ticks = append(ticks, plot.Tick{Value: float64(at.Unix() - k.Origin.Unix()), Label: at.Format(layout)})
		}
	}
	return ticks, first.Format("2 Jan 2006") + " to " + last.Format("2 Jan 2006 (MST)")
}

// Date returns the date of a second. It outlasts time.Duration, as a drain can.
func (k Clock) Date(second float64) time.Time {
	return time.Unix(k.Origin.Unix()+int64(second), 0).In(k.Origin.Location())
}

// leastOf returns the first of the rising steps that reaches the span.
func leastOf(span float64, steps ...int) int {
	for len(steps) > 1 && float64(steps[0]) < span {
		steps = steps[1:]
	}
	return steps[0]
}

// column is a run of intervals that is drawn as one.
type column struct{ first, after int }

// columns merges intervals that are too slim to see, never across the window's edges.
func (k Clock) columns(x func(float64) vg.Length) []column {
	const slimmest = 1
	var merged []column
	first := 0
	for i := 1; i < len(k.Edges); i++ {
		edge := k.Edges[i]
		closes := x(edge)-x(k.Edges[first]) >= slimmest || edge == k.WindowStart || edge == k.WindowEnd || i == len(k.Edges)-1
		if closes && edge > k.Edges[first] {
			merged, first = append(merged, column{first, i}), i
		}
	}
	return merged
}

// mean weighs the values of a column's intervals by their lengths.
func (k Clock) mean(values []float64, over column) float64 {
	sum := 0.0
	for i := over.first; i < over.after; i++ {
		sum += values[i] * (k.Edges[i+1] - k.Edges[i])
	}
	return sum / (k.Edges[over.after] - k.Edges[over.first])
}
