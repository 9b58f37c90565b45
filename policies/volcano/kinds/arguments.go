package kinds

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
)

// argumentType is what a value must be for Volcano to heed it.
type argumentType string

const (
	whole   argumentType = "a whole number from -1000000 to 1000000, without quotes"
	number  argumentType = "a number without quotes"
	boolean argumentType = "true or false"
	text    argumentType = "text, with commas between its names"
)

// argumentTypes has the type of each key. One that ends in a dot stands for all that start with it.
type argumentTypes map[string]argumentType

const topologyAwarePreemption = "enableTopologyAwarePreemption"

var actionArguments = argumentTypes{
	"predicateErrorCacheEnable": boolean, topologyAwarePreemption: boolean, "topologyAwarePreemptWorkerNum": whole,
	"minCandidateNodesPercentage": whole, "minCandidateNodesAbsolute": whole, "maxCandidateNodesAbsolute": whole,
}

// pluginArguments lists the plugins that can run.
var pluginArguments = map[string]argumentTypes{
	volcano.Priority: nil, volcano.Gang: nil, volcano.Conformance: nil, volcano.DRF: nil, volcano.Proportion: nil,
	volcano.Overcommit: {"overcommit-factor": number},
	volcano.Capacity:   {"ancestorReclaimLevel": whole, "capacity.DynamicResourceAllocationEnable": boolean, "capacity.DRAConsumableCapacityEnable": boolean},
	volcano.Predicates: {
		"predicate.NodeAffinityEnable": boolean, "predicate.NodePortsEnable": boolean, "predicate.TaintTolerationEnable": boolean,
		"predicate.PodAffinityEnable": boolean, "predicate.NodeVolumeLimitsEnable": boolean, "predicate.VolumeZoneEnable": boolean,
		"predicate.PodTopologySpreadEnable": boolean, "predicate.VolumeBindingEnable": boolean,
		"predicate.DynamicResourceAllocationEnable": boolean, "predicate.CacheEnable": boolean,
	},
	volcano.NodeOrder: {
		"nodeaffinity.weight": whole, "podaffinity.weight": whole, "leastrequested.weight": whole, "balancedresource.weight": whole,
		"mostrequested.weight": whole, "tainttoleration.weight": whole, "imagelocality.weight": whole, "podtopologyspread.weight": whole,
	},
	volcano.Binpack: {"binpack.weight": whole, "binpack.cpu": whole, "binpack.memory": whole, "binpack.resources": text, "binpack.resources.": whole},
	volcano.NetworkTopology: {
		"weight": whole, "hypernode.binpack.cpu": whole, "hypernode.binpack.memory": whole, "hypernode.binpack.resources": text,
		"hypernode.binpack.resources.": whole, "hypernode.binpack.normal-pod.enable": boolean, "hypernode.binpack.normal-pod.fading": number,
		"hypernode.gradient.evict.max-hypernodes": whole,
	},
}

func (types argumentTypes) of(key string) argumentType {
	for known, its := range types {
		if key == known || strings.HasSuffix(known, ".") && strings.HasPrefix(key, known) {
			return its
		}
	}
	return ""
}

// arguments returns those that Volcano would heed, in the types that it reads. It would pass over the others in silence.
func (l *loader) arguments(d *manifests.Document, path string, given map[string]json.RawMessage, types argumentTypes) map[string]any {
	heeded := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		its := types.of(key)
		if its == "" {
			l.remarkf("Volcano ignores an %s.", problem.Unknown("argument", key, slices.Sorted(maps.Keys(types))))
		} else if value, valid := its.parse(given[key]); valid {
			heeded[key] = value
		} else {
			l.fail(d.Problemf(path+".arguments."+key, "needs %s", its))
		}
	}
	l.remarkUnlistedResources(heeded)
	return heeded
}

// remarkUnlistedResources tells of weights that Volcano never looks up, since it goes by the list of resources.
func (l *loader) remarkUnlistedResources(arguments map[string]any) {
	const list = "binpack.resources"
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		prefix, name, weighs := strings.Cut(key, list+".")
		names, _ := arguments[prefix+list].(string)
		if weighs && !slices.ContainsFunc(strings.Split(names, ","), func(listed string) bool { return strings.TrimSpace(listed) == name }) {
			l.remarkf("Volcano ignores the argument %.100q unless %s lists that resource.", key, prefix+list)
		}
	}
}

func (t argumentType) parse(raw json.RawMessage) (value any, valid bool) {
	var err error
	switch t {
	case whole:
		count, err := strconv.Atoi(string(raw))
		return count, err == nil && math.Abs(float64(count)) <= 1e6
	case number:
		value, err = strconv.ParseFloat(string(raw), 64)
	case boolean:
		value, err = strconv.ParseBool(strings.Trim(string(raw), `"`))
	case text:
		var words string
		err = json.Unmarshal(raw, &words)
		value = words
	}
	return value, err == nil
}
