//go:build realdata

package system_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kube/system"
	"github.com/rackcast/rackcast/policies/kube/upstream"
	"github.com/rackcast/rackcast/sim"
)

// smallest stands in for the plugin NodeResourcesAllocatable in the mode Least.
type smallest struct{}

func (smallest) Name() string                         { return "NodeResourcesAllocatable" }
func (smallest) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (smallest) Score(_ context.Context, _ fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return fwk.MaxNodeScore - node.GetAllocatable().GetMilliCPU()/1000, nil
}

// The published configurations are all for out-of-tree plugins.
func TestRealDataSchedulerConfigurations(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("RACKCAST_DATA"), "manifests/kube-scheduler/*.yaml"))
	refusals := map[string]string{
		"capacityscheduling.yaml":   `plugin "CapacityScheduling" is not part of`,
		"coscheduling.yaml":         "set policy.gangs to all-or-nothing",
		"noderesources.yaml":        `plugin "NodeResourcesAllocatable" is not part of`,
		"noderesourcetopology.yaml": "does not read version v1beta3",
		"trimaran.yaml":             "does not read version v1beta3",
	}
	if len(files) != len(refusals) {
		t.Fatalf("RACKCAST_DATA has %d configurations, want %d", len(files), len(refusals))
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		c, name := newCluster(8, 2), filepath.Base(file)
		c.Manifests = []string{string(text)}
		c.job(0, 1, 1)
		if _, err := system.New().Prepare(c.Setting(t)); !problem.IsBadInput(err) || !strings.Contains(fmt.Sprint(err), refusals[name]) {
			t.Errorf("%s gave %v, want %q", name, err, refusals[name])
		}
		if name != "noderesources.yaml" {
			continue
		}
		var args struct {
			Mode string `json:"mode"`
		}
		kube := system.New(upstream.Plugin{Name: smallest{}.Name(), New: func(_ context.Context, given runtime.Object, _ fwk.Handle) (fwk.Plugin, error) {
			return smallest{}, frameworkruntime.DecodeInto(given, &args)
		}})
		if expectNodes(t, c.Play(t, kube, policies.Upstream), sim.Binds, 1); args.Mode != "Least" {
			t.Errorf("the plugin was given the mode %q", args.Mode)
		}
	}
}
