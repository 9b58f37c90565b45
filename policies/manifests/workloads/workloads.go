// Package workloads reads the objects that run pods, such as a Job or a PyTorchJob, as the pods that each runs at once.
package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Workload is an object that runs pods.
type Workload struct {
	*manifests.Document
	// Meta has a name and a namespace.
	Meta  metav1.ObjectMeta
	Roles []Role
	// Copies is how many jobs it is.
	Copies int32
	// Deadline is how long it may run, or zero.
	Deadline units.Time
	// Schedule is nil unless it is a CronJob.
	Schedule *Schedule
	// Flow, if not nil, is the workflow of which it is a part. Read returns a flow's parts together, in their order.
	Flow *Flow
	// Notes say how it was read, where that is not plain.
	Notes []string

	// gang is what it asks of a gang scheduler, as a pod would: by annotations and a priority class.
	gang     corev1.PodTemplateSpec
	set      *manifests.Set
	problems problem.List
}

// Role is some pods that have one template.
type Role struct {
	corev1.PodTemplateSpec
	Count int32
	// source and path say where the template is.
	source *manifests.Document
	path   string
}

// reader fills a workload from one kind, whose types are those of a release.
type reader struct {
	versions []string
	release  string
	read     func(w *Workload, release string)
}

// Read returns the workloads among some documents of a set. Its error is problem.Problems, joined.
func Read(set *manifests.Set, documents []*manifests.Document) (all []*Workload, _ error) {
	var problems []error
	for _, d := range documents {
		w := &Workload{Document: d, Copies: 1, set: set}
		switch r, known := readers[d.GroupKind()]; {
		case !known && IsService(d):
			w.fail("", "is not a kind that Rackcast runs as a job; list its file under services, or leave it out with --set manifests.%.60s=null", d.Kind)
		case !known:
			w.fail("", "is not a kind that Rackcast runs as a job; describe its pods as a Job, or leave it out with --set manifests.%.60s=null. The kinds are %s", d.Kind, kindNames())
		case !slices.Contains(r.versions, d.Version):
			w.fail("apiVersion", "%s serves this kind only as %s", r.release, english.WordSeries(r.versions, "or"))
		default:
			r.read(w, r.release)
		}
		if w.Flow != nil && len(w.problems) == 0 {
			w.Flow.Parts[0].Notes, all = w.Notes, append(all, w.Flow.Parts...)
			continue
		}
		if w.Roles = slices.DeleteFunc(w.Roles, func(r Role) bool { return r.Count == 0 }); len(w.problems) == 0 && (len(w.Roles) == 0 || w.Copies < 1) {
			w.fail("spec", "runs no pod")
		}
		if problems = append(problems, w.problems.Err()); len(w.problems) == 0 {
			all = append(all, w)
		}
	}
	if err := manifests.Join(problems); err != nil {
		return nil, err
	}
	return joinPodGroups(all)
}

func kindNames() string {
	var names []string
	for kind := range readers {
		names = append(names, kind.Kind)
	}
	slices.Sort(names)
	return english.WordSeries(slices.Compact(names), "and")
}

// decode fills an object of the workload's own type, and reports whether that went well.
func (w *Workload) decode(object metav1.ObjectMetaAccessor, release string) bool {
	if !w.decodeOther(w.Document, object, release) {
		return false
	}
	w.Meta = *object.GetObjectMeta().(*metav1.ObjectMeta)
	w.Meta.Name = cmp.Or(w.Meta.Name, strings.TrimRight(w.Meta.GenerateName, "-"))
	w.Name = w.Meta.Name // For messages.
	if w.Meta.Namespace = cmp.Or(w.Meta.Namespace, corev1.NamespaceDefault); w.Meta.Name == "" {
		w.fail("metadata.name", "is required")
	}
	return true
}

func (w *Workload) decodeOther(d *manifests.Document, object metav1.ObjectMetaAccessor, release string) bool {
	err := d.Decode(object, release)
	each := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		each = joined.Unwrap()
	}
	for _, err := range each {
		if p, ok := errors.AsType[problem.Problem](err); ok {
			w.problems = append(w.problems, p)
		}
	}
	return err == nil
}

func (w *Workload) fail(path, format string, args ...any) {
	w.problems = append(w.problems, w.Problemf(path, format, args...))
}

// refuse names a field that affects scheduling and is not modelled, if it is in use.
func (w *Workload) refuse(used bool, path, what string) {
	if used {
		w.fail(path, "Rackcast does not model %s; remove it", what)
	}
}

func (w *Workload) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.Notes, text) {
		w.Notes = append(w.Notes, text)
	}
}

// add gives the workload the product of some counts of pods.
func (w *Workload) add(path string, template *corev1.PodTemplateSpec, counts ...int32) {
	const mostPods = 100_000
	pods := int64(1)
	for _, count := range counts {
		if pods *= int64(count); pods < 0 || pods > mostPods {
			w.fail(path, "is for a number of pods that is not from 0 to the limit of %d", mostPods)
			return
		}
	}
	w.Roles = append(w.Roles, Role{*template.DeepCopy(), int32(pods), w.Document, path})
}

// limit shortens the deadline to so many seconds, if they are given.
func limit[T int32 | int64](w *Workload, seconds *T) {
	if seconds != nil && *seconds > 0 {
		deadline := units.Time(min(int64(*seconds), int64(units.MaxSpan/units.Second))) * units.Second
		w.Deadline = min(cmp.Or(w.Deadline, deadline), deadline)
	}
}

func (w *Workload) annotate(key, value string) {
	if value != "" {
		metav1.SetMetaDataAnnotation(&w.gang.ObjectMeta, key, value)
	}
}

// The marks by which Kueue knows that plain pods are one job.
const (
	PodGroupLabel  = "kueue.x-k8s.io/pod-group-name"
	podGroupCount  = "kueue.x-k8s.io/pod-group-total-count"
	podGroupPrefix = "kueue.x-k8s.io/pod-group-"
)

func joinPodGroups(all []*Workload) (joined []*Workload, _ error) {
	var problems problem.List
	groups := map[string]*Workload{}
	for _, w := range all {
		name := w.Meta.Labels[PodGroupLabel]
		if name == "" || w.GroupKind() != (schema.GroupKind{Kind: "Pod"}) {
			joined = append(joined, w)
		} else if first := groups[w.Meta.Namespace+"/"+name]; first != nil {
			first.Roles = append(first.Roles, w.Roles...)
		} else {
			w.Meta.Name, groups[w.Meta.Namespace+"/"+name], joined = name, w, append(joined, w)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if w := groups[name]; w.Meta.Annotations[podGroupCount] != fmt.Sprint(len(w.Roles)) {
			problems = append(problems, w.Problemf("metadata.annotations."+podGroupCount,
				"must be the number of the group's pods, which here is %d, or Kueue would never admit them", len(w.Roles)))
		}
	}
	return joined, problems.Err()
}
