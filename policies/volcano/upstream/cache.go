package upstream

import (
	"errors"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	stores "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	fwk "k8s.io/kube-scheduler/framework"
	"volcano.sh/apis/pkg/apis/scheduling"
	vcclient "volcano.sh/apis/pkg/client/clientset/versioned"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"

	"github.com/rackcast/rackcast/policies/volcano"
)

var _ cache.Cache = (*cluster)(nil)

// Snapshot gives a cycle its own copy of everything.
func (c *cluster) Snapshot() *api.ClusterInfo {
	if c.network == nil {
		c.mapNetwork()
	}
	return &api.ClusterInfo{
		Nodes: cloned(c.nodes), NodeList: c.order, Queues: cloned(c.queues), Jobs: cloned(c.jobs),
		HyperNodes: c.network.HyperNodes(), HyperNodesSetByTier: c.network.HyperNodesSetByTier(), RealNodesSet: c.network.RealNodesSet(),
		HyperNodeTierNameMap: c.network.HyperNodeTierNameMap(), HyperNodesReadyToSchedule: c.network.Ready(),
	}
}

func cloned[K comparable, V interface{ Clone() V }](from map[K]V) map[K]V {
	copies := make(map[K]V, len(from))
	for key, value := range from {
		copies[key] = value.Clone()
	}
	return copies
}

func (c *cluster) mapNetwork() {
	nodes := stores.NewIndexer(stores.MetaNamespaceKeyFunc, nil)
	for _, node := range c.nodes {
		must(nodes.Add(node.Node))
	}
	c.network = api.NewHyperNodesInfo(listers.NewNodeLister(nodes))
	for _, hyperNode := range c.config.HyperNodes {
		must(c.network.UpdateHyperNode(hyperNode.DeepCopy()))
	}
}

// AddBindTask records a bind.
func (c *cluster) AddBindTask(bind *cache.BindContext) error {
	c.outcome.Binds = append(c.outcome.Binds, volcano.Placement{Task: c.tasks[bind.TaskInfo.UID].Task, Node: c.ids[bind.TaskInfo.NodeName]})
	c.pins.keepStart()
	return nil
}

// Evict records an eviction.
func (c *cluster) Evict(victim *api.TaskInfo, action string) error {
	c.outcome.Evictions = append(c.outcome.Evictions, volcano.Eviction{Victim: c.tasks[victim.UID].Task, By: c.groups[c.pins.evictor], Action: action})
	return nil
}

var phases = map[scheduling.PodGroupPhase]volcano.Phase{
	scheduling.PodGroupPending: volcano.Pending, scheduling.PodGroupInqueue: volcano.Inqueue,
	scheduling.PodGroupRunning: volcano.Running, scheduling.PodGroupUnknown: volcano.Unknown,
}

// UpdateJobStatus keeps what later cycles read back: the phase, the nominated nodes and the HyperNodes taken.
func (c *cluster) UpdateJobStatus(job *api.JobInfo, _, _, movedInNetwork bool) (*api.JobInfo, error) {
	c.closing.Lock()
	defer c.closing.Unlock()
	kept := c.jobs[job.UID]
	if phase := job.PodGroup.Status.Phase; phase != kept.PodGroup.Status.Phase {
		kept.PodGroup.Status.Phase = phase
		c.outcome.Phases = append(c.outcome.Phases, volcano.Transition{Group: c.groups[job.UID], Phase: phases[phase]})
	}
	if movedInNetwork {
		kept.AllocatedHyperNode = job.AllocatedHyperNode
		for id, subJob := range job.SubJobs {
			if keptSubJob := kept.SubJobs[id]; keptSubJob != nil {
				keptSubJob.AllocatedHyperNode = subJob.AllocatedHyperNode
			}
		}
	}
	for _, status := range [...]api.TaskStatus{api.Allocated, api.Pending, api.Pipelined} {
		for id, info := range job.TaskStatusIndex[status] {
			if status == api.Pending && info.LastTransaction == nil {
				continue // It was never on a node, and writing out why takes long.
			}
			if _, _, node := job.TaskSchedulingReason(id); node != "" && node != info.Pod.Status.NominatedNodeName {
				info.Pod.Status.NominatedNodeName = node
				c.outcome.Nominations = append(c.outcome.Nominations, volcano.Placement{Task: c.tasks[id].Task, Node: c.ids[node]})
			}
		}
	}
	return job, nil
}

// IsJobTerminated only decides whether a job has metrics, which would pile up.
func (*cluster) IsJobTerminated(api.JobID) bool { return true }

// The informers are never started, so their listers are empty.
var (
	client  = fake.NewSimpleClientset()
	factory = informers.NewSharedInformerFactory(client, 0)
)

// The rest has no part in a simulation.

func (*cluster) Client() kubernetes.Interface                             { return client }
func (*cluster) SharedInformerFactory() informers.SharedInformerFactory   { return factory }
func (*cluster) EventRecorder() record.EventRecorder                      { return new(record.FakeRecorder) }
func (*cluster) BindPodGroup(*api.JobInfo, string) error                  { return errors.ErrUnsupported }
func (*cluster) SharedDRAManager() fwk.SharedDRAManager                   { return nil }
func (*cluster) VCClient() vcclient.Interface                             { return nil }
func (*cluster) ClientConfig() *rest.Config                               { return nil }
func (*cluster) UpdateQueueStatus(*api.QueueInfo) error                   { return nil }
func (*cluster) UpdateSchedulerNumaInfo(map[string]api.ResNumaSets) error { return nil }
func (*cluster) UpdateNodeShardStatus(string) error                       { return nil }
func (*cluster) Run(<-chan struct{})                                      {}
func (*cluster) WaitForCacheSync(<-chan struct{})                         {}
func (*cluster) RecordJobStatusEvent(*api.JobInfo, bool)                  {}
func (*cluster) SetMetricsConf(map[string]string)                         {}
func (*cluster) RegisterBinder(string, any)                               {}
func (*cluster) OnSessionOpen()                                           {}
func (*cluster) OnSessionClose()                                          {}
