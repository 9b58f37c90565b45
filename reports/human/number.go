// Package human writes numbers, names and tables for people to read.
package human

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rackcast/rackcast/models/units"
)

// None stands for a figure that is unknown or has no sample.
const None = "–"

// Optional formats a figure that may be missing.
func Optional[T any](figure *T, format func(T) string) string {
	if figure == nil {
		return None
	}
	return format(*figure)
}

// Count writes 82247 as "82,247".
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural writes a count with its regular noun: "1 job", "82,247 jobs".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Fixed writes a number with thousands separators and exactly so many decimals.
func Fixed(x float64, decimals int) string {
	digits := strconv.FormatFloat(math.Abs(x), 'f', decimals, 64)
	whole := len(digits)
	if decimals > 0 {
		whole -= decimals + 1
	}
	for at := whole - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if x < 0 && strings.Trim(digits, "0.") != "" {
		return "-" + digits
	}
	return digits
}

// Number writes an amount such as GPU-hours whole from 100 up and to two or three
// figures below that: "978,078", "12.5", "0.0083". Only zero is written "0".
func Number(x float64) string {
	switch size := math.Abs(x); {
	case size == 0 || size >= 99.95:
		return Fixed(x, 0)
	case size < 1e-6:
		return "<0.000001"
	default:
		return trimZeros(Fixed(x, max(1, 1-int(math.Floor(math.Log10(size))))))
	}
}

// Compact shortens Number to three figures from ten thousand up: "978k", "1.25M".
func Compact(x float64) string {
	if math.Abs(x) < 9999.5 {
		return Number(x)
	}
	suffix := ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if math.Abs(x) >= 999.5 {
			x, suffix = x/1000, next
		}
	}
	return trimZeros(Fixed(x, max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))))) + suffix
}

// Dollars writes cents below $1,000 and whole dollars from there: "$2.35", "$1,204,331".
// Only zero is written "$0".
func Dollars(amount units.USD) string {
	switch x := float64(amount); {
	case x < 0:
		return "-" + Dollars(-amount)
	case x == 0 || x >= 999.995:
		return "$" + Fixed(x, 0)
	case x < 0.005:
		return "<$0.01"
	default:
		return "$" + Fixed(x, 2)
	}
}

// CompactDollars shortens Dollars from ten thousand up: "$1.2M".
func CompactDollars(amount units.USD) string {
	if amount < 9999.5 {
		return Dollars(amount)
	}
	return "$" + Compact(float64(amount))
}

// Share writes a fraction as a percentage: "31%", "2.4%". It never rounds some to none, or nearly all to all.
func Share(fraction float64) string {
	if percent := 100 * fraction; percent >= 9.95 && percent < 99 {
		return Fixed(percent, 0) + "%"
	}
	return strings.Replace(FineShare(fraction), ".0%", "%", 1)
}

// FineShare is Share with one decimal always, for a column of figures.
func FineShare(fraction float64) string {
	const noise = 1e-9 // What sums of floats leave behind.
	switch percent := 100 * fraction; {
	case percent > noise && percent < 0.05:
		return "<0.1%"
	case percent >= 99.95 && percent < 100-noise:
		return ">99.9%"
	default:
		return Fixed(percent, 1) + "%"
	}
}

// Duration writes seconds in the one unit that suits them: "42 s", "12 min", "3.2 h", "4.1 days", "2.3 years".
func Duration(seconds float64) string {
	switch {
	case seconds < 0:
		return "-" + Duration(-seconds)
	case seconds > 0 && seconds < 0.05:
		return "<0.1 s"
	}
	unit := TimeUnitFor(seconds)
	amount, decimals := seconds/unit.Seconds, 1
	if amount >= 100 || (amount >= 10 && unit.Seconds < units.Hour.Seconds()) {
		decimals = 0
	}
	return trimZeros(Fixed(amount, decimals)) + " " + unit.Symbol
}

// TimeUnit is a unit in which spans are written.
type TimeUnit struct {
	Seconds      float64
	Symbol, Name string
}

// TimeUnitFor picks the largest unit of which the span has about two or more.
func TimeUnitFor(seconds float64) TimeUnit {
	switch {
	case seconds < 90:
		return TimeUnit{1, "s", "seconds"}
	case seconds < units.Hour.Seconds():
		return TimeUnit{units.Minute.Seconds(), "min", "minutes"}
	case seconds < 2*units.Day.Seconds():
		return TimeUnit{units.Hour.Seconds(), "h", "hours"}
	case seconds < 2*units.Year.Seconds():
		return TimeUnit{units.Day.Seconds(), "days", "days"}
	default:
		return TimeUnit{units.Year.Seconds(), "years", "years"}
	}
}

func trimZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}
