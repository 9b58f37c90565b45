package simtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/sim"
)

// Decisions plays the case and returns what its policies decided.
func (c *Case) Decisions(t testing.TB) (decisions []sim.Decision) {
	t.Helper()
	c.Decided = func(decision sim.Decision) { decisions = append(decisions, decision) }
	c.Run(t)
	return decisions
}

// Difference shows where two runs part, after the last decisions that they share. It is empty if they never do.
func Difference(fast, upstream []sim.Decision) string {
	const before, after = 12, 4
	same := 0
	for same < len(fast) && same < len(upstream) && fast[same] == upstream[same] {
		same++
	}
	if same == len(fast) && same == len(upstream) {
		return ""
	}
	var text strings.Builder
	list := func(engine string, decisions []sim.Decision) {
		for _, decision := range decisions {
			fmt.Fprintf(&text, "\n%-8s %+v", engine, decision)
		}
	}
	fmt.Fprintf(&text, "the engines part at decision %d:", same)
	list("both", fast[max(0, same-before):same])
	list("fast", fast[same:min(len(fast), same+after)])
	list("upstream", upstream[same:min(len(upstream), same+after)])
	return text.String()
}
