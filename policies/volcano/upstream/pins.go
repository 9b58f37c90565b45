package upstream

import (
	"cmp"
	"maps"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	kubeframework "k8s.io/kubernetes/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins"
	"volcano.sh/volcano/pkg/scheduler/plugins/util"

	"github.com/rackcast/rackcast/policies/volcano"
)

// pins settle what Volcano leaves to chance. They are two plugins, in tiers before and after the user's.
type pins struct {
	session *framework.Session
	action  string
	// evictor is the job that last sought victims.
	evictor api.JobID
	scan
	turns
	// binpack is a tier of that plugin alone, or nil.
	binpack      []conf.Tier
	hierarchical bool
}

const firstPins, lastPins = "rackcast-first", "rackcast-last"

// hook is a plugin whose only argument is the function that opens it.
type hook struct {
	name string
	open func(*framework.Session)
}

func newHook(arguments framework.Arguments) framework.Plugin { return arguments["hook"].(hook) }

func (h hook) Name() string                             { return h.name }
func (h hook) OnSessionOpen(session *framework.Session) { h.open(session) }
func (hook) OnSessionClose(*framework.Session)          {}

// surround returns the user's tiers between the pins. It takes binpack's scores over, so as to round them.
func (p *pins) surround(tiers []conf.Tier) []conf.Tier {
	settings := volcano.Settings{Tiers: tiers}
	p.hierarchical = settings.Hierarchical(volcano.DRF) || settings.Hierarchical(volcano.Capacity)
	if binpack := settings.Plugin(volcano.Binpack); binpack != nil {
		p.binpack = []conf.Tier{{Plugins: []conf.PluginOption{*binpack}}}
		binpack.EnabledNodeOrder = new(false)
	}
	own := func(h hook) []conf.Tier {
		option := conf.PluginOption{Name: h.name, Arguments: framework.Arguments{"hook": h}}
		plugins.ApplyPluginConfDefaults(&option)
		return []conf.Tier{{Plugins: []conf.PluginOption{option}}}
	}
	return slices.Concat(own(hook{firstPins, p.openFirst}), tiers, own(hook{lastPins, p.openLast}))
}

func (p *pins) openFirst(s *framework.Session) {
	p.session = s
	p.placeNodes(s.NodeList)
	s.AddPredicateFn(firstPins, p.admit)
	s.AddBatchNodeOrderFn(firstPins, p.sortAndPack)
	s.AddOverusedFn(firstPins, func(any) bool { p.rewind(); return false }) // Allocate asks before each job.

	// The later plugins are handed the same slice.
	sortCandidates := func(evictor *api.TaskInfo, candidates []*api.TaskInfo) ([]*api.TaskInfo, int) {
		p.evictor, p.choosingVictims = evictor.Job, true
		slices.SortFunc(candidates, func(a, b *api.TaskInfo) int { return b.Pod.CreationTimestamp.Compare(a.Pod.CreationTimestamp.Time) })
		return nil, util.Abstain
	}
	s.AddPreemptableFn(firstPins, sortCandidates)
	s.AddReclaimableFn(firstPins, sortCandidates)
	s.AddJobPipelinedFn(firstPins, func(any) int { p.choosingVictims = false; return util.Abstain })
	s.AddQueueOrderFn(firstPins, p.compareQueues)
	s.AddJobOrderFn(firstPins, p.compareJobs)
	s.AddJobValidFn(firstPins, p.feed)
}

func (p *pins) openLast(s *framework.Session) {
	s.AddPrePredicateFn(lastPins, p.narrow)
	s.AddEventHandler(&framework.EventHandler{AllocateFunc: p.restoreSpared})
	s.AddBestNodeFn(lastPins, func(_ *api.TaskInfo, byScore map[float64][]*api.NodeInfo) *api.NodeInfo {
		if len(byScore) == 0 {
			return nil
		}
		return byScore[slices.Max(slices.Collect(maps.Keys(byScore)))][0]
	})
	// Of equal HyperNodes, the lowest and then the first by name wins by a hair.
	hairs := map[string]float64{}
	for place, hyperNode := range slices.SortedFunc(maps.Values(s.HyperNodes), func(a, b *api.HyperNodeInfo) int {
		return cmp.Or(cmp.Compare(a.Tier(), b.Tier()), cmp.Compare(a.Name, b.Name))
	}) {
		hairs[hyperNode.Name] = -1e-9 * float64(place)
	}
	s.AddHyperNodeOrderFn(lastPins, func(*api.SubJobInfo, map[string][]*api.NodeInfo) (map[string]float64, error) { return hairs, nil })
}

// restoreSpared puts a victim whose eviction is undone back into the scores. The plugin predicates fails to,
// which would make them depend on the nodes that happened to be tried before.
func (p *pins) restoreSpared(event *framework.Event) {
	task := event.Task
	node := p.session.NodeMap[task.NodeName]
	if task.Status != api.Running || slices.ContainsFunc(node.GetPods(), func(other fwk.PodInfo) bool { return other.GetPod().UID == task.Pod.UID }) {
		return
	}
	info, err := kubeframework.NewPodInfo(task.Pod)
	must(err)
	node.AddPodInfo(info)
}

// execute runs one action.
func (p *pins) execute(action framework.Action, s *framework.Session) {
	p.action, p.turns, p.shown = action.Name(), turns{}, nil
	switch {
	case p.action == volcano.Allocate && p.hierarchical: // A queue's place in the heap then changes with its siblings' turns.
		p.standIn(s, lackingPods(s, !conf.EnabledActionMap[volcano.Enqueue]))
	case p.action == volcano.Preempt:
		p.standIn(s, p.fixTurns(s))
	case p.action != volcano.Allocate:
		p.fixTurns(s)
	}
	if action.Execute(s); len(p.unfed) > 0 {
		panic(p.action + " no longer validates each job once, in one loop")
	}
}
