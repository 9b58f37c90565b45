package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/fabric"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// fabricModel turns a job's placement into its rate.
type fabricModel struct {
	// The links of every pool, and what differs in some.
	links `yaml:",inline"`
	Pools map[string]links `yaml:"pools"`
	// NVLinkDomain is the node label that the nodes of one NVLink domain share.
	NVLinkDomain string `yaml:"nvlink_domain"`
	Levels       []struct {
		Label            string     `yaml:"label"`
		Oversubscription *float64   `yaml:"oversubscription"`
		Latency          units.Time `yaml:"latency"`
	} `yaml:"levels"`
	// Reference is the hardware that the trace's durations were measured on.
	Reference struct {
		GPUs  *int `yaml:"gpus"`
		links `yaml:",inline"`
	} `yaml:"reference"`
}

type links struct {
	Inside  string `yaml:"inside"`
	Network string `yaml:"network"`
	// Bandwidth is a whole node's.
	Bandwidth  *units.Bandwidth `yaml:"bandwidth"`
	GPUDirect  *bool            `yaml:"gpudirect"`
	Efficiency *float64         `yaml:"efficiency"`
}

var wirings = map[string]fabric.Wiring{"switch": fabric.Switch, "dgx-1": fabric.CubeMesh, "pairs": fabric.Pairs, "mesh": fabric.FullMesh, "pcie": fabric.PCIe}

// networks has each kind's usual port, of which a node has one for each GPU if it has RDMA, and otherwise one in all.
var networks = map[string]struct {
	port       units.Bandwidth
	rdma       bool
	efficiency float64
	source     string
}{
	"infiniband": {400 * units.Gbits, true, fabric.NetworkEfficiency, assumed},
	"roce":       {400 * units.Gbits, true, 0.8, assumed},
	"efa":        {400 * units.Gbits, true, fabric.NetworkEfficiency, "340 of 400 Gb/s, measured on AWS P4d (stas00/ml-engineering)"},
	"ethernet":   {100 * units.Gbits, false, 0.7, assumed},
}

// cliqueLabel is how NVIDIA's feature discovery names a node's NVLink domain.
const cliqueLabel = "nvidia.com/gpu.clique"

func (m *fabricModel) fit(f *fitting) {
	network := &effects.Network{}
	for _, profile := range f.profiles {
		network.Communication = append(network.Communication, trait(f, profile.Communication, 0.2, "Share of a step spent on all-reduce, at the reference placement"))
		network.Message = append(network.Message, trait(f, profile.Message, units.GiB, "Size of one all-reduce"))
	}
	f.assume("Bus bandwidth inside a node", fmt.Sprintf("%g of the link's rate, and %g times that where the switch reduces", fabric.LinkEfficiency, fabric.SwitchReductionGain),
		"fitted to stas00/ml-engineering and Azure/azurehpc-health-checks")
	for id, own := range byPool(f, m.links, m.Pools) {
		var node, reference fabric.Node
		if pool := &f.Fleet.Pools[id]; pool.Node.GPU > 0 {
			gpu, gpus := f.gpuNamed(pool.GPUModel), int(pool.Node.GPU/units.Whole)
			node = own.of(f, "", "pool "+pool.Name, &gpu, gpus)
			pool.DeviceSets = deviceSets(&node)
			if given := m.Reference.GPUs; given != nil {
				gpus = setting[int]{field: "reference.gpus", least: 1, most: sim.MaxGPUsPerNode, fallback: 1}.of(f, given)
			} else if gpu.Host.GPUs != nil {
				gpus = *gpu.Host.GPUs
			}
			reference = m.Reference.of(f, "reference.", "the reference for "+gpu.Name, &gpu, gpus)
			f.assume("Where a job on "+gpu.Name+" runs as long as its trace says", fmt.Sprintf("packed onto the fewest nodes of %d GPUs, with nothing oversubscribed", gpus), assumed)
		}
		network.Nodes, network.References = append(network.Nodes, node), append(network.References, reference)
	}

	domain := cmp.Or(m.NVLinkDomain, cliqueLabel)
	if !f.labelled(domain) && m.NVLinkDomain != "" {
		f.failf(".nvlink_domain", "no node has the label %q; add it to a pool's domains", domain)
	}
	network.Islands = f.divide(func(pool sim.PoolID, number int) string {
		if network.Nodes[pool].Wiring != fabric.Switch {
			return ""
		}
		return nodeLabel(&f.Fleet.Pools[pool], number, domain)
	})
	if len(m.Levels) > maxDomains {
		f.failf(".levels", "is over the limit of %d", maxDomains)
		return
	}
	for i, given := range m.Levels {
		field := fmt.Sprint("levels.", i)
		if !f.labelled(given.Label) {
			f.failf("."+field+".label", "no node has the label %q; add it to a pool's domains or labels", given.Label)
		}
		level := f.divide(func(pool sim.PoolID, number int) string { return nodeLabel(&f.Fleet.Pools[pool], number, given.Label) })
		level.Oversubscription = setting[float64]{field + ".oversubscription", "Oversubscription of each " + given.Label, 1, 1000, 1, assumed}.of(f, given.Oversubscription)
		level.Latency = setting[units.Time]{field: field + ".latency", most: units.Minute}.of(f, &given.Latency)
		network.Levels = append(network.Levels, level)
	}
	f.effects = append(f.effects, func(s *Scenario, _ *results.Recorder) sim.Effect { return effects.NewFabric(network, &s.Fleet) })
}

