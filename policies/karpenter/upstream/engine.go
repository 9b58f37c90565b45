// Package upstream steps the real Karpenter on the simulated clock: its cluster state, provisioner, disruption controller
// and validators, and the controllers that decide when a node may be consolidated.
package upstream

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	conditions "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/podevents"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	solver "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/sim"
)

// engine plays one run.
type engine struct {
	*karpenter.Controller
	ctx   context.Context
	clock *simulatedClock
	api   *api
	cloud *cloud
	notes notes

	cluster     *state.Cluster
	provisioner *provisioning.Provisioner
	queue       *disruption.Queue
	podEvents   *podevents.Controller
	conditions  *conditions.Controller
	// step runs the disruption controller until it waits.
	step func() (time.Duration, bool)
	stop func()

	nodes map[string]*karpenter.Node
	pods  map[*karpenter.Pod]*corev1.Pod
	// unsettled are the claims that may have become Consolidatable, or ceased to be.
	unsettled map[string]bool
	// taints are the keys of the fleet's.
	taints []string
	// requested is the claim that Karpenter last created.
	requested *v1.NodeClaim
	commands  int
}

// New returns the engine for one run.
func New(k *karpenter.Controller) karpenter.Engine {
	e := &engine{Controller: k, nodes: map[string]*karpenter.Node{}, pods: map[*karpenter.Pod]*corev1.Pod{}, unsettled: map[string]bool{}}
	for _, pool := range k.Fleet.Pools {
		for _, taint := range pool.Taints {
			e.taints = append(e.taints, taint.Key)
		}
	}
	e.taints = slices.Compact(slices.Sorted(slices.Values(e.taints)))
	settings := &options.Options{ // Not from its flags, whose defaults read the environment.
		BatchIdleDuration: time.Duration(karpenter.BatchIdle) * time.Microsecond, BatchMaxDuration: time.Duration(karpenter.BatchMax) * time.Microsecond,
		CPURequests: 1000, PreferencePolicy: options.PreferencePolicyRespect, MinValuesPolicy: options.MinValuesPolicyStrict,
		IgnoreDRARequests: true, FeatureGates: options.DefaultFeatureGates(),
	}
	settings.FeatureGates.SpotToSpotConsolidation = k.SpotToSpot
	e.ctx = options.ToContext(logr.NewContext(timeless{context.Background()}, logr.Discard()), settings)
	e.clock, e.cloud = &simulatedClock{k: k}, newCloud(e)
	e.api = &api{e: e, nodes: map[string]*corev1.Node{}, claims: map[string]*v1.NodeClaim{}, pods: map[string]map[string]*corev1.Pod{}}
	for _, pool := range k.NodePools {
		e.api.pools = append(e.api.pools, e.cloud.nodePool(pool))
	}
	e.cluster = state.NewCluster(e.clock, e.api, e.cloud)
	e.provisioner = provisioning.NewProvisioner(e.api, &e.notes, e.cloud, e.cluster, e.clock, nil, nil)
	e.queue = e.newQueue()
	e.podEvents, e.conditions = podevents.NewController(e.clock, e.api, e.cloud), conditions.NewController(e.clock, e.api, e.cloud)
	controller := disruption.NewController(e.clock, e.api, e.provisioner, e.cloud, &e.notes, e.cluster, e.queue, nil, disruption.WithMethods(e.methods()...))
	e.step, e.stop = iter.Pull(func(yield func(time.Duration) bool) {
		for e.clock.wait = yield; ; {
			result, err := controller.Reconcile(e.ctx)
			if err != nil { // A replacement was over its NodePool's limits.
				e.untaint()
				result.RequeueAfter = time.Duration(karpenter.Poll) * time.Microsecond
			}
			if !yield(result.RequeueAfter) {
				return
			}
		}
	})
	return e
}

func (e *engine) newQueue() *disruption.Queue {
	return disruption.NewQueue(e.api, &e.notes, e.cluster, e.clock, e.provisioner)
}

