package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/rackcast/rackcast/models/catalog"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
)

// passingTaints come and go with a node's health, or with an autoscaler's plans for it.
var passingTaints = []string{
	corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable,
	"DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
}

func (c *cluster) addNode(given *corev1.Node) {
	closed := given.Spec.Unschedulable
	for _, condition := range given.Status.Conditions {
		c.saw(condition.LastHeartbeatTime.Time)
		closed = closed || condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
	}
	if closed {
		c.skip("nodes that are cordoned or not ready", 1)
		return
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: given.Name, Labels: map[string]string{}}}
	maps.Copy(node.Labels, given.Labels)
	for _, taint := range given.Spec.Taints {
		if !slices.Contains(passingTaints, taint.Key) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	if node.Status.Allocatable = given.Status.Allocatable; len(node.Status.Allocatable) == 0 {
		node.Status.Allocatable = given.Status.Capacity
	}
	if len(node.Status.Allocatable) == 0 {
		c.skip("nodes that state no resources", 1)
	} else {
		c.nodes = append(c.nodes, node)
	}
}

func (c *cluster) addDaemonSet(set *appsv1.DaemonSet) {
	c.daemonSets = append(c.daemonSets, c.shapeOf(set.Namespace, &set.Spec.Template))
}

// settleNodes leaves each node with what it offers to jobs, and takes the pods that belong to nodes out of the history.
func (c *cluster) settleNodes() {
	slices.SortStableFunc(c.nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	c.nodes = slices.CompactFunc(c.nodes, func(a, b *corev1.Node) bool { return a.Name == b.Name })
	overheads, before := map[string]corev1.ResourceList{}, len(c.pods)
	take := func(node string, s *shape) {
		overheads[node] = quota.Add(overheads[node], quota.Add(s.requests, corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}))
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool {
		kind := c.owners[p.ref].kind
		isDaemon := kind == "DaemonSet" || kind == "Node"
		if isDaemon && p.end == units.Unknown {
			take(p.node, p.shape)
		}
		return isDaemon
	})
	c.skip("pods of DaemonSets and static pods, which are no jobs", before-len(c.pods))
	if len(overheads) == 0 {
		for _, daemon := range c.daemonSets {
			pod := &corev1.Pod{Spec: daemon.template.Spec}
			for _, node := range c.nodes {
				selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node) // A term that does not parse matches nothing.
				bars := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
				if _, barred := corehelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, bars, false); selected && !barred {
					take(node.Name, daemon)
				}
			}
		}
	}

	// Like nodes stay alike, though a daemon is missing from one of them.
	kindOf := func(node *corev1.Node) string {
		offers := maps.Clone(node.Status.Allocatable)
		maps.DeleteFunc(offers, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return name != corev1.ResourceCPU && !strings.Contains(string(name), "/")
		})
		text, _ := json.Marshal([]any{offers, node.Labels[corev1.LabelInstanceTypeStable], node.Spec.Taints}) // These types cannot fail.
		return string(text)
	}
	most := map[string]corev1.ResourceList{}
	for _, node := range c.nodes {
		c.devices.equip(node)
		most[kindOf(node)] = quota.Max(most[kindOf(node)], overheads[node.Name])
	}
	for _, node := range c.nodes {
		taken := quota.Mask(most[kindOf(node)], []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods})
		if node.Status.Allocatable = quota.SubtractWithNonNegativeResult(node.Status.Allocatable, taken); len(taken) > 0 {
			c.assume("Each pool's cpu, memory and max_pods are what is left after the daemons of its most loaded node.")
		}
	}
}

// devices are the GPUs that dynamic resource allocation gives out. An import counts them as it would a device plugin's.
type devices struct {
	// claims has the GPUs of each ResourceClaim and ResourceClaimTemplate.
	claims  map[ref]int64
	onNodes map[string]publishedGPUs
}

type publishedGPUs struct {
	count   int64
	product string
}

// deviceRequest has the fields of v1, and those of v1beta1.
type deviceRequest struct {
	DeviceClassName string
	Count           int64
	Exactly         *deviceRequest
	FirstAvailable  []*deviceRequest
}

type claimSpec struct {
	Devices struct{ Requests []*deviceRequest }
	Spec    *claimSpec // In a template.
}

type device struct {
	Attributes map[string]resourceapi.DeviceAttribute
	Basic      *device // In v1beta1.
}

func (d *devices) add(self ref, text []byte) (used bool, _ error) {
	switch self.uid = ""; self.kind {
	case "ResourceClaim", "ResourceClaimTemplate":
		return true, decodeInto(text, func(claim *struct{ Spec claimSpec }) {
			for _, request := range cmp.Or(claim.Spec.Spec, &claim.Spec).Devices.Requests {
				if request == nil {
					continue
				}
				if request = cmp.Or(slices.Concat([]*deviceRequest{request.Exactly}, request.FirstAvailable, []*deviceRequest{request})...); request.DeviceClassName == manifests.Driver {
					d.claims[self] += max(request.Count, 1)
				}
			}
		})
	case "ResourceSlice":
		return true, decodeInto(text, func(slice *struct {
			Spec struct {
				Driver, NodeName string
				Devices          []device
			}
		}) {
			for _, each := range slice.Spec.Devices {
				attributes := cmp.Or(each.Basic, &each).Attributes
				if slice.Spec.Driver == manifests.Driver && ptr.Deref(attributes["type"].StringValue, "") == "gpu" {
					d.onNodes[slice.Spec.NodeName] = publishedGPUs{d.onNodes[slice.Spec.NodeName].count + 1, ptr.Deref(attributes["productName"].StringValue, "")}
				}
			}
		})
	}
	return false, nil
}

// equip gives a node the GPUs that are published for it, unless a device plugin offers them too.
func (d *devices) equip(node *corev1.Node) {
	gpus, offered := d.onNodes[node.Name], node.Status.Allocatable[catalog.DefaultResource]
	if gpus.count > 0 && offered.IsZero() {
		node.Status.Allocatable[catalog.DefaultResource] = *resource.NewQuantity(gpus.count, resource.DecimalSI)
	}
	if gpus.product != "" && node.Labels[productLabel] == "" {
		node.Labels[productLabel] = strings.ReplaceAll(gpus.product, " ", "-")
	}
}

// claimed returns the GPUs that a pod's claims bring, and whether all of them were given.
func (d *devices) claimed(namespace string, claims []corev1.PodResourceClaim) (gpus int64, known bool) {
	known = true
	for _, claim := range claims {
		named := ref{namespace: namespace, kind: "ResourceClaim", name: ptr.Deref(claim.ResourceClaimName, "")}
		if claim.ResourceClaimTemplateName != nil {
			named.kind, named.name = "ResourceClaimTemplate", *claim.ResourceClaimTemplateName
		}
		gpus, known = gpus+d.claims[named], known && d.claims[named] > 0
	}
	return gpus, known
}
