package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

const name = "KeepWhole"

// keepWhole prefers nodes that already have GPUs in use, so that the others stay whole for large pods.
// It imports nothing of Rackcast's, and would build into a real kube-scheduler as it is.
type keepWhole struct {
	// Resource comes from the plugin's args in the profile.
	Resource corev1.ResourceName `json:"resource"`
}

var _ fwk.ScorePlugin = keepWhole{}

func newKeepWhole(_ context.Context, args runtime.Object, _ fwk.Handle) (fwk.Plugin, error) {
	plugin := &keepWhole{Resource: "nvidia.com/gpu"}
	return plugin, frameworkruntime.DecodeInto(args, plugin)
}

func (keepWhole) Name() string { return name }

func (k keepWhole) Score(_ context.Context, _ fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	if node.GetRequested().GetScalarResources()[k.Resource] > 0 {
		return fwk.MaxNodeScore, nil
	}
	return fwk.MinNodeScore, nil
}

func (keepWhole) ScoreExtensions() fwk.ScoreExtensions { return nil }