// Stop implements karpenter.Engine.
func (e *engine) Stop() { e.stop() }

// Provision implements karpenter.Engine.
func (e *engine) Provision() {
	e.showNominations()
	results, err := e.provisioner.Schedule(e.ctx)
	must(err)
	slices.SortFunc(results.NewNodeClaims, func(a, b *solver.NodeClaim) int { return cmp.Compare(a.Pods[0].Name, b.Pods[0].Name) })
	for _, claim := range results.NewNodeClaims {
		e.requested = claim.ToNodeClaim()
		e.Launch(e.cloud.allowed(claim))
	}
	e.requested = nil
}

// Disrupt implements karpenter.Engine.
func (e *engine) Disrupt() units.Time {
	e.showNominations()
	e.settle()
	wait, _ := e.step()
	for _, command := range e.queue.GetCommands() {
		e.start(command)
	}
	return karpenter.Span(&wait)
}

// start hands a command that the queue has accepted to the controller, which plays the queue's part from there on.
func (e *engine) start(command *disruption.Command) {
	var nodes []*karpenter.Node
	for _, candidate := range command.Candidates {
		nodes = append(nodes, e.nodes[candidate.Name()])
	}
	var pools []sim.PoolID
	if len(command.Replacements) > 0 {
		pools = e.cloud.allowed(command.Replacements[0].NodeClaim)
		e.cluster.DeleteNodeClaim(e.requested.Name)
	}
	e.queue.Lock()
	clear(e.queue.ProviderIDToCommand) // Its nodes stay marked for deletion.
	e.queue.Unlock()
	const channelSize = 10_000 // Each command also goes into a channel that only a controller manager reads.
	if e.commands++; e.commands%channelSize == 0 {
		*e.queue = *e.newQueue()
	}
	e.Consolidate(command.Method.(*pinned).method, nodes, len(command.Replacements) > 0, pools)
	e.requested = nil
}

// settle has the real controller say which claims are Consolidatable.
func (e *engine) settle() {
	for name := range e.unsettled {
		_, err := e.conditions.Reconcile(e.ctx, e.api.claims[name].DeepCopy())
		must(err)
		if e.api.claims[name].StatusConditions().IsTrue(v1.ConditionTypeConsolidatable) || e.nodes[name].NodePool.ConsolidateAfter == karpenter.Never {
			delete(e.unsettled, name)
		}
	}
}

// Keeps implements karpenter.Engine.
func (e *engine) Keeps(node *karpenter.Node) string {
	if note, found := e.notes.Load(nameOf(node)); found {
		return "Karpenter's last event on it said: " + note.(string)
	}
	return "Karpenter has given no reason"
}

// notes keeps the last reason that Karpenter gave for leaving each node alone.
type notes struct{ sync.Map }

func (n *notes) Publish(all ...events.Event) {
	for _, event := range all {
		if node, ok := event.InvolvedObject.(*corev1.Node); ok && (event.Reason == events.Unconsolidatable || event.Reason == events.DisruptionBlocked) {
			n.Store(node.Name, event.Message)
		}
	}
}

// simulatedClock has no timers. Only a validator waits on it, and the run goes on meanwhile.
type simulatedClock struct {
	clock.Clock
	k    *karpenter.Controller
	wait func(time.Duration) bool
}

func (c *simulatedClock) Now() time.Time { return c.k.Date(c.k.Now()) }

func (c *simulatedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func (c *simulatedClock) After(span time.Duration) <-chan time.Time {
	c.wait(span)
	over := make(chan time.Time, 1)
	over <- c.Now()
	return over
}

// timeless has a deadline that has passed, and yet is never done. No later deadline is set under it,
// so Karpenter's limits of a minute on the wall clock cannot make a run depend on the machine.
type timeless struct{ context.Context }

func (timeless) Deadline() (time.Time, bool) { return time.Time{}, true }
