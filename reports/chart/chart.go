// Package chart has the reports' one theme and their kinds of chart. A chart is described
// once and drawn with gonum/plot, as SVG for a page and as a PNG that stands alone.
package chart

import (
	"bytes"
	"fmt"
	"html"
	"image"
	"image/png"
	"math"
	"strings"

	xdraw "golang.org/x/image/draw"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/rackcast/rackcast/reports/human"
)

// Chart is a titled picture.
type Chart struct {
	Name     string // Of its file, without the extension.
	Title    string
	Subtitle string // Says what is shown, in which units.
	Body     Body
}

// Body is a kind of chart: Bars, Areas, Panels, Heat, Intervals or Curves.
type Body interface {
	legend() []key
	height(f format) vg.Length
	draw(c draw.Canvas, f format)
}

// Series names one thing that is drawn, and gives its colour.
type Series struct {
	Name  string
	Color Color
}

// key is an entry in a legend.
type key struct {
	Series
	line bool
}

func (k key) label(f format) string { return labelPen.fit(f, k.Name, f.width-swatch-5) }

// Width is a width for which a chart is laid out, in CSS pixels.
type Width vg.Length

// The layouts: one for paper and desks, one for phones.
const (
	Wide   Width = 840
	Narrow Width = 350
)

// format is what a chart is being drawn for.
type format struct {
	width  vg.Length
	narrow bool
	raster bool
}

const lineHeight = 18

// SVG draws the chart as an element for a page, which supplies the title. All text is escaped.
func (ch *Chart) SVG(width Width) (string, error) {
	f := format{width: vg.Length(width), narrow: width == Narrow}
	height := ch.height(f)
	canvas := vgsvg.New(f.width, height)
	ch.draw(draw.New(canvas), f)
	var file strings.Builder
	if _, err := canvas.WriteTo(&file); err != nil {
		return "", fmt.Errorf("drawing chart %s: %w", ch.Name, err)
	}
	// vgsvg writes a whole file, of a fixed size, and labels its PNG images as JPEG.
	_, content, _ := strings.Cut(file.String(), "<g ")
	content = strings.NewReplacer("\n\t", " ", `xlink:href="data:image/jpg`, `preserveAspectRatio="none" href="data:image/png`).Replace(content)
	return fmt.Sprintf(`<svg viewBox="0 0 %g %g" role="img" aria-label="%s"><g %s`,
		f.width, height, html.EscapeString(human.Text(ch.Title)), content), nil
}

// PNG draws the chart under its title and above a line that says where it came from.
func (ch *Chart) PNG(source string) ([]byte, error) {
	const margin, dotsPerInch, subtitleColumns = 28, 144, 145
	f := format{width: vg.Length(Wide), raster: true}
	subtitle := human.Wrap(ch.Subtitle, subtitleColumns)
	head, foot := vg.Length(2+len(subtitle))*lineHeight, vg.Length(lineHeight)
	canvas := vgimg.NewWith(vgimg.UseWH(f.width+2*margin, head+ch.height(f)+foot+2*margin), vgimg.UseDPI(dotsPerInch))
	c := draw.Crop(draw.New(crispCanvas{canvas}), margin, -margin, margin, -margin)

	top := c.Max.Y - 12
	titlePen.write(c, c.Min.X, top, fromLeft, titlePen.fit(f, ch.Title, f.width))
	for i, line := range subtitle {
		quietPen.write(c, c.Min.X, top-2-vg.Length(i+1)*lineHeight, fromLeft, quietPen.fit(f, line, f.width))
	}
	ch.draw(draw.Crop(c, 0, 0, foot, -head), f)
	small := pen{size: 10, color: muted}
	small.write(c, c.Min.X, c.Min.Y-6, fromLeft, small.fit(f, source, f.width))

	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, canvas.Image()); err != nil {
		return nil, fmt.Errorf("drawing chart %s: %w", ch.Name, err)
	}
	return file.Bytes(), nil
}

// crispCanvas scales images without the blur that vgimg gives them.
type crispCanvas struct{ *vgimg.Canvas }

func (c crispCanvas) DrawImage(box vg.Rectangle, picture image.Image) {
	dots := func(length vg.Length) int { return int(math.Round(length.Dots(c.DPI()))) }
	_, height := c.Size()
	target := image.Rect(dots(box.Min.X), dots(height-box.Max.Y), dots(box.Max.X), dots(height-box.Min.Y))
	xdraw.NearestNeighbor.Scale(c.Image(), target, picture, picture.Bounds(), xdraw.Src, nil)
}

func (ch *Chart) height(f format) vg.Length {
	_, legend := layOutLegend(ch.Body.legend(), f)
	return legend + ch.Body.height(f)
}

func (ch *Chart) draw(c draw.Canvas, f format) {
	keys := ch.Body.legend()
	offsets, height := layOutLegend(keys, f)
	for i, key := range keys {
		x, y := c.Min.X+offsets[i].X, c.Max.Y-offsets[i].Y-12
		if key.line {
			fillBox(c, key.Color, x-2, y+3.25, x+swatch+1, y+4.75)
		} else {
			fillBox(c, key.Color, x, y-1, x+swatch, y-1+swatch)
		}
		labelPen.write(c, x+swatch+5, y, fromLeft, key.label(f))
	}
	ch.Body.draw(draw.Crop(c, 0, 0, 2, -height), f)
}

const swatch = 10

// layOutLegend flows keys into lines, and returns their offsets from the top left.
func layOutLegend(keys []key, f format) (offsets []vg.Point, height vg.Length) {
	if len(keys) == 0 {
		return nil, 0
	}
	var at vg.Point
	for _, key := range keys {
		width := swatch + 5 + labelPen.width(key.label(f))
		if at.X > 0 && at.X+width > f.width {
			at = vg.Point{Y: at.Y + lineHeight}
		}
		offsets = append(offsets, at)
		at.X += width + 16
	}
	return offsets, at.Y + lineHeight + 8
}
