package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

// A scenario is loaded with the policies that it may name. cli.Policies has all that are built in.
func ExampleLoad() {
	table := policies.Table{Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO}, Placements: classic.Placements()}
	scenario, err := scenarios.Load(context.Background(), scenarios.Source{
		Path:      "example.yaml",
		Text:      []byte("horizon: 7d\nfleet: [{name: h100, nodes: 4, gpu: H100, price: 32}]\nworkload: [{generate: {}}]"),
		Overrides: []string{"fleet.h100.nodes=10"},
	}, table)
	if err != nil {
		log.Fatal(err)
	}
	result, err := scenario.Run(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f GPU-hours for $%.0f\n", result.Summary.GPUHours.Capacity, float64(*result.Summary.Cost.Total))
	// Output: 13440 GPU-hours for $53760
}
