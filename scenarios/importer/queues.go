package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/yaml"

	"github.com/rackcast/rackcast/policies"
)

// manifestKinds are those that an import keeps as manifests.
var manifestKinds = []string{
	"Namespace", "ResourceQuota", "PriorityClass.scheduling.k8s.io", "Queue." + volcanoGroup,
	"ClusterQueue." + kueueGroup, "LocalQueue." + kueueGroup, "ResourceFlavor." + kueueGroup, "Cohort." + kueueGroup, "Topology." + kueueGroup,
	"WorkloadPriorityClass." + kueueGroup, "AdmissionCheck." + kueueGroup,
}

// The kinds of the systems' own settings. Volcano's names none.
const (
	kueueSettings   = "Configuration"
	kubeSettings    = "KubeSchedulerConfiguration"
	volcanoSettings = ""
)

// unmanagedQueue takes the jobs that Kueue never saw.
const unmanagedQueue = "rackcast-unmanaged"

func textAt(o object, path ...string) string {
	text, _, _ := unstructured.NestedString(o, path...)
	return text
}

func kindOf(o object) string { return textAt(o, "kind") }
func nameOf(o object) string { return textAt(o, "metadata", "name") }

func only(o object, keys ...string) object {
	maps.DeleteFunc(o, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	return o
}

// addManifest keeps an object without its status, annotations and description.
func (c *cluster) addManifest(h *header, text []byte) error {
	var o object
	if err := utiljson.Unmarshal(text, &o); err != nil {
		return err
	}
	meta, _ := o["metadata"].(object)
	o["apiVersion"], o["kind"] = h.APIVersion, h.Kind
	switch h.Kind {
	case "Namespace":
		delete(o, "spec")
		only(meta, "name", "labels")
	case "AdmissionCheck":
		unstructured.RemoveNestedField(o, "spec", "parameters")
		fallthrough
	default:
		only(meta, "name", "namespace")
	}
	c.manifests = append(c.manifests, only(o, "apiVersion", "kind", "metadata", "spec", "value", "globalDefault", "preemptionPolicy"))
	return nil
}

func (c *cluster) addConfigMap(m *corev1.ConfigMap) (found bool) {
	for _, key := range slices.Sorted(maps.Keys(m.Data)) {
		if text, err := yaml.YAMLToJSON([]byte(m.Data[key])); err == nil && c.addConfiguration(text) {
			found = true
		}
	}
	return found
}

// addConfiguration keeps the part of a system's settings that bears on scheduling, and reports whether the text was such.
func (c *cluster) addConfiguration(text []byte) bool {
	var o object
	if utiljson.Unmarshal(text, &o) != nil {
		return false
	}
	switch group := schema.FromAPIVersionAndKind(textAt(o, "apiVersion"), "").Group; {
	case kindOf(o) == kueueSettings && group == "config."+kueueGroup:
		only(o, "apiVersion", "kind", "waitForPodsReady", "fairSharing", "admissionFairSharing", "resources", "featureGates")
	case kindOf(o) == kubeSettings:
		only(o, "apiVersion", "kind", "profiles", "percentageOfNodesToScore", "podInitialBackoffSeconds", "podMaxBackoffSeconds")
	case kindOf(o) == volcanoSettings && o["actions"] != nil && o["tiers"] != nil:
		only(o, "actions", "tiers", "configurations")
	default:
		return false
	}
	c.manifests = append(slices.DeleteFunc(c.manifests, func(other object) bool { return kindOf(other) == kindOf(o) }), o)
	return true
}

// queueIndex is what jobs can name.
type queueIndex struct {
	underKueue bool
	// local has each namespace's LocalQueues that lead to a ClusterQueue.
	local                    map[string][]string
	volcano, workloadClasses map[string]bool
	priorityClasses          map[string]priorityClass
}

type priorityClass struct {
	value         int32
	neverPreempts bool
}

// indexQueues also notes the node labels that the manifests select by.
func (c *cluster) indexQueues() queueIndex {
	index := queueIndex{local: map[string][]string{}, volcano: map[string]bool{}, workloadClasses: map[string]bool{}, priorityClasses: map[string]priorityClass{}}
	clusterQueues := map[string]bool{}
	slices.SortStableFunc(c.manifests, func(a, b object) int {
		return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), cmp.Compare(textAt(a, "metadata", "namespace"), textAt(b, "metadata", "namespace")), cmp.Compare(nameOf(a), nameOf(b)))
	})
	for _, o := range c.manifests {
		switch name := nameOf(o); kindOf(o) {
		case "ClusterQueue":
			index.underKueue, clusterQueues[name] = true, true
		case "LocalQueue":
			if namespace := cmp.Or(textAt(o, "metadata", "namespace"), corev1.NamespaceDefault); clusterQueues[textAt(o, "spec", "clusterQueue")] {
				index.local[namespace] = append(index.local[namespace], name)
			}
		case "Queue":
			index.volcano[name] = true
		case "WorkloadPriorityClass":
			index.workloadClasses[name] = true
		case "PriorityClass":
			value, _, _ := unstructured.NestedInt64(o, "value")
			class := priorityClass{int32(value), textAt(o, "preemptionPolicy") == string(corev1.PreemptNever)}
			if index.priorityClasses[name] = class; o["globalDefault"] == true {
				index.priorityClasses[""] = priorityClass{value: class.value}
			}
		case "ResourceFlavor":
			selector, _, _ := unstructured.NestedStringMap(o, "spec", "nodeLabels")
			for key := range selector {
				c.selected[key] = true
			}
		case "Topology":
			levels, _, _ := unstructured.NestedSlice(o, "spec", "levels")
			for _, level := range levels {
				if level, ok := level.(object); ok {
					c.levels[textAt(level, "nodeLabel")] = true
				}
			}
		}
	}
	return index
}

