package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	olderconfig "sigs.k8s.io/kueue/apis/config/v1beta1"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	"sigs.k8s.io/kueue/pkg/features"

	"github.com/rackcast/rackcast/policies/manifests"
)

func defaultSettings() *configapi.Configuration { return defaulted(&configapi.Configuration{}) }

func defaulted(settings *configapi.Configuration) *configapi.Configuration {
	if settings.TypeMeta = (metav1.TypeMeta{}); settings.Namespace == nil {
		settings.Namespace = new(configapi.DefaultNamespace) // Kueue would take that of the pod it runs in.
	}
	configapi.SetDefaults_Configuration(settings)
	return settings
}

// readSettings checks the sections of a Configuration that bear on decisions. Kueue's own validation is reached
// only through a file, and needs every job integration compiled in, so a test holds these rules to it.
func (l *loader) readSettings(d *manifests.Document) {
	if d.Kind != "Configuration" {
		l.fail(d.Problemf("kind", "%s has only the kind Configuration in this group", Release))
		return
	}
	settings, err := decode(d, func(old *olderconfig.Configuration, settings *configapi.Configuration, scope conversion.Scope) error {
		if old.Namespace == nil {
			old.Namespace = new(configapi.DefaultNamespace)
		}
		olderconfig.SetDefaults_Configuration(old)
		return olderconfig.Convert_v1beta1_Configuration_To_v1beta2_Configuration(old, settings, scope)
	})
	if err != nil {
		l.fail(err)
		return
	}
	l.settings, l.config.Settings = d, defaulted(settings)
	c := &checker{document: d}
	c.podsReady(settings.WaitForPodsReady)
	c.fairSharing(settings)
	c.gates(settings.FeatureGates)
	c.managedNamespaces(settings)
	if resources := settings.Resources; resources != nil {
		if len(resources.DeviceClassMappings) > 0 {
			c.addf("resources.deviceClassMappings", "this version of Rackcast does not model dynamic resource allocation; remove it")
		}
		for i, transformation := range resources.Transformations {
			if l.asksFor(transformation.Input) {
				c.addf(fmt.Sprint("resources.transformations.", i),
					"changes how jobs' %s counts against quota, which this version of Rackcast does not model; remove it", transformation.Input)
			}
		}
	}
	l.fail(c.problems.Err())
}

func (c *checker) managedNamespaces(settings *configapi.Configuration) {
	const path = "managedJobsNamespaceSelector"
	selector := settings.ManagedJobsNamespaceSelector
	c.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(path)))
	for _, name := range [...]string{metav1.NamespaceSystem, *settings.Namespace} {
		if selects(selector, map[string]string{corev1.LabelMetadataName: name}) {
			c.addf(path, "matches the namespace %.60q, with which Kueue does not start; leave that one out", name)
		}
	}
}

func notNegative[T int32 | int64](c *checker, path string, value T) {
	if value < 0 {
		c.addf(path, "cannot be negative")
	}
}

func (c *checker) podsReady(wait *configapi.WaitForPodsReady) {
	if wait == nil {
		return
	}
	const path = "waitForPodsReady."
	if wait.Timeout.Duration <= 0 {
		c.addf(path+"timeout", "needs a duration above zero, such as 5m")
		return
	}
	notNegative(c, path+"recoveryTimeout", int64(wait.RecoveryTimeout.Duration))
	strategy := wait.RequeuingStrategy
	oneOf(c, path+"requeuingStrategy.timestamp", strategy.Timestamp, configapi.EvictionTimestamp, configapi.CreationTimestamp)
	notNegative(c, path+"requeuingStrategy.backoffBaseSeconds", *strategy.BackoffBaseSeconds)
	notNegative(c, path+"requeuingStrategy.backoffMaxSeconds", *strategy.BackoffMaxSeconds)
	if strategy.BackoffLimitCount != nil {
		notNegative(c, path+"requeuingStrategy.backoffLimitCount", *strategy.BackoffLimitCount)
	}
}

func (c *checker) fairSharing(settings *configapi.Configuration) {
	if sharing := settings.FairSharing; sharing != nil {
		both := []configapi.PreemptionStrategy{configapi.LessThanOrEqualToFinalShare, configapi.LessThanInitialShare}
		if given := sharing.PreemptionStrategies; !slices.Equal(given, both) && (len(given) != 1 || !slices.Contains(both, given[0])) {
			c.addf("fairSharing.preemptionStrategies", "needs %s, %s, or both in that order", both[0], both[1])
		}
	}
	if settings.AdmissionFairSharing != nil {
		c.addf("admissionFairSharing", "this version of Rackcast does not model the ordering of jobs by their LocalQueues' past usage; remove it")
	}
}

// harmlessGates change what Kueue reports or how it talks to the API server, and no decision.
var harmlessGates = []featuregate.Feature{
	features.VisibilityOnDemand, features.LocalQueueMetrics, features.CustomMetricLabels, features.ObjectRetentionPolicies, features.TLSOptions,
	features.WorkloadRequestUseMergePatch, features.RemoveFinalizersWithStrictPatch, features.ShortWorkloadNames,
	features.SparkApplicationIntegration, features.RejectUpdatesToCQWithInvalidOnFlavors,
}

func (c *checker) gates(gates map[string]bool) {
	known := feature.DefaultMutableFeatureGate.GetAll()
	known[features.DynamicResourceAllocation] = featuregate.FeatureSpec{Default: false} // The registered one is Kubernetes'.
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		switch spec, found := known[featuregate.Feature(name)]; {
		case !found:
			c.addf("featureGates."+name, "is not a feature gate in %s, which Rackcast is built on", Release)
		case gates[name] == spec.Default || slices.Contains(harmlessGates, featuregate.Feature(name)):
		case strings.HasPrefix(name, "MultiKueue"): // They do nothing without its AdmissionCheck, which is refused.
		default:
			c.addf("featureGates."+name, "Rackcast runs Kueue with its default feature gates, and this one's is %t; remove it", spec.Default)
		}
	}
}

// excluded reports whether Kueue leaves a resource out of quota.
func (l *loader) excluded(name corev1.ResourceName) bool {
	resources := l.config.Settings.Resources
	return resources != nil && slices.ContainsFunc(resources.ExcludeResourcePrefixes, func(prefix string) bool { return strings.HasPrefix(string(name), prefix) })
}
