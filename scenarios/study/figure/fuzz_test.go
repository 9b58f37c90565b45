package figure

import (
	"math"
	"testing"
)

func FuzzParseRequirement(f *testing.F) {
	for _, seed := range []string{"wait_s.p95<=4h", "teams.*.wait_s.mean < 30m", "goodput≥80%", "cost.total<=$1,000", "jobs.failed=0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRequirement(text)
		if err != nil {
			return
		}
		back, err := ParseRequirement(r.String())
		if err != nil || math.IsInf(float64(r.Limit), 0) || back.Path != r.Path || back.Relation != r.Relation || back.Limit != r.Limit {
			t.Errorf("%q is %+v, and reads back as %+v, %v", text, r, back, err)
		}
	})
}
