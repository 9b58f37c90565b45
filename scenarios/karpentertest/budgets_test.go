package karpentertest

import (
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

func (s story) decide(t *testing.T) (r replay) {
	t.Helper()
	var err error
	if r.scenario, err = s.load(t); err == nil {
		r.Result, err = r.scenario.Watch(t.Context(), scenarios.Watcher{Decided: func(d sim.Decision) { r.decisions = append(r.decisions, d) }})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// One of the two pods on the node may go. The other has to wait until the first is running again.
func TestADrainGoesAtItsBudgetsPace(t *testing.T) {
	s := story{
		text: "fleet: [{name: a, nodes: 1, gpu: H100, gpus: 2}, {name: b, nodes: 1, gpu: H100, gpus: 2}]\npolicy: {scheduler: kube}\nmodels: {faults: {events: [{kind: drain, pool: b, at: 10m, for: 1h}]}}",
		jobs: "0,5m,2,1,0,other,0 0,1h,1,1,0,a,0 0,1h,1,1,0,a,0",
	}
	expect("600 evict b-0, 600 evict b-0", sim.Evicts)(t, s.decide(t))
	s.manifests = []string{budget("a", "minAvailable: 1")}
	expect("600 evict b-0, 630 evict b-0", sim.Evicts)(t, s.decide(t))
	s.manifests = []string{budget("a", "maxUnavailable: 1")}
	if r := s.decide(t); r.log(sim.Evicts) != "" || !strings.Contains(strings.Join(r.Summary.Inputs.Remarks, ""), "lets none of a job's pods be evicted") {
		t.Errorf("a Job has no scale, and yet: %s; %v", r.log(sim.Evicts), r.Summary.Inputs.Remarks)
	}
}

func TestClusterAutoscalerLeavesAProtectedPod(t *testing.T) {
	s := story{text: "fleet: [{name: n, max: 2, boot: 1m, gpu: H100}]\npolicy: {scheduler: kube, autoscaler: cluster-autoscaler}", jobs: "0,5m,7,1,0,a,0 0,2h,1,1,0,a,0 2m,2h,1,1,0,a,0"}
	if r := s.decide(t); r.Summary.Jobs.Evictions != 1 {
		t.Errorf("with no budget: %s", r.log(sim.Launches, sim.Evicts))
	}
	s.manifests = []string{budget("a", "minAvailable: 2")}
	expect("", sim.Evicts)(t, s.decide(t))
}

func TestPreemptionPrefersPodsThatNoBudgetCovers(t *testing.T) {
	s := story{text: "fleet: [{name: n, nodes: 2, gpu: H100}]\npolicy: {scheduler: kube}", jobs: "0,1h,8,1,0,b,0 1,1h,8,1,0,a,0 60,1h,8,1,0,b,9"}
	expect("60 evict n-1", sim.Evicts)(t, s.decide(t))
	s.text += "\ntemplates: [{metadata: {labels: {app: x}}}]" // The scheduler passes over a budget that selects every pod.
	s.manifests = []string{strings.Replace(budget("a", "minAvailable: 1"), "selector: {}", "selector: {matchLabels: {app: x}}", 1)}
	r := s.decide(t)
	if expect("60 evict n-0", sim.Evicts)(t, r); r.Summary.Inputs.Policy.Scheduler.Engine != string(policies.Upstream) {
		t.Errorf("it ran on %+v", r.Summary.Inputs.Policy.Scheduler)
	}
}
