package upstream

import (
	"context"
	"maps"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	solver "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// nodeClass is the kind by which Karpenter knows that a NodePool is this cloud's. There is never an object of it.
type nodeClass struct {
	status.Object
	metav1.TypeMeta
}

var classKind = schema.GroupVersionKind{Group: "rackcast", Version: "v1", Kind: "NodeClass"}

func (c *nodeClass) GetObjectKind() schema.ObjectKind { return &c.TypeMeta }

func (c *nodeClass) DeepCopyObject() runtime.Object { return new(*c) }

func init() { scheme.Scheme.AddKnownTypeWithName(classKind, new(nodeClass)) }

type offeringKey struct{ nodePool, instanceType, zone, capacity string }

// cloud presents the managed pools as instance types. The controller does the launching.
type cloud struct {
	cloudprovider.CloudProvider
	e *engine
	// labels are each pool's, less those that tell its nodes apart.
	labels []map[string]string
	// keys are those that any managed pool has.
	keys  []string
	pools map[offeringKey]sim.PoolID
	// types are by NodePool, for the market of listedAt. An instance type remembers what was available, so a change makes new ones.
	types    map[string][]*cloudprovider.InstanceType
	listedAt int
}

func newCloud(e *engine) *cloud {
	c := &cloud{e: e, pools: map[offeringKey]sim.PoolID{}}
	for id := range e.Offers {
		pool := &e.Fleet.Pools[id]
		labels := manifests.NodeLabels(pool, 0)
		delete(labels, corev1.LabelHostname)
		for _, domain := range pool.Domains {
			delete(labels, domain.Label)
		}
		if c.labels = append(c.labels, labels); e.Offers[id].Managed {
			c.keys = slices.AppendSeq(c.keys, maps.Keys(labels))
			c.pools[offeringKey{labels[v1.NodePoolLabelKey], e.Offers[id].Type, labels[corev1.LabelTopologyZone], labels[v1.CapacityTypeLabelKey]}] = sim.PoolID(id)
		}
	}
	c.keys = slices.Compact(slices.Sorted(slices.Values(c.keys)))
	return c
}

// requirement returns what some pools have under a label, and whether they all have it.
func (c *cloud) requirement(key string, pools []sim.PoolID) (*scheduling.Requirement, bool) {
	var values []string
	for _, id := range pools {
		if value, has := c.labels[id][key]; has {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist), false
	}
	return scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, values...), len(values) == len(pools)
}

// nodePool returns a NodePool as its controllers would leave it. A pod may select only by a label that the provider has
// registered for the whole process, or that the NodePool mentions. So this mentions every label of its pools.
func (c *cloud) nodePool(given *karpenter.NodePool) *v1.NodePool {
	pool, members := given.DeepCopy(), slices.Concat(given.Types...)
	spec := &pool.Spec.Template.Spec
	spec.NodeClassRef = &v1.NodeClassReference{Group: classKind.Group, Kind: classKind.Kind, Name: "fleet"}
	spec.Taints = manifests.Taints(&c.e.Fleet.Pools[members[0]])
	for _, key := range c.keys {
		requirement, all := c.requirement(key, members)
		if !all {
			requirement = scheduling.NewRequirement(key, corev1.NodeSelectorOpNotIn, "no such value")
		}
		spec.Requirements = append(spec.Requirements, requirement.NodeSelectorRequirement())
	}
	conditions := pool.StatusConditions(status.WithClock(c.e.clock))
	conditions.SetTrue(v1.ConditionTypeValidationSucceeded)
	conditions.SetTrue(v1.ConditionTypeNodeClassReady)
	return pool
}

// room returns what a node of a pool has for jobs.
func (c *cloud) room(id sim.PoolID) corev1.ResourceList {
	pool := &c.e.Fleet.Pools[id]
	room := manifests.ResourceList(c.e.Fleet, pool.Node, pool.GPUResource)
	pods := c.e.Offers[id].Capacity[corev1.ResourcePods]
	pods.Set(int64(manifests.MaxPods(pool) - len(pool.Daemons)))
	room[corev1.ResourcePods] = pods
	return room
}

func (c *cloud) instanceType(pools []sim.PoolID) *cloudprovider.InstanceType {
	offer := &c.e.Offers[pools[0]]
	made := &cloudprovider.InstanceType{
		Name: offer.Type, Requirements: scheduling.NewRequirements(), Capacity: offer.Capacity.DeepCopy(),
		Overhead: &cloudprovider.InstanceTypeOverhead{SystemReserved: resources.Subtract(offer.Capacity, c.room(pools[0]))},
	}
	for _, key := range c.keys {
		requirement, _ := c.requirement(key, pools)
		made.Requirements.Add(requirement)
	}
	for i, id := range pools {
		offering := &cloudprovider.Offering{Price: c.e.Market[id].Price, Available: c.e.Market[id].Available, Requirements: scheduling.NewRequirements()}
		for _, key := range c.keys {
			if own, _ := c.requirement(key, pools[i:i+1]); v1.WellKnownLabelsForOfferings.Has(key) || made.Requirements[key].Len() > 1 {
				offering.Requirements.Add(own)
			}
		}
		made.Offerings = append(made.Offerings, offering)
	}
	return made
}

// allowed returns the pools that a claim could be launched in, as far as was known when it was planned.
func (c *cloud) allowed(claim *solver.NodeClaim) (pools []sim.PoolID) {
	for _, option := range claim.InstanceTypeOptions {
		for _, offering := range option.Offerings.Available().Compatible(claim.Requirements) {
			pools = append(pools, c.pools[offeringKey{claim.NodePoolName, option.Name, offering.Zone(), offering.CapacityType()}])
		}
	}
	return pools
}

func (c *cloud) GetInstanceTypes(_ context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	if c.types == nil || c.listedAt != c.e.MarketChanges {
		c.types, c.listedAt = map[string][]*cloudprovider.InstanceType{}, c.e.MarketChanges
		for _, nodePool := range c.e.NodePools {
			for _, pools := range nodePool.Types {
				c.types[nodePool.Name] = append(c.types[nodePool.Name], c.instanceType(pools))
			}
		}
	}
	return slices.Clone(c.types[pool.Name]), nil
}

func (*cloud) IsDrifted(context.Context, *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

func (*cloud) GetSupportedNodeClasses() []status.Object { return []status.Object{new(nodeClass)} }

func (*cloud) Name() string { return "rackcast" }
