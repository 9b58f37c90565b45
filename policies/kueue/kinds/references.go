package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
)

// checkReferences reports the objects that are named and absent, which leave a queue inactive in a cluster.
func (l *loader) checkReferences() {
	c := l.config
	for _, flavor := range c.Flavors {
		if name := flavor.Spec.TopologyName; name != nil {
			if _, found := find(c.Topologies, *name); !found {
				l.fail(undefined(l.sources[flavor], "spec.topologyName", "Topology", string(*name), namesOf(c.Topologies)))
			}
		}
	}
	for _, cohort := range c.Cohorts {
		l.checkFlavors(l.sources[cohort], cohort.Spec.ResourceGroups)
	}
	l.checkCycles()
	for _, queue := range c.Queues {
		l.checkFlavors(l.sources[queue], queue.Spec.ResourceGroups)
		l.timeChecks(queue)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Choice.Checks)) {
		if _, found := find(l.checks, name); !found {
			l.failInScenario("policy.checks."+name, "%s", problem.Unknown("AdmissionCheck", name, namesOf(l.checks)))
		}
	}
}

func undefined(d *manifests.Document, path, kind, name string, defined []string) error {
	return d.Problemf(path, "%s; or add it to the manifests", problem.Unknown(kind, name, defined))
}

func (l *loader) checkFlavors(d *manifests.Document, groups []kueueapi.ResourceGroup) {
	for i, group := range groups {
		for j, flavor := range group.Flavors {
			if _, found := find(l.config.Flavors, flavor.Name); !found {
				l.fail(undefined(d, fmt.Sprintf("spec.resourceGroups.%d.flavors.%d.name", i, j), "ResourceFlavor", string(flavor.Name), namesOf(l.config.Flavors)))
			}
		}
	}
}

func (l *loader) checkCycles() {
	cohorts := l.config.Cohorts
	seen := make([]bool, len(cohorts))
	for start := range cohorts {
		var chain []string
		at, found := start, true
		for ; found && !seen[at]; at, found = find(cohorts, cohorts[at].Spec.ParentName) {
			seen[at], chain = true, append(chain, cohorts[at].Name)
		}
		if !found {
			continue
		}
		if first := slices.Index(chain, cohorts[at].Name); first >= 0 {
			l.fail(l.sources[cohorts[at]].Problemf("spec.parentName", "makes a cycle, %s, under which Kueue admits nothing; leave one of them without a parent",
				strings.Join(append(chain[first:], chain[first]), " > ")))
		}
	}
}

// timeChecks gives each of a queue's AdmissionChecks the delay that the scenario states.
func (l *loader) timeChecks(queue *kueueapi.ClusterQueue) {
	if queue.Spec.AdmissionChecksStrategy == nil {
		return
	}
	for i, rule := range queue.Spec.AdmissionChecksStrategy.AdmissionChecks {
		name := string(rule.Name)
		delay, stated := l.Choice.Checks[name]
		switch at, found := find(l.checks, name); {
		case !found:
			l.fail(undefined(l.sources[queue], fmt.Sprint(checksPath, ".", i), "AdmissionCheck", name, namesOf(l.checks)))
		case !stated:
			l.fail(l.sources[l.checks[at]].Problemf("", "takes a time that only its controller knows; state it in the scenario, as in policy: {checks: {%s: 5m}}", name))
		default:
			l.config.Checks[name] = delay
			l.checkProvisioning(queue, i, l.checks[at])
		}
	}
}

// checkProvisioning refuses a queue's rule under which Kueue would choose a topology only after nodes have been added.
func (l *loader) checkProvisioning(queue *kueueapi.ClusterQueue, index int, check *kueueapi.AdmissionCheck) {
	if check.Spec.ControllerName != kueueapi.ProvisioningRequestControllerName {
		return
	}
	only := queue.Spec.AdmissionChecksStrategy.AdmissionChecks[index].OnFlavors
	for _, group := range queue.Spec.ResourceGroups {
		for _, quotas := range group.Flavors {
			at, found := find(l.config.Flavors, quotas.Name)
			if found && l.config.Flavors[at].Spec.TopologyName != nil && (len(only) == 0 || slices.Contains(only, quotas.Name)) {
				l.fail(l.sources[queue].Problemf(fmt.Sprint(checksPath, ".", index), "puts off the choice of a topology on the flavor %s until nodes are provisioned, "+
					"which this version of Rackcast does not model; remove the check, or keep it to other flavors with onFlavors", quotas.Name))
			}
		}
	}
}
