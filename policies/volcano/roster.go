package volcano

import (
	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// roster is what the engine has been told of.
type roster struct {
	present  [][]bool              // By pool and number.
	groups   paged.Table[Group]    // By job slot.
	tasks    paged.Table[Task]     // By pod slot.
	requests paged.Table[*Request] // By pod shape.
	classes  map[classKey]*Class
	serial   int64
	// unsettled counts the groups that a cycle could change, and podless lists those that the last cycle enqueued.
	unsettled int
	podless   []*Group
}

type classKey struct {
	team  sim.TeamID
	queue sim.QueueID
	shape int
}

// Watches implements sim.Listener.
func (*Controller) Watches() sim.ChangeKind {
	return sim.JobReady | sim.JobStopped | sim.JobWithdrawn | sim.JobEnded |
		sim.PodCreated | sim.PodBound | sim.PodEvicted | sim.PodGone | sim.NodeOpened | sim.NodeClosed | sim.NodeGone
}

// Notice implements sim.Listener.
func (k *Controller) Notice(_ *sim.Cluster, change sim.Change) {
	k.changed = true
	k.quotas.Notice(&change)
	switch {
	case change.Pod != nil:
		k.noticePod(change.Kind, change.Pod)
	case change.Job != nil:
		k.noticeJob(change.Kind, change.Job)
	default:
		k.noticeNode(change.Kind, change.Node)
	}
}

func (k *Controller) noticeNode(kind sim.ChangeKind, id sim.NodeID) {
	switch present := &k.present[id.Pool][id.Number]; {
	case kind == sim.NodeOpened:
		if !*present {
			*present = true
			k.books.AddNodes(id.Pool, +1)
		}
		k.engine.OpenNode(id)
	case !*present: // It never finished booting.
	case kind == sim.NodeClosed:
		k.engine.CloseNode(id)
	default:
		*present = false
		k.books.AddNodes(id.Pool, -1)
		k.engine.RemoveNode(id)
	}
}

func (k *Controller) noticeJob(kind sim.ChangeKind, job *sim.Job) {
	switch g := k.groups.At(job.Slot); {
	case kind == sim.JobReady && !g.live:
		k.serial++
		*g = Group{Job: job, Class: k.classOf(job), MinMember: job.Grant.Shape.Gang.Pods, Serial: k.serial, live: true}
		k.unsettled++
		k.books.addGroups(g.Route.Queue, +1)
		k.engine.AddGroup(g)
	case kind != sim.JobReady && g.live && job.State() != sim.Admitted:
		g.ending = true
		k.review(g)
	}
}

func (k *Controller) classOf(job *sim.Job) *Class {
	shape := job.Grant.Shape
	key := classKey{job.Team, job.Queue, shape.ID}
	class := k.classes[key]
	if class == nil {
		class = &Class{k.config.Route(job.Team, job.Queue, manifests.TemplateOf(shape.Sets[0].Pod)), len(k.classes), k.books.Minimum(shape)}
		k.classes[key] = class
	}
	return class
}

func (k *Controller) noticePod(kind sim.ChangeKind, pod *sim.Pod) {
	t := k.tasks.At(pod.Slot)
	switch kind {
	case sim.PodCreated:
		request := k.requests.At(pod.Shape.ID)
		if *request == nil {
			*request = k.books.Pod(pod.Shape)
		}
		k.serial++
		*t = Task{Pod: pod, Group: k.groups.At(pod.Job.Slot), Request: *request, Serial: k.serial}
		t.Group.pending, t.Group.lastTask = t.Group.pending+1, k.serial
		k.books.ask(t.Group.Route.Queue, t.Request, +1)
		k.engine.AddTask(t)
	case sim.PodBound:
		t.Stage, t.Group.pending, t.Group.bound = sim.Bound, t.Group.pending-1, t.Group.bound+1
		k.books.hold(t.Group.Route.Queue, t.Request, +1)
		k.books.Used.Add(t.Request, +1)
		k.engine.BindTask(t)
	case sim.PodEvicted:
		k.discharge(t)
		t.Stage = sim.Terminating
		k.engine.EvictTask(t)
	case sim.PodGone:
		if k.discharge(t); t.Stage != sim.Pending {
			k.books.Used.Add(t.Request, -1)
		}
		k.engine.RemoveTask(t)
	}
	if t.Group != nil {
		k.review(t.Group)
	}
}

// discharge takes a task out of its group's and its queue's counts, unless it is out already.
func (k *Controller) discharge(t *Task) {
	switch t.Stage {
	case sim.Pending:
		t.Group.pending--
	case sim.Bound:
		t.Group.bound--
		k.books.hold(t.Group.Route.Queue, t.Request, -1)
	default:
		return
	}
	k.books.ask(t.Group.Route.Queue, t.Request, -1)
}

// review follows each change to a live group, and removes one that has ended.
func (k *Controller) review(g *Group) {
	ended := g.ending && g.bound+g.pending == 0
	settled := ended || g.phase == Running && g.pending == 0 && g.bound >= g.MinMember
	if settled && !g.settled {
		k.unsettled--
	} else if !settled && g.settled {
		k.unsettled++
	}
	if g.settled = settled; !ended {
		return
	}
	g.live = false
	k.books.addGroups(g.Route.Queue, -1)
	k.engine.RemoveGroup(g)
	for _, pod := range g.Pods {
		k.tasks.At(pod.Slot).Group = nil
	}
}
