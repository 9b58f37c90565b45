package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/scenarios"
)

func tableOf(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadedFleet(t *testing.T, settings string) *scenarios.Scenario {
	t.Helper()
	s, err := loadModelled(t, settings, fmt.Sprintf(oneJob, "1h", 1))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func expectRefusals(t *testing.T, cases map[string]string) {
	t.Helper()
	for settings, want := range cases {
		if _, err := loadModelled(t, settings, fmt.Sprintf(oneJob, "1h", 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, not %q", settings, err, want)
		}
	}
}

// The labels are those that each provider's Karpenter or GKE documents.
func TestAnInstanceTypeDescribesItsPool(t *testing.T) {
	for entry, want := range map[string]string{
		"instance: P5.48xlarge, zone: us-east-1a": "p5.48xlarge 8 H100 191.45 1938410Mi 55.04 node.kubernetes.io/instance-type=p5.48xlarge topology.kubernetes.io/region=us-east-1 " +
			"karpenter.k8s.aws/instance-family=p5 karpenter.k8s.aws/instance-category=p karpenter.k8s.aws/instance-gpu-name=h100 karpenter.k8s.aws/instance-gpu-count=8 " +
			"karpenter.k8s.aws/instance-memory=2097152 karpenter.sh/capacity-type=on-demand nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3",
		"instance: a2-highgpu-2g, capacity: spot, cpu: 20": "a2-highgpu-2g 2 A100-40GB 20 170Gi 3.85604 cloud.google.com/gke-accelerator=nvidia-tesla-a100 cloud.google.com/gke-spot=true",
		"instance: Standard_NC24ads_A100_v4, price: 3": "standard-nc24ads-a100-v4 1 A100-80GB-PCIe 24 220Gi 3 karpenter.azure.com/sku-series=NCads_v4 karpenter.azure.com/sku-family=N " +
			"karpenter.azure.com/sku-gpu-name=A100 karpenter.azure.com/sku-version=4",
		"instance: ours.large, gpu: L4, gpus: 1, price: 1": "ours.large 1 L4 12 48Gi 1 node.kubernetes.io/instance-type=ours.large",
	} {
		s := loadedFleet(t, "fleet: [{nodes: 1, "+entry+"}]")
		p := s.Fleet.Pools[0]
		got := fmt.Sprintln(p.Name, p.Node.GPU, p.GPUModel, p.Node.CPU, p.Node.Memory, *s.Prices[0])
		for _, label := range strings.Fields(want)[6:] {
			key, _, _ := strings.Cut(label, "=")
			got += " " + key + "=" + p.Labels[key]
		}
		if got = strings.ReplaceAll(got, "\n", ""); got != want {
			t.Errorf("%s gave\n%s, not\n%s", entry, got, want)
		}
	}
	var all []string
	for _, instance := range catalog.Instances() {
		all = append(all, instance.Name)
	}
	if s := loadedFleet(t, "fleet: [{nodes: 1, instance: ["+strings.Join(all, ", ")+"]}]"); len(s.Fleet.Pools) != len(all) {
		t.Errorf("%d pools of %d types", len(s.Fleet.Pools), len(all))
	}
}

func TestListsMakeOfferingsThatAFilePrices(t *testing.T) {
	prices := tableOf(t, "Instance,Capacity,Zone,Pool,Price,Date,Source\ng6.xlarge,spot,,,0.30,2026-09-01,our bill\ng6.xlarge,spot,us-east-1a,,$0.35,,\np5.48xlarge,,eu-west-1,,60,,\n,,,gpu-p5.48xlarge-us-east-1a-spot,20,,\n")
	s := loadedFleet(t, fmt.Sprintf("prices: %q\nfleet: [{name: gpu, max: 2, instance: [g6.xlarge, p5.48xlarge], zone: [us-east-1a, eu-west-1b], capacity: [on-demand, spot]}]\npolicy: {autoscaler: cluster-autoscaler}", prices))
	var got []string
	for _, p := range s.Inputs.Fleet {
		price := "unknown"
		if p.Price != nil {
			price = fmt.Sprint(*p.Price)
		}
		got = append(got, p.Name+" "+price)
	}
	if want := []string{
		"gpu-g6.xlarge-us-east-1a-on-demand 0.8048", "gpu-g6.xlarge-us-east-1a-spot 0.35", "gpu-g6.xlarge-eu-west-1b-on-demand unknown", "gpu-g6.xlarge-eu-west-1b-spot 0.3",
		"gpu-p5.48xlarge-us-east-1a-on-demand 55.04", "gpu-p5.48xlarge-us-east-1a-spot 20", "gpu-p5.48xlarge-eu-west-1b-on-demand 60", "gpu-p5.48xlarge-eu-west-1b-spot unknown",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if sources := fmt.Sprint(s.Inputs.Assumptions); !strings.Contains(sources, "$0.3 a node-hour our bill, 2026-09-01") || !strings.Contains(sources, "2026-07-20") {
		t.Errorf("the sources are %s", sources)
	}
}

func TestBadOfferingsAreExplained(t *testing.T) {
	priced := func(text string) string {
		return fmt.Sprintf("fleet: [{nodes: 1, gpu: H100}]\nprices: %q", tableOf(t, text))
	}
	expectRefusals(t, map[string]string{
		"fleet: [{nodes: 1, instance: p5.48xlage}]":                             "did you mean p5.48xlarge",
		"fleet: [{nodes: 1, instance: p5.48xlarge, gpus: 4}]":                   "which has 8 × H100",
		"fleet: [{nodes: 1, gpu: H100, capacity: [spot, on-demand], price: 3}]": "one price to several",
		"fleet: [{nodes: 1, gpu: H100, zone: [a, a]}]":                          `two pools are named "h100-a"`,
		priced("instance,cost\nx,1\n"):                                          "has no column price",
		priced("instance,price\nx,free\n"):                                      `"free" is not a number`,
		priced("instance,price\nx,1\nX,2\n"):                                    "the first is on line 2",
		priced("pool,price,at\nh100,1,1h\n"):                                    "add a row at 0",
	})
}
