package units

import (
	"math"
	"testing"
)

// FuzzParse holds each parser to its range, and to reading back what it writes.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2h30m", "1.5", "500m", "64Gi", "1e9", "400Gb/s", "-1", "1e999999999", "e500000000", ".5w 1ms"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := ParseSpan(text); err == nil {
			if back, err := ParseSpan(span.String()); span < 0 || span > MaxSpan || back != span {
				t.Errorf("%q is the span %d, and reads back as %d, %v", text, span, back, err)
			}
		}
		if milli, err := ParseMilli(text); err == nil {
			if back, err := ParseMilli(milli.String()); milli < 0 || back != milli {
				t.Errorf("%q is %d thousandths, and reads back as %d, %v", text, milli, back, err)
			}
		}
		if size, err := ParseBytes(text); err == nil {
			if back, err := ParseBytes(size.String()); size < 0 || back != size {
				t.Errorf("%q is %d bytes, and reads back as %d, %v", text, size, back, err)
			}
		}
		var rate Bandwidth
		if rate.UnmarshalText([]byte(text)) == nil && !(rate >= 0 && rate <= math.MaxFloat64) {
			t.Errorf("%q is the bandwidth %v", text, float64(rate))
		}
	})
}
