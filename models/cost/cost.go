// Package cost prices node-hours and shows them back to teams as the OpenCost
// specification does: workload cost is what pods held, and idle cost is the rest.
// It leaves out storage, transfer and cluster management fees.
package cost

import (
	"fmt"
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

// Only the ratios of these prices per hour matter: they split a node's price among its parts.
const (
	gpuWeight  = 0.95
	coreWeight = 0.031611
	gibWeight  = 0.004237
	// WeightsSource credits them.
	WeightsSource = "OpenCost's default prices (opencost/opencost at 5f65333, configs/default.json)"
)

// Weights words the ratios in which a node's price is split.
func Weights() string {
	return fmt.Sprintf("a GPU, a core and a GiB weigh %v, %v and %v", gpuWeight, coreWeight, gibWeight)
}

// Node is a machine with a price per hour, which may be Unknown.
type Node struct {
	GPUs, Cores, GiB float64
	Price            units.USD
}

// OfGPUs returns the cost of some GPU-hours. A node's whole price spreads evenly over its GPUs.
func (n Node) OfGPUs(gpuHours float64) units.USD { return n.part(gpuHours, n.GPUs) }

// OfCPU returns the cost of what pods without GPUs held, by the weights of the node's parts.
func (n Node) OfCPU(coreHours, gibHours float64) units.USD {
	return n.part(coreHours*coreWeight+gibHours*gibWeight, n.GPUs*gpuWeight+n.Cores*coreWeight+n.GiB*gibWeight)
}

func (n Node) part(hours, whole float64) units.USD {
	if whole == 0 {
		return 0 * n.Price
	}
	return n.Price * units.USD(hours/whole)
}

// IdleShare returns a team's part of the idle cost, in proportion to its part of the workload cost.
// If nothing ran, no team carries any.
func IdleShare(team, workload, idle units.USD) units.USD {
	if workload == 0 {
		return 0 * idle
	}
	return idle * team / workload
}
