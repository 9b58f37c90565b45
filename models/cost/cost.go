// Package cost prices node-hours and shows them back to teams as the OpenCost
// specification does: workload cost is what pods held, and idle cost is the rest.
// It leaves out storage, transfer and cluster management fees.
package cost

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

// Unknown is the price of a node that has none. It is NaN, so that every sum it enters is unknown too.
var Unknown = units.USD(math.NaN())

// Known returns an amount, or nil if it is unknown.
func Known(amount units.USD) *units.USD {
	if math.IsNaN(float64(amount)) {
		return nil
	}
	return &amount
}

// Only the ratio of these matters: it splits the price of a node without GPUs between its CPU and memory.
const (
	corePrice = 0.031611 // Per core-hour.
	gibPrice  = 0.004237 // Per GiB-hour.
	// CoreToGiB is how many GiB of memory cost as much as one core.
	CoreToGiB = corePrice / gibPrice
	// CoreToGiBSource credits that ratio.
	CoreToGiBSource = "OpenCost's default prices (opencost/opencost at 5f65333, configs/default.json)"
)

// Amounts is what a node has or, as hours of each, what was used.
type Amounts struct {
	GPUs, Cores, GiB float64
}

// Node is a machine with a price per hour, which may be Unknown.
type Node struct {
	Size  Amounts
	Price units.USD
}

// Of returns the cost of some use of such nodes. A node's price spreads evenly over its GPUs,
// so CPU and memory are charged for only on a node that has none.
func (n Node) Of(hours Amounts) units.USD {
	used, whole := hours.GPUs, n.Size.GPUs
	if whole == 0 {
		used, whole = hours.Cores*CoreToGiB+hours.GiB, n.Size.Cores*CoreToGiB+n.Size.GiB
	}
	if whole == 0 {
		return 0 * n.Price
	}
	return n.Price * units.USD(used/whole)
}

// IdleShare returns a team's part of the idle cost, in proportion to its part of the workload cost.
// If nothing ran, no team carries any.
func IdleShare(team, workload, idle units.USD) units.USD {
	if workload == 0 {
		return 0 * idle
	}
	return idle * team / workload
}
