package human

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Count(82247), "82,247"}, {Plural(1, "job"), "1 job"}, {Plural(0, "job"), "0 jobs"},
		{Fixed(978078.466, 2), "978,078.47"}, {Fixed(-1234, 0), "-1,234"}, {Fixed(-0.001, 1), "0.0"},
		{Number(0), "0"}, {Number(0.00834), "0.0083"}, {Number(12.54), "12.5"}, {Number(99.96), "100"}, {Number(1e12), "1,000,000,000,000"},
		{Number(1e-9), "<0.000001"}, {Compact(9999), "9,999"}, {Compact(999_600), "1M"}, {Compact(1_254_000), "1.25M"}, {Compact(20_000), "20k"},
		{Dollars(0), "$0"}, {Dollars(0.004), "<$0.01"}, {Dollars(2.5), "$2.50"}, {Dollars(999.999), "$1,000"}, {Dollars(-3), "-$3.00"},
		{CompactDollars(383_040), "$383k"}, {CompactDollars(12), "$12.00"},
		{Share(0), "0%"}, {Share(0.0001), "<0.1%"}, {Share(0.024), "2.4%"}, {Share(0.314), "31%"}, {Share(0.996), "99.6%"},
		{Share(0.99999), ">99.9%"}, {Share(1), "100%"}, {FineShare(0.5), "50.0%"},
		{Duration(0), "0 s"}, {Duration(0.01), "<0.1 s"}, {Duration(42.4), "42 s"}, {Duration(150), "2.5 min"}, {Duration(86400), "24 h"},
		{Duration(4.1 * 86400), "4.1 days"}, {Duration(3e9), "95.1 years"},
		{Optional(nil, Duration), None}, {Optional(new(0.0), Duration), "0 s"},
		{List([]string{"a"}), "a"}, {List([]string{"a", "b", "c"}), "a, b and c"},
		{Text("a\x1b[2J\n\u009b\u202e\xff研"), `a\x1b[2J\n\u009b\u202e` + "\ufffd研"},
		{Clip("research-vision-prod", 13), "research…prod"}, {Clip("\u2e3b\u2e3b\u2e3b", 6), "…\u2e3b"}, {Clip("研究チーム", 10), "研究チーム"},
		{strings.Join(Wrap("one two three fourteen", 7), "|"), "one two|three|fourtee|n"},
		{Columns("lr", [][]string{{"研究", "1"}, {"a\t", "200"}}), "研究    1\na\\t   200\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestClipAndWrapKeepToTheirWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", " ", "研", "e\u0301", "👩‍🔬", "\x1b"}
	for range 2000 {
		var text string
		for range random.IntN(40) {
			text += pieces[random.IntN(len(pieces))]
		}
		columns := 2 + random.IntN(30)
		lines := Wrap(text, columns)
		if strings.ReplaceAll(strings.Join(lines, ""), " ", "") != strings.ReplaceAll(Text(text), " ", "") {
			t.Fatalf("wrapping %q gave %q", text, lines)
		}
		for _, line := range append(lines, Clip(text, columns)) {
			if uniseg.StringWidth(line) > columns {
				t.Fatalf("%q, from %q, is wider than %d", line, text, columns)
			}
		}
	}
}
