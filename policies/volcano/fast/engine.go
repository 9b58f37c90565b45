// Package fast is a model of Volcano's scheduler that makes the same decisions as the real one.
//
// It takes no snapshot. A cycle works on the standing state and logs its moves, then takes back all but its binds.
// Jobs that are alike wait in one line, and a line is refused when its first job is.
package fast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	volcanoapi "volcano.sh/volcano/pkg/scheduler/api"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/sim"
)

// Engine is a volcano.Engine.
type Engine struct {
	profile
	config *volcano.Config
	books  *volcano.Books
	fleet  *fit.Nodes
	// largest is the most of each resource on any node.
	largest volcano.Amounts

	queues  []queue
	nodes   paged.Table[node] // By serial.
	kinds   paged.Table[kind] // By pod shape.
	jobs    paged.Table[job]  // By slot.
	tasks   paged.Table[task] // By slot.
	classes map[classKey]*class
	probes  map[probeKey]*kind
	// promised is the minResources of the jobs that overcommit counts as enqueued.
	promised volcano.Amounts
	// anyBestEffort is whether any pod so far has requested nothing, and anyFullNode whether any node has had all the pods that it may.
	anyBestEffort, anyFullNode bool

	cycle
	fired [rules]int
}

// node is a fit.Node with its bound and terminating pods, the newest first.
type node struct {
	*fit.Node
	residents []*task
}

// kind is a pod shape.
type kind struct {
	*fit.Kind
	request *volcano.Request
	// mostCopies bounds how many the fleet has free room for, during an era.
	mostCopies int
	era        int64
	// bestEffort is whether it requests nothing, and critical whether its PriorityClass is one of the system's.
	bestEffort, preemptable, preempts, critical bool
}

// New returns an engine for one run of a configuration that it covers.
func New(config *volcano.Config, books *volcano.Books) volcano.Engine {
	r := books.Resources
	e := &Engine{
		profile: newProfile(&config.Settings), config: config, books: books, fleet: fit.New(config.Fleet),
		largest: r.Zero(), promised: r.Zero(), classes: map[classKey]*class{}, probes: map[probeKey]*kind{}, queues: make([]queue, len(config.Queues)),
	}
	e.fleet.Unzoned, e.fleet.Yield = true, e.yield
	for pool := range config.Fleet.Pools {
		for _, term := range books.Node(sim.PoolID(pool)).Terms {
			e.largest[term.Resource] = max(e.largest[term.Resource], term.Amount)
		}
	}
	for i := range e.queues {
		e.queues[i] = newQueue(books, i, e.byWeight)
	}
	e.cycle = newCycle(e)
	return e
}

func (e *Engine) node(of *fit.Node) *node {
	n := e.nodes.At(of.Serial)
	n.Node = of
	return n
}

func (e *Engine) kind(shape *sim.PodShape) *kind {
	k := e.kinds.At(shape.ID)
	if k.Kind == nil {
		template, request := manifests.TemplateOf(shape), e.books.Pod(shape)
		e.anyBestEffort = e.anyBestEffort || len(request.Terms) == 0
		policy, class := template.Spec.PreemptionPolicy, template.Spec.PriorityClassName
		*k = kind{
			Kind: e.fleet.Kind(shape, &e.scoring), request: request, bestEffort: len(request.Terms) == 0,
			preemptable: volcanoapi.GetPodPreemptable(&corev1.Pod{ObjectMeta: template.ObjectMeta}), preempts: policy == nil || *policy != corev1.PreemptNever,
			critical: class == scheduling.SystemClusterCritical || class == scheduling.SystemNodeCritical,
		}
	}
	return k
}

type probeKey struct {
	gpus  units.Milli
	reach *fit.Reach
}

// probe returns a kind that asks only for the GPUs of a job's equal pods, or nil. Thousands of shapes may share one.
func (e *Engine) probe(job *sim.JobShape) *kind {
	pod := job.Sets[0].Pod
	if len(job.Sets) > 1 || pod.Request.GPU == 0 || pod.Request.Sliced > 0 {
		return nil
	}
	key := probeKey{pod.Request.GPU, e.kind(pod).Reach}
	if e.probes[key] == nil {
		bare := *pod
		bare.Request = sim.Resources{GPU: pod.Request.GPU}
		e.probes[key] = &kind{Kind: e.fleet.Kind(&bare, &e.scoring)}
	}
	return e.probes[key]
}

