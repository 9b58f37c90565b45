package scenarios

import (
	"math"

	"github.com/rackcast/rackcast/models/traits"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/effects"
	"github.com/rackcast/rackcast/sim/results"
)

// storageModel has jobs wait for their images and datasets, and starve for reads.
type storageModel struct {
	Pull       *units.Bandwidth `yaml:"pull"`
	ImageCache *units.Bytes     `yaml:"image_cache"`
	Store      *units.Bandwidth `yaml:"store"`
	NodeRead   *units.Bandwidth `yaml:"node_read"`
	Cache      *units.Bytes     `yaml:"cache"`
	CacheRead  *units.Bandwidth `yaml:"cache_read"`
	// Affinity prefers the nodes that have a job's dataset.
	Affinity bool `yaml:"affinity"`
}

func (m *storageModel) fit(f *fitting) {
	type rate = setting[units.Bandwidth]
	type size = setting[units.Bytes]
	const leastRate, mostRate, mostSize = units.GBs / 1000, 1e6 * units.GBs, 1 << 16 * units.TiB
	stores := &effects.Stores{Pull: mostRate, NodeRead: mostRate, CacheRead: mostRate, Store: units.Bandwidth(math.Inf(1))}
	images, data := m.addNeeds(f, stores)
	if !images && !data {
		f.failf("", "would do nothing: give the jobs an image, a dataset or a read rate under classes")
	}
	if images {
		stores.Pull = rate{"pull", "Rate at which a node pulls and unpacks an image", leastRate, mostRate, units.GBs / 10, assumed}.of(f, m.Pull)
		stores.ImageCache = size{"image_cache", "Images that a node keeps", 0, mostSize, 500 * units.GiB, assumed}.of(f, m.ImageCache)
	} else {
		f.unused("no job has an image", "pull", "image_cache")
	}
	if data {
		stores.NodeRead = rate{"node_read", "Rate at which a node reads from the store or a peer", leastRate, mostRate, 2 * units.GBs, assumed}.of(f, m.NodeRead)
		stores.Cache = size{"cache", "Datasets that a node keeps", 0, mostSize, 0, assumed}.of(f, m.Cache)
		if m.Store == nil {
			f.assume("Rate of the shared store", "unlimited", assumed)
		} else {
			stores.Store = rate{field: "store", least: leastRate, most: mostRate, fallback: mostRate}.of(f, m.Store)
		}
	} else {
		f.unused("no job has a dataset or a read rate", "store", "node_read", "cache")
	}
	if stores.Cache > 0 {
		stores.CacheRead = rate{"cache_read", "Rate at which a node reads its own cache", leastRate, mostRate, 6 * units.GBs, assumed}.of(f, m.CacheRead)
	} else {
		f.unused("no dataset is cached", "cache_read")
	}
	for _, profile := range f.profiles {
		if dataset := profile.Dataset; dataset != nil && dataset.Size > stores.Cache && profile.Read == nil {
			f.remarkf("The dataset %.60s has no effect: it is not staged, since models.storage.cache is too small for it, and its jobs have no read rate.", dataset.Name)
			break
		}
	}
	switch {
	case m.Affinity && f.Policy.OnKubernetes():
		f.failf(".affinity", "%s scores nodes by its own rules; remove it, or pin the jobs to their data's nodes with a template's preferred node affinity", f.Policy.Names.Scheduler.Name)
	case m.Affinity && stores.Cache == 0:
		f.failf(".affinity", "needs a cache, and jobs with a dataset")
	}
	f.effects = append(f.effects, func(s *Scenario, _ *results.Recorder) sim.Effect {
		storage := effects.NewStorage(stores, &s.Fleet)
		storage.Affinity = m.Affinity
		return storage
	})
}

// addNeeds numbers the jobs' objects, and reports whether any has an image, and any reads data.
func (*storageModel) addNeeds(f *fitting, stores *effects.Stores) (images, data bool) {
	numbers := map[[2]string]int32{}
	numberOf := func(kind string, object *traits.Object) int32 {
		if object == nil {
			return effects.NoObject
		}
		key := [2]string{kind, object.Name}
		if _, known := numbers[key]; !known {
			numbers[key], stores.Sizes = int32(len(stores.Sizes)), append(stores.Sizes, object.Size)
		}
		if stores.Sizes[numbers[key]] != object.Size {
			f.failf("", "two classes give the %s %q different sizes", kind, object.Name)
		}
		return numbers[key]
	}
	for _, profile := range f.profiles {
		needs := effects.Needs{Image: numberOf("image", profile.Image), Dataset: numberOf("dataset", profile.Dataset)}
		if profile.Read != nil {
			needs.Read = *profile.Read
		}
		stores.Needs = append(stores.Needs, needs)
		images, data = images || profile.Image != nil, data || profile.Dataset != nil || needs.Read > 0
	}
	return images, data
}
