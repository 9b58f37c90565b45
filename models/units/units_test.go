package units

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestSpansReadAsGoDurationsDo(t *testing.T) {
	for _, text := range []string{"0", "90s", "2h30m", "1.5h", ".5s", "250ms", "1h0m0.000001s"} {
		want, _ := time.ParseDuration(text)
		if got, err := ParseSpan(text); err != nil || int64(got) != want.Microseconds() {
			t.Errorf("%s is %v (%v), want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]Time{"90": 90 * Second, "1e3": 1000 * Second, "1w 2d": 9 * Day, "4 h": 4 * Hour, "100y": MaxSpan} {
		if got, err := ParseSpan(text); err != nil || got != want {
			t.Errorf("%s is %v (%v), want %v", text, got, err, want)
		}
	}
}

func TestSpansReadBackAsWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		span := Time(rng.Int64N(int64(10*Year)) >> rng.IntN(50))
		if got, err := ParseSpan(span.String()); err != nil || got != span {
			t.Fatalf("%d is written %v and read as %d (%v)", span, span, got, err)
		}
	}
}

func TestQuantities(t *testing.T) {
	for text, want := range map[string]Milli{"8": 8000, "4.0": 4000, "0.25": 250, "500m": 500, "1k": 1_000_000, "0.0001": 1, "1e-999999999": 0} {
		if got, err := ParseMilli(text); err != nil || got != want {
			t.Errorf("%s is %d thousandths (%v), want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]Bytes{"64": 64, "1.5Gi": 3 << 29, "2Ti": 2 * TiB, "2G": 2e9} {
		if got, err := ParseBytes(text); err != nil || got != want {
			t.Errorf("%s is %d bytes (%v), want %d", text, got, err, want)
		}
	}
}

func TestBadTextNamesItsFault(t *testing.T) {
	var span Time
	var milli Milli
	var bytes Bytes
	for _, test := range []struct {
		read  func([]byte) error
		fault string
		texts []string
	}{
		{span.UnmarshalText, "not a duration", []string{"", "h", "2 hours", "1h30", "NaN", "1h-5m"}},
		{span.UnmarshalText, "negative", []string{"-1", "-2h"}},
		{span.UnmarshalText, "over the limit", []string{"101y", "Inf", "1e300"}},
		{milli.UnmarshalText, "not a quantity", []string{"", "m", "-", "+", ".", "two", "NaN", "1,5"}},
		{milli.UnmarshalText, "negative", []string{"-1", "-500m"}},
		{milli.UnmarshalText, "over the limit", []string{"1e9", "1e999999999", "1e4294967297", "9Ei"}},
		{bytes.UnmarshalText, "not a quantity", []string{"64GB", "64 Gi", "Gi"}},
		{bytes.UnmarshalText, "thousandths of a byte", []string{"512m"}},
	} {
		for _, text := range test.texts {
			if err := test.read([]byte(text)); err == nil || !strings.Contains(err.Error(), test.fault) {
				t.Errorf("%q gave %v, want %q", text, err, test.fault)
			}
		}
	}
}
