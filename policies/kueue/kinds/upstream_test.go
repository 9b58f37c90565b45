package kinds

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdapi "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	olderconfig "sigs.k8s.io/kueue/apis/config/v1beta1"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	upstreamconfig "sigs.k8s.io/kueue/pkg/config"

	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readAlone reads objects without looking for those that they name.
func readAlone(text string) (*loader, error) {
	l := newLoader(newSetting())
	l.Manifests = must(manifests.Parse(text))
	l.read()
	return l, errors.Join(l.problems...)
}

// apiServer defaults an object and checks it as Kubernetes' own code does, by a CRD.
type apiServer func(object map[string]any) error

// serversOf returns one for each kind and version, from the CRDs in Kueue's module.
func serversOf(t *testing.T) map[string]apiServer {
	module := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kueue").Output())
	servers := map[string]apiServer{}
	for _, plural := range strings.Fields("clusterqueues cohorts localqueues resourceflavors topologies admissionchecks") {
		var crd crdapi.CustomResourceDefinition
		path := filepath.Join(strings.TrimSpace(string(module)), "config/components/crd/bases/kueue.x-k8s.io_"+plural+".yaml")
		must(0, yaml.Unmarshal(must(os.ReadFile(path)), &crd))
		for _, version := range crd.Spec.Versions {
			var props apiextensions.JSONSchemaProps
			must(0, crdapi.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil))
			structural := must(schema.NewStructural(&props))
			plain, _, err := validation.NewSchemaValidator(&props)
			rules := must(cel.NewValidator(structural, true, celconfig.PerCallLimit), err)
			servers[crd.Spec.Group+"/"+version.Name+crd.Spec.Names.Kind] = func(object map[string]any) error {
				defaulting.Default(object, structural)
				faults, _ := rules.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
				faults = append(faults, validation.ValidateCustomResource(nil, object, plain)...)
				return append(faults, listtype.ValidateListSetsAndMaps(nil, structural, object)...).ToAggregate()
			}
		}
	}
	return servers
}

func TestDefaultsAndRulesAreThoseOfTheCRDs(t *testing.T) {
	quota := func(old, changed string) string { return strings.Replace(gpuQuota, old, changed, 1) }
	labels := func(count int) (all string) {
		for i := range count {
			all += fmt.Sprintf("k%d: v, ", i)
		}
		return "nodeLabels: {" + all + "}"
	}
	servers, verdicts := serversOf(t), map[bool]int{}
	for kind, specs := range map[string][]string{
		"ClusterQueue": {
			"", openSpec, "fairSharing: {}", "preemption: {withinClusterQueue: LowerOrNewerEqualPriority}", "preemption: {withinClusterQueue: Any}",
			"preemption: {reclaimWithinCohort: LowerOrNewerEqualPriority}", "preemption: {borrowWithinCohort: {policy: LowerPriority}}",
			"preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 5}}",
			"flavorFungibility: {whenCanBorrow: TryNextFlavor}", "flavorFungibility: {whenCanBorrow: Borrow}", "flavorFungibility: {whenCanBorrow: Preempt}",
			"queueingStrategy: StrictFIFO", "queueingStrategy: FIFO", "stopPolicy: None", "stopPolicy: Stop",
			"admissionScope: {}", "admissionScope: {admissionMode: NoAdmissionFairSharing}",
			checked, "admissionChecksStrategy: {admissionChecks: [{}]}",
			quota(", nominalQuota: 8", ""), quota(": 8", ": 8, borrowingLimit: 1"), quota(": 8", ": 500m"), quota("name: f,", "name: F,"),
			quota("[nvidia.com/gpu]", "[nvidia.com/gpu, cpu]"), "resourceGroups: [{coveredResources: [cpu], flavors: []}]",
		},
		"Cohort":     {"", gpuQuota, "fairSharing: {}", "parentName: all", "parentName: All"},
		"LocalQueue": {"clusterQueue: a", "clusterQueue: A", "clusterQueue: a, fairSharing: {}", "clusterQueue: a, stopPolicy: Pause"},
		"ResourceFlavor": {
			"", labels(8), labels(9), labels(1) + ", topologyName: t", "nodeLabels: {}, topologyName: t",
			"nodeTaints: [{key: a, effect: NoSchedule}]", "nodeTaints: [{key: a}]", "nodeTaints: [{key: a, effect: Never}]",
			"tolerations: [{operator: Exists}]", "tolerations: [{operator: Equal}]", "tolerations: [{key: a, operator: Exists, value: b}]",
			"tolerations: [{key: a, operator: Gt}]", "tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 1}]", "tolerations: [{key: a, value: b}]",
		},
		"Topology": {
			"levels: []", "levels: [{nodeLabel: a}, {nodeLabel: kubernetes.io/hostname}]", "levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: a}]",
			"levels: [{nodeLabel: a}, {nodeLabel: a}]", "levels: [{nodeLabel: a b}]",
		},
		"AdmissionCheck": {"", "controllerName: a"},
	} {
		for _, spec := range specs {
			for _, text := range []string{object(kind, "x", spec), asOlder(object(kind, "x", spec))} {
				var stored map[string]any
				must(0, yaml.Unmarshal([]byte(text), &stored))
				theirs := servers[stored["apiVersion"].(string)+kind](stored)
				l, ours := readAlone(text)
				if verdicts[theirs == nil]++; (theirs == nil) != (ours == nil) {
					t.Errorf("%sthe CRD says %v, and Load %v", text, theirs, ours)
				} else if ours == nil {
					expectDefaults(t, text, l, stored)
				}
			}
		}
	}
	if verdicts[true] < 40 || verdicts[false] < 40 {
		t.Errorf("too few cases of either kind: %v", verdicts)
	}
}

