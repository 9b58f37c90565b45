package reports

import (
	"strings"
	"testing"
	"unicode"

	"github.com/rackcast/rackcast/scenarios/study"
)

func TestAVerificationSaysWhatItDidNotCheck(t *testing.T) {
	awkward := study.Decision{Command: "admit", Job: study.Job{ID: awkwardNames[5], Team: awkwardNames[5]}, Node: awkwardNames[5], Terms: awkwardNames[5]}
	for want, change := range map[string]func(*study.Verification){
		"Of 90 decisions, 100% are identical": func(*study.Verification) {},
		"kube is not verified: it ran upstream on both sides, because of affinity": func(v *study.Verification) {
			v.Roles = []study.Role{{Name: "kube", Because: "of affinity"}}
		},
		"Little was checked: the stretch ended while the starting state was being rebuilt, after 40 of its 700 jobs, and before any that was waiting": func(v *study.Verification) {
			v.Stretch.Rebuilt = 40
		},
		"no figure is compared. The count includes its first 7 decisions": func(v *study.Verification) { v.Figures, v.Decisions.Partial = nil, 7 },
		"nothing was verified": func(v *study.Verification) { v.Verdict = study.Inconclusive },
		"the same 90 decisions, but in another order": func(v *study.Verification) {
			v.Verdict, v.First = study.Different, &study.Difference{Number: 1, Fast: []study.Decision{awkward}}
		},
		"Over 99.9% of decisions are identical": func(v *study.Verification) {
			v.Verdict, v.Decisions = study.Different, study.Agreement{Fast: 1e6, Upstream: 1e6, Identical: 1e6 - 1, Share: new(0.999999)}
		},
	} {
		v := &study.Verification{
			Verdict: study.Identical, Stretch: study.Stretch{From: day, Span: hour, Running: 500, Waiting: 200, Rebuilt: 700},
			Decisions: study.Agreement{Fast: 90, Upstream: 90, Identical: 90, Share: new(1.0)}, Figures: []study.Figure{{Name: "goodput", Fast: new(0.5)}},
		}
		change(v)
		var screen strings.Builder
		if err := Verification(&screen, v); err != nil {
			t.Fatal(err)
		}
		text := strings.Join(strings.Fields(screen.String()), " ")
		if !strings.Contains(text, want) || strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q is not in, or a control character is:\n%q", want, text)
		}
	}
}