func (j *joiner) priorityOf(ch *chain, main *shape) int32 {
	if main.priority != nil {
		return *main.priority
	}
	for _, p := range ch.pods {
		if p.priority != nil {
			return *p.priority
		}
	}
	name := main.template.Spec.PriorityClassName
	class, found := j.queues.priorityClasses[name]
	if !found && name != "" {
		j.notes["of a PriorityClass that was not given: at priority 0"]++
	}
	return class.value
}

// queueOf returns Kueue's queue where there is Kueue, and otherwise Volcano's.
func (j *joiner) queueOf(ch *chain, main *shape) string {
	var kueue, volcano string
	for _, o := range ch.outlines() {
		kueue, volcano = cmp.Or(kueue, o.queue), cmp.Or(volcano, o.volcanoQueue)
	}
	for _, p := range ch.pods {
		kueue, volcano = cmp.Or(kueue, p.queue), cmp.Or(volcano, j.groupQueues[groupRef(ch.namespace, p.volcanoGroup)], p.volcanoQueue)
		if p.coscheduled {
			j.policy.Gangs = policies.AllOrNothing
		}
	}
	if main.template.Spec.SchedulerName == "volcano" {
		j.policy.Scheduler = "volcano"
	}
	locals := j.queues.local[cmp.Or(ch.namespace, corev1.NamespaceDefault)]
	switch {
	case !j.queues.underKueue && (volcano == "" || len(j.queues.volcano) == 0 || j.queues.volcano[volcano]):
		if len(j.queues.volcano) > 0 {
			return volcano
		}
		if kueue != "" {
			j.notes["in a queue of Kueue's, whose ClusterQueues were not given: under no quota until you add them"]++
		}
		return cmp.Or(kueue, volcano)
	case !j.queues.underKueue:
		j.notes["in a Queue that was not given: put in their team's, or the default"]++
		return ""
	case slices.Contains(locals, kueue):
		return kueue
	case kueue == "" && len(locals) > 0 && len(ch.outlines()) == 0 && ch.pods[0].fromMetrics && j.sizer.GPUs(main.requests) > 0:
		j.notes["with GPUs, whose queue Prometheus does not record: put in their namespace's default or first LocalQueue"]++
		return locals[max(slices.Index(locals, "default"), 0)]
	}
	j.notes["in no queue that Kueue has now: put in the ClusterQueue "+unmanagedQueue+", whose quota is the whole fleet"]++
	return unmanagedQueue
}