// expectDefaults compares a v1beta2 queue or cohort with what the API server would store.
func expectDefaults(t *testing.T, text string, l *loader, stored map[string]any) {
	switch c := l.config; {
	case strings.Contains(text, "v1beta1"):
	case len(c.Queues) > 0:
		expectSpec(t, text, c.Queues[0].Spec, stored)
	case len(c.Cohorts) > 0:
		expectSpec(t, text, c.Cohorts[0].Spec, stored)
	case len(l.locals) > 0:
		expectSpec(t, text, l.locals[0].Spec, stored)
	}
}

func expectSpec[Spec any](t *testing.T, text string, got Spec, stored map[string]any) {
	var want Spec
	must(0, json.Unmarshal(must(json.Marshal(stored["spec"])), &want))
	expectSame(t, text, got, want)
}

func TestSettingsAreThoseThatKueueLoads(t *testing.T) {
	scheme, file := runtime.NewScheme(), filepath.Join(t.TempDir(), "configuration.yaml")
	must(0, errors.Join(configapi.AddToScheme(scheme), olderconfig.AddToScheme(scheme)))
	deciding := func(c *configapi.Configuration) kueue.Config {
		return kueue.Config{Settings: &configapi.Configuration{WaitForPodsReady: c.WaitForPodsReady, FairSharing: c.FairSharing, Resources: c.Resources}}
	}
	for _, fields := range []string{
		"", "resources: {excludeResourcePrefixes: [cpu]}", "managedJobsNamespaceSelector: {}", "managedJobsNamespaceSelector: {matchLabels: {a: b}}",
		"waitForPodsReady: {ON}", "waitForPodsReady: {ON timeout: 0s}", "waitForPodsReady: {ON timeout: 1m}", "waitForPodsReady: {ON timeout: -1m}",
		"waitForPodsReady: {ON timeout: 1m, recoveryTimeout: 0s, blockAdmission: false}", "waitForPodsReady: {ON timeout: 1m, recoveryTimeout: -1s}",
		"waitForPodsReady: {ON timeout: 1m, requeuingStrategy: {timestamp: Creation, backoffLimitCount: 0, backoffBaseSeconds: 0}}",
		"waitForPodsReady: {ON timeout: 1m, requeuingStrategy: {timestamp: Now}}", "waitForPodsReady: {ON timeout: 1m, requeuingStrategy: {backoffMaxSeconds: -1}}",
		"fairSharing: {ON}", "fairSharing: {ON preemptionStrategies: [LessThanInitialShare]}",
		"fairSharing: {ON preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}",
	} {
		text := configuration(fields)
		for _, text := range []string{strings.Replace(text, "ON", "", 1), asOlder(strings.Replace(text, "ON", "enable: true,", 1))} {
			must(0, os.WriteFile(file, []byte(text), 0o600))
			_, settings, theirs := upstreamconfig.Load(scheme, file)
			// No job integration is compiled in.
			theirs = utilerrors.FilterOut(theirs, func(err error) bool { return strings.HasPrefix(err.Error(), "integrations.") })
			if l, ours := readAlone(text); (theirs == nil) != (ours == nil) {
				t.Errorf("%sKueue says %v, and Load %v", text, theirs, ours)
			} else if ours == nil {
				expectSame(t, text, deciding(l.config.Settings), deciding(&settings))
			}
		}
	}
}
