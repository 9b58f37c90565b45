package reports

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
)

// precision writes a column of amounts so that what is printed adds up to the printed total.
type precision struct {
	symbol   string
	decimals int
}

func dollarPrecision(total float64) precision {
	if total >= 1000 {
		return precision{"$", 0}
	}
	return precision{"$", 2}
}

// hourPrecision keeps three figures of the total.
func hourPrecision(total float64) precision {
	const most = 7
	if total <= 0 {
		return precision{}
	}
	return precision{"", min(max(0, 2-int(math.Floor(math.Log10(total)))), most)}
}

// apportion rounds each part up or down, largest remainder first, until they add up to the rounded total.
func (p precision) apportion(parts []float64, total float64) []float64 {
	scale := math.Pow10(p.decimals)
	rounded, order := make([]float64, len(parts)), make([]int, len(parts))
	for i, part := range parts {
		rounded[i], order[i] = math.Floor(part*scale), i
	}
	remainder := func(i int) float64 { return parts[i]*scale - rounded[i] }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainder(b), remainder(a)) })
	short := math.RoundToEven(total*scale) - floats.Sum(rounded)
	for _, i := range order {
		if short >= 1 && remainder(i) > 0 {
			rounded[i]++
			short--
		}
	}
	floats.Scale(1/scale, rounded)
	return rounded
}

// cell shows a rounded amount, but never some as none.
func (p precision) cell(exact, rounded float64) page.Cell {
	return page.Number(exact, func(float64) string {
		if exact > 0 && rounded == 0 {
			return "<" + p.symbol + human.Fixed(math.Pow10(-p.decimals), p.decimals)
		}
		return p.symbol + human.Fixed(rounded, p.decimals)
	})
}

// column returns a cell for each part, and one for their sum.
func (p precision) column(parts []float64) (cells []page.Cell, total page.Cell) {
	sum := floats.Sum(parts)
	rounded := p.apportion(parts, sum)
	for i, part := range parts {
		cells = append(cells, p.cell(part, rounded[i]))
	}
	return cells, p.cell(sum, floats.Sum(rounded))
}

// nearest rounds an amount on its own.
func (p precision) nearest(exact float64) page.Cell {
	return p.cell(exact, p.apportion([]float64{exact}, exact)[0])
}

func dollarColumn(parts []float64) (cells []page.Cell, total page.Cell) {
	return dollarPrecision(floats.Sum(parts)).column(parts)
}

func shareCell(part, whole float64) page.Cell {
	if whole == 0 {
		return page.Text(human.None)
	}
	return page.Number(part/whole, human.FineShare)
}