// OpenNode implements volcano.Engine.
func (e *Engine) OpenNode(id sim.NodeID) { e.fleet.Open(e.changeNode(id)) }

// CloseNode implements volcano.Engine.
func (e *Engine) CloseNode(id sim.NodeID) { e.fleet.Close(e.changeNode(id)) }

// RemoveNode implements volcano.Engine.
func (e *Engine) RemoveNode(id sim.NodeID) { e.fleet.Remove(e.changeNode(id)) }

func (e *Engine) changeNode(id sim.NodeID) *fit.Node {
	e.stirred = true
	return e.fleet.Node(id)
}

// AddGroup implements volcano.Engine.
func (e *Engine) AddGroup(g *volcano.Group) {
	j, q, key := e.jobs.At(g.Slot), &e.queues[g.Route.Queue], classKey{g.ID, g.Priority}
	c := e.classes[key]
	if c == nil {
		c = newClass(q, g)
		c.waiting.probe = e.probe(g.Grant.Shape)
		e.classes[key] = c
	}
	if j.held == nil {
		j.held, j.booked.held = e.books.Resources.Zero(), e.books.Resources.Zero()
	}
	*j = job{
		Group: g, queue: q, class: c, tasks: j.tasks[:0], held: j.held, booked: booking{held: j.booked.held}, listed: j.listed,
		critical: e.config.Namespaces[g.Team].Name == metav1.NamespaceSystem,
	}
	e.stirred = e.stirred || q.Groups == 1
	e.list(j)
}

// RemoveGroup implements volcano.Engine.
func (e *Engine) RemoveGroup(g *volcano.Group) {
	j := e.jobs.At(g.Slot)
	j.leaveLine()
	j.phase = volcano.Pending
	e.book(j)
	for _, t := range j.tasks {
		if t != nil {
			t.job = nil
		}
	}
	j.Group, e.stirred = nil, true
}

// AddTask implements volcano.Engine.
func (e *Engine) AddTask(added *volcano.Task) {
	t, j := e.tasks.At(added.Slot), e.jobs.At(added.Job.Slot)
	*t = task{Task: added, job: j, queue: j.queue, kind: e.kind(added.Shape), priority: j.Priority, state: absent}
	if t.Number == len(j.tasks) {
		j.tasks = append(j.tasks, t)
	}
	j.tasks[t.Number], j.bestEffort = t, t.kind.bestEffort
	e.change(t, pending, nil)
}

// BindTask implements volcano.Engine.
func (e *Engine) BindTask(bound *volcano.Task) {
	t := e.tasks.At(bound.Slot)
	e.nominate(t, nil)
	e.change(t, running, t.node)
	at := slices.IndexFunc(t.node.residents, func(other *task) bool { return other.Serial < t.Serial })
	if at < 0 {
		at = len(t.node.residents)
	}
	t.node.residents = slices.Insert(t.node.residents, at, t)
	t.queue.addRunning(t.priority, +1)
	e.fleet.Touch(t.node.Node)
}

// EvictTask implements volcano.Engine.
func (e *Engine) EvictTask(evicted *volcano.Task) {
	t := e.tasks.At(evicted.Slot)
	t.queue.addRunning(t.priority, -1)
	e.change(t, leaving, t.node)
}

// RemoveTask implements volcano.Engine.
func (e *Engine) RemoveTask(removed *volcano.Task) {
	t := e.tasks.At(removed.Slot)
	if t.state == running {
		t.queue.addRunning(t.priority, -1)
	}
	if t.node != nil {
		at := slices.Index(t.node.residents, t)
		t.node.residents = append(t.node.residents[:at], t.node.residents[at+1:]...)
	}
	if t.job != nil {
		e.nominate(t, nil)
		t.job.tasks[t.Number] = nil
	}
	e.change(t, absent, nil)
}

// change moves a task between cycles.
func (e *Engine) change(t *task, to state, on *node) {
	e.move(t, to, on)
	if e.stirred = true; t.job != nil {
		e.list(t.job)
	}
}
