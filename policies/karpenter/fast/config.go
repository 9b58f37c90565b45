package fast

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/karpenter"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// amounts is what pods ask for, or a node has free.
type amounts struct {
	// gpus are whole ones. Slices are among the extended resources.
	gpus, cpu units.Milli
	memory    units.Bytes
	pods      int
	extended  []int64
}

func amountsOf(r *sim.Resources, pods int) amounts {
	return amounts{r.Unsliced(), r.CPU, r.Memory, pods, r.Extended}
}

// set makes a copy that can be changed.
func (a *amounts) set(to *amounts) {
	own := a.extended[:0]
	*a = *to
	a.extended = own
	a.extended = append(a.extended, to.extended...)
}

func (a *amounts) add(b *amounts, sign int) {
	a.gpus += units.Milli(sign) * b.gpus
	a.cpu += units.Milli(sign) * b.cpu
	a.memory += units.Bytes(sign) * b.memory
	a.pods += sign * b.pods
	for i, amount := range b.extended {
		a.extended[i] += int64(sign) * amount
	}
}

func (a *amounts) covers(b *amounts) bool {
	if a.gpus < b.gpus || a.cpu < b.cpu || a.memory < b.memory || a.pods < b.pods {
		return false
	}
	for i, amount := range b.extended {
		if a.extended[i] < amount {
			return false
		}
	}
	return true
}

// offer is a pool.
type offer struct {
	pool *nodePool
	room amounts
	// charges are what a node takes of each of its NodePool's limits.
	charges []int64
	// kind numbers its instance type, by name.
	kind  int
	spot  bool
	price float64
	// cheaper is the most GPUs on any node that costs less.
	cheaper units.Milli
}

type nodePool struct {
	*karpenter.NodePool
	offers       []sim.PoolID // By type.
	consolidates bool
	terms
	// room is what is left of each limit. That on nodes, if there is one, is the last.
	room             []int64
	limitsNodes      bool
	budgets          []budget
	nodes, disrupted int
}

// terms are the capacity types that requirements allow, whatever is on offer.
type terms struct{ spot, onDemand bool }

func (t terms) and(u terms) terms { return terms{t.spot && u.spot, t.onDemand && u.onDemand} }

type budget struct {
	v1.Budget
	nodes    intstr.IntOrString
	schedule cron.Schedule
	// active holds for the minute checked.
	checked time.Time
	active  bool
}

func charge(room, charges []int64, sign int) {
	for i, amount := range charges {
		room[i] -= int64(sign) * amount
	}
}

// counted returns a quantity in whole units, or thousandths of a CPU, rounded down.
func counted(name corev1.ResourceName, amount resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if amount.AsApproximateFloat64()*math.Pow10(-int(scale)) >= 1<<62 {
		return 1 << 62
	}
	whole := amount.ScaledValue(scale)
	if resource.NewScaledQuantity(whole, scale).Cmp(amount) > 0 {
		whole--
	}
	return whole
}

const nodesLimit corev1.ResourceName = "nodes"

func (e *engine) readConfig() {
	e.offers = make([]offer, len(e.Offers))
	kinds := map[string]int{}
	for id := range e.offers {
		pool, given := &e.Fleet.Pools[id], &e.Offers[id]
		if _, known := kinds[given.Type]; !known {
			kinds[given.Type] = len(kinds)
		}
		e.offers[id] = offer{room: amountsOf(&pool.Node, manifests.MaxPods(pool)-len(pool.Daemons)), kind: kinds[given.Type], spot: given.Spot, price: -1}
	}
	for _, given := range e.NodePools {
		e.pools = append(e.pools, e.readNodePool(given))
	}
	e.byWeight = slices.SortedFunc(slices.Values(e.pools), func(a, b *nodePool) int {
		return cmp.Or(cmp.Compare(*cmp.Or(b.Spec.Weight, new(int32)), *cmp.Or(a.Spec.Weight, new(int32))), b.Index-a.Index)
	})
	e.readPrices()
}

