package volcano

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

// Period is the time from one cycle to the next.
const Period = units.Second

// SampleSize returns how many feasible nodes a search of a fleet stops at, under the scheduler's default flags.
func SampleSize(nodes int) int {
	const fewest, leastPercent, mostPercent, nodesPerPercent = 100, 5, 50, 125
	return min(nodes, max(fewest, nodes*max(leastPercent, mostPercent-nodes/nodesPerPercent)/100))
}

// ScoreSteps is how many steps a point of binpack's score is rounded to. Upstream sums its terms in map order.
const ScoreSteps = 1 << 20

// Denoise rounds what a queue deserves to 40 bits, or to what it asks for if they agree that far.
// Upstream sums floats in map order, and then compares the result exactly.
func Denoise(deserved, asked float64) float64 {
	round := func(x float64) float64 {
		const dropped = 53 - 40
		return math.Float64frombits((math.Float64bits(x) + 1<<(dropped-1)) >> dropped << dropped)
	}
	if rounded := round(deserved); rounded != round(asked) {
		return rounded
	}
	return asked
}
