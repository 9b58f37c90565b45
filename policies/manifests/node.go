package manifests

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rackcast/rackcast/sim"
)

// ModelLabel carries a node's catalog name, so that a job's gpu_type can be a node affinity.
const ModelLabel = "rackcast/gpu"

// MaxPods returns the most pods on a node of a pool, daemons included.
func MaxPods(pool *sim.Pool) int {
	const kubeletDefault = 110
	return cmp.Or(pool.MaxPods, kubeletDefault)
}

// NodeLabels returns all the labels of a pool's node: the pool's, and those that tell its nodes apart.
func NodeLabels(pool *sim.Pool, number int) map[string]string {
	labels := map[string]string{corev1.LabelOSStable: string(corev1.Linux)}
	maps.Copy(labels, pool.Labels)
	if labels[corev1.LabelHostname] == "" || pool.MostNodes() > 1 {
		labels[corev1.LabelHostname] = pool.NodeName(number)
	}
	if number < len(pool.NodeLabels) {
		maps.Copy(labels, pool.NodeLabels[number])
	}
	if pool.GPUModel != "" {
		labels[ModelLabel] = ModelValue(pool.GPUModel)
	}
	for _, domain := range pool.Domains {
		labels[domain.Label] = pool.Name + "." + strconv.Itoa(number/domain.Nodes) // Not a dash: Kueue keeps domains and hostnames in one map.
	}
	return labels
}

// HowToSplit advises a user who must tell some of a pool's nodes from the others.
func HowToSplit(pool *sim.Pool) string {
	if pool.NodeLabels != nil {
		return "name the label in its entry's split_by"
	}
	return "make those a pool of their own"
}

// Node returns a ready node as the API server would hold it. What it can allocate includes its daemons' share.
func Node(fleet *sim.Fleet, id sim.NodeID) *corev1.Node {
	pool := &fleet.Pools[id.Pool]
	allocatable := ResourceList(fleet, pool.Node, pool.GPUResource)
	for _, daemon := range pool.Daemons {
		for name, amount := range ResourceList(fleet, daemon, pool.GPUResource) {
			amount.Add(allocatable[name])
			allocatable[name] = amount
		}
	}
	allocatable[corev1.ResourcePods] = *resource.NewQuantity(int64(MaxPods(pool)), resource.DecimalSI)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: fleet.NodeName(id), Labels: NodeLabels(pool, int(id.Number))},
		Spec:       corev1.NodeSpec{Taints: Taints(pool)},
		Status: corev1.NodeStatus{
			Capacity: allocatable, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// GPUResources returns the names by which pods ask for a pool's whole GPUs and its slices.
func GPUResources(fleet *sim.Fleet, pool *sim.Pool) (names []string) {
	if pool.Node.Unsliced() > 0 {
		names = append(names, pool.GPUResource)
	}
	if pool.Division != nil {
		for _, kind := range pool.Division.Kinds {
			names = append(names, fleet.Extended[kind.Resource])
		}
	}
	return names
}

// OffersGPUs reports whether a pool has whole GPUs or slices by a name.
func OffersGPUs(fleet *sim.Fleet, pool *sim.Pool, name string) bool {
	if pool.Division == nil {
		return name == pool.GPUResource
	}
	return slices.Contains(GPUResources(fleet, pool), name)
}

// Taints returns a pool's taints.
func Taints(pool *sim.Pool) (taints []corev1.Taint) {
	for _, taint := range pool.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return taints
}

// ResourceList returns the amounts that are not zero. GPUs must be whole.
func ResourceList(fleet *sim.Fleet, amounts sim.Resources, gpuResource string) corev1.ResourceList {
	list := corev1.ResourceList{}
	if gpus := amounts.WholeGPUs(); gpus > 0 {
		list[corev1.ResourceName(gpuResource)] = *resource.NewQuantity(gpus, resource.DecimalSI)
	}
	if amounts.CPU > 0 {
		list[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(amounts.CPU), resource.DecimalSI)
	}
	if amounts.Memory > 0 {
		list[corev1.ResourceMemory] = *resource.NewQuantity(int64(amounts.Memory), resource.BinarySI)
	}
	for i, amount := range amounts.Extended {
		if amount > 0 {
			list[corev1.ResourceName(fleet.Extended[i])] = *resource.NewQuantity(amount, resource.DecimalSI)
		}
	}
	return list
}

// ModelValue returns the value of ModelLabel for a catalog name, which may hold characters that a label cannot.
func ModelValue(model string) string {
	value := []byte(model)
	for i, char := range value {
		if lower := char | 0x20; (lower < 'a' || lower > 'z') && (char < '0' || char > '9') {
			value[i] = '-'
		}
	}
	return strings.Trim(string(value[:min(len(value), content.LabelValueMaxLength)]), "-")
}
