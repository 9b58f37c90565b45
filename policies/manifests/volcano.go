package manifests

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rackcast/rackcast/internal/strictyaml"
)

// VolcanoConfiguration is the kind that Rackcast gives to a volcano-scheduler.conf, which names none.
var VolcanoConfiguration = schema.GroupVersionKind{Group: "scheduling.volcano.sh", Version: "v1beta1", Kind: "VolcanoConfiguration"}

// VolcanoChart is the configuration that Volcano's Helm chart installs.
const VolcanoChart = `{actions: "enqueue, allocate, backfill", tiers: [
  {plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]},
  {plugins: [{name: overcommit}, {name: drf, enablePreemptable: false}, {name: predicates}, {name: proportion}, {name: nodeorder}, {name: binpack}]}]}`

var (
	volcanoFile = regexp.MustCompile(`(?i)(volcano|scheduler).*\.conf$`)
	volcanoText = regexp.MustCompile(`(?ms)^\s*actions\s*:.*^\s*tiers\s*:|^\s*tiers\s*:.*^\s*actions\s*:`)
)

func isVolcanoConfiguration(tree strictyaml.Foreign) bool {
	keys := tree.Keys("")
	return !slices.Contains(keys, "kind") && (slices.Contains(keys, "actions") || slices.Contains(keys, "tiers"))
}
