package reports

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/study/plan"
)

// sizeOf returns the pool whose size a varied path sets, and whether that is the most it may grow to.
func sizeOf(path string) (pool string, isMax, isSize bool) {
	rest, inFleet := strings.CutPrefix(path, "fleet.")
	pool, isNodes := strings.CutSuffix(rest, ".nodes")
	if !isNodes {
		pool, isMax = strings.CutSuffix(rest, ".max")
	}
	if _, err := strconv.Atoi(pool); err == nil {
		pool = "pool-" + pool
	}
	return named(pool), isMax, inFleet && (isNodes || isMax)
}

// axisNoun names what an axis varies: "reserved nodes", "most spot nodes", "scheduler".
func (p purchase) axisNoun(axis int) string {
	if pool, isMax, isSize := sizeOf(p.Design.Axes[axis].Path); isSize {
		return when(isMax, "most ") + pool + " nodes"
	}
	return named(strings.NewReplacer("policy.", "", ".", " ", "_", " ").Replace(p.Design.ShortPath(axis)))
}

func (p purchase) axisTitle(axis int) string {
	first, size := utf8.DecodeRuneInString(p.axisNoun(axis))
	return string(unicode.ToUpper(first)) + p.axisNoun(axis)[size:]
}

// choiceWords gives a fleet's value on an axis: "5 reserved nodes", "up to 40 spot nodes", "the scheduler set to fifo".
func (p purchase) choiceWords(f *plan.Fleet, axis int) string {
	path := p.Design.Axes[axis].Path
	pool, isMax, isSize := sizeOf(path)
	nodes, err := strconv.Atoi(string(f.Values[path]))
	switch {
	case !isSize || err != nil:
		return "the " + p.axisNoun(axis) + " set to " + variantName(string(f.Values[path]))
	case nodes == 0:
		return "no " + pool + " nodes" + when(isMax, " to add")
	}
	return when(isMax, "up to ") + human.Plural(nodes, pool+" node")
}

// fleetWords names a fleet by the choices that make it.
func (p purchase) fleetWords(f *plan.Fleet) string {
	var choices []string
	for i, axis := range p.Design.Axes {
		if len(axis.Choices) > 1 || p.Fleets == 1 {
			choices = append(choices, p.choiceWords(f, i))
		}
	}
	return human.List(choices)
}
