package reports

import (
	"fmt"
	"io"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/study/explain"
)

// Stay writes why a node was kept, as plain text.
func Stay(w io.Writer, stay *explain.Stay) error {
	const mostReasons = 12
	if stay.Nodes == 0 {
		return writeParagraphs(w, hanging("", fmt.Sprintf("Node %s was never launched.", stay.Node)))
	}
	lead := fmt.Sprintf("Node %s was in the fleet for %s%s. This is why it was kept.", stay.Node, spanWords(stay.Present),
		when(stay.Nodes > 1, ", over "+human.Count(stay.Nodes)+" launches"))
	var reasons string
	for _, keep := range stay.Reasons[:min(len(stay.Reasons), mostReasons)] {
		first := story{&explain.Life{Origin: stay.Origin}}.clock(keep.First)
		reasons += hanging("- ", fmt.Sprintf("For %s, first at %s: %s%s.", spanWords(keep.Duration), first, when(keep.Job != "", "in job "+named(keep.Job)+", "), human.Text(keep.Because)))
	}
	if more := len(stay.Reasons) - mostReasons; more > 0 {
		reasons += fmt.Sprintf("and %s, which --json lists\n", human.Plural(more, "shorter reason"))
	}
	return writeParagraphs(w, hanging("", lead)+RoleLines(stay.Policy), reasons)
}
