package scenarios

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// isSlice reads the marks that NVIDIA's device plugin and feature discovery leave where a resource counts something less than devices.
func isSlice(name string, labels map[string]string) bool {
	product := labels[name+productLabel]
	replicas, _ := strconv.Atoi(labels[name+replicasLabel])
	return strings.HasPrefix(name, "nvidia.com/mig-") || name == catalog.DefaultResource+sharedSuffix ||
		name == catalog.DefaultResource && (replicas > 1 || product != plainProduct(product))
}

// readSlices gives a dumped node's pool the GPUs behind the slices that it offers, after those that it offers whole.
func (l *loader) readSlices(p *pool, node *manifests.DumpedNode, offered map[string]int64) error {
	labels, whole := maps.Clone(node.Labels), p.gpus()
	if labels == nil {
		labels = map[string]string{}
	}
	names := slices.Sorted(maps.Keys(offered))
	labels[modelLabels[0]] = plainProduct(cmp.Or(labels[modelLabels[0]], labels[strings.TrimSuffix(names[0], sharedSuffix)+productLabel]))
	p.GPUResource, p.GPUModel, p.split.replicas = catalog.DefaultResource, l.modelOf(labels), map[string]int{}

	var totals []mig.Tally
	for _, name := range names {
		path := "status.allocatable." + name
		original, renamed := strings.CutSuffix(name, sharedSuffix)
		if offered[name] > sim.MaxDividedGPUs*sim.MaxCells {
			return node.Problemf(path, "is over the limit of %d GPUs, each in %d parts", sim.MaxDividedGPUs, sim.MaxCells)
		}
		product, marked := strings.CutSuffix(node.Labels[original+productLabel], sharedProduct)
		replicas, _ := strconv.Atoi(labels[original+replicasLabel])
		if count, _ := strconv.Atoi(labels[original+countLabel]); replicas < 2 && count > 0 && (renamed || marked) {
			replicas = int(offered[name]) / count
		}
		if replicas = max(replicas, 1); replicas == 1 && (renamed || marked) || replicas > sim.MaxCells || offered[name]%int64(replicas) != 0 {
			return node.Problemf(path, "counts replicas, and the label %s must say how many a device has: 2 to %d, and a divisor of this", original+replicasLabel, sim.MaxCells)
		}
		if replicas > 1 {
			p.split.replicas[original], p.split.rename, p.split.method = replicas, renamed, sharing.TimeSlicing
			if labels[original+methodLabel] == string(sharing.MPS) {
				p.split.method, p.split.onlyOne = sharing.MPS, true
			}
		}
		count, profile := int(offered[name])/replicas, original
		if original == catalog.DefaultResource {
			if _, profile, p.split.single = strings.Cut(product, migInfix); !p.split.single {
				whole += count
				continue
			}
		}
		gpu, err := l.catalog.Lookup(p.GPUModel)
		if err == nil {
			p.split.geometry, err = mig.Of(&gpu)
		}
		total := mig.Tally{Count: count}
		if err == nil {
			total.Profile, err = p.split.geometry.Profile(profile)
		}
		if totals = append(totals, total); err != nil {
			return node.Problemf(path, "counts MIG instances, but %v", err)
		}
	}

	p.split.layouts = make([][]mig.Instance, whole)
	if len(totals) > 0 {
		var devices int
		if whole == 0 && !p.split.single { // Otherwise the label counts what nvidia.com/gpu does.
			devices, _ = strconv.Atoi(labels[catalog.DefaultResource+countLabel])
		}
		layouts := mig.Spread(totals, devices)
		if p.split.layouts = append(p.split.layouts, layouts...); len(layouts) != devices {
			l.remarks = appendNew(l.remarks, "Where a node's labels do not say how many GPUs its MIG instances are on, they are taken to be on the fewest that hold them.")
		}
	}
	p.Node.GPU = units.Milli(len(p.split.layouts)) * units.Whole
	return nil
}
