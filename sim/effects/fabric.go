package effects

import (
	"math"

	"github.com/rackcast/rackcast/models/fabric"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Network is how a fleet's GPUs are joined. Runs share it.
type Network struct {
	// Nodes and References are by pool. A reference is the hardware on which a job, packed, runs as long as its trace says.
	Nodes, References []fabric.Node
	// Islands are the NVLink domains, each one node unless the fleet says otherwise.
	Islands Level
	Levels  []Level
	// Communication and Message are by profile.
	Communication []float64
	Message       []units.Bytes
}

// Level divides a fleet's nodes into domains.
type Level struct {
	// DomainOf is by node, in order of pool and number.
	DomainOf []int32
	Domains  int
	// Oversubscription divides what a job's nodes can send out of their domain.
	Oversubscription float64
	Latency          units.Time
}

// Fabric sets each job's rate by how long its all-reduce takes where its pods are.
type Fabric struct {
	*Network
	starts
	numbers        dirtyNodes
	islands        census
	levels         []census
	referenceTimes map[referenceKey]fabric.AllReduce
}

type referenceKey struct {
	pool sim.PoolID
	gpus int
}

// census counts one job's part of each domain of a level.
type census struct {
	parts []part
	used  []int32
}

type part struct {
	gpus    int
	set     fabric.Set
	network units.Bandwidth
	pool    sim.PoolID
}

func (c *census) add(domain int32, p part) {
	own := &c.parts[domain]
	if own.gpus == 0 {
		c.used = append(c.used, domain)
	}
	*own = part{own.gpus + p.gpus, own.set | p.set, own.network + p.network, p.pool}
}

// close returns how many domains the job is in and the least that it can send out of one, and starts afresh.
func (c *census) close() (domains int, least units.Bandwidth) {
	domains, least = len(c.used), units.Bandwidth(math.Inf(1))
	for _, domain := range c.used {
		least, c.parts[domain] = min(least, c.parts[domain].network), part{}
	}
	c.used = c.used[:0]
	return domains, least
}

// NewFabric returns the effect for one run.
func NewFabric(network *Network, fleet *sim.Fleet) *Fabric {
	f := &Fabric{Network: network, numbers: newDirtyNodes(fleet), referenceTimes: map[referenceKey]fabric.AllReduce{}}
	f.islands.parts = make([]part, network.Islands.Domains)
	for _, level := range network.Levels {
		f.levels = append(f.levels, census{parts: make([]part, level.Domains)})
	}
	return f
}

// Act implements sim.Effect.
func (f *Fabric) Act(c sim.EffectControls) {
	f.each(func(job *sim.Job) {
		if job.Shape.GPUs <= units.Whole || f.Communication[job.Profile] == 0 {
			return
		}
		speed := f.speedOf(job)
		for _, pod := range job.Pods {
			if pod.State() == sim.Bound {
				c.SetFactor(pod, sim.Interconnect, speed)
			}
		}
	})
}

func (f *Fabric) speedOf(job *sim.Job) float64 {
	var key referenceKey
	for _, pod := range job.Pods {
		// A part of a GPU has no links of its own.
		if pod.State() != sim.Bound || pod.Shape.Request.GPU < units.Milli(max(1, len(pod.Devices)))*units.Whole {
			continue
		}
		node, index := &f.Nodes[pod.Node.Pool], f.numbers.index(pod.Node)
		p := part{gpus: len(pod.Devices), network: node.Network * units.Bandwidth(len(pod.Devices)) / units.Bandwidth(node.GPUs), pool: pod.Node.Pool}
		for _, device := range pod.Devices {
			p.set |= 1 << device
		}
		f.islands.add(f.Islands.DomainOf[index], p)
		for i := range f.levels {
			f.levels[i].add(f.Levels[i].DomainOf[index], p)
		}
		key = referenceKey{pod.Node.Pool, key.gpus + p.gpus}
	}

	var actual fabric.AllReduce
	for _, island := range f.islands.used {
		p := &f.islands.parts[island]
		actual.Stage(p.gpus, f.Nodes[p.pool].Bus(p.gpus, p.set))
	}
	islands, least := f.islands.close()
	actual.Stage(islands, least)
	actual.Hops(islands)
	for i, level := range f.Levels {
		if domains, least := f.levels[i].close(); domains > 1 && islands > 1 {
			actual.Stage(domains, least/units.Bandwidth(level.Oversubscription))
			actual.Delay(level.Latency)
		}
	}
	if key.gpus < 2 {
		return 1
	}
	reference, known := f.referenceTimes[key]
	if !known {
		reference = f.References[key.pool].Packed(key.gpus)
		f.referenceTimes[key] = reference
	}
	message := f.Message[job.Profile]
	return max(slowest, fabric.Speed(f.Communication[job.Profile], actual.Seconds(message)/reference.Seconds(message)))
}

// slowest is the least factor that the engine takes.
const slowest = 1e-6