// choosePolicy picks the systems that the cluster runs, and drops the manifests that nothing would read.
func (c *cluster) choosePolicy() {
	has := func(kind string) bool {
		return slices.ContainsFunc(c.manifests, func(o object) bool { return kindOf(o) == kind })
	}
	if has("Queue") && len(c.history.Started) == 0 {
		c.policy.Scheduler = "volcano"
	}
	if c.policy.Scheduler = cmp.Or(c.policy.Scheduler, "kube"); c.policy.Scheduler == "volcano" {
		c.policy.Gangs = ""
		c.assume("Volcano schedules every job, since some name it.")
	}
	if settings := map[string]string{"kube": kubeSettings, "volcano": volcanoSettings}[c.policy.Scheduler]; !has(settings) {
		c.assume("The scheduler has its default settings, since none were found.")
	}
	teams, unmanaged := map[string]bool{}, false
	for r := range c.eachRecord {
		teams[r.Team], unmanaged = true, unmanaged || r.Queue == unmanagedQueue
	}
	if has("ClusterQueue") {
		if c.policy.Admission = "kueue"; !has(kueueSettings) {
			c.assume("Kueue has its default settings, since none were found.")
		}
	}
	for _, o := range c.manifests {
		switch kindOf(o) {
		case "LocalQueue":
			teams[textAt(o, "metadata", "namespace")] = true
		case "AdmissionCheck":
			if c.policy.Checks == nil {
				c.policy.Checks = map[string]string{}
			}
			c.policy.Checks[nameOf(o)] = "0s"
			c.assume("Each of Kueue's AdmissionChecks passes at once; policy.checks sets how long it takes.")
		}
	}
	c.manifests = slices.DeleteFunc(c.manifests, func(o object) bool {
		return kindOf(o) == "Namespace" && !teams[nameOf(o)] || kindOf(o) == "ResourceQuota" && !teams[textAt(o, "metadata", "namespace")] ||
			kindOf(o) == "PriorityClass" && strings.HasPrefix(nameOf(o), "system-")
	})
	if unmanaged {
		c.addUnmanagedQueue()
	}
}

// addUnmanagedQueue stands for running without quota: it is in no cohort, and never the limit.
func (c *cluster) addUnmanagedQueue() {
	if len(c.nodes) == 0 {
		c.guessNodes()
	}
	var total corev1.ResourceList
	for _, node := range c.nodes {
		total = quota.Add(total, node.Status.Allocatable)
	}
	var covered, quotas []any
	for _, name := range slices.Sorted(maps.Keys(total)) {
		if amount := total[name]; !amount.IsZero() && (name == corev1.ResourceCPU || name == corev1.ResourceMemory || strings.Contains(string(name), "/")) {
			covered, quotas = append(covered, string(name)), append(quotas, object{"name": string(name), "nominalQuota": amount.String()})
		}
	}
	manifest := func(kind string, spec object) object {
		return object{"apiVersion": kueueGroup + "/v1beta2", "kind": kind, "metadata": object{"name": unmanagedQueue}, "spec": spec}
	}
	c.manifests = append(c.manifests, manifest("ResourceFlavor", object{}), manifest("ClusterQueue", object{
		"namespaceSelector": object{},
		"resourceGroups":    []any{object{"coveredResources": covered, "flavors": []any{object{"name": unmanagedQueue, "resources": quotas}}}},
	}))
}
