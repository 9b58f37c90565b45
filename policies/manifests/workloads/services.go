package workloads

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	lws "sigs.k8s.io/lws/api/leaderworkerset/v1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
)

// Service is an object that keeps replicas running. Its roles are the pods of one replica, and its Copies their number.
type Service struct {
	*Workload
	// Surge and Unavailable bound a rolling update.
	Surge, Unavailable intstr.IntOrString
	// Autoscaler may be nil.
	Autoscaler *Autoscaler
	// Concurrency is the most requests that a replica is sent at once, and Timeout how long one may wait. Either may be zero.
	Concurrency int
	Timeout     units.Time
}

var serviceReaders = map[schema.GroupKind]struct {
	version string
	read    func(*Service)
}{
	{Group: "apps", Kind: "Deployment"}:                          {"v1", readDeployment},
	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}: {"v1", readServingGroups},
	{Group: "serving.kserve.io", Kind: "InferenceService"}:       {"v1beta1", readInferenceService},
}

// ServiceKinds names the kinds for which IsService holds.
func ServiceKinds() string {
	var names []string
	for kind := range serviceReaders {
		names = append(names, kind.Kind)
	}
	slices.Sort(names)
	return english.WordSeries(names, "or")
}

// IsService reports whether ReadService knows a document's kind.
func IsService(d *manifests.Document) bool { return serviceReaders[d.GroupKind()].read != nil }

// ReadService takes a document, and any of the set that scales it. Its error is problem.Problems, joined.
func ReadService(set *manifests.Set, d *manifests.Document) (*Service, error) {
	s := &Service{Workload: &Workload{Document: d, Copies: 1, set: set}}
	d.Take()
	if reader := serviceReaders[d.GroupKind()]; d.Version != reader.version {
		s.fail("apiVersion", "Rackcast reads this kind only as %s", reader.version)
	} else {
		reader.read(s)
	}
	if s.Roles = slices.DeleteFunc(s.Roles, func(r Role) bool { return r.Count == 0 }); len(s.problems) == 0 && (len(s.Roles) == 0 || s.Copies < 0) {
		s.fail("spec", "runs no pod")
	}
	return s, s.problems.Err()
}

func readDeployment(s *Service) {
	deployment := new(appsv1.Deployment)
	if s.decode(deployment, manifests.Release) {
		s.add("spec.template", &deployment.Spec.Template, 1)
		s.Copies = ptr.Deref(deployment.Spec.Replicas, 1)
		s.follow("spec.strategy", &deployment.Spec.Strategy)
	}
	s.findAutoscaler(s.Kind, s.Name)
}

// follow takes a Deployment's way of updating.
func (s *Service) follow(path string, strategy *appsv1.DeploymentStrategy) {
	switch strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		s.Surge, s.Unavailable = intstr.FromInt32(0), intstr.FromString("100%")
	case "", appsv1.RollingUpdateDeploymentStrategyType:
		rolling, quarter := cmp.Or(strategy.RollingUpdate, new(appsv1.RollingUpdateDeployment)), intstr.FromString("25%")
		s.Surge, s.Unavailable = ptr.Deref(rolling.MaxSurge, quarter), ptr.Deref(rolling.MaxUnavailable, quarter)
	default:
		s.fail(path+".type", "is not RollingUpdate or Recreate")
	}
}

func readServingGroups(s *Service) {
	if set := s.addGroups(lwsRelease); set != nil {
		s.Unavailable = intstr.FromInt32(1)
		if rolling := set.Spec.RolloutStrategy.RollingUpdateConfiguration; rolling != nil {
			s.refuse(ptr.Deref(rolling.Partition, 0) > 0, "spec.rolloutStrategy.rollingUpdateConfiguration.partition", "an update of only some groups")
			if s.Surge = rolling.MaxSurge; s.Has("spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable") {
				s.Unavailable = rolling.MaxUnavailable
			}
		}
		for i := range s.Roles {
			metav1.SetMetaDataLabel(&s.Roles[i].ObjectMeta, lws.SetNameLabelKey, s.Meta.Name)
		}
	}
	s.findAutoscaler(s.Kind, s.Name)
}
