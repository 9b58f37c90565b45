package system_test

import (
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kube/kubetest"
	"github.com/rackcast/rackcast/policies/kube/system"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

const (
	second = units.Second
	minute = units.Minute
	hour   = units.Hour
	never  = units.Unknown
)

// cluster is a scenario written by hand, in which CPU and memory go with GPUs.
type cluster struct {
	kubetest.Scenario
	template *manifests.Template
}

func inProportion(gpus int) sim.Resources {
	return sim.Resources{GPU: units.Milli(gpus) * units.Whole, CPU: units.Milli(8*gpus) * units.Whole, Memory: units.Bytes(32*gpus) * units.GiB}
}

// newCluster has a node of each number of GPUs, in a pool of its own.
func newCluster(gpus ...int) *cluster {
	var pools []sim.Pool
	for i, count := range gpus {
		pools = append(pools, sim.Pool{Name: "n" + strconv.Itoa(i), Nodes: 1, Node: inProportion(count), GPUResource: kubetest.GPU})
	}
	return &cluster{kubetest.Scenario{Case: simtest.New(pools...)}, &manifests.Template{GPUResource: kubetest.GPU}}
}

// job adds one that runs for an hour.
func (c *cluster) job(submit units.Time, pods, gpus int) *simtest.Job {
	pod := c.Shapes.Pod(inProportion(gpus), c.template.Pools(c.Fleet), c.template)
	return c.Add(submit, hour, c.Shapes.Job(0, sim.PodSet{Pod: pod, Count: pods}))
}

func (c *cluster) expectStarts(t *testing.T, want ...units.Time) {
	t.Helper()
	var starts []units.Time
	for _, record := range c.Records {
		starts = append(starts, record.Start)
	}
	if !slices.Equal(starts, want) {
		t.Errorf("jobs first start at %v, want %v", starts, want)
	}
}

func expectNodes(t *testing.T, decisions []sim.Decision, command sim.Command, want ...sim.PoolID) {
	t.Helper()
	var nodes []sim.PoolID
	for _, decision := range decisions {
		if decision.Command == command {
			nodes = append(nodes, decision.Node.Pool)
		}
	}
	if !slices.Equal(nodes, want) {
		t.Errorf("%v on nodes %v, want %v", command, nodes, want)
	}
}

// onBothEngines runs a test with a function that plays a cluster.
func onBothEngines(t *testing.T, test func(t *testing.T, play func(*cluster) []sim.Decision)) {
	for _, engine := range []policies.Engine{policies.Fast, policies.Upstream} {
		t.Run(string(engine), func(t *testing.T) {
			test(t, func(c *cluster) []sim.Decision { return c.Play(t, system.New(), engine) })
		})
	}
}

const packing = header + `profiles:
- pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu}]}}}]
`

// From kubernetes/kubernetes#68036.
func TestStockScoresStrandAJobThatPackingStarts(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		stock, packed := newCluster(4, 4, 2), newCluster(4, 4, 2)
		packed.Manifests = []string{packing}
		for _, gpus := range []int{2, 4, 4} {
			stock.job(0, 1, gpus)
			packed.job(0, 1, gpus)
		}
		expectNodes(t, play(stock), sim.Binds, 0, 1, 0)
		stock.expectStarts(t, 0, 0, hour)
		expectNodes(t, play(packed), sim.Binds, 2, 0, 1)
		packed.expectStarts(t, 0, 0, 0)
	})
}

// From kubernetes/enhancements#5690, with the GPU as an extended resource.
func TestAPreemptorWaitsOutTheGracePeriodAndKeepsItsNode(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		c := newCluster(1)
		c.job(0, 1, 1)
		c.job(minute, 1, 1).Priority = 10
		c.job(minute+second, 1, 1).Priority = 5
		decisions := play(c)
		expectNodes(t, decisions, sim.Evicts, 0)
		expectNodes(t, decisions, sim.Nominates, 0)
		c.expectStarts(t, 0, minute+30*second, hour+minute+30*second)
		if victim := c.Records[0]; victim.Restarts != 1 || victim.End != 3*hour+minute+30*second {
			t.Errorf("the victim should start again from nothing, after both others: %+v", victim)
		}

		polite := newCluster(1)
		polite.template.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		polite.job(0, 1, 1)
		polite.job(minute, 1, 1).Priority = 10
		expectNodes(t, play(polite), sim.Evicts)
		polite.expectStarts(t, 0, hour)
	})
}

func TestHalfPlacedGangsDeadlockUnlessAllOrNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		for gangs, starts := range map[string][]units.Time{
			policies.OneByOne:     {0, never, never},
			policies.AllOrNothing: {0, 2 * hour, hour},
		} {
			// The first gang takes the free node, and the second, which may not preempt, the one that is freed next.
			c := newCluster(8, 8)
			c.Choice.Gangs, c.template.Spec.PreemptionPolicy = gangs, new(corev1.PreemptNever)
			c.job(0, 1, 8)
			c.job(minute, 2, 8)
			c.job(2*minute, 2, 8).Priority = 1
			play(c)
			c.expectStarts(t, starts...)
		}
	})
}

func TestAResourceQuotaHoldsOnlyItsOwnTeam(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		c := newCluster(8, 8)
		c.Manifests = []string{"{apiVersion: v1, kind: ResourceQuota, metadata: {name: share, namespace: red}, spec: {hard: {requests.nvidia.com/gpu: 6}}}"}
		c.job(0, 1, 4)
		c.job(0, 2, 2)
		c.job(0, 1, 2)
		c.job(0, 1, 8)
		c.job(0, 1, 4).Team = 1
		play(c)
		c.expectStarts(t, 0, hour, 0, never, 0)
		if waited := c.Records[1].Wait[sim.Quota]; waited != hour {
			t.Errorf("the job over quota waited %v for it, want an hour", waited)
		}
		if want := "needs 8 of nvidia.com/gpu; ResourceQuota share allows 6"; c.Records[3].Misfit != want {
			t.Errorf("the job larger than the quota is refused with %q, want %q", c.Records[3].Misfit, want)
		}
	})
}

func TestASearchOfALargeFleetStopsEarlyAndTheNextGoesOnFromThere(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		c := newCluster(8)
		c.Fleet.Pools[0].Nodes = 1000
		c.job(0, 3, 1)
		// Of 1,000 nodes, 50 - 1000/125 percent are looked at.
		for i, decision := range play(c) {
			if want := int32(420 * i); decision.Node.Number != want {
				t.Errorf("pod %d is bound to node %d, want %d", i, decision.Node.Number, want)
			}
		}
		c.expectStarts(t, 0)
	})
}
