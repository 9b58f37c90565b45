package sim_test

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// The kinds of simtest.CutOnDemand.
const (
	oneG, twoG, threeG, fourG = 0, 2, 3, 4
)

func onDemand(nodes, gpus int) *simtest.Case {
	pool := simtest.Pool(nodes, gpus)
	simtest.CutOnDemand(&pool, 0)
	return simtest.New(pool)
}

func slicesOf(c *simtest.Case, kind int, count int64) *sim.PodShape {
	return c.Pod(simtest.Slices(&c.Fleet.Pools[0], kind, count))
}

// scripted acts once.
type scripted func(sim.SchedulerControls)

func (scripted) Watches() sim.ChangeKind         { return 0 }
func (scripted) Notice(*sim.Cluster, sim.Change) {}
func (s scripted) Act(c sim.SchedulerControls)   { s(c) }

// From NVIDIA/k8s-dra-driver-gpu#933.
func TestFourFreeComputeSlicesHoldNeitherA3gNorA4g(t *testing.T) {
	c := onDemand(1, 1)
	c.Horizon, c.Drain = units.Hour, new(units.Time(0))
	for _, kind := range []int{oneG, oneG, oneG, fourG} {
		c.Add(0, units.Day, c.Shapes.Job(0, sim.PodSet{Pod: slicesOf(c, kind, 1), Count: 1}))
	}
	c.Scheduler = scripted(func(controls sim.SchedulerControls) {
		for slot, position := range []int{0, 1, 5} {
			controls.CreatePods(controls.Job(slot))
			place := slices.IndexFunc(c.Fleet.Pools[0].Division.Places, func(p sim.Place) bool { return p.Cells == 1<<position })
			controls.Bind(controls.Job(slot).Pods[0], sim.NodeID{}, sim.Device(place))
		}
		for kind, want := range map[int]int{oneG: 4, twoG: 1, threeG: 0, fourG: 0} {
			if got := controls.Space().Copies(sim.NodeID{}, slicesOf(c, kind, 1), 9); got != want {
				t.Errorf("room for %d of kind %d, want %d", got, kind, want)
			}
		}
	})
	hours := c.Run(t).Ledger[sim.InWindow][0].GPUHours
	if c.Records[3].Wait[sim.Fragmentation] != units.Hour || units.Milli(hours[sim.Fragmented]*1000+0.5) != 4*142 || hours[sim.Idle] != 0 {
		t.Errorf("the 4g waits %v, and the ledger is %v", c.Records[3].Wait, hours)
	}
}

// NVIDIA's MIG guide shows an A100 placing them at 6, 4 and 0.
func TestInstancesGoWhereTheDriverPutsThem(t *testing.T) {
	c := onDemand(1, 2)
	d := c.Fleet.Pools[0].Division
	used := d.NewCells()
	for _, step := range [][2]int{{oneG, 6}, {twoG, 4}, {fourG, 0}} {
		places, _ := d.Choose(nil, used, &slicesOf(c, step[0], 1).Request)
		if d.Flip(used, places); bits.TrailingZeros64(d.Places[places[0]].Cells) != step[1] || used[0] != 0 {
			t.Errorf("kind %d is at %+v, want %d of the last device", step[0], d.Places[places[0]], step[1])
		}
	}
}

// auditor holds the space to a count of the cells of each node's pods.
type auditor struct {
	*testing.T
	shapes []*sim.PodShape
}

func (auditor) Watches() sim.ChangeKind { return sim.PodBound | sim.PodGone }
func (auditor) Act(sim.EffectControls)  {}

func (a auditor) Notice(c *sim.Cluster, change sim.Change) {
	d := c.Fleet().Pools[0].Division
	used := d.NewCells()
	for pod := range c.Node(change.Node).Pods() {
		var held units.Milli
		for i, number := range pod.Places {
			place := d.Places[number]
			if place.Cells&used[place.Device] != 0 || pod.Devices[i] != place.Device {
				a.Fatalf("job %d has %+v of device %d, where %b are in use", pod.Job.Index, place, pod.Devices[i], used)
			}
			used[place.Device], held = used[place.Device]|place.Cells, held+d.Share(number)
		}
		if held != pod.Shape.Request.GPU {
			a.Fatalf("job %d holds %v for %v", pod.Job.Index, held, pod.Shape.Request)
		}
	}
	for _, shape := range a.shapes {
		var free units.Milli
		for number, place := range d.Places {
			isOwn := place.Kind == sim.WholeDevice && shape.Request.Sliced == 0 || place.Kind != sim.WholeDevice && shape.Request.Amount(place.Kind) > 0
			if isOwn && place.Cells&used[place.Device] == 0 {
				free += d.Share(sim.Device(number))
			}
		}
		if got, want := c.Space().Copies(change.Node, shape, 99), int(free/shape.Request.GPU); got != want || c.Space().Free(change.Node).GPU < free {
			a.Fatalf("with %b in use there is room for %d of %v, want %d", used, got, shape.Request, want)
		}
	}
}

func TestRandomSlicesNeverOverlapAndAllRun(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := onDemand(1+rng.IntN(3), 1+rng.IntN(3))
		shapes := []*sim.PodShape{c.Pod(sim.Resources{GPU: units.Whole})}
		for kind := range c.Fleet.Pools[0].Division.Kinds {
			shapes = append(shapes, slicesOf(c, kind, 1), slicesOf(c, kind, 1+rng.Int64N(3)))
		}
		for i := range 80 {
			c.Add(units.Time(i)*units.Minute, units.Time(rng.IntN(30))*units.Minute, c.Shapes.Job(0, sim.PodSet{Pod: shapes[rng.IntN(len(shapes))], Count: 1 + rng.IntN(5)/3}))
		}
		c.Effects = []sim.Effect{auditor{t, shapes}}
		c.Scheduler = &simtest.InOrder{}
		c.Run(t)
		for _, record := range c.Records {
			if record.Outcome != sim.Completed && record.Shape != nil {
				t.Fatalf("seed %d: job %d is %v", seed, record.Index, record.Outcome)
			}
		}
	}
}
