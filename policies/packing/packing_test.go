package packing

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// The twin of each placement is a new one for every pod, which has nothing remembered.
func TestWhatIsRememberedChangesNoChoice(t *testing.T) {
	for name, newPlacement := range map[string]func(*sim.Fleet, []sim.Demand) sim.Placement{"fgd": FGD, "least-waste": LeastWaste, "least-left": LeastLeft, "topology": Topology} {
		for seed := range uint64(30) {
			c := simtest.Random(rand.New(rand.NewPCG(seed, 0)), 12, 120)
			c.Fleet.Pools[0].Domains = []sim.Domain{{Label: "rack", Nodes: 3}}
			demands := sim.DemandOf(c)
			placement, picks := newPlacement(c.Fleet, demands), 0
			checked := func(space *sim.Space, pod *sim.PodShape, accept sim.Filter) (sim.NodeID, bool) {
				node, found := placement.Pick(space, pod, accept)
				want, _ := newPlacement(c.Fleet, demands).Pick(space, pod, accept)
				if _, possible := space.First(pod, accept); found != possible || found && node != want {
					t.Fatalf("%s, seed %d, pod %d: got %v, %t; want %v, %t", name, seed, picks, node, found, want, possible)
				}
				picks++
				return node, found
			}
			c.Scheduler, c.Share = []func(sim.Picker) sim.Scheduler{classic.FIFO, classic.Backfill}[seed%2](checked), placement.Share
			if report := c.Run(t); report.Ending != sim.Finished {
				t.Errorf("%s, seed %d: the run ended as %v", name, seed, report.Ending)
			}
		}
	}
}

func TestAShareGoesWhereItLeavesRoomForTheOthers(t *testing.T) {
	c := simtest.New(simtest.Pool(1, 2))
	// Beside the first, the second would leave 0.1, and only one of the last two would fit.
	for _, gpus := range []float64{0.6, 0.3, 0.4, 0.7} {
		c.Add(0, units.Hour, c.Gang(1, gpus))
	}
	placement := LeastWaste(c.Fleet, sim.DemandOf(c))
	c.Scheduler, c.Share = classic.FIFO(placement.Pick), placement.Share
	if c.Run(t); c.Records[3].Start != 0 {
		t.Error("the last job waited")
	}
}

func TestAGangTakesTheTightestDomainThatHoldsIt(t *testing.T) {
	pool := simtest.Pool(16, 8)
	pool.Domains = []sim.Domain{{Label: "block", Nodes: 8}, {Label: "rack", Nodes: 4}}
	c := simtest.New(pool)
	for _, pods := range []int{3, 2, 6, 2, 3} {
		c.Add(0, units.Hour, c.Gang(pods, 8))
	}
	c.Scheduler = classic.FIFO(Topology(c.Fleet, nil).Pick)
	nodes := make([][]int32, len(c.Jobs))
	for _, d := range c.Decisions(t) {
		if d.Command == sim.Binds {
			nodes[d.Job] = append(nodes[d.Job], d.Node.Number)
		}
	}
	if want := [][]int32{{0, 1, 2}, {4, 5}, {8, 9, 10, 11, 12, 13}, {6, 7}, {14, 15, 3}}; !slices.EqualFunc(nodes, want, slices.Equal) {
		t.Errorf("got %v, want %v", nodes, want)
	}
}
