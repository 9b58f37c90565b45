package sim_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// script is a scheduler made of a function, which acts after every change.
type script func(sim.SchedulerControls)

func (script) Watches() sim.ChangeKind         { return ^sim.ChangeKind(0) }
func (script) Notice(*sim.Cluster, sim.Change) {}
func (s script) Act(c sim.SchedulerControls)   { s(c) }

func emptyDraft(t *testing.T, c *simtest.Case) (draft *sim.Draft) {
	c.Jobs, c.Scheduler = nil, script(func(c sim.SchedulerControls) { draft = c.Space().Draft() })
	c.Run(t)
	return draft
}

func TestSpaceMatchesAScanOfEveryNode(t *testing.T) {
	pickers := map[simtest.Preference]sim.Picker{
		simtest.FirstFit: (*sim.Space).First, simtest.BestFit: (*sim.Space).Fullest, simtest.Spread: (*sim.Space).Emptiest,
	}
	fitted, refused := 0, 0
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		mostNodes := []int{3, 10, 150}[seed%3] // The last spans several words of the index.
		c := simtest.Random(rng, mostNodes, 0)
		shapes := make([]*sim.JobShape, 12)
		for i := range shapes {
			shapes[i] = c.RandomShape(rng, min(mostNodes, 12))
		}
		draft, twin := emptyDraft(t, c), simtest.NewNaive(c.Fleet)
		var placed []simtest.Placed
		for step := range 600 {
			shape, prefer := shapes[rng.IntN(len(shapes))], simtest.Preference(rng.IntN(3)-1)
			want, fits := twin.Plan(shape, prefer, nil)
			slots, planned := draft.Plan(nil, shape, pickers[prefer])
			if planned != fits || draft.Fits(shape) != fits {
				t.Fatalf("seed %d, step %d: planned %v and fits %v, want %v", seed, step, planned, draft.Fits(shape), fits)
			}
			for i, pod := range want {
				node := twin[pod.Node].ID
				if devices := draft.AppendDevices(nil, node, pod.Pod); slots[i].Node != node || !slices.Equal(devices, pod.Devices) {
					t.Fatalf("seed %d, step %d: pod %d on %v %v, want %v %v", seed, step, i, slots[i].Node, devices, node, pod.Devices)
				}
				draft.Take(node, pod.Pod, pod.Devices)
				twin.Take(pod)
				placed = append(placed, pod)
			}
			if fits {
				fitted++
				continue
			}
			refused++
			for range min(len(placed), rng.IntN(4)) {
				i := rng.IntN(len(placed))
				draft.Give(twin[placed[i].Node].ID, placed[i].Pod, placed[i].Devices)
				twin.Give(placed[i])
				placed = slices.Delete(placed, i, i+1)
			}
			if step%100 == 99 {
				draft = draft.Draft()
			}
		}
	}
	if fitted < 3000 || refused < 3000 {
		t.Errorf("only %d jobs fitted and %d were refused: the test has gone easy", fitted, refused)
	}
}
