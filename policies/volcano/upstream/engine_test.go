package upstream

import (
	"fmt"
	"testing"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube/kubetest"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/policies/volcano/kinds"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

const evicting = `{actions: "enqueue, allocate, preempt, reclaim, backfill", tiers: [{plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]},
  {plugins: [{name: drf, enablePreemptable: false}, {name: predicates}, {name: proportion}, {name: nodeorder}, {name: binpack}]}]}`

func load(t *testing.T, s *kubetest.Scenario, documents ...string) *volcano.Config {
	t.Helper()
	s.Manifests = append(s.Manifests, documents...)
	config, _, err := kinds.Load(s.Setting(t))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// mocked takes each snapshot from Volcano's own cache, which it fills with the cluster's objects through that cache's event handlers.
type mocked struct{ *cluster }

func (m mocked) Snapshot() *api.ClusterInfo {
	mock := cache.NewDefaultMockSchedulerCache("volcano")
	for _, name := range m.order {
		must(mock.AddOrUpdateNode(m.nodes[name].Node))
		for _, task := range m.nodes[name].Tasks {
			if task.Job == "" {
				mock.AddPod(task.Pod)
			}
		}
	}
	for _, task := range m.tasks {
		if task.Stage == sim.Pending {
			task.info.Pod.Spec.NodeName = "" // A placement that is rolled back leaves it set.
		}
		mock.AddPod(task.info.Pod)
	}
	for _, job := range m.jobs {
		group, class := new(v1beta1.PodGroup), &schedulingv1.PriorityClass{Value: job.Priority}
		must(v1beta1.Convert_scheduling_PodGroup_To_v1beta1_PodGroup(&job.PodGroup.PodGroup, group, nil))
		class.Name = fmt.Sprint("p", job.Priority)
		group.Spec.PriorityClassName = class.Name
		mock.AddPriorityClass(class)
		mock.AddPodGroupV1beta1(group)
	}
	for _, internal := range m.config.Queues {
		queue := new(v1beta1.Queue)
		must(v1beta1.Convert_scheduling_Queue_To_v1beta1_Queue(internal, queue, nil))
		mock.AddQueueV1beta1(queue)
	}
	return mock.Snapshot()
}

func TestVolcanosOwnCacheGivesTheSameDecisions(t *testing.T) {
	evictions := 0
	for seed := range uint64(6) {
		play := func(mock bool) []sim.Decision {
			s := kubetest.Draw(seed, "")
			s.Jobs, s.MostDecisions = s.Jobs[:min(len(s.Jobs), 20)], 60
			s.Scheduler = volcano.NewController(load(t, s, evicting), func(config *volcano.Config, books *volcano.Books) volcano.Engine {
				e := New(config, books).(*Engine)
				if mock {
					e.cache = mocked{e.cluster}
				}
				return e
			})
			return s.Decisions(t)
		}
		ours := play(false)
		if difference := simtest.Difference(ours, play(true)); difference != "" {
			t.Errorf("seed %d: %s", seed, difference)
		}
		for _, decision := range ours {
			if decision.Command == sim.Evicts {
				evictions++
			}
		}
	}
	if evictions == 0 {
		t.Error("nothing was evicted")
	}
}

// inspected hands the engine to a test before each cycle.
type inspected struct {
	*Engine
	inspect func(*Engine)
}

func (i inspected) Cycle(outcome *volcano.Outcome) {
	i.inspect(i.Engine)
	i.Engine.Cycle(outcome)
}

// Three queues each ask for 4 of 4 GPUs. The pin must reach the thirds that proportion keeps, and the shares that follow from them.
func TestThePinReachesProportionsPrivateFields(t *testing.T) {
	s := &kubetest.Scenario{Case: simtest.New(sim.Pool{Name: "n", Nodes: 1, Node: sim.Resources{GPU: 4 * units.Whole}, GPUResource: kubetest.GPU})}
	template := &manifests.Template{GPUResource: kubetest.GPU}
	for i := range 12 {
		pod := s.Shapes.Pod(sim.Resources{GPU: units.Whole}, template.Pools(s.Fleet), template)
		s.Add(0, units.Hour, s.Shapes.Job(0, sim.PodSet{Pod: pod, Count: 1})).Team = sim.TeamID(i % 3)
	}
	cycles, third := 0, volcano.Denoise(4000.0/3, 4000)
	inspect := func(e *Engine) {
		if cycles++; cycles != 3 { // The first enqueues, and the second binds a pod for each queue.
			return
		}
		session := framework.OpenSession(e.cluster, e.tiers, nil)
		plugin := newRoundedProportion(nil).(roundedProportion)
		plugin.OnSessionOpen(session)
		for name, queue := range plugin.queues().Seq2() {
			deserved, share := amount(queue, "deserved").Get(kubetest.GPU), queue.Elem().FieldByName("share").Float()
			if deserved != third || third == 4000.0/3 || share != 1000/third {
				t.Errorf("queue %s deserves %v and has a share of %v, want %v and %v", name, deserved, share, third, 1000/third)
			}
		}
		if plugin.queues().Len() != 3 {
			t.Errorf("proportion knows %d queues, want 3", plugin.queues().Len())
		}
	}
	s.Scheduler = volcano.NewController(load(t, s, evicting), func(config *volcano.Config, books *volcano.Books) volcano.Engine {
		return inspected{New(config, books).(*Engine), inspect}
	})
	if s.Decisions(t); cycles < 3 {
		t.Errorf("only %d cycles ran", cycles)
	}
}
