//go:build realdata

package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestRealDataServiceManifests(t *testing.T) {
	// The GPUs of all the replicas that each has with no load, counted in the files themselves.
	for name, gpus := range map[string]float64{
		"kserve/autoscale_gpu.yaml": 1, "kserve/hf_isvc.yaml": 1, "kserve/torchserve-gpu.yaml": 1,
		"lws/sglang-lws.yaml": 4, "lws/tensorrt-llm-lws.yaml": 16, "lws/vllm-GPU-lws.yaml": 32,
	} {
		summary, err := serve(t, servingFleet+fmt.Sprintf("services: [{name: x, manifest: %q, latency: 1s, load: {rate: 0.01}}]", publicData(t, "manifests/"+name)), "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := summary.Services["x"]; got.GPUHours != 2*gpus {
			t.Errorf("%s has %+v, want %v GPUs", name, got, gpus)
		}
	}
}

func TestRealDataWorkflows(t *testing.T) {
	for name, want := range map[string]string{
		"dag-diamond":       "dag-diamond/D 0s+1h 0<dag-diamond/B,dag-diamond/C",
		"loops":             "loops/print-message-loop(0) 0s+1h 0<; loops/print-message-loop(1) 0s+1h 0<",
		"parallelism-limit": "parallelism-limit/sleep(9) 0s+1h 0<parallelism-limit/sleep(7)",
		"steps":             "steps/hello2a 0s+1h 0<steps/hello1; steps/hello2b 0s+1h 0<steps/hello1",
	} {
		path := listing(t, plainJob, "duration: 1h", fmt.Sprintf("  - {manifest: %q, duration: 1h}", publicData(t, "manifests/argo/"+name+".yaml")))
		if got := stepsOf(t, path); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}
