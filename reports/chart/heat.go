package chart

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/reports/human"
)

// Heat is a map of shares, from 0 to 1, with time across and labelled groups of rows down.
type Heat struct {
	Clock  Clock
	Scale  string // What the colour measures.
	Groups []Group
}

// Group is some rows of a Heat. Each has a value for each interval of the clock.
type Group struct {
	Label string
	Rows  [][]float64
}

// shades runs from none to all in tenths, darkening steadily. The first is kept for none at all.
var shades = color.Palette{
	Color(0xf3f5f8), Color(0xdfeaf5), Color(0xc8dcef), Color(0xaecde8), Color(0x91bade), Color(0x72a5d3),
	Color(0x548ec5), Blue, Color(0x2965a1), Color(0x1f568f), Navy,
}

const (
	scaleHeight = 26
	groupGap    = 3
	heatFrame   = scaleHeight + periodStrip + 40 // All but the rows.
)

func (Heat) legend() []key { return nil }

// merged joins neighbouring groups if there are too many to label on a page.
func (h Heat) merged() (groups []Group) {
	const most = 44
	for run := range slices.Chunk(h.Groups, (len(h.Groups)+most-1)/most) {
		group := Group{Label: run[0].Label}
		if len(run) > 1 {
			group.Label += " and " + human.Count(len(run)-1) + " more"
		}
		for _, member := range run {
			group.Rows = append(group.Rows, member.Rows...)
		}
		groups = append(groups, group)
	}
	return groups
}

// groupHeights gives each group room for its label, at least.
func groupHeights(groups []Group) (heights []vg.Length, sum vg.Length) {
	const usual, label = 300, 12
	rows := 0
	for _, group := range groups {
		rows += len(group.Rows)
	}
	perRow := min(usual/vg.Length(rows), 22)
	for _, group := range groups {
		height := max(label, perRow*vg.Length(len(group.Rows))) + groupGap
		heights, sum = append(heights, height), sum+height
	}
	return heights, vg.Length(math.Ceil(float64(sum)))
}

func (h Heat) height(format) vg.Length {
	_, rows := groupHeights(h.merged())
	return rows + heatFrame
}

func (h Heat) draw(c draw.Canvas, f format) {
	h.drawScale(c)
	groups, indent := h.merged(), f.indent()
	for _, group := range groups {
		indent = max(indent, labelPen.width(labelPen.fit(f, group.Label, f.width/5))+8)
	}
	p := newPlot()
	p.Y.Min, p.Y.Max = 0, 1
	h.Clock.drawOver(draw.Crop(c, 0, 0, 0, -scaleHeight), f, p, indent, func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		heights, sum := groupHeights(groups)
		top := area.Max.Y
		for i, group := range groups {
			height := heights[i] * area.Size().Y / sum
			box := vg.Rectangle{Min: vg.Point{X: area.Min.X, Y: top - height + groupGap}, Max: vg.Point{X: area.Max.X, Y: top}}
			area.DrawImage(box, h.raster(group, x, box))
			labelPen.write(c, area.Min.X-7, (box.Min.Y+top)/2-centreToBaseline, fromRight, labelPen.fit(f, group.Label, indent-7))
			top -= height
		}
	})
}

func (h Heat) drawScale(c draw.Canvas) {
	const step = 12
	baseline, x := c.Max.Y-12, c.Min.X
	labelPen.write(c, x, baseline, fromLeft, h.Scale)
	x += labelPen.width(h.Scale) + 34
	quietPen.write(c, x-5, baseline, fromRight, "0%")
	for _, shade := range shades {
		fillBox(c, shade, x, baseline-1, x+step, baseline-1+swatch)
		x += step
	}
	quietPen.write(c, x+5, baseline, fromLeft, "100%")
}

// raster paints a group with a pixel for each row and each point of width.
func (h Heat) raster(group Group, x func(float64) vg.Length, box vg.Rectangle) image.Image {
	pixel := func(edge int) int { return int(math.Round(float64(x(h.Clock.Edges[edge]) - box.Min.X))) }
	picture := image.NewPaletted(image.Rect(0, 0, pixel(len(h.Clock.Edges)-1), len(group.Rows)), shades)
	for _, column := range h.Clock.columns(x) {
		left, right := pixel(column.first), pixel(column.after)
		for row, values := range group.Rows {
			share := min(h.Clock.mean(values, column), 1)
			if share <= 0 {
				continue
			}
			shade := max(1, math.Round(share*float64(len(shades)-1)))
			for at := left; at < right; at++ {
				picture.SetColorIndex(at, row, uint8(shade))
			}
		}
	}
	return picture
}
