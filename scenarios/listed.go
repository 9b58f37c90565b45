package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/dra"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/manifests/workloads"
)

// listedJob is an object of a manifest that the workload lists.
type listedJob struct {
	*workloads.Workload
	pods []workloads.Pods
	// template is the pod_template that gives its jobs their constraints.
	template string
}

// listedPaths returns the manifests that the workload, the templates and the services name, which are read with the others.
func (l *loader) listedPaths() (paths []string, whole bool) {
	whole = true
	add := func(path, name string) {
		if l.Has(path) {
			paths, whole = append(paths, l.resolve(name)), l.exists(path, name) && whole
		}
	}
	for i := range l.file.Workload {
		add(fmt.Sprint("workload.", i, ".manifest"), l.file.Workload[i].Listing.Manifest)
	}
	for i := range l.file.Templates {
		add(fmt.Sprint("templates.", i, ".from"), l.file.Templates[i].From)
	}
	for i, service := range l.file.Services {
		if add(fmt.Sprint("services.", i, ".manifest"), service.Replicas.Manifest); service.Prefill != nil {
			add(fmt.Sprint("services.", i, ".prefill.manifest"), service.Prefill.Manifest)
		}
	}
	return paths, whole
}

// readListed reads the objects in those manifests. The constraints of each that the workload lists become a template.
func (l *loader) readListed(setup *policies.Setup) {
	for i := range l.file.Templates {
		entry, path := &l.file.Templates[i], fmt.Sprint("templates.", i, ".from")
		switch jobs, templates := l.objectsIn(path, entry.From, setup); {
		case len(jobs) > 1:
			l.Addf(path, "%s has %d objects that run pods; a template comes from one", entry.From, len(jobs))
		case len(jobs) == 1:
			entry.set(templates[0].Merged(&entry.template().PodTemplateSpec))
		}
	}
	for i := range l.file.Workload {
		entry, path := &l.file.Workload[i], fmt.Sprint("workload.", i, ".manifest")
		var templates []*manifests.Template
		entry.listed, templates = l.objectsIn(path, entry.Listing.Manifest, setup)
		for j := range entry.listed {
			job := &entry.listed[j]
			job.template = fmt.Sprintf("%s-%d.%d", job.Meta.Name, i, j)
			made := templateEntry{Name: job.String(), Match: jobMatch{PodTemplate: []string{job.template}}, listedAt: path}
			made.set(templates[j])
			l.file.Templates = append(l.file.Templates, made)
		}
	}
}

func (e *templateEntry) set(t *manifests.Template) {
	e.Metadata.Labels, e.Metadata.Annotations, e.Spec = t.Labels, t.Annotations, t.Spec
}

// templateField returns where a problem with a field of a template belongs.
func (l *loader) templateField(i int, field string) string {
	if i >= 0 && l.file.Templates[i].listedAt != "" {
		return l.file.Templates[i].listedAt
	}
	return fmt.Sprint("templates.", i, ".", field)
}

// objectsIn returns nothing if the scenario names no manifest at the path, or one that has problems.
func (l *loader) objectsIn(path, name string, setup *policies.Setup) (jobs []listedJob, templates []*manifests.Template) {
	if name == "" {
		return nil, nil
	}
	all, err := workloads.Read(l.manifests, l.manifests.Take(l.resolve(name)))
	if l.note(nil, err); err == nil && len(all) == 0 {
		l.Addf(path, "%s has no object that runs pods, such as a Job; list other objects under manifests", name)
	}
	sizer := workloads.NewSizer(l.catalog, nil)
	for _, w := range all {
		if pods, template := l.podsOf(w, sizer, setup); template != nil {
			jobs, templates = append(jobs, listedJob{Workload: w, pods: pods}), append(templates, template)
		}
	}
	return jobs, templates
}

// podsOf returns no template if the object has problems.
func (l *loader) podsOf(w *workloads.Workload, sizer *workloads.Sizer, setup *policies.Setup) ([]workloads.Pods, *manifests.Template) {
	pods, template, err := w.Pods(sizer)
	if err == nil {
		err = l.suit(w, template, setup)
	}
	if err == nil && len(template.Spec.ResourceClaims) > 0 {
		err = l.countClaims(w, template, pods)
	}
	if l.note(nil, err); err != nil {
		return nil, nil
	}
	return pods, template
}

// suit reports what an object asks for that the scenario cannot give, and hands its pods to the scenario's scheduler.
func (l *loader) suit(w *workloads.Workload, template *manifests.Template, setup *policies.Setup) error {
	var problems problem.List
	spec, scheduler := &template.Spec, setup.Names.Scheduler.Name
	if name := spec.PriorityClassName; name != "" && l.priorityClass(name) == nil {
		problems = append(problems, w.Problemf("", "names the PriorityClass %.100q; add it to the manifests", name))
	}
	if grace := spec.TerminationGracePeriodSeconds; grace != nil && (*grace < 0 || *grace > maxGraceSeconds) {
		problems = append(problems, w.Problemf("", "has a terminationGracePeriodSeconds that is not from 0 to %d", maxGraceSeconds))
	}
	affinity := cmp.Or(spec.Affinity, new(corev1.Affinity))
	needsKube := map[string]bool{
		"podAffinity": affinity.PodAffinity != nil, "podAntiAffinity": affinity.PodAntiAffinity != nil, "topologySpreadConstraints": len(spec.TopologySpreadConstraints) > 0,
		"a preferred nodeAffinity": affinity.NodeAffinity != nil && len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0,
	}
	for _, field := range slices.Sorted(maps.Keys(needsKube)) {
		if needsKube[field] && !setup.OnKubernetes() {
			problems = append(problems, w.Problemf("", "has %s, which the scheduler %s cannot honour; remove it, or choose kube", field, scheduler))
		}
	}
	hasProfiles := setup.OnKubernetes() && !setup.OnlyCounts() && len(l.manifests.InGroups("kubescheduler.config.k8s.io")) > 0
	if name := spec.SchedulerName; !hasProfiles || name == "volcano" {
		if spec.SchedulerName = ""; !slices.Contains([]string{"", corev1.DefaultSchedulerName, scheduler}, name) {
			w.Notes = append(w.Notes, fmt.Sprintf("its pods name the scheduler %.60s, and go to %s", name, scheduler))
		}
	}
	return problems.Err()
}

// countClaims adds to pods' requests the GPUs that their claims bring, as a trace would state them.
func (l *loader) countClaims(w *workloads.Workload, template *manifests.Template, pods []workloads.Pods) error {
	objects, err := dra.Read(l.manifests)
	if err != nil {
		return err
	}
	var devices int64
	for _, entry := range template.Spec.ResourceClaims {
		claim, err := objects.Find(entry, w.Meta.Namespace)
		if err != nil {
			return w.Problemf("", "resourceClaims: %v", err)
		}
		for _, request := range claim.Spec.Devices.Requests {
			if ways := manifests.Alternatives(&request); len(ways) > 0 {
				devices += max(ways[0].Count, 1)
			}
		}
	}
	for _, each := range pods {
		if own := each.Requests[catalog.DefaultResource]; !own.IsZero() {
			return w.Problemf("", "asks for GPUs both by claims and as %s, and Rackcast models one or the other", catalog.DefaultResource)
		}
		each.Requests[catalog.DefaultResource] = *resource.NewQuantity(devices, resource.DecimalSI)
	}
	return nil
}
