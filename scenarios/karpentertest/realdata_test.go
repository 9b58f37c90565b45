//go:build realdata

package karpentertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each published NodePool is played on AWS's GPU instances, or refused for what it really asks.
func TestPublishedNodePools(t *testing.T) {
	const forCPUs, static = "it requires c, m or r", "static NodePool"
	refusals := map[string]string{
		"100-cpu-limit.yaml": forCPUs, "max-node-lifetime.yaml": forCPUs, "general-purpose.yaml": forCPUs, "min-values-family.yaml": forCPUs, "spot.yaml": forCPUs,
		"static-nodepool.yaml": static, "static-nodepool-automode.yaml": static,
	}
	root, found := filepath.Join(os.Getenv("RACKCAST_DATA"), "manifests"), 0
	for _, pattern := range []string{"karpenter/*.yaml", "karpenter-gpu/*/*.yaml", "karpenter-gpu/*/*/*.yaml"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil || !strings.Contains(string(text), "kind: NodePool") {
				continue
			}
			found++
			s := story{"fleet: [{instance: [g5.xlarge, g5.4xlarge, g6.2xlarge], max: 4, boot: 2m}]" + onKube, "0,10m,3,3,6,a,0", "", []string{string(text)}}
			if want := refusals[filepath.Base(path)]; want != "" {
				if _, err := s.load(t); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: got %v, want %q", path, err, want)
				}
				continue
			}
			s.onBoth(t, func(t *testing.T, r replay) {
				if r.Summary.Jobs.Completed != 1 || r.Summary.Turnover.Launches != 3 {
					t.Errorf("%s: %+v", path, r.Summary.Turnover)
				}
			})
		}
	}
	if found != 11 {
		t.Errorf("found %d files with a NodePool, want 11", found)
	}
}
