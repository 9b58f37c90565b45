// Package karpenter is the autoscaler role as Karpenter plays it. It holds what the two engines share: the NodePools,
// the batching of pods, the cloud's part, and the life of a node from its launch to the end of its drain.
// An engine decides what to launch and what to consolidate. Package fast is the model, upstream drives the real code,
// kinds reads the manifests, and system offers all that to a scenario.
package karpenter

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/rackcast/rackcast/models/cost"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Release is the Karpenter that one engine runs and the other models.
const Release = "Karpenter v1.14.1"

// Its timings.
const (
	// Poll is the pause after a pass of the disruption loop that starts nothing.
	Poll = 10 * units.Second
	// Validation is how long a consolidation waits before it is checked again and started.
	Validation = 15 * units.Second
	// Refresh is how long a search that found nothing is trusted, if the cluster does not change.
	Refresh = 5 * units.Minute
	// Nomination is how long a node is spared after a pod was meant for it.
	Nomination = 2 * BatchMax
	BatchIdle  = units.Second
	BatchMax   = 10 * units.Second
	// Never is the length of a setting that is off. Any time may be added to it.
	Never = units.Forever / 2
)

// Config is a Karpenter installation. It never changes, so runs can share one.
type Config struct {
	Fleet *sim.Fleet
	// NodePools are in order of name.
	NodePools []*NodePool
	// Offers is by pool.
	Offers []Offer
	// Namespaces has one for each sim.TeamID.
	Namespaces []*corev1.Namespace
	Budgets    []*policyv1.PodDisruptionBudget
	// Origin is the date of time zero.
	Origin     time.Time
	SpotToSpot bool
	// OnKubernetes is whether the scheduler creates pods before it has nodes for them.
	OnKubernetes bool
}

// Date returns a simulated time as Karpenter sees it.
func (c *Config) Date(at units.Time) time.Time {
	return time.UnixMicro(c.Origin.UnixMicro() + int64(at)).UTC()
}

// OnlyEmpty returns the installation with consolidationPolicy: WhenEmpty throughout, or nil if that changes nothing.
func (c Config) OnlyEmpty() *Config {
	changed := false
	c.NodePools, c.Offers = slices.Clone(c.NodePools), slices.Clone(c.Offers)
	for i, pool := range c.NodePools {
		c.NodePools[i] = new(*pool)
		c.NodePools[i].NodePool = pool.DeepCopy()
		c.NodePools[i].Spec.Disruption.ConsolidationPolicy = v1.ConsolidationPolicyWhenEmpty
		changed = changed || pool.Spec.Disruption.ConsolidationPolicy != v1.ConsolidationPolicyWhenEmpty && pool.ConsolidateAfter != Never
	}
	for i, offer := range c.Offers {
		if offer.NodePool != nil {
			c.Offers[i].NodePool = c.NodePools[offer.NodePool.Index]
		}
	}
	if !changed {
		return nil
	}
	return &c
}

// Span returns a duration as simulated time, or Never if there is none.
func Span(duration *time.Duration) units.Time {
	if duration == nil {
		return Never
	}
	return units.Time(duration.Microseconds())
}

// NodePool is a defaulted, valid NodePool with the instance types that it may launch.
type NodePool struct {
	*v1.NodePool
	Index int
	// Types lists the pools of each instance type. They differ only in zone, capacity type and price.
	Types [][]sim.PoolID
	// The durations may be Never.
	ConsolidateAfter, ExpireAfter, DrainLimit units.Time
}

// Spares reports whether all its nodes are marked not to be disrupted.
func (p *NodePool) Spares() bool {
	return p.Spec.Template.Annotations[v1.DoNotDisruptAnnotationKey] == "true"
}

// Offer is a pool as Karpenter sees it.
type Offer struct {
	// NodePool, if any, is the one against whose limits its nodes count. Only if it is Managed does that launch and remove them.
	NodePool *NodePool
	Managed  bool
	// Capacity is that of a whole node, with its daemons' share.
	Capacity corev1.ResourceList
	// The rest is only of a managed pool.
	Type   string
	Spot   bool
	Tariff *cost.Tariff
}
