package upstream

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/util/tas"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/kueue/topology"
)

const namespace = "rackcast"

// epoch is in the past because Kueue reads the wall clock to see whether a backoff is over.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func timeOf(stamp int64) metav1.Time { return metav1.NewTime(epoch.Add(time.Duration(stamp))) }

// nameOf is a workload's name and UID, which sort as its index does.
func nameOf(w *kueue.Workload) string { return fmt.Sprintf("%010d", w.Index) }

func (e *engine) objectOf(w *kueue.Workload) *kueueapi.Workload {
	spec := e.specs.At(w.ID)
	if spec.PodSets == nil {
		*spec = e.specOf(w.Class)
	}
	return &kueueapi.Workload{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: nameOf(w), UID: types.UID(nameOf(w)), Generation: 1, CreationTimestamp: timeOf(w.Created),
	}}
}

func (e *engine) specOf(class *kueue.Class) kueueapi.WorkloadSpec {
	l := e.layout
	tolerations := e.spelledOut(class.Template.Spec.Tolerations)
	for id, flavor := range l.Flavors {
		if !l.Barred(class.Template, kueue.FlavorID(id)) {
			tolerations = append(tolerations, corev1.Toleration{Key: flavorTaint, Value: flavor.Name})
		}
	}
	spec := kueueapi.WorkloadSpec{QueueName: kueueapi.LocalQueueName(l.Queues[class.Queue].Name), Priority: &class.Priority}
	for i, set := range class.Shape.Sets {
		pod := class.Template.PodSpec(l.Fleet, set.Pod.Request)
		pod.Tolerations, pod.RuntimeClassName = tolerations, nil
		spec.PodSets = append(spec.PodSets, kueueapi.PodSet{
			Name: kueueapi.PodSetReference("set" + strconv.Itoa(i)), Count: int32(set.Count),
			Template: corev1.PodTemplateSpec{Spec: pod}, TopologyRequest: class.Topology,
		})
	}
	if class.MinPods < class.Shape.Sets[0].Count {
		spec.PodSets[0].MinCount = new(int32(class.MinPods))
	}
	return spec
}

// assignmentsOf reads what Kueue gave a workload.
func (e *engine) assignmentsOf(r *record) (sets []kueue.Assignment) {
	l := e.layout
	for _, given := range r.object.Status.Admission.PodSetAssignments {
		set := kueue.Assignment{Pods: int(*given.Count), Flavors: slices.Repeat([]kueue.FlavorID{kueue.NoFlavor}, len(l.Groups[r.Queue]))}
		var tree *topology.Tree
		for resource, name := range given.Flavors {
			flavor, _ := l.FlavorNamed(name)
			if set.Flavors[l.GroupOf(r.Queue, resource)] = flavor; l.Domains[flavor] != nil {
				tree = l.Domains[flavor]
			}
		}
		if given.TopologyAssignment != nil {
			for domain := range tas.InternalSeqFrom(given.TopologyAssignment) {
				set.Shares = append(set.Shares, topology.Share{Leaf: tree.LeafNamed(domain.Values), Pods: domain.Count})
			}
		}
		sets = append(sets, set)
	}
	return sets
}
