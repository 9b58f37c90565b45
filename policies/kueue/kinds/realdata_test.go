//go:build realdata

package kinds

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// refusals has the reason for each of Kueue's examples of queues that does not load.
var refusals = map[string]string{
	// The queue has no resource groups, so Kueue's own webhook refuses the flavor that its check names.
	"admin/minimal-cq.yaml": `onFlavors.0: unsupported value: "default-flavor"`,
	// The field came after v0.17.
	"admin/concurrent-admission-setup.yaml":          "spec.concurrentAdmissionPolicy: is not a field in Kueue v0.17.8",
	"admission-fs/admission-fair-sharing-setup.yaml": "does not model UsageBasedAdmissionFairSharing",
}

var (
	podKind  = regexp.MustCompile(`(?m)^kind: "?(\w*Job|JobSet|Pod|Deployment|StatefulSet|LeaderWorkerSet|Ray\w+|AppWrapper|SparkApplication|Workflow)"?\s*$`)
	ownKind  = regexp.MustCompile(`(?m)^kind: "?ClusterQueue`)
	aPodSpec = regexp.MustCompile(`(?m)^[ -]*(containers?|image):`)
)

func TestRealDataKueueExamples(t *testing.T) {
	data := os.Getenv("RACKCAST_DATA")
	if data == "" {
		t.Fatal("set RACKCAST_DATA to the folder of public data")
	}
	outcomes, configs := map[string]int{}, map[string]*kueue.Config{}
	for _, version := range []string{"v1beta2", "v1beta1"} {
		folder := os.DirFS(filepath.Join(data, "manifests", "kueue-"+version))
		must(0, fs.WalkDir(folder, ".", func(name string, _ fs.DirEntry, err error) error {
			if filepath.Ext(name) != ".yaml" {
				return err
			}
			t.Run(version+"/"+name, func(t *testing.T) {
				outcome, config := loadExample(t, name, string(must(fs.ReadFile(folder, name))))
				if outcomes[outcome]++; configs[name] != nil {
					expectSame(t, "the two versions", config, configs[name])
				}
				configs[name] = config
			})
			return nil
		}))
	}
	expectSame(t, "outcomes", outcomes, map[string]int{"admits": 14, "loads": 7, "pods": 45, "refused": 5})
}

// loadExample loads a file for jobs of no team and, if it has a LocalQueue, for jobs that come to it.
func loadExample(t *testing.T, name, text string) (outcome string, config *kueue.Config) {
	setting := newSetting()
	if strings.Contains(text, "name: sample-prov") {
		setting.Choice.Checks = map[string]units.Time{"sample-prov": units.Minute}
	}
	_, _, err := load(setting, text)
	if want := refusals[name]; want != "" {
		expectProblem(t, err, want)
		return "refused", nil
	}
	var overrides []string
	for _, kind := range podKind.FindAllStringSubmatch(text, -1) {
		if expectProblem(t, err, "describes pods to run"); !aPodSpec.MatchString(text) {
			t.Error("is said to describe pods, and has no container")
		}
		if override := "manifests." + kind[1] + "=null"; !slices.Contains(overrides, override) {
			overrides = append(overrides, override)
		}
	}
	if len(overrides) > 0 && !ownKind.MatchString(text) {
		return "pods", nil
	}
	config = mustLoad(t, setting, text, overrides...)
	if len(config.Queues) == 0 {
		return "loads", config
	}

	l, _ := readAlone(text)
	setting.Teams, setting.Queues = []string{l.locals[0].Namespace}, []string{l.locals[0].Name}
	setting.Submitters = newSetting("").Submitters
	setting.Submitters[0].Template, setting.Submitters[0].Most = &manifests.Template{}, sim.Resources{CPU: 1000}
	if covers := config.Queues[0].Spec.ResourceGroups[0].CoveredResources; slices.Contains(covers, "nvidia.com/gpu") {
		setting.Submitters[0].Template.GPUResource, setting.Submitters[0].Most = "nvidia.com/gpu", sim.Resources{GPU: 1000}
	}
	equip(&setting.Fleet.Pools[0], config.Flavors[len(config.Flavors)-1], config.Topologies)
	config = mustLoad(t, setting, text, overrides...)
	expectSame(t, "route", config.Routes[kueue.Origin{}].Local.Name, l.locals[0].Name)
	return "admits", config
}

// equip makes a pool's nodes those of a flavor.
func equip(pool *sim.Pool, flavor *kueueapi.ResourceFlavor, topologies []*kueueapi.Topology) {
	pool.Labels = flavor.Spec.NodeLabels
	for _, topology := range topologies {
		for _, level := range topology.Spec.Levels[:len(topology.Spec.Levels)-1] {
			pool.Domains = append(pool.Domains, sim.Domain{Label: level.NodeLabel, Nodes: 2})
		}
	}
}
