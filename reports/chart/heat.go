package chart

import (
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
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

// groupHeights gives each group room for its label, unless there are too many for a page.
func (h Heat) groupHeights() (heights []vg.Length, sum vg.Length) {
	const usual, tallest, label = 300, 640, 13
	rows := 0
	for _, group := range h.Groups {
		rows += len(group.Rows)
	}
	perRow := min(usual/vg.Length(rows), 22)
	for _, group := range h.Groups {
		height := max(label, perRow*vg.Length(len(group.Rows))) + groupGap
		heights, sum = append(heights, height), sum+height
	}
	for i := range heights {
		heights[i] *= min(1, tallest/sum)
	}
	return heights, vg.Length(math.Ceil(float64(min(sum, tallest))))
}

func (h Heat) height(format) vg.Length {
	_, rows := h.groupHeights()
	return rows + heatFrame
}

func (h Heat) draw(c draw.Canvas, f format) {
	h.drawScale(c)
	indent := f.indent()
	for _, group := range h.Groups {
		indent = max(indent, labelPen.width(labelPen.fit(f, group.Label, f.width/5))+8)
	}
	p := newPlot()
	p.Y.Min, p.Y.Max = 0, 1
	h.Clock.drawOver(draw.Crop(c, 0, 0, 0, -scaleHeight), f, p, indent, func(area draw.Canvas, p *plot.Plot) {
		x, _ := p.Transforms(&area)
		heights, sum := h.groupHeights()
		top, lastLabel := area.Max.Y, c.Max.Y
		for i, group := range h.Groups {
			height := heights[i] * area.Size().Y / sum
			box := vg.Rectangle{Min: vg.Point{X: area.Min.X, Y: top - height + min(groupGap, height/4)}, Max: vg.Point{X: area.Max.X, Y: top}}
			area.DrawImage(box, h.raster(group, x, box))
			if baseline := (box.Min.Y+top)/2 - centreToBaseline; lastLabel-baseline >= labelPen.size {
				labelPen.write(c, area.Min.X-7, baseline, fromRight, labelPen.fit(f, group.Label, indent-7))
				lastLabel = baseline
			}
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
