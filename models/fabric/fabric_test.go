package fabric_test

import (
	"math"
	"testing"

	"github.com/rackcast/rackcast/models/fabric"
	"github.com/rackcast/rackcast/models/units"
)

// The figures are from stas00/ml-engineering and the floors of Azure/azurehpc-health-checks.
func TestBusBandwidthIsWithinAFifthOfTheMeasured(t *testing.T) {
	node := func(wiring fabric.Wiring, link units.Bandwidth, reduces bool) fabric.Node {
		return fabric.Node{GPUs: 8, Wiring: wiring, Link: link * units.GBs, Host: 31 * units.GBs, Reduces: reduces, Network: 3200 * units.Gbits * fabric.NetworkEfficiency}
	}
	const large = 16 * units.GiB
	h200 := node(fabric.Switch, 450, true)
	for _, test := range []struct {
		name     string
		node     fabric.Node
		gpus     int
		message  units.Bytes
		measured float64
	}{
		{"A100", node(fabric.Switch, 300, false), 8, large, 235},
		{"A100's floor", node(fabric.Switch, 300, false), 8, large, 228},
		{"H200 by ring", node(fabric.Switch, 450, false), 8, large, 368},
		{"H200", h200, 8, large, 482},
		{"H100's floor", h200, 8, large, 460},
		{"H200 at 1 MiB", h200, 8, units.MiB, 40},
		{"H200 at 16 MiB", h200, 8, 16 * units.MiB, 220},
		{"H200 at 256 MiB", h200, 8, 256 * units.MiB, 436},
		{"H200 at 1 GiB", h200, 8, units.GiB, 464},
		{"B200 by ring", node(fabric.Switch, 900, false), 8, large, 682},
		{"B200", node(fabric.Switch, 900, true), 8, large, 838},
		{"four B200 nodes over EFA", node(fabric.Switch, 900, true), 32, large, 382},
		{"V100's floor", node(fabric.CubeMesh, 150, false), 8, large, 110},
		{"MI300X's floor", node(fabric.FullMesh, 448, false), 8, large, 314},
		{"a bridged pair's floor", node(fabric.Pairs, 300, false), 2, large, 193},
		{"two pairs' floor", node(fabric.Pairs, 300, false), 4, large, 25},
	} {
		reduce := test.node.Packed(test.gpus)
		bus := float64(test.message) / reduce.Seconds(test.message) * 2 * float64(test.gpus-1) / float64(test.gpus) / 1e9
		if math.Abs(bus/test.measured-1) > 0.2 {
			t.Errorf("%s: %.0f GB/s, measured %.0f", test.name, bus, test.measured)
		}
	}
}

func TestTheCubeMeshHasBetterAndWorseSets(t *testing.T) {
	node := fabric.Node{GPUs: 8, Wiring: fabric.CubeMesh, Link: 150 * units.GBs, Host: 16 * units.GBs}
	for set, rate := range map[fabric.Set]units.Bandwidth{0b1001: 50, 0b0011: 25, 0b100001: 16} {
		if got := node.Bus(2, set); math.Abs(float64(got/fabric.LinkEfficiency/units.GBs-rate)) > 1e-9 {
			t.Errorf("%08b has %v, want %v GB/s before efficiency", set, got, float64(rate))
		}
	}
	if sets := node.BestSets(); len(sets[2]) != 28 || sets[4][0] != 0b1111 {
		t.Errorf("there are %d pairs, and the best four are %08b", len(sets[2]), sets[4][0])
	}
}
