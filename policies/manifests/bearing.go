package manifests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
)

// bearing is what an object means for capacity.
type bearing uint8

const (
	modelled   bearing = iota // Or else unknown: only the table of systems can tell.
	irrelevant                // It has no bearing.
	runsPods
	scalesPods
	unmodelled
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Each of these lists whole API groups, and kinds as kubectl writes them: Kind.group.
var (
	irrelevantKinds = wordSet(`ConfigMap Secret Service ServiceAccount Endpoints Event PersistentVolume PersistentVolumeClaim PodTemplate
		ControllerRevision.apps PodSecurityPolicy.policy rbac.authorization.k8s.io networking.k8s.io gateway.networking.k8s.io discovery.k8s.io
		apiextensions.k8s.io apiregistration.k8s.io admissionregistration.k8s.io certificates.k8s.io coordination.k8s.io events.k8s.io
		flowcontrol.apiserver.k8s.io storage.k8s.io snapshot.storage.k8s.io kustomize.config.k8s.io monitoring.coreos.com cert-manager.io
		ClusterTrainingRuntime.trainer.kubeflow.org TrainingRuntime.trainer.kubeflow.org
		external-secrets.io SealedSecret.bitnami.com networking.istio.io security.istio.io cilium.io k8s.cni.cncf.io route.openshift.io
		TriggerAuthentication.keda.sh ClusterTriggerAuthentication.keda.sh`)
	podKinds = wordSet(`Pod ReplicationController Deployment.apps ReplicaSet.apps StatefulSet.apps batch batch.volcano.sh flow.volcano.sh
		kubeflow.org trainer.kubeflow.org ray.io jobset.x-k8s.io leaderworkerset.x-k8s.io workload.codeflare.dev sparkoperator.k8s.io
		serving.kserve.io Workflow.argoproj.io CronWorkflow.argoproj.io WorkflowTemplate.argoproj.io Workload.kueue.x-k8s.io`)
	unmodelledKinds = map[string]string{
		"node.k8s.io":         "runtime classes, which add overhead and constraints to pods",
		"resource.nvidia.com": "NVIDIA's ComputeDomains",
		"scheduling.x-k8s.io": "the objects of scheduler-plugins; for coscheduling's gangs, set policy.gangs to all-or-nothing",
	}
	// namespaced are the modelled kinds that live in a namespace.
	namespaced = wordSet("ResourceQuota LimitRange DaemonSet PodDisruptionBudget LocalQueue PodGroup ResourceClaim ResourceClaimTemplate")
	// sharing matches the settings of NVIDIA's device plugin and MIG manager, inside a file that is not one of theirs.
	sharing = regexp.MustCompile(`(?m)^\s*(timeSlicing|mps|mig-configs):`)
)

func bearingOf(d *Document) bearing {
	switch kind := d.GroupKind().String(); {
	case unmodelledIn(d) != "":
		return unmodelled
	case irrelevantKinds[kind] || irrelevantKinds[d.Group]:
		return irrelevant
	case podKinds[kind] || podKinds[d.Group]:
		return runsPods
	case d.Group == "autoscaling" || kind == "ScaledObject.keda.sh":
		return scalesPods
	}
	return modelled
}

// unmodelledIn names what an object asks for that affects scheduling and is known not to be modelled, or returns "".
func unmodelledIn(d *Document) string {
	if d.GroupKind() == configMap {
		if _, text := d.tree.Search(sharing.MatchString, "metadata"); text != "" {
			return "the sharing of GPUs that " + sharing.FindStringSubmatch(text)[1] + " sets up here, outside a file of the device plugin or of mig-parted"
		}
	}
	if what := unmodelledKinds[d.GroupKind().String()]; what != "" {
		return what
	}
	return unmodelledKinds[d.Group]
}

// Review settles the objects that are neither core kinds nor in the API groups of the systems in use.
// Idle has the groups of the other systems, each with the setting that would put it to use.
// The remarks count what has no effect, and the error names what should have one and cannot.
func (s *Set) Review(used []string, idle map[string]string) (remarks []string, err error) {
	var problems []error
	without := map[string]map[string]int{} // Counts of kinds, by the setting that they need.
	count := func(setting string, d *Document) {
		if without[setting] == nil {
			without[setting] = map[string]int{}
		}
		without[setting][strictyaml.Printable(d.Kind)]++
	}
	for _, d := range s.documents {
		leaveOut := fmt.Sprintf("remove it, or leave it out with --set manifests.%s=null", strictyaml.Printable(d.Kind))
		switch bearing := bearingOf(d); {
		case coreKinds[d.GroupKind()] != nil || d.taken:
		case d.GroupKind() == nodeKind:
			problems = append(problems, d.Problemf("", "is part of a fleet; keep nodes apart and name their file in the fleet, as in fleet: [{from: nodes.yaml}]"))
		case bearing == runsPods:
			problems = append(problems, d.Problemf("", "describes pods to run, and Rackcast takes jobs only from the scenario's workload; "+
				"list its file there, as in {manifest: job.yaml, duration: 2h}, or under services if it serves requests, or %s", leaveOut))
		case bearing == scalesPods:
			problems = append(problems, d.Problemf("spec.scaleTargetRef", "names no object that is the manifest of one of the scenario's services; list that there, or %s", leaveOut))
		case slices.Contains(used, d.Group):
		case idle[d.Group] != "":
			count(idle[d.Group], d)
		case bearing == irrelevant:
			count("", d)
		case bearing == unmodelled:
			problems = append(problems, d.Problemf("", "this version of Rackcast does not model %s; %s", unmodelledIn(d), leaveOut))
		default:
			problems = append(problems, d.Problemf("", "Rackcast does not know the kind %s%s, so it cannot tell whether it affects scheduling; %s",
				strictyaml.Printable(d.GroupKind().String()), likelyKind(d, used), leaveOut))
		}
	}
	for _, setting := range slices.Sorted(maps.Keys(without)) {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(without[setting])) {
			counts = append(counts, fmt.Sprint(without[setting][kind], " ", kind))
		}
		if list := english.WordSeries(counts, "and"); setting == "" {
			remarks = append(remarks, "Manifests with no bearing on capacity were skipped: "+list+".")
		} else {
			remarks = append(remarks, fmt.Sprintf("Without %s, these manifests have no effect: %s.", setting, list))
		}
	}
	return remarks, Join(problems)
}

// likelyKind suggests what a slip in an object's kind or apiVersion was meant to be.
func likelyKind(d *Document, groups []string) string {
	if nearest := problem.Nearest(d.Group, groups); nearest != "" {
		return fmt.Sprintf(" (did you mean the group %s?)", nearest)
	}
	var kinds []string
	for kind := range coreKinds {
		kinds = append(kinds, kind.String())
	}
	slices.Sort(kinds)
	for _, kind := range kinds {
		if name, _, _ := strings.Cut(kind, "."); problem.Nearest(d.Kind, []string{name}) != "" {
			return fmt.Sprintf(" (did you mean %s?)", kind)
		}
	}
	return ""
}
