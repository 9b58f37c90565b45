package kinds

import (
	"strings"
	"testing"
)

func TestGPUsBeyondTheQuotasAreRemarked(t *testing.T) {
	const (
		short    = "The nominal quotas of flavor f add up to fewer GPUs than its nodes have, so some always stand idle; raise the quotas with the fleet."
		unlisted = "No job can use the GPUs of the pool new: no flavor with a quota of nvidia.com/gpu matches its labels."
	)
	quota := func(flavor, gpus string) string {
		return strings.NewReplacer("name: f,", "name: "+flavor+",", "nominalQuota: 8", "nominalQuota: "+gpus).Replace(gpuQuota)
	}
	training := object("ResourceFlavor", "f", "nodeLabels: {tier: training}") + object("ClusterQueue", "a", openSpec+"cohortName: all")
	for name, test := range map[string]struct {
		text     string
		newNodes int
		want     []string
	}{
		"one GPU short":      {training + object("ClusterQueue", "b", quota("f", "23")), 0, []string{short}},
		"a cohort's own":     {training + object("Cohort", "all", quota("f", "24")), 0, nil},
		"an overlap":         {training + object("ResourceFlavor", "g", "") + object("ClusterQueue", "b", quota("g", "24")), 0, nil},
		"a pool with none":   {training + object("ClusterQueue", "b", quota("f", "64")), 1, []string{unlisted}},
		"GPUs not in quotas": {training + configuration("resources: {excludeResourcePrefixes: [nvidia.com]}"), 1, nil},
	} {
		setting := newSetting("a")
		pool := setting.Fleet.Pools[0]
		pool.Name, pool.Nodes, pool.Labels = "new", test.newNodes, nil
		setting.Fleet.Pools = append(setting.Fleet.Pools, pool)
		_, remarks, err := load(setting, test.text)
		if err != nil {
			t.Fatal(name, err)
		}
		expectSame(t, name, remarks, test.want)
	}
}
