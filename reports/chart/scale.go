package chart

import (
	"math"

	"gonum.org/v1/plot"

	"github.com/rackcast/rackcast/reports/human"
)

// Unit says how an axis writes its values.
type Unit int

// The units of an axis.
const (
	Amount  Unit = iota // Any quantity; the chart's subtitle names it.
	Dollars             // US dollars.
	Seconds             // Written in whichever unit of time suits the largest.
	Shares              // Each bar's parts as shares of their sum.
)

// ticks returns zero and at most so many round values up to the largest.
func (u Unit) ticks(largest float64, most int) plot.ConstantTicks {
	return u.ticksBetween(0, largest, most)
}

// ticksBetween returns the round values in a range, which cut it into at most so many steps.
func (u Unit) ticksBetween(least, largest float64, most int) (ticks plot.ConstantTicks) {
	per, prefix, suffix := 1.0, "", ""
	switch u {
	case Dollars:
		prefix = "$"
	case Seconds:
		unit := human.TimeUnitFor(max(largest, -least))
		per, suffix = unit.Seconds, " "+unit.Symbol
	case Shares:
		per, suffix = 0.01, "%"
	}
	step := roundStep((largest - least) / per / float64(most))
	for i := math.Ceil(least / per / step); len(ticks) <= most && i*step*per <= largest+(largest-least)*1e-9; i++ {
		size, sign := math.Abs(i*step), ""
		label := human.Compact(size)
		switch {
		case i == 0:
			ticks = append(ticks, plot.Tick{Label: prefix + "0"})
			continue
		case u == Dollars && step < 1 && step >= 0.01:
			label = human.Fixed(size, 2)
		case least > 0 && (step < 1 || step < largest/per/100): // Three figures might not tell neighbours apart.
			label = human.Fixed(size, max(0, -int(math.Floor(math.Log10(step)))))
		}
		if label += suffix; label == "1 days" || label == "1 years" {
			label = label[:len(label)-1]
		}
		if i < 0 {
			sign = "−"
		}
		ticks = append(ticks, plot.Tick{Value: i * step * per, Label: sign + prefix + label})
	}
	return ticks
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is no smaller than the span.
func roundStep(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= span*(1-1e-9) {
			return multiple * power
		}
	}
	return 10 * power
}

// orOne keeps an axis from having no length.
func orOne(largest float64) float64 {
	if largest > 0 {
		return largest
	}
	return 1
}
