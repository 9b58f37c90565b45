package volcano

import (
	"maps"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// The resources that every fleet has. GPUs and extended resources follow.
const (
	CPU = iota
	Memory
	Pods
	FirstScalar
)

// Tolerance is the difference, in Volcano's units, below which most of its comparisons take amounts as equal.
const Tolerance = 0.1

// Amounts has each resource by its number: thousandths of a CPU, bytes, and whole pods, GPUs and the rest.
type Amounts []int64

// Scaled returns an amount in Volcano's units, which are thousandths for GPUs and extended resources.
func Scaled(resource int, amount int64) float64 {
	if resource >= FirstScalar {
		return float64(float64(amount) * 1000) // The conversion keeps it from being fused with a caller's sum.
	}
	return float64(amount)
}

// Request is what some pods ask for.
type Request struct {
	// Terms are the amounts that are not zero, but for pods. With none, the pods are best-effort.
	Terms []Term
	Pods  int64
}

// Term is an amount of one resource.
type Term struct {
	Resource int
	Amount   int64
}

// Add adds a request so many times.
func (a Amounts) Add(request *Request, times int64) {
	for _, term := range request.Terms {
		a[term.Resource] += term.Amount * times
	}
	a[Pods] += request.Pods * times
}

// Request returns the amounts as a request.
func (a Amounts) Request() *Request {
	request := &Request{Pods: a[Pods]}
	for resource, amount := range a {
		if amount != 0 && resource != Pods {
			request.Terms = append(request.Terms, Term{resource, amount})
		}
	}
	return request
}

// Resources names, by number, those that a fleet has or its queues mention.
type Resources []corev1.ResourceName

func resourcesOf(config *Config) Resources {
	named := map[corev1.ResourceName]bool{}
	for i := range config.Fleet.Pools {
		if pool := &config.Fleet.Pools[i]; pool.Node.WholeGPUs() > 0 {
			named[corev1.ResourceName(pool.GPUResource)] = true
		}
	}
	for _, name := range config.Fleet.Extended {
		named[corev1.ResourceName(name)] = true
	}
	for _, queue := range config.Queues {
		for _, list := range [...]corev1.ResourceList{queue.Spec.Deserved, queue.Spec.Guarantee.Resource} {
			for name := range list {
				named[name] = true
			}
		}
	}
	common := Resources{CPU: corev1.ResourceCPU, Memory: corev1.ResourceMemory, Pods: corev1.ResourcePods}
	for _, name := range common {
		delete(named, name)
	}
	return append(common, slices.Sorted(maps.Keys(named))...)
}

// Zero returns none of each resource.
func (r Resources) Zero() Amounts { return make(Amounts, len(r)) }

// of returns what a node offers or a pod asks for, with so many pods.
func (r Resources) of(fleet *sim.Fleet, given sim.Resources, gpuResource string, pods int) *Request {
	amounts := r.Zero()
	amounts[CPU], amounts[Memory], amounts[Pods] = int64(given.CPU), int64(given.Memory), int64(pods)
	if gpus := given.WholeGPUs(); gpus > 0 {
		amounts[slices.Index(r, corev1.ResourceName(gpuResource))] = gpus
	}
	for i, amount := range given.Extended {
		amounts[slices.Index(r, corev1.ResourceName(fleet.Extended[i]))] += amount
	}
	return amounts.Request()
}

// List returns a request as Kubernetes writes it.
func (r Resources) List(request *Request) corev1.ResourceList {
	list := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(request.Pods, resource.DecimalSI)}
	for _, term := range request.Terms {
		if list[r[term.Resource]] = *resource.NewQuantity(term.Amount, resource.DecimalSI); term.Resource == CPU {
			list[corev1.ResourceCPU] = *resource.NewMilliQuantity(term.Amount, resource.DecimalSI)
		}
	}
	return list
}

// scaled returns a list in Volcano's units, with a given amount for each resource that it leaves out.
func (r Resources) scaled(list corev1.ResourceList, absent float64) []float64 {
	amounts := make([]float64, len(r))
	for number, name := range r {
		switch quantity, given := list[name]; {
		case !given:
			amounts[number] = absent
		case number == Memory || number == Pods:
			amounts[number] = float64(quantity.Value())
		default:
			amounts[number] = float64(quantity.MilliValue())
		}
	}
	return amounts
}

// Format writes an amount that is in Volcano's units, as in "1.5 nvidia.com/gpu".
func (r Resources) Format(resource int, scaled float64) string {
	each, unit := 1000.0, " "
	if resource == Memory {
		each, unit = float64(units.GiB), " GiB of "
	}
	return strconv.FormatFloat(math.Round(scaled/each*100)/100, 'f', -1, 64) + unit + string(r[resource])
}
