package system_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/kube/system"
	"github.com/rackcast/rackcast/sim"
)

func TestAConfigurationMayStandAloneOrInAConfigMap(t *testing.T) {
	inMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: scheduler, namespace: kube-system}\ndata:\n  config.yaml: |\n    " +
		strings.ReplaceAll(packing, "\n", "\n    ")
	renamed := strings.Replace(packing, "- pluginConfig", "- schedulerName: packer\n  pluginConfig", 1)
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		for _, text := range []string{packing, inMap, renamed} {
			c := newCluster(8, 8)
			c.Manifests = []string{text}
			c.job(0, 2, 1)
			expectNodes(t, play(c), sim.Binds, 0, 0)
		}
	})
}

func TestAPodGoesToTheProfileThatItNames(t *testing.T) {
	onBothEngines(t, func(t *testing.T, play func(*cluster) []sim.Decision) {
		c := newCluster(8, 8, 8)
		c.Manifests = []string{packing + "  schedulerName: packer\n- schedulerName: default-scheduler\n"}
		c.job(0, 2, 1)
		c.template = new(*c.template)
		c.template.Spec.SchedulerName = "packer"
		c.job(0, 2, 1)
		expectNodes(t, play(c), sim.Binds, 0, 1, 0, 0)
	})
}

func TestFaultsInSettingsAreNamed(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: share, namespace: red}, spec: %s}"
	for text, want := range map[string]string{
		header + "extenders: [{urlPrefix: 'http://extender.invalid', filterVerb: filter}]":     "extenders: an extender is a web service",
		header + "percentageOfNodesToScore: 101":                                               "percentageOfNodesToScore",
		header + "percentageOfNodeToScore: 10":                                                 "percentageOfNodesToScore",
		header + "profiles: [{plugins: {score: {enabled: [{name: NodeResourceFit}]}}}]":        `did you mean "NodeResourcesFit"?`,
		header + "profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]":      "set policy.gangs to all-or-nothing",
		header + "profiles: [{plugins: {filter: {disabled: [{name: TaintToleration}]}}}]":      "the filter TaintToleration is off",
		header + "profiles: [{plugins: {bind: {disabled: [{name: '*'}]}}}]":                    "would not start",
		header + "profiles: [{schedulerName: a}, {schedulerName: b}]":                          "no profile is named default-scheduler",
		strings.Replace(header, "/v1", "/v1beta3", 1):                                          "does not read version v1beta3",
		strings.Replace(packing, "MostAllocated", "Fullest", 1):                                "Fullest",
		strings.Replace(packing, "scoringStrategy", "strategy", 1):                             "args.strategy",
		strings.Replace(packing, "args: {", "args: {ignoredResourceGroups: [nvidia.com], ", 1): "ignores nvidia.com/gpu",
		fmt.Sprintf(quota, "{hard: {limits.cpu: 4}}"):                                          "limit requests.cpu",
		fmt.Sprintf(quota, "{hard: {pods: 4}, scopes: [Terminating]}"):                         "the scope Terminating",
	} {
		c := newCluster(8)
		c.Manifests = []string{text}
		c.job(0, 1, 1)
		if _, err := system.New().Prepare(c.Setting(t)); !problem.IsBadInput(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "manifests.yaml:") {
			t.Errorf("%s\ngave %v; want bad input, its place and %q", text, err, want)
		}
	}
}

func TestOnlyProfilesInUseCanLeaveTheFastEngine(t *testing.T) {
	const added = "pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {}}}]"
	for profiles, want := range map[string][]string{
		"[{" + added + "}]": {"a profile's addedAffinity"},
		"[{schedulerName: default-scheduler}, {schedulerName: idle, " + added + "}]": nil,
		"[{plugins: {filter: {enabled: [{name: NodeResourcesFit}]}}}]":               {"filters in an order of their own"},
	} {
		c := newCluster(8)
		c.Manifests = []string{header + "profiles: " + profiles}
		c.job(0, 1, 1)
		c.expectUncovered(t, system.New(), want...)
	}
}
