package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

// access is where a job may run, whatever its size.
type access struct {
	pools []sim.PoolID
	// barred says what keeps the job out of the other pools, as in "does not tolerate the taint ...". It is empty if nothing does.
	barred string
}

// constraints is all of a request that bears on its access.
type constraints struct {
	needsGPU                        bool
	gpuTypes, selector, tolerations string
}

// accessOf returns the access of each request. Requests with equal constraints share one.
func accessOf(requests []traces.Request, fleet *sim.Fleet, accelerators *catalog.Catalog) []*access {
	known := map[constraints]*access{}
	accesses := make([]*access, len(requests))
	for i := range requests {
		r := &requests[i]
		key := constraints{r.GPUs > 0, strings.Join(r.GPUTypes, "|"), r.NodeSelector, strings.Join(r.Tolerations, " ")}
		if accesses[i] = known[key]; accesses[i] == nil {
			accesses[i] = newAccess(r, fleet, accelerators)
			known[key] = accesses[i]
		}
	}
	return accesses
}

func newAccess(r *traces.Request, fleet *sim.Fleet, accelerators *catalog.Catalog) *access {
	a := &access{}
	var models []string
	for id := range fleet.Pools {
		if pool := &fleet.Pools[id]; pool.MostNodes() > 0 && (r.GPUs == 0 || pool.Node.GPU > 0) {
			a.pools = append(a.pools, sim.PoolID(id))
			models = appendNew(models, pool.GPUModel)
		}
	}
	if len(a.pools) == 0 && r.GPUs > 0 {
		return &access{barred: "needs a GPU; the fleet has none"}
	} else if len(a.pools) == 0 {
		return &access{barred: "needs a node; the fleet has none"}
	}

	var reasons []string
	bar := func(barred func(*sim.Pool) bool) bool {
		before := len(a.pools)
		a.pools = slices.DeleteFunc(a.pools, func(id sim.PoolID) bool { return barred(&fleet.Pools[id]) })
		return len(a.pools) < before
	}
	if r.GPUs > 0 && len(r.GPUTypes) > 0 {
		accepted := slices.Clone(r.GPUTypes) // A model that the catalog lacks goes by its own name.
		for _, name := range r.GPUTypes {
			accepted = append(accepted, accelerators.Matching(name)...)
		}
		if bar(func(pool *sim.Pool) bool { return !containsFold(accepted, pool.GPUModel) }) {
			reasons = append(reasons, "asks for gpu_type "+strings.Join(r.GPUTypes, " or "))
		}
		if len(a.pools) == 0 {
			return &access{barred: reasons[0] + "; the fleet has " + listed(models)}
		}
	}
	selector, _ := labels.Parse(r.NodeSelector) // The trace has checked it.
	if bar(func(pool *sim.Pool) bool { return !selector.Matches(labels.Set(pool.Labels)) }) {
		reasons = append(reasons, "asks for the labels "+r.NodeSelector)
		if len(a.pools) == 0 {
			return &access{barred: strings.Join(reasons, " and ") + "; no node matches"}
		}
	}
	var untolerated []string
	if bar(func(pool *sim.Pool) bool {
		i := slices.IndexFunc(pool.Taints, func(t sim.Taint) bool { return !tolerates(r, pool, t) })
		if i >= 0 {
			untolerated = appendNew(untolerated, taint(pool.Taints[i]).String())
		}
		return i >= 0
	}) {
		reasons = append(reasons, fmt.Sprintf("does not tolerate the %s %s", english.PluralWord(len(untolerated), "taint", ""), listed(untolerated)))
	}
	a.barred = strings.Join(reasons, " and ")
	return a
}

// tolerates reports whether one of a pool's taints lets a job in.
func tolerates(r *traces.Request, pool *sim.Pool, t sim.Taint) bool {
	if t.Effect == string(corev1.TaintEffectPreferNoSchedule) || r.GPUs > 0 && t.Key == pool.GPUResource {
		return true
	}
	return slices.ContainsFunc(r.Tolerations, func(text string) bool {
		label, effect, _ := strings.Cut(text, ":")
		key, value, hasValue := strings.Cut(label, "=")
		toleration := corev1.Toleration{Key: key, Value: value, Effect: corev1.TaintEffect(effect), Operator: corev1.TolerationOpExists}
		if hasValue {
			toleration.Operator = corev1.TolerationOpEqual
		}
		return toleration.ToleratesTaint(logr.Discard(), &corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}, false)
	})
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
