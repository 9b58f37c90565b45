package cli_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

func TestAQuotaChangeByHand(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"jobs.csv": "submit,duration,gpus,team\n0,4h,8,a\n0,1h,16,a\n",
		"q.yaml": `{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpus}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: a}, spec: {namespaceSelector: {},
  resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpus, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}`,
		"s.yaml": `horizon: 10h
fleet: [{nodes: 4, gpu: H100}]
workload: [{trace: jobs.csv}]
manifests: [q.yaml]
policy: {admission: kueue, scheduler: kube, quota_changes: [{at: 1h, queue: a, nominal: 24}, {at: 3h, queue: a, nominal: 2}]}`,
	})
	for _, engine := range []string{"fast", "upstream"} {
		status, stdout, stderr := execute(t.Context(), cli.Policies(), "run", filepath.Join(dir, "s.yaml"), "--json", "--no-report", "-o", t.TempDir(), "--set", "policy.engine="+engine)
		var s results.Summary
		if err := json.Unmarshal([]byte(stdout), &s); status != 0 || err != nil {
			t.Fatalf("status %d, %v: %s", status, err, stderr)
		}
		// The quota is 8 + 48 + 14 GPU-hours. A cut evicts nobody, so the first job spends an hour 6 GPUs over it.
		if q := s.Queues["a"]; *s.Wait.Max != 3601 || q.Nominal != 7 || q.GPUHours != (results.QuotaHours{Used: 48, Borrowed: 6, Unused: 28}) {
			t.Errorf("%s: a wait of %v s, and %+v", engine, *s.Wait.Max, q)
		}
	}
	for change, want := range map[string]string{
		"queue: b, nominal: 1": "unknown ClusterQueue", "queue: a, flavor: gpu, nominal: 1": `did you mean "gpus"`,
		"queue: a, resource: cpu, nominal: 1": "does not cover", "queue: a, borrowing_limit: 1": "only in a cohort",
	} {
		if status, _, stderr := execute(t.Context(), cli.Policies(), "validate", filepath.Join(dir, "s.yaml"), "--set", "policy.quota_changes.0={at: 1h, "+change+"}"); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", change, status, stderr)
		}
	}
}

// Under spot and faults, every job must finish, each gang must keep to a site, and kube's engines must agree.
func TestSitesUnderEveryScheduler(t *testing.T) {
	const text = `
sites:
  - {name: east}
  - {name: west}
  - {name: cloud, after: 10m, budget: 3000, transfer: {per_gpu: 20G, price_per_gb: 0.02, bandwidth: 10Gb/s}}
fleet:
  - {name: east, nodes: 3, gpu: H100, price: 10, site: east}
  - {name: west, nodes: 2, gpu: H100, price: 10, site: west, delivered: 3h}
  - {name: cloud, max: 4, instance: p5.48xlarge, capacity: [spot, on-demand], site: cloud}
prices: prices.csv
workload:
  - generate: {span: 30h, rate: 7, arrivals: {poisson: true}, duration: {median: 1h, sigma: 0.7}, sizes: [{gpus: 1, weight: 2}, {gpus: 4}, {gpus: 16}, {gpus: 24}]}
models: {spot: {lifetime: 4h}, faults: {node_rate: 600, repair: {median: 1h}}, checkpoint: {interval: 20m}}
policy: {autoscaler: cluster-autoscaler}`
	path := filepath.Join(folderOf(t, map[string]string{"s.yaml": text, "prices.csv": "instance,capacity,price\np5.48xlarge,spot,20\n"}), "s.yaml")
	run := func(settings ...string) results.Summary {
		s, err := scenarios.Load(t.Context(), scenarios.Source{Path: path, Overrides: settings}, cli.Policies())
		if err != nil {
			t.Fatal(err)
		}
		sent := map[int]string{}
		result, err := s.Watch(t.Context(), scenarios.Watcher{Decided: func(d sim.Decision) {
			if d.Command == sim.Admits {
				_, sent[d.Job], _ = strings.Cut(d.Terms, " on site ")
			} else if d.Command == sim.Binds && s.Inputs.Fleet[d.Node.Pool].Site != sent[d.Job] {
				t.Errorf("%s: job %d was sent to %q, and bound in pool %d", settings, d.Job, sent[d.Job], d.Node.Pool)
			}
		}})
		if err != nil {
			t.Fatal(err)
		}
		r, cloud := result.Summary, result.Summary.Sites["cloud"]
		if useful := r.GPUHours.Useful + r.Drain.GPUHours.Useful; r.Jobs.Completed != r.Jobs.Total || math.Abs(useful-r.Demand.Total) > 1e-6 || cloud.Bursts == 0 || cloud.OverBudget == 0 || r.Sites["west"].Bursts == 0 {
			t.Errorf("%s: %+v did %v of %v GPU-hours, with %+v", settings, r.Jobs, useful, r.Demand.Total, r.Sites)
		}
		return r
	}
	for _, scheduler := range []string{"fifo", "backfill", "sjf"} {
		run("policy.scheduler=" + scheduler)
	}
	kube := []string{"policy.scheduler=kube", "policy.gangs=all-or-nothing"}
	if fast, upstream := run(kube...), run(append(kube, "policy.engine=upstream")...); *fast.Cost.Total != *upstream.Cost.Total || *fast.Wait.Mean != *upstream.Wait.Mean {
		t.Errorf("$%v and %v s, but upstream $%v and %v s", *fast.Cost.Total, *fast.Wait.Mean, *upstream.Cost.Total, *upstream.Wait.Mean)
	}
	for _, setting := range []string{"policy.scheduler=volcano", "policy.admission=kueue"} {
		if status, _, stderr := execute(t.Context(), cli.Policies(), "validate", path, "--set", setting); status != 2 || !strings.Contains(stderr, "sites: cannot go with") {
			t.Errorf("%s: status %d, %s", setting, status, stderr)
		}
	}
}
