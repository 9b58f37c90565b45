package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim/results"
)

// hostFactor is a node's power over that of its GPUs.
const (
	hostFactor       = 10.2 / 5.6
	hostFactorSource = "assumption: as in a DGX H100, which draws up to 10.2 kW with 5.6 kW of GPUs"
)

// Bill is what a fleet costs for a month.
type Bill struct {
	// Sunk is the cost of the owned and reserved nodes in the scenario as written. It is paid whatever the plan.
	Sunk units.USD `json:"sunk"`
	// New is that of all other nodes. It is what a plan minimises.
	New   units.USD `json:"new_spending"`
	Total units.USD `json:"total"`
}

// Line is one pool of a fleet, against the scenario as written.
type Line struct {
	Pool     string    `json:"pool"`
	GPU      string    `json:"gpu,omitempty"`
	GPUs     int       `json:"gpus_per_node"`
	Capacity string    `json:"capacity"`
	Price    units.USD `json:"price_per_node_hour"`
	Today    int       `json:"nodes_today"`
	Nodes    int       `json:"nodes"`
	// Max is zero unless an autoscaler may add nodes. Metered says that its cost is the mean of its runs' bills.
	Max     int  `json:"max,omitempty"`
	Metered bool `json:"metered,omitempty"`
	// SunkNodes are paid for already, even if they are more than Nodes.
	SunkNodes int  `json:"sunk_nodes"`
	Monthly   Bill `json:"monthly"`

	sunkPrice, billed units.USD
	nodeKW            float64
}

func (l *Line) newSpending(nodes int) units.USD {
	if l.Metered {
		return max(0, l.billed-l.sunkPrice*units.USD(cost.HoursPerMonth*l.SunkNodes))
	}
	return l.Price * units.USD(cost.HoursPerMonth*max(0, nodes-l.SunkNodes))
}

func billOf(sunk, spending units.USD) Bill {
	tidy := func(amount units.USD) units.USD { return units.USD(rounded(float64(amount))) }
	return Bill{tidy(sunk), tidy(spending), tidy(sunk + spending)}
}

// settle fills in each line's bill, and returns their sum.
func settle(lines []Line) Bill {
	var sunk, spending units.USD
	for i := range lines {
		l := &lines[i]
		l.Monthly = billOf(l.sunkPrice*units.USD(cost.HoursPerMonth*l.SunkNodes), l.newSpending(l.Nodes))
		sunk, spending = sunk+l.Monthly.Sunk, spending+l.Monthly.New
	}
	return billOf(sunk, spending)
}

// linesOf returns a line for each pool of a fleet, and then for each of today's that it no longer has.
func linesOf(pools, today []results.Pool) (lines []Line, err error) {
	priceOf := func(pool results.Pool) units.USD {
		if pool.Price == nil && pool.Nodes+pool.Max > 0 && err == nil {
			err = problem.Problem{Field: "fleet." + pool.Name + ".price", Message: fmt.Sprintf(
				"is not given, and a plan cannot take it for zero; state the cost of a node-hour, as in --set fleet.%s.price=12.50", pool.Name)}
		}
		return *cmp.Or(pool.Price, new(units.USD))
	}
	lineOf := func(pool results.Pool) Line {
		return Line{Pool: pool.Name, GPU: pool.GPU, GPUs: pool.GPUs, Capacity: pool.Capacity, Nodes: pool.Nodes, Price: priceOf(pool)}
	}
	for _, pool := range pools {
		lines = append(lines, lineOf(pool))
	}
	for _, pool := range today {
		if pool.Nodes == 0 {
			continue
		}
		at := slices.IndexFunc(lines, func(l Line) bool {
			return l.Pool == pool.Name && l.GPU == pool.GPU && l.GPUs == pool.GPUs && l.Capacity == pool.Capacity
		})
		if at < 0 {
			at, lines = len(lines), append(lines, lineOf(pool))
			lines[at].Nodes = 0
		}
		if lines[at].Today = pool.Nodes; pool.Committed() {
			lines[at].SunkNodes, lines[at].sunkPrice = pool.Nodes, priceOf(pool)
		}
	}
	return lines, err
}

// powerOf returns what one node of a pool may draw, and where that figure is from.
func (q *Question) powerOf(pool results.Pool, sketch *scenarios.Sketch) (kW float64, _ []results.Assumption, err error) {
	subject := "Power of a node in pool " + pool.Name
	if kW, given := q.NodeKW[pool.Name]; given {
		return kW, []results.Assumption{{Subject: subject, Value: fmt.Sprint(kW, " kW"), Source: "given"}}, nil
	}
	accelerator, err := sketch.Catalog.Lookup(pool.GPU)
	if err != nil || accelerator.TDPWatts == nil {
		return 0, nil, problem.Problem{Field: "--power", Message: fmt.Sprintf(
			"the power of the nodes of pool %s is not known; state it, as in --node-power %[1]s=1.5kW", pool.Name)}
	}
	return float64(pool.GPUs) * *accelerator.TDPWatts * hostFactor / 1000, []results.Assumption{
		{Subject: "Power limit of one " + accelerator.Name, Value: fmt.Sprint(*accelerator.TDPWatts, " W"), Source: accelerator.Source},
		{Subject: "Power of a node, over that of its GPUs", Value: fmt.Sprintf("%.2f times, without cooling", hostFactor), Source: hostFactorSource},
	}, nil
}
