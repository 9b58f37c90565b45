// Package gates lets Kueue and Kubernetes share a program. Each registers a feature gate named
// DynamicResourceAllocation as it starts, and the second to do so would panic.
//
// Import it wherever Kueue's packages are. Go starts the packages whose imports are ready in the order
// of their paths, so this one runs after Kubernetes has registered and before Kueue does.
package gates

import (
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"
)

func init() { feature.DefaultMutableFeatureGate = shared{feature.DefaultMutableFeatureGate} }

// shared leaves the contested gate as Kubernetes defined it.
type shared struct {
	featuregate.MutableVersionedFeatureGate
}

func (s shared) AddVersioned(gates map[featuregate.Feature]featuregate.VersionedSpecs) error {
	others := map[featuregate.Feature]featuregate.VersionedSpecs{}
	for name, specs := range gates {
		if name != features.DynamicResourceAllocation {
			others[name] = specs
		}
	}
	return s.MutableVersionedFeatureGate.AddVersioned(others)
}
