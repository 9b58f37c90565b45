package chart

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"image/png"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

const day = 86400.0

func labels(ticks plot.ConstantTicks) string {
	var all []string
	for _, tick := range ticks {
		all = append(all, tick.Label)
	}
	return strings.Join(all, "|")
}

func TestTicksAreReadable(t *testing.T) {
	over := func(days float64, origin time.Time) plot.ConstantTicks {
		clock := Clock{Edges: []float64{0, days * day}, WindowEnd: days * day, Origin: origin}
		ticks, _ := clock.ticks(clock.periods(), 350)
		return ticks
	}
	origin := time.Date(2024, 2, 27, 9, 0, 0, 0, time.UTC)
	for want, ticks := range map[string]plot.ConstantTicks{
		"0|1M|2M|3M":                          Amount.ticks(3.4e6, 5),
		"$0|$0.05|$0.10":                      Dollars.ticks(0.12, 5),
		"0|1 day|2 days|3 days":               Seconds.ticks(3*day, 5),
		"0|50%|100%":                          Shares.ticks(1, 2),
		"0|10|20|30":                          over(30, time.Time{}),
		"28 Feb|29 Feb|1 Mar|2 Mar":           over(4, origin),
		"Apr 2024|Jul 2024|Oct 2024|Jan 2025": over(365, origin),
		"2124|2224|2324":                      over(365*390, origin),
	} {
		if got := labels(ticks); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLongDrainLeavesTheWindowMostOfTheAxis(t *testing.T) {
	clock := Clock{Edges: []float64{0, 10, 1000}, WindowEnd: 10}
	for second, want := range map[float64]float64{0: 0, 5: 0.4, 10: 0.8, 505: 0.9, 1000: 1} {
		if got := clock.periods().Normalize(0, 0, second); math.Abs(got-want) > 1e-12 {
			t.Errorf("second %v lies at %v, want %v", second, got, want)
		}
	}
}

func TestMergedColumnsKeepTheArea(t *testing.T) {
	clock := Clock{Edges: []float64{0, 0.1, 0.3, 0.4, 2, 2.2, 2.3}, WindowEnd: 0.3}
	values, area := []float64{10, 20, 30, 1, 5, 10}, 0.0
	columns := clock.columns(func(second float64) vg.Length { return vg.Length(second) })
	for _, c := range columns {
		area += clock.mean(values, c) * (clock.Edges[c.after] - clock.Edges[c.first])
	}
	if len(columns) != 3 || columns[0].after != 2 || math.Abs(area-11.6) > 1e-9 {
		t.Errorf("got the columns %v with an area of %v", columns, area)
	}
}

// extent returns the number of pixels of one colour in a chart's PNG, and their mean position.
func extent(t *testing.T, body Body, fill Color) (pixels, x, y float64) {
	t.Helper()
	file, err := (&Chart{Body: body}).PNG("")
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	want := color.RGBAModel.Convert(fill)
	for row := range picture.Bounds().Dy() {
		for column := range picture.Bounds().Dx() {
			if picture.At(column, row) == want {
				pixels, x, y = pixels+1, x+float64(column), y+float64(row)
			}
		}
	}
	return pixels, x / pixels, y / pixels
}

func TestInkIsInProportionToTheData(t *testing.T) {
	clock := Clock{Edges: []float64{0, 1, 4}, WindowEnd: 4}
	first, second := Series{"first", Blue}, Series{"second", Navy}
	for name, body := range map[string]Body{
		"bars":  Bars{Series: []Series{first, second}, Rows: []Bar{{Parts: []float64{1, 1}}, {Parts: []float64{0, 2}}}},
		"areas": Areas{Clock: clock, Layers: []Layer{{first, []float64{2, 0}}, {second, []float64{0, 2}}}},
		"heat":  Heat{Clock: clock, Groups: []Group{{Rows: [][]float64{{0.7, 0}}}, {Rows: [][]float64{{0, 1}}}}},
	} {
		small, smallX, smallY := extent(t, body, first.Color)
		large, largeX, largeY := extent(t, body, second.Color)
		// The legend's swatches and blended edges account for the tolerance.
		if math.Abs(large/small-3) > 0.1 || smallX >= largeX || smallY > largeY+1 {
			t.Errorf("%s: %v pixels about (%.0f, %.0f), then %v about (%.0f, %.0f)", name, small, smallX, smallY, large, largeX, largeY)
		}
	}
}

func TestSVGIsWellFormedWhateverTheText(t *testing.T) {
	const name = `</text>"&<b>` + "\x00"
	ch := Chart{Title: name, Body: Bars{Series: []Series{{"one", Blue}}, Rows: []Bar{{Label: name, Parts: []float64{1}}}}}
	element, err := ch.SVG(Wide)
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Label string   `xml:"aria-label,attr"`
		Texts []string `xml:"g>text"`
	}
	const want = `</text>"&<b>\x00`
	if err := xml.Unmarshal([]byte(element), &parsed); err != nil || parsed.Label != want || parsed.Texts[len(parsed.Texts)-1] != want {
		t.Errorf("got %+v, %v", parsed, err)
	}
}

func TestPNGSpellsWhatTheFontLacks(t *testing.T) {
	if got := labelPen.fit(format{raster: true}, "é-研", 200); got != `é-\u7814` {
		t.Errorf("got %s", got)
	}
}
