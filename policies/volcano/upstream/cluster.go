package upstream

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	batch "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/sim"
)

// cluster is the objects that an API server would hold, as Volcano's cache keeps them.
type cluster struct {
	config    *volcano.Config
	resources volcano.Resources
	pins      *pins

	nodes map[string]*api.NodeInfo
	// order has the nodes' names as they joined.
	order  []string
	ids    map[string]sim.NodeID
	queues map[api.QueueID]*api.QueueInfo
	// network is nil when the nodes have changed.
	network *api.HyperNodesInfo

	jobs   map[api.JobID]*api.JobInfo
	groups map[api.JobID]*volcano.Group
	tasks  map[api.TaskID]task

	outcome *volcano.Outcome
	// closing guards the outcome from the goroutines that end a cycle.
	closing sync.Mutex
}

type task struct {
	*volcano.Task
	info *api.TaskInfo
}

func newCluster(config *volcano.Config, resources volcano.Resources) *cluster {
	c := &cluster{
		config: config, resources: resources, pins: new(pins),
		nodes: map[string]*api.NodeInfo{}, ids: map[string]sim.NodeID{}, queues: map[api.QueueID]*api.QueueInfo{},
		jobs: map[api.JobID]*api.JobInfo{}, groups: map[api.JobID]*volcano.Group{}, tasks: map[api.TaskID]task{},
	}
	for _, queue := range config.Queues {
		c.queues[api.QueueID(queue.Name)] = api.NewQueueInfo(queue)
	}
	return c
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (c *cluster) node(id sim.NodeID) *api.NodeInfo { return c.nodes[c.config.Fleet.NodeName(id)] }

// OpenNode implements volcano.Engine.
func (c *cluster) OpenNode(id sim.NodeID) {
	if node := c.node(id); node != nil {
		node.Node.Spec.Unschedulable = false
		return
	}
	fleet := c.config.Fleet
	node, pool := api.NewNodeInfo(manifests.Node(fleet, id)), &fleet.Pools[id.Pool]
	c.nodes[node.Name], c.ids[node.Name], c.order, c.network = node, id, append(c.order, node.Name), nil
	for i, request := range pool.Daemons {
		name := fmt.Sprintf("daemon-%d-%s", i, node.Name)
		daemon := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem, UID: types.UID(name)},
			Spec:       (&manifests.Template{GPUResource: pool.GPUResource}).PodSpec(fleet, request),
			Status:     corev1.PodStatus{Phase: corev1.PodRunning},
		}
		daemon.Spec.NodeName = node.Name
		must(node.AddTask(api.NewTaskInfo(daemon)))
	}
}

// CloseNode implements volcano.Engine.
func (c *cluster) CloseNode(id sim.NodeID) { c.node(id).Node.Spec.Unschedulable = true }

// RemoveNode implements volcano.Engine.
func (c *cluster) RemoveNode(id sim.NodeID) {
	name := c.config.Fleet.NodeName(id)
	delete(c.nodes, name)
	c.order, c.network = slices.DeleteFunc(c.order, func(other string) bool { return other == name }), nil
}

// age returns a time of creation that puts objects in the order made.
func age(serial int64) metav1.Time { return metav1.NewTime(time.Unix(1, serial)) }

func groupName(g *volcano.Group) string { return "job-" + strconv.FormatInt(g.Serial, 10) }

func (c *cluster) namespace(g *volcano.Group) string { return c.config.Namespaces[g.Team].Name }

func (c *cluster) jobID(g *volcano.Group) api.JobID {
	return api.JobID(c.namespace(g) + "/" + groupName(g))
}

func taskID(t *volcano.Task) api.TaskID { return api.TaskID(strconv.FormatInt(t.Serial, 10)) }

// AddGroup implements volcano.Engine.
func (c *cluster) AddGroup(g *volcano.Group) {
	job := api.NewJobInfo(c.jobID(g))
	job.SetPodGroup(&api.PodGroup{Version: api.PodGroupVersionV1Beta1, PodGroup: scheduling.PodGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace(g), Name: groupName(g), CreationTimestamp: age(g.Serial)},
		Spec: scheduling.PodGroupSpec{
			Queue: c.config.Queues[g.Route.Queue].Name, MinMember: int32(g.MinMember), MinResources: new(c.resources.List(g.Minimum)),
			NetworkTopology: g.Route.Topology,
		},
		Status: scheduling.PodGroupStatus{Phase: scheduling.PodGroupPending},
	}})
	job.Priority = g.Priority // Volcano's cache takes it from the group's PriorityClass.
	c.jobs[job.UID], c.groups[job.UID] = job, g
}

// RemoveGroup implements volcano.Engine.
func (c *cluster) RemoveGroup(g *volcano.Group) {
	delete(c.jobs, c.jobID(g))
	delete(c.groups, c.jobID(g))
}

// AddTask implements volcano.Engine.
func (c *cluster) AddTask(t *volcano.Task) {
	template, job := manifests.TemplateOf(t.Shape), groupName(t.Group)
	pod := (&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			// Volcano orders tasks by the number that ends their name. One that is replaced is gone before the next comes.
			Name: fmt.Sprint(job, "-", t.Number), Namespace: c.namespace(t.Group), UID: types.UID(taskID(t)), CreationTimestamp: age(t.Serial),
			Labels:      labels.Merge(template.Labels, labels.Set{batch.JobNameKey: job}),
			Annotations: labels.Merge(template.Annotations, labels.Set{v1beta1.KubeGroupNameAnnotationKey: job}),
		},
		Spec:   template.PodSpec(c.config.Fleet, t.Shape.Request),
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}).DeepCopy()
	pod.Spec.Priority = new(t.Job.Priority)
	if domains := t.Job.Grant.Nodes; domains != nil {
		manifests.Confine(c.config.Fleet, &pod.Spec, domains[t.Number])
	}
	info := api.NewTaskInfo(pod)
	c.tasks[info.UID] = task{t, info}
	c.jobs[info.Job].AddTaskInfo(info)
}

// BindTask implements volcano.Engine. The pod runs at once.
func (c *cluster) BindTask(t *volcano.Task) {
	info, node := c.tasks[taskID(t)].info, c.node(t.Node)
	info.Pod.Spec.NodeName, info.Pod.Status = node.Name, corev1.PodStatus{Phase: corev1.PodRunning}
	c.jobs[info.Job].UpdateTaskStatus(info, api.Running)
	must(node.AddTask(info))
}

// EvictTask implements volcano.Engine.
func (c *cluster) EvictTask(t *volcano.Task) {
	info := c.tasks[taskID(t)].info
	if info.Pod.DeletionTimestamp = new(metav1.NewTime(time.UnixMicro(int64(t.Leaves)))); t.Preempted {
		info.Pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		}}
	}
	c.jobs[info.Job].UpdateTaskStatus(info, api.Releasing)
	c.node(t.Node).UpdateTask(info)
}

// RemoveTask implements volcano.Engine.
func (c *cluster) RemoveTask(t *volcano.Task) {
	info := c.tasks[taskID(t)].info
	if t.Stage != sim.Pending {
		c.node(t.Node).RemoveTask(info)
	}
	if job := c.jobs[info.Job]; job != nil {
		job.DeleteTaskInfo(info)
	}
	delete(c.tasks, info.UID)
}

// EditQueue implements volcano.Engine.
func (c *cluster) EditQueue(_ int, queue *scheduling.Queue) {
	c.queues[api.QueueID(queue.Name)] = api.NewQueueInfo(queue)
}