func (e *engine) readNodePool(given *karpenter.NodePool) *nodePool {
	pool := &nodePool{NodePool: given, offers: slices.Concat(given.Types...), consolidates: given.ConsolidateAfter != karpenter.Never && !given.Spares()}
	for _, id := range pool.offers {
		pool.spot, pool.onDemand = pool.spot || e.offers[id].spot, pool.onDemand || !e.offers[id].spot
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(given.Spec.Limits)), func(name corev1.ResourceName) bool { return name == nodesLimit })
	if _, pool.limitsNodes = given.Spec.Limits[nodesLimit]; pool.limitsNodes {
		names = append(names, nodesLimit)
	}
	for _, name := range names {
		pool.room = append(pool.room, counted(name, given.Spec.Limits[name]))
	}
	for id := range e.offers {
		if offer := &e.offers[id]; e.Offers[id].NodePool == given {
			offer.pool = pool
			for _, name := range names {
				offer.charges = append(offer.charges, counted(name, e.Offers[id].Capacity[name]))
			}
			if pool.limitsNodes {
				offer.charges[len(names)-1] = 1
			}
		}
	}
	for _, each := range given.Spec.Disruption.Budgets {
		read := budget{Budget: each, nodes: intstr.Parse(each.Nodes)}
		if each.Schedule != nil {
			read.schedule, _ = cron.ParseStandard("TZ=UTC " + *each.Schedule) // It is valid.
		}
		pool.budgets = append(pool.budgets, read)
	}
	return pool
}

// readPrices reports whether any has changed.
func (e *engine) readPrices() (changed bool) {
	for id := range e.offers {
		changed, e.offers[id].price = changed || e.offers[id].price != e.Market[id].Price, e.Market[id].Price
	}
	for id := range e.offers {
		if changed && e.Offers[id].Managed {
			e.offers[id].cheaper = e.mostGPUsBelow(e.offers[id].price)
		}
	}
	return changed
}

func (e *engine) mostGPUsBelow(price float64) (most units.Milli) {
	for id := range e.offers {
		if offer := &e.offers[id]; offer.price < price && e.Offers[id].Managed {
			most = max(most, offer.room.gpus)
		}
	}
	return most
}

// allows returns how many more of a NodePool's nodes may be disrupted for a reason.
func (e *engine) allows(pool *nodePool, reason v1.DisruptionReason) int {
	least := math.MaxInt32
	for i := range pool.budgets {
		b := &pool.budgets[i]
		if b.schedule != nil {
			if minute := e.Date(e.Now()).Truncate(time.Minute); !minute.Equal(b.checked) {
				b.checked, b.active = minute, !b.schedule.Next(minute.Add(-b.Duration.Duration)).After(minute)
			}
		}
		if (b.schedule == nil || b.active) && (b.Reasons == nil || slices.Contains(b.Reasons, reason)) {
			nodes, _ := intstr.GetScaledValueFromIntOrPercent(&b.nodes, pool.nodes, true)
			least = min(least, nodes)
		}
	}
	return max(0, least-pool.disrupted)
}

// reach is where a template's pods may go, and what it costs to move one of priority zero.
type reach struct {
	allowed []bool // By pool.
	terms
	cost float64
}

// size is a pod shape.
type size struct {
	amounts
	*reach
	// In the trial begun, no node before next has room for it: for any pod, and for a candidate's. If it has failed, nothing has.
	begun  int
	next   [2]int
	failed bool
}

func (e *engine) sizeOf(shape *sim.PodShape) *size {
	s := e.sizes.At(shape.ID)
	if s.reach == nil {
		s.amounts, s.reach = amountsOf(&shape.Request, 1), e.reachOf(manifests.TemplateOf(shape))
	}
	return s
}

func (e *engine) reachOf(template *manifests.Template) *reach {
	if r := e.reaches[template]; r != nil {
		return r
	}
	const deletionCostUnit = 1 << 27
	asked := scheduling.NewStrictPodRequirements(&corev1.Pod{Spec: template.Spec}).Get(v1.CapacityTypeLabelKey)
	deletionCost, _ := strconv.ParseFloat(template.Annotations[corev1.PodDeletionCost], 64)
	r := &reach{make([]bool, len(e.offers)), terms{asked.Has(v1.CapacityTypeSpot), asked.Has(v1.CapacityTypeOnDemand)}, 1 + deletionCost/deletionCostUnit}
	for _, id := range template.Pools(e.Fleet) {
		r.allowed[id] = true
	}
	e.reaches[template] = r
	return r
}