// divide groups the nodes by name. One with no name is a domain of its own.
func (f *fitting) divide(nameOf func(sim.PoolID, int) string) (level effects.Level) {
	known := map[string]int32{}
	for id, pool := range f.Fleet.Pools {
		for number := range pool.MostNodes() {
			name := nameOf(sim.PoolID(id), number)
			if _, found := known[name]; !found || name == "" {
				known[name] = int32(level.Domains)
				level.Domains++
			}
			level.DomainOf = append(level.DomainOf, known[name])
		}
	}
	return level
}

func (l links) of(f *fitting, field, whose string, gpu *catalog.Accelerator, gpus int) fabric.Node {
	node := l.inside(f, field, whose, gpu, gpus)
	name := cmp.Or(l.Network, "infiniband")
	kind, known := networks[name]
	if !known {
		f.failf("."+field+"network", "%s", problem.Unknown("network", name, slices.Sorted(maps.Keys(networks))))
		return node
	}
	if kind.rdma {
		kind.port *= units.Bandwidth(gpus)
	}
	node.Network = setting[units.Bandwidth]{field + "bandwidth", "Network of a node of " + whose + ", " + name, units.Gbits / 10, 1e5 * units.GBs, kind.port, assumed}.of(f, l.Bandwidth)
	node.Network *= units.Bandwidth(setting[float64]{field + "efficiency", "Share of " + name + "'s rate that all-reduce attains", 0.01, 1, kind.efficiency, kind.source}.of(f, l.Efficiency))
	if direct := *cmp.Or(l.GPUDirect, &kind.rdma); !direct {
		f.assume("Without GPUDirect", "data crosses PCIe twice, so each GPU sends at most half its rate", assumed)
		node.Network = min(node.Network, node.Host*fabric.LinkEfficiency/2*units.Bandwidth(gpus))
	}
	return node
}

func (l links) inside(f *fitting, field, whose string, gpu *catalog.Accelerator, gpus int) fabric.Node {
	hosts := map[string]units.Bandwidth{"NVLink 2": 16, "NVLink 4": 63, "NVLink 5": 63}
	node := fabric.Node{GPUs: gpus, Host: cmp.Or(hosts[gpu.Link], 31) * units.GBs, Reduces: gpu.Link == "NVLink 4" || gpu.Link == "NVLink 5"}
	if node.Link = node.Host; gpu.LinkGBs != nil {
		node.Link = units.Bandwidth(*gpu.LinkGBs) * units.GBs
	}
	usual := "mesh"
	switch {
	case strings.HasPrefix(gpu.Link, "PCIe") || gpu.LinkGBs == nil:
		usual, node.Host = "pcie", node.Link
	case strings.Contains(gpu.Link, "pairs"):
		usual = "pairs"
	case gpu.Link == "NVLink 2" && gpus <= fabric.MostWired:
		usual = "dgx-1"
	case strings.HasPrefix(gpu.Link, "NVLink"):
		usual = "switch"
	}
	name := cmp.Or(l.Inside, usual)
	wiring, known := wirings[name]
	switch {
	case !known:
		f.failf("."+field+"inside", "%s", problem.Unknown("wiring", name, slices.Sorted(maps.Keys(wirings))))
	case (wiring == fabric.CubeMesh || wiring == fabric.Pairs) && gpus > fabric.MostWired:
		f.failf("."+field+"inside", "%s takes up to %d GPUs, and a node of %s has %d", name, fabric.MostWired, whose, gpus)
	case wiring != fabric.PCIe && usual == "pcie":
		f.failf("."+field+"inside", "%s needs a link, and the catalog gives %s only PCIe; give it a link and link_gb_s under catalog", name, gpu.Name)
	default:
		node.Wiring = wiring
	}
	if l.Inside == "" {
		f.assume("Links inside a node of "+whose, name, assumed)
	}
	return node
}

func deviceSets(node *fabric.Node) (byCount [][][]sim.Device) {
	for _, sets := range node.BestSets() {
		var lists [][]sim.Device
		for _, set := range sets {
			var devices []sim.Device
			for device := range sim.Device(node.GPUs) {
				if set>>device&1 == 1 {
					devices = append(devices, device)
				}
			}
			lists = append(lists, devices)
		}
		byCount = append(byCount, lists)
	}
	return byCount
}
