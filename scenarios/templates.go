package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

const (
	maxTemplates = 1000
	// maxTerms bounds a job's required node affinity, whose alternatives multiply with each template.
	maxTerms        = 1000
	maxGraceSeconds = int64(30 * units.Day / units.Second)
)

// templateEntry gives the jobs that it matches the constraints of a pod template.
type templateEntry struct {
	Name     string   `yaml:"name"`
	Match    jobMatch `yaml:"match"`
	Metadata struct {
		Labels      map[string]string `yaml:"labels"`
		Annotations map[string]string `yaml:"annotations"`
	} `yaml:"metadata"`
	Spec corev1.PodSpec `yaml:"spec"`
	// From is a manifest whose constraints come before those above.
	From string `yaml:"from"`

	// listedAt is the field of the workload that it was made for, if the user did not write it.
	listedAt string
}

func (e *templateEntry) template() *manifests.Template {
	return &manifests.Template{PodTemplateSpec: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: e.Metadata.Labels, Annotations: e.Metadata.Annotations}, Spec: e.Spec,
	}}
}

// jobMatch picks jobs for a template or a class.
type jobMatch struct {
	Team  []string                   `yaml:"team"`
	Queue []string                   `yaml:"queue"`
	GPUs  *traces.Range[units.Milli] `yaml:"gpus"`

	PodTemplate []string `yaml:"pod_template"`
}

func (m *jobMatch) holds(team, queue string, r *traces.Request) bool {
	return (len(m.PodTemplate) == 0 || slices.Contains(m.PodTemplate, r.PodTemplate)) &&
		(len(m.Team) == 0 || slices.Contains(m.Team, team)) && (len(m.Queue) == 0 || slices.Contains(m.Queue, queue)) &&
		(m.GPUs == nil || m.GPUs.Least <= int64(r.GPUs) && int64(r.GPUs) <= m.GPUs.Most)
}

// unmodelledFields are those of a pod's spec that bear on scheduling and are refused, each with what to do instead.
var unmodelledFields = [][2]string{
	{"containers", "a pod's requests come from its job; remove it"},
	{"initContainers", "a pod's requests come from its job; remove it"},
	{"ephemeralContainers", "remove it"},
	{"resources", "a pod's requests come from its job; remove it"},
	{"overhead", "add it to the jobs' requests"},
	{"runtimeClassName", "write the class's nodeSelector and tolerations here, and add its overhead to the jobs' requests"},
	{"volumes", "remove it, and write a volume's zone as a nodeSelector"},
	{"nodeName", "select the node by the label " + corev1.LabelHostname},
	{"priority", "name a PriorityClass with priorityClassName"},
	{"preemptionPolicy", "set it in the PriorityClass that priorityClassName names"},
	{"schedulingGates", "remove it"},
	{"readinessGates", "remove it"},
	{"activeDeadlineSeconds", "shorten the jobs with a transform"},
	{"workloadRef", "set policy.gangs to " + policies.AllOrNothing},
}

// kubernetesFields are those that only Kubernetes' scheduler honours.
var kubernetesFields = []string{
	"affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution", "affinity.podAffinity", "affinity.podAntiAffinity",
	"topologySpreadConstraints",
}

