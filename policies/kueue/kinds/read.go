package kinds

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	older "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
)

const noMultiKueue = "this version of Rackcast models one cluster, and so not MultiKueue; give it a worker cluster's manifests"

func (l *loader) read() {
	c := l.config
	for _, d := range l.Manifests.InGroups(Groups()...) {
		if d.Group != kueueapi.GroupVersion.Group {
			l.readSettings(d)
			continue
		}
		switch d.Kind {
		case "ClusterQueue":
			readObject(l, d, &c.Queues, older.Convert_v1beta1_ClusterQueue_To_v1beta2_ClusterQueue, (*checker).clusterQueue)
		case "LocalQueue":
			readObject(l, d, &l.locals, older.Convert_v1beta1_LocalQueue_To_v1beta2_LocalQueue, (*checker).localQueue)
		case "ResourceFlavor":
			readObject(l, d, &c.Flavors, older.Convert_v1beta1_ResourceFlavor_To_v1beta2_ResourceFlavor, (*checker).flavor)
		case "Cohort":
			readObject(l, d, &c.Cohorts, older.Convert_v1beta1_Cohort_To_v1beta2_Cohort, (*checker).cohort)
		case "Topology":
			readObject(l, d, &c.Topologies, older.Convert_v1beta1_Topology_To_v1beta2_Topology, (*checker).topology)
		case "WorkloadPriorityClass":
			readObject(l, d, &l.classes, older.Convert_v1beta1_WorkloadPriorityClass_To_v1beta2_WorkloadPriorityClass, (*checker).priorityClass)
		case "AdmissionCheck":
			readObject(l, d, &l.checks, older.Convert_v1beta1_AdmissionCheck_To_v1beta2_AdmissionCheck, (*checker).admissionCheck)
		case "ProvisioningRequestConfig":
			l.remarkf("ProvisioningRequestConfigs have no effect: an AdmissionCheck passes after the delay in policy.checks, and adds no nodes.")
		case "MultiKueueConfig", "MultiKueueCluster":
			l.fail(d.Problemf("", noMultiKueue))
		default:
			l.fail(d.Problemf("kind", "%s has no such kind: %s", Release, problem.Unknown("kind", d.Kind, []string{
				"AdmissionCheck", "ClusterQueue", "Cohort", "LocalQueue", "ResourceFlavor", "Topology", "WorkloadPriorityClass",
			})))
		}
	}
	sortByName(c.Queues)
	sortByName(c.Flavors)
	sortByName(c.Cohorts)
	sortByName(c.Topologies)
	sortByName(l.checks)
	for _, class := range l.classes {
		c.Priorities[class.Name] = class.Value
	}
}

// decode reads a document of either served version as the newer one.
func decode[Old, New any](d *manifests.Document, convert func(*Old, *New, conversion.Scope) error) (*New, error) {
	object := new(New)
	switch d.Version {
	case kueueapi.GroupVersion.Version:
		return object, d.Decode(object, Release+"'s "+d.Version)
	case older.GroupVersion.Version:
		old := new(Old)
		if err := d.Decode(old, Release+"'s "+d.Version); err != nil {
			return nil, err
		}
		if err := convert(old, object, nil); err != nil {
			return nil, d.Problemf("", "%v", err)
		}
		return object, nil
	}
	return nil, d.Problemf("apiVersion", "%s, which Rackcast is built on, serves only %s and %s", Release, older.GroupVersion.Version, kueueapi.GroupVersion.Version)
}

// readObject decodes, defaults and checks an object, and adds it to a list.
func readObject[Old, New any, P interface {
	*New
	metav1.Object
	runtime.Object
}](l *loader, d *manifests.Document, list *[]P, convert func(*Old, *New, conversion.Scope) error, check func(*checker, P)) {
	decoded, err := decode(d, convert)
	if err != nil {
		l.fail(err)
		return
	}
	object, namespaced := P(decoded), d.Kind == "LocalQueue"
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	if object.SetNamespace(""); namespaced {
		object.SetNamespace(cmp.Or(d.Namespace, corev1.NamespaceDefault))
	}
	c := &checker{document: d}
	c.add(apivalidation.ValidateObjectMetaAccessor(object, namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")))
	check(c, object)
	l.fail(c.problems.Err())
	*list, l.sources[object] = append(*list, object), d
}
