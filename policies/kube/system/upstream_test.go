package system_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"sigs.k8s.io/yaml"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kube/system"
	"github.com/rackcast/rackcast/policies/kube/upstream"
	"github.com/rackcast/rackcast/sim"
)

func TestConstraintsBetweenPodsRunUpstream(t *testing.T) {
	const ours = "labelSelector: {matchLabels: {app: train}}"
	for _, test := range []struct {
		uncovered, spec string
		// nodes are those of a job of two pods and then one of three. Left alone, packing would put all on the first.
		nodes []sim.PoolID
	}{
		{"pod anti-affinity", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, " + ours + "}]}}",
			[]sim.PoolID{0, 1, 2, 0, 1}},
		{"topology spread constraints", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, " + ours + "}]",
			[]sim.PoolID{0, 1, 0, 1, 0}},
		{"topology spread constraints", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [job-name], " + ours + "}]",
			[]sim.PoolID{0, 1, 0, 1, 2}},
	} {
		c := newCluster(8, 8, 8)
		for i, zone := range []string{"a", "b", "a"} {
			c.Fleet.Pools[i].Labels = map[string]string{"zone": zone}
		}
		c.Manifests = []string{packing}
		c.constrain(t, test.spec)
		c.job(0, 2, 1)
		c.job(minute, 3, 1)
		c.expectUncovered(t, system.New(), test.uncovered)
		expectNodes(t, c.Play(t, system.New(), policies.Upstream), sim.Binds, test.nodes...)
	}

	together := newCluster(4, 4, 4)
	together.constrain(t, "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, "+ours+"}]}}")
	together.job(0, 3, 1)
	together.job(minute, 1, 2)
	together.expectUncovered(t, system.New(), "pod affinity")
	expectNodes(t, together.Play(t, system.New(), policies.Upstream), sim.Binds, 0, 0, 0, 0)
	together.expectStarts(t, 0, hour)
}

func (c *cluster) constrain(t *testing.T, spec string) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(spec), &c.template.Spec); err != nil {
		t.Fatal(err)
	}
	c.template.Labels = map[string]string{"app": "train"}
}

func (c *cluster) expectUncovered(t *testing.T, kube policies.System[sim.Scheduler], want ...string) {
	t.Helper()
	if uncovered := c.Prepare(t, kube).Uncovered; !slices.Equal(uncovered, want) {
		t.Errorf("the fast engine does not cover %q, want %q", uncovered, want)
	}
}

// pairs is a plugin that holds a pod until another comes, or for so long.
type pairs struct {
	handle   fwk.Handle
	patience time.Duration
	// reserve, if given, is its answer to Reserve.
	reserve *fwk.Status
	calls   []string
}

func (*pairs) Name() string { return "Pairs" }

func (p *pairs) Reserve(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, _ string) *fwk.Status {
	p.calls = append(p.calls, "reserve "+pod.Labels["job-name"])
	return p.reserve
}

func (p *pairs) Unreserve(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, _ string) {
	p.calls = append(p.calls, "unreserve "+pod.Labels["job-name"])
}

func (p *pairs) Permit(context.Context, fwk.CycleState, *corev1.Pod, string) (*fwk.Status, time.Duration) {
	status := fwk.NewStatus(fwk.Wait)
	p.handle.IterateOverWaitingPods(func(partner fwk.WaitingPod) {
		partner.Allow(p.Name())
		status = nil
	})
	return status, p.patience
}

func (p *pairs) install(c *cluster) policies.System[sim.Scheduler] {
	c.Manifests = []string{header + "profiles: [{plugins: {multiPoint: {enabled: [{name: Pairs}]}}}]"}
	return system.New(upstream.Plugin{Name: p.Name(), New: func(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		p.handle = handle
		return p, nil
	}})
}

func (p *pairs) expectCalls(t *testing.T, want string) {
	t.Helper()
	if calls := strings.Join(p.calls, ", "); calls != want {
		t.Errorf("the plugin saw %s; want %s", calls, want)
	}
}

func TestPermitHoldsAPodAndItsRoomOnTheSimulatedClock(t *testing.T) {
	c, plugin := newCluster(4), &pairs{patience: 10 * time.Minute}
	kube := plugin.install(c)
	c.job(0, 1, 2)
	c.job(minute, 1, 4)
	c.job(9*minute, 1, 2)
	c.Horizon, c.Drain = 10*minute, new(minute)
	c.expectUncovered(t, kube, "the plugin Pairs")
	c.Play(t, kube, policies.Upstream)
	c.expectStarts(t, 9*minute, never, 9*minute)
	plugin.expectCalls(t, "reserve job-0, reserve job-2")
}

func TestPermitTimesOutAndGivesTheRoomToOthers(t *testing.T) {
	c, plugin := newCluster(4), &pairs{patience: 100 * time.Second}
	kube := plugin.install(c)
	c.job(0, 1, 4)
	c.job(minute, 2, 2)
	c.Horizon, c.Drain = 2*minute, new(minute)
	c.Play(t, kube, policies.Upstream)
	c.expectStarts(t, never, 100*second)
	plugin.expectCalls(t, "reserve job-0, unreserve job-0, reserve job-1, reserve job-1")
}

func TestAPodThatIsNeverPermittedOrReservedDoesNotHangTheRun(t *testing.T) {
	for _, plugin := range []*pairs{{patience: time.Hour}, {patience: 0}, {reserve: fwk.NewStatus(fwk.Unschedulable, "no")}} {
		c := newCluster(4)
		kube := plugin.install(c)
		c.job(0, 1, 1)
		c.Play(t, kube, policies.Upstream)
		c.expectStarts(t, never)
		if len(plugin.calls) == 0 || len(plugin.calls)%2 != 0 {
			t.Errorf("each reservation should be undone: %v", plugin.calls)
		}
	}
}

func TestAPluginThatFailsEndsTheRunWithItsMessage(t *testing.T) {
	c, plugin := newCluster(4), &pairs{reserve: fwk.AsStatus(errors.New("out of order"))}
	kube := plugin.install(c)
	c.job(0, 1, 1)
	c.Scheduler = c.Prepare(t, kube).Upstream()
	defer policies.Close(&c.Config)
	if _, err := sim.Run(t.Context(), c.Config); !strings.Contains(fmt.Sprint(err), "out of order") {
		t.Errorf("the run ended with %v", err)
	}
}