// checkTemplates reports all that can be known without the fleet and the jobs.
func (l *loader) checkTemplates(setup policies.Setup) {
	if len(l.file.Templates) > maxTemplates {
		l.Addf("templates", "has %d entries; the limit is %d", len(l.file.Templates), maxTemplates)
		return
	}
	for i := range l.file.Templates {
		entry, path := &l.file.Templates[i], fmt.Sprint("templates.", i)
		spec, refused := path+".spec.", false
		for _, field := range unmodelledFields {
			if l.Has(spec + field[0]) {
				l.Addf(spec+field[0], "is not modelled in a template; %s", field[1])
				refused = true
			}
		}
		if !refused && !l.Failed(path) {
			addBelow(l.Document, path, manifests.Faults(entry.template().Validate()))
		}
		checkRange(l, spec+"terminationGracePeriodSeconds", entry.Spec.TerminationGracePeriodSeconds, 0, maxGraceSeconds)
		if name := entry.Spec.PriorityClassName; name != "" && l.manifests != nil && l.priorityClass(name) == nil {
			var names []string
			for _, class := range l.manifests.PriorityClasses {
				names = append(names, class.Name)
			}
			l.Addf(spec+"priorityClassName", "%s; or add it to the manifests", problem.Unknown("PriorityClass", name, names))
		}
		l.remarkIdleKeys(entry, setup)
		if setup.OnKubernetes() {
			continue
		}
		fields := kubernetesFields
		if name := entry.Spec.SchedulerName; name != "" && name != corev1.DefaultSchedulerName {
			fields = append([]string{"schedulerName"}, fields...)
		}
		for _, field := range fields {
			if l.Has(spec + field) {
				l.Addf(spec+field, "cannot be honoured by the scheduler %s; remove it, or choose kube", setup.Names.Scheduler.Name)
			}
		}
	}
}

// remarkIdleKeys names the labels and annotations that are meant for a system which is not in use.
func (l *loader) remarkIdleKeys(entry *templateEntry, setup policies.Setup) {
	_, idle := setup.Groups()
	for _, key := range slices.Sorted(maps.Keys(overlaid(entry.Metadata.Labels, entry.Metadata.Annotations))) {
		if group, _, _ := strings.Cut(key, "/"); idle[group] != "" {
			l.remarks = appendNew(l.remarks, fmt.Sprintf("Without %s, the templates' %s has no effect.", idle[group], key))
		}
	}
}

func (l *loader) priorityClass(name string) *schedulingv1.PriorityClass {
	classes := l.manifests.PriorityClasses
	if i := slices.IndexFunc(classes, func(class *schedulingv1.PriorityClass) bool { return class.Name == name }); i >= 0 {
		return classes[i]
	}
	return nil
}

// checkSelectors reports the templates that select no node, or nodes that the scheduler cannot keep pods to.
func (l *loader) checkSelectors(fleet *sim.Fleet, setup policies.Setup) {
	for i := range l.file.Templates {
		template, path := l.file.Templates[i].template(), l.templateField(i, "spec")
		if len(template.Spec.NodeSelector)+len(template.RequiredTerms()) == 0 {
			continue
		}
		if reason := template.Unmatched(fleet); reason != "" {
			l.Addf(path, "selects no node: %s", reason)
		} else if reason := partOfAPool(template, fleet, &setup); reason != "" {
			l.Addf(path, "%s", reason)
		}
	}
}

// partOfAPool says why a scheduler that knows only pools cannot honour a template, or returns "".
func partOfAPool(template *manifests.Template, fleet *sim.Fleet, setup *policies.Setup) string {
	for i := range fleet.Pools {
		if pool := &fleet.Pools[i]; !setup.OnKubernetes() && template.TellsNodesApart(pool) {
			if some, all := template.Reach()(pool); some && !all {
				return fmt.Sprintf("selects only some nodes of the pool %s, which the scheduler %s cannot honour; %s, or choose kube",
					pool.Name, setup.Names.Scheduler.Name, manifests.HowToSplit(pool))
			}
		}
	}
	return ""
}

// remarkUnused names the templates that no job has, and the names in the others that no job has.
func (l *loader) remarkUnused(used []bool, jobs *traces.Table) {
	for i := range l.file.Templates {
		entry := &l.file.Templates[i]
		name := fmt.Sprint("Template ", i)
		if entry.Name != "" {
			name = fmt.Sprintf("Template %.60q", entry.Name)
		}
		unknown := func(what string, given, known []string) (found bool) {
			for _, each := range given {
				if !slices.Contains(known, each) {
					l.remarkf("%s matches an %s.", name, problem.Unknown(what, each, slices.DeleteFunc(slices.Clone(known), func(s string) bool { return s == "" })))
					found = true
				}
			}
			return found
		}
		if team, queue := unknown("team", entry.Match.Team, jobs.Teams()), unknown("queue", entry.Match.Queue, jobs.Queues()); !team && !queue && !used[i] {
			l.remarkf("%s matches no job.", name)
		}
	}
}
