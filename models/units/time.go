// Package units defines the quantities that every other package counts in,
// and the one way each is read from text and written back.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Time is a span, or an instant since the start of a run, in microseconds.
// Unlike time.Duration it outlasts the centuries that an overloaded queue takes to drain.
type Time int64

// Spans of time.
const (
	Microsecond Time = 1
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
	Minute           = 60 * Second
	Hour             = 60 * Minute
	Day              = 24 * Hour
	Week             = 7 * Day
	Year             = 365 * Day

	// MaxSpan is the longest span that input may state.
	MaxSpan = 100 * Year
	// Forever is later than any instant, with room to add a span to it.
	Forever Time = math.MaxInt64 / 2
	// Unknown stands for a time that was not recorded.
	Unknown Time = math.MinInt64
)

// FromSeconds rounds to the nearest microsecond.
func FromSeconds(seconds float64) Time { return Time(math.Round(seconds * float64(Second))) }

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Hours returns t in hours.
func (t Time) Hours() float64 { return float64(t) / float64(Hour) }

var (
	spanPart  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(ms|[smhdwy]) ?`)
	spanUnits = map[string]Time{"ms": Millisecond, "s": Second, "m": Minute, "h": Hour, "d": Day, "w": Week, "y": Year}
)

// ParseSpan reads a span of zero or more: seconds ("90", "1.5") or parts with units ("2h30m", "7d").
func ParseSpan(text string) (Time, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		seconds = sumParts(text)
	}
	switch {
	case math.IsNaN(seconds):
		return 0, fmt.Errorf("%q is not a duration; write seconds, or units (ms, s, m, h, d, w, y) as in 2h30m", text)
	case seconds < 0:
		return 0, fmt.Errorf("%s is negative; a duration is zero or more", text)
	case seconds > MaxSpan.Seconds():
		return 0, fmt.Errorf("%s is over the limit of 100 years; a bare number is in seconds", text)
	}
	return FromSeconds(seconds), nil
}

// sumParts returns the seconds in text such as "2h30m", or NaN.
func sumParts(text string) float64 {
	rest, negative := strings.CutPrefix(text, "-")
	seconds := 0.0
	for ok := true; ok; ok = rest != "" {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil {
			return math.NaN()
		}
		count, _ := strconv.ParseFloat(part[1], 64) // The pattern admits only numbers.
		seconds += count * spanUnits[part[2]].Seconds()
		rest = rest[len(part[0]):]
	}
	if negative {
		return -seconds
	}
	return seconds
}

// String writes t exactly, in a form that ParseSpan reads.
func (t Time) String() string {
	if t == Unknown {
		return "unknown"
	}
	if t < 0 {
		return "-" + (-t).String()
	}
	var text strings.Builder
	for _, unit := range []string{"d", "h", "m"} {
		if size := spanUnits[unit]; t >= size {
			text.WriteString(strconv.FormatInt(int64(t/size), 10) + unit)
			t %= size
		}
	}
	if t > 0 || text.Len() == 0 {
		text.WriteString(strconv.FormatFloat(t.Seconds(), 'f', -1, 64) + "s")
	}
	return text.String()
}

// UnmarshalText reads a span as ParseSpan does.
func (t *Time) UnmarshalText(text []byte) (err error) {
	*t, err = ParseSpan(string(text))
	return err
}
