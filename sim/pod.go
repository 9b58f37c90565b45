package sim

import (
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// PodState is where a pod is in its life.
type PodState uint8

// The states of a pod.
const (
	Pending PodState = iota
	Bound
	Terminating
	Gone // Its job is restarting or withdrawn, and other pods of it are still terminating.
)

// Pod is one process of a job. Policies must not change it.
type Pod struct {
	Job    *Job
	Shape  *PodShape
	Number int // In Job.Pods.
	// Slot is small and unique among live pods, for policies' tables.
	Slot int
	// Node and Nominated may be NoNode.
	Node, Nominated NodeID
	// Devices are its GPUs, one for each slice if it has slices. Places is the same but for those, which it gives by their places.
	Devices, Places []Device
	// Leaves is when a terminating pod will be gone.
	Leaves units.Time

	state   PodState
	older   *Pod      // On its node.
	link    **Pod     // What points to it there.
	few     [8]Device // Backs Devices, unless there are more.
	factors *[Causes]float64
}

// State returns where the pod is in its life.
func (p *Pod) State() PodState { return p.state }

func (p *Pod) onNode() bool { return p.state == Bound || p.state == Terminating }

// Pod returns the live pod in a slot.
func (c *Cluster) Pod(slot int) *Pod { return c.pods.At(slot) }

// endGrace removes a terminating pod. Unless the whole job is stopping, a pending pod takes this one's place.
func (c *Cluster) endGrace(p *Pod) {
	job := p.Job
	c.accrue(job)
	c.deletePod(p)
	if job.state == Admitted || job.state == Running {
		c.renew(p, job, p.Shape, p.Number, p.Slot)
	}
	c.touch(job)
	c.recoverIfClear(job)
}

func (c *Cluster) createPods(job *Job) {
	job.Pods = slices.Grow(job.Pods, job.Grant.Shape.Pods)
	for _, set := range job.Grant.Shape.Sets {
		for range set.Count {
			pod, slot := c.pods.Get()
			job.Pods = append(job.Pods, pod)
			c.renew(pod, job, set.Pod, len(job.Pods)-1, slot)
		}
	}
}

func (c *Cluster) renew(pod *Pod, job *Job, shape *PodShape, number, slot int) {
	*pod = Pod{Job: job, Shape: shape, Number: number, Slot: slot, Node: NoNode, Nominated: NoNode}
	pod.Devices = pod.few[:0]
	c.announce(Change{Kind: PodCreated, Job: job, Pod: pod})
}

func (c *Cluster) bind(pod *Pod, node NodeID, devices []Device) {
	job := pod.Job
	c.accrue(job)
	if pod.Devices = append(pod.Devices, devices...); len(devices) == 0 {
		pod.Devices = c.space.AppendDevices(pod.Devices, node, pod.Shape)
	}
	if pod.Places = pod.Devices; pod.Shape.Request.Sliced > 0 {
		pod.Devices = c.space.pools[node.Pool].division.devicesOf(pod.Places[len(pod.Places):], pod.Places)
	}
	pod.state, pod.Node, pod.Nominated = Bound, node, NoNode
	c.occupy(pod)
	job.bound++
	c.touch(job)
	c.announce(Change{Kind: PodBound, Job: job, Pod: pod, Node: node})
	if job.state == Admitted && job.bound >= job.Grant.Shape.Gang.Pods {
		c.start(job)
	}
}

// evict stops one pod, and its job too if that falls below its gang.
func (c *Cluster) evict(pod *Pod, grace units.Time) {
	job := pod.Job
	c.accrue(job)
	c.terminate(pod, grace)
	switch {
	case job.state != Running || job.bound >= job.Grant.Shape.Gang.Pods:
	case c.config.ReplaceLostPods:
		c.stop(job, Admitted, grace)
	default:
		c.stop(job, Restarting, grace)
		c.stopPods(job, grace)
	}
}

func (c *Cluster) terminate(pod *Pod, grace units.Time) {
	job := pod.Job
	pod.state, pod.Leaves = Terminating, c.now+grace
	job.bound--
	job.terminating++
	job.evictions++
	c.clock.set(graceEnds.of(pod.Slot), pod.Leaves)
	c.touch(job)
	c.announce(Change{Kind: PodEvicted, Job: job, Pod: pod, Node: pod.Node})
}

// stopPods evicts a job's bound pods and deletes its pending ones.
func (c *Cluster) stopPods(job *Job, grace units.Time) {
	for _, pod := range job.Pods {
		switch pod.state {
		case Bound:
			c.terminate(pod, grace)
		case Pending:
			c.deletePod(pod)
		}
	}
}

func (c *Cluster) deletePod(pod *Pod) {
	switch pod.state {
	case Gone:
		return
	case Bound:
		pod.Job.bound--
	case Terminating:
		pod.Job.terminating--
		c.clock.cancel(graceEnds.of(pod.Slot))
	}
	wasOnNode := pod.onNode()
	if pod.state = Gone; wasOnNode {
		c.vacate(pod)
	}
	c.announce(Change{Kind: PodGone, Job: pod.Job, Pod: pod, Node: pod.Node})
	if wasOnNode && !c.space.isOpen(pod.Node) {
		c.removeIfDrained(c.Node(pod.Node))
	}
}

func (c *Cluster) recyclePods(job *Job) {
	for _, pod := range job.Pods {
		c.pods.Put(pod.Slot)
	}
	job.Pods = job.Pods[:0]
}

// Factor returns one factor of a bound pod's rate.
func (p *Pod) Factor(cause Cause) float64 {
	if p.factors == nil {
		return 1
	}
	return p.factors[cause]
}
