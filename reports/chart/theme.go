package chart

import (
	"fmt"
	"image/color"
	"strings"

	"github.com/rivo/uniseg"
	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rackcast/rackcast/reports/human"
)

// Color is an opaque colour, 0xRRGGBB.
type Color uint32

// The palette builds on those of Okabe and Ito and of Paul Tol. Colours that lie side by side
// in a chart differ in lightness too, so they stay apart in grey and for colour-blind readers.
const (
	Navy       Color = 0x17497d
	Blue       Color = 0x3576b5
	Sky        Color = 0x7dbfe8
	Mint       Color = 0xa9dbc9
	Green      Color = 0x1f9e84
	Olive      Color = 0x7f7f2a
	Amber      Color = 0xf2be4b
	Vermillion Color = 0xd55e00
	Wine       Color = 0x882255
	Rose       Color = 0xe3a6c8
	Indigo     Color = 0x4b3f8f
	Violet     Color = 0x9c92d1
	Plum       Color = 0x8a6a94
	Steel      Color = 0xa9bbcf
	Silver     Color = 0xd9dde3
	Slate      Color = 0x4d5563
	Ink        Color = 0x1b2330

	muted Color = 0x5c6675
	rule  Color = 0xe3e6eb
	wash  Color = 0xf4f5f7
	paper Color = 0xffffff
)

// RGBA implements color.Color.
func (c Color) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 0xff}.RGBA()
}

// String writes the colour as CSS does.
func (c Color) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// legible returns the colour of text that is written on c.
func (c Color) legible() Color {
	if color.GrayModel.Convert(c).(color.Gray).Y < 0x88 {
		return paper
	}
	return Ink
}

// pen is a style of text. Positions are those of the baseline.
type pen struct {
	size  vg.Length
	color Color
	bold  bool
}

var (
	titlePen = pen{size: 16, color: Ink, bold: true}
	labelPen = pen{size: 12, color: Ink}
	quietPen = pen{size: 11.5, color: muted}
	gridLine = draw.LineStyle{Color: rule, Width: 0.75}
)

// Where a position lies along a text.
const (
	fromLeft  vg.Length = 0
	centred   vg.Length = 0.5
	fromRight vg.Length = 1
)

// centreToBaseline is how far below the middle of a row its text sits.
const centreToBaseline = 4

func (p pen) font() font.Font {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: p.size}
	if p.bold {
		sans.Weight = xfont.WeightBold
	}
	return sans
}

func (p pen) face() *font.Face {
	face := font.DefaultCache.Lookup(p.font(), p.size)
	return &face
}

func (p pen) has(r rune) bool {
	glyph, err := p.face().Face.GlyphIndex(nil, r)
	return err == nil && glyph != 0
}

// width allows generously for characters that a browser will take from another font.
func (p pen) width(line string) vg.Length {
	width := p.face().Width(line)
	for _, r := range line {
		if !p.has(r) {
			width += p.size / 2
		}
	}
	return width
}

func (p pen) write(c draw.Canvas, x, y, anchor vg.Length, line string) {
	if line != "" {
		c.SetColor(p.color)
		c.FillString(*p.face(), vg.Point{X: x - anchor*p.width(line), Y: y}, line)
	}
}

// fit makes a user's text safe and no wider than the room. A PNG has no other font to fall
// back on, so there a character that ours lacks is written as its code, not as an empty box.
func (p pen) fit(f format, name string, room vg.Length) string {
	const narrowestColumn = 3
	name = human.Clip(name, int(room/narrowestColumn))
	if f.raster {
		var spelled strings.Builder
		for _, r := range name {
			if p.has(r) {
				spelled.WriteRune(r)
			} else {
				fmt.Fprintf(&spelled, `\u%04x`, r)
			}
		}
		name = spelled.String()
	}
	fitted := name
	for columns := uniseg.StringWidth(name); columns > 1 && p.width(fitted) > room; {
		columns = min(columns-1, int(vg.Length(columns)*room/p.width(fitted))+1)
		fitted = human.Clip(name, columns)
	}
	return fitted
}

// newPlot returns empty axes in the theme: labels without lines or tick marks.
func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Width, axis.Tick.Length, axis.Padding = 0, 0, 5
		axis.Tick.Marker = plot.ConstantTicks{}
		for _, style := range []*text.Style{&axis.Tick.Label, &axis.Label.TextStyle} {
			style.Font, style.Color = quietPen.font(), quietPen.color
		}
	}
	p.X.Label.Padding = 5
	return p
}

// plotter lets a function draw in a plot's data area.
type plotter func(area draw.Canvas, p *plot.Plot)

func (paint plotter) Plot(area draw.Canvas, p *plot.Plot) { paint(area, p) }

// drawIndented draws a plot whose data area starts at the indent, so that charts line up on a page.
func drawIndented(c draw.Canvas, p *plot.Plot, indent vg.Length, paint plotter) {
	p.Add(paint)
	c.Min.X += indent - (p.DataCanvas(c).Min.X - c.Min.X)
	p.Draw(c)
}

func fillBox(c draw.Canvas, fill color.Color, left, bottom, right, top vg.Length) {
	c.SetColor(fill)
	c.Fill(vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: right, Y: top}}.Path())
}
