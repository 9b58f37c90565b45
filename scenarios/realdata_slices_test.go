//go:build realdata

package scenarios

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/mig"
)

func realManifest(name string) string {
	return filepath.Join(os.Getenv("RACKCAST_DATA"), "manifests", name)
}

func TestRealDataMIGPartedsDefaultsAreTheStockLayouts(t *testing.T) {
	for _, gpu := range catalog.Builtin().All() {
		geometry, err := mig.Of(&gpu)
		if err != nil {
			continue
		}
		names := []string{"all-balanced"}
		for _, profile := range geometry.Profiles {
			names = append(names, "all-"+profile.Name)
		}
		for _, name := range names {
			text := fmt.Sprintf("fleet: [{nodes: 1, gpu: %s, mig: %s}]\n", gpu.Name, name) + someJobs
			stock, read := folder{}.mustLoad(t, text), folder{}.mustLoad(t, text, "manifests="+realManifest("mig-parted/config-default.yaml"))
			expectEqual(t, gpu.Name+" "+name, offersOf(&stock.Fleet, &stock.Fleet.Pools[0]), offersOf(&read.Fleet, &read.Fleet.Pools[0]))
		}
	}
}

func TestRealDataConfigurations(t *testing.T) {
	for _, c := range []struct{ file, pool, want string }{
		{"mig-parted/config.yaml", "gpu: A100-40GB, mig: custom-config", "4 whole GPUs, 9 nvidia.com/mig-1g.5gb"},
		{"mig-parted/dgx-station-80gb-config.yaml", "gpu: A100-80GB, gpus: 4, mig: all-2g.20gb-dgx-station-80", "12 nvidia.com/mig-2g.20gb"},
		{"gpu-operator/custom-mig-config.yaml", "gpu: H100, mig: five-1g-one-2g", "8 nvidia.com/mig-2g.20gb (0.284 of a GPU each) and 40 nvidia.com/mig-1g.10gb"},
		{"gpu-operator/time-slicing-config-all.yaml", "gpu: T4", "16 nvidia.com/gpu "},
		{"gpu-operator/time-slicing-config-sample.yaml", "gpu: T4", "16 nvidia.com/gpu "},
		{"gpu-operator/time-slicing-config-fine.yaml", "gpu: A100-40GB, mig: all-3g.20gb, sharing: {config: a100-40gb}", "48 nvidia.com/mig-3g.20gb"},
	} {
		s := folder{}.mustLoad(t, "fleet: [{nodes: 1, "+c.pool+"}]\n"+someJobs, "manifests="+realManifest(c.file))
		if got := offersOf(&s.Fleet, &s.Fleet.Pools[0]); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.file, got, c.want)
		}
	}
}

func TestRealDataLabelsOfAMIGNode(t *testing.T) {
	var theirs map[string]string
	text, err := os.ReadFile(realManifest("gpu-operator/mig-mixed-node-labels.json"))
	if err != nil || json.Unmarshal(text, &theirs) != nil {
		t.Fatal(err)
	}
	ours := folder{}.mustLoad(t, oneH100("mig: all-balanced")).Fleet.Pools[0].Labels
	delete(ours, poolLabel)
	for key, value := range ours {
		expectEqual(t, key, value, theirs[key])
	}
	expectEqual(t, "labels", len(ours), 14)
}
