// Package fast is a model of kube-scheduler that makes the same decisions as the real one.
//
// The real queue tries every waiting pod whenever one leaves a node. Here, pods that have failed
// often enough to reach the longest backoff settle into a line, which takes one place in the queue,
// and of a line only those pods are tried for which some node has gained room.
package fast

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/policies/kube"
	"github.com/rackcast/rackcast/policies/kube/fit"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Scheduler plays one run.
type Scheduler struct {
	config     *kube.Config
	profiles   []profile
	controller *kube.Controller
	nodes      *fit.Nodes
	kinds      []*kind // By pod shape.
	// start is the position from which the next search begins.
	start     int
	preempted int

	queue
	lines
	trial
	// submit is enqueue, bound once.
	submit func(kube.Claim)
	claims paged.Table[*claim] // By the slot of a pending pod.
	fired  [rules]int
}

// kind is a pod shape as the scheduler treats it.
type kind struct {
	*fit.Kind
	profile  *profile
	preempts bool
}

// New returns a scheduler for one run. Uncovered must have found nothing in its configuration.
func New(config *kube.Config) *Scheduler {
	s := &Scheduler{config: config, controller: kube.NewController(config), nodes: fit.New(config.Fleet)}
	for index := range config.Plugins {
		s.profiles = append(s.profiles, newProfile(config, index))
	}
	for id := range config.Fleet.Pools {
		for number := range config.Fleet.Pools[id].Nodes {
			s.nodes.Open(s.nodes.Node(sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)}))
		}
	}
	s.initQueue(config)
	s.byKey, s.classes, s.submit = map[lineKey]*line{}, map[classKey]*class{}, s.enqueue
	return s
}

func (s *Scheduler) kind(shape *sim.PodShape) *kind {
	if shape.ID < len(s.kinds) && s.kinds[shape.ID] != nil {
		return s.kinds[shape.ID]
	}
	return s.newKind(shape)
}

func (s *Scheduler) newKind(shape *sim.PodShape) *kind {
	template := manifests.TemplateOf(shape)
	index, _ := s.config.Profile(template)
	profile, policy := &s.profiles[index], template.Spec.PreemptionPolicy
	for shape.ID >= len(s.kinds) {
		s.kinds = append(s.kinds, nil)
	}
	s.kinds[shape.ID] = &kind{
		Kind: s.nodes.Kind(shape, &profile.scoring), profile: profile,
		preempts: profile.preemption != nil && (policy == nil || *policy != corev1.PreemptNever),
	}
	return s.kinds[shape.ID]
}

// Watches implements sim.Scheduler.
func (s *Scheduler) Watches() sim.ChangeKind { return s.config.Watches() }

// Notice implements sim.Scheduler.
func (s *Scheduler) Notice(c *sim.Cluster, change sim.Change) {
	s.now = c.Now()
	switch s.controller.Notice(c, &change); change.Kind {
	case sim.PodGone:
		s.podGone(change.Pod)
	case sim.NodeOpened:
		s.nodeOpened(s.nodes.Node(change.Node))
	case sim.NodeClosed:
		s.nodes.Close(s.nodes.Node(change.Node))
	case sim.NodeGone:
		if node := s.nodes.Node(change.Node); node.Present() {
			s.nodes.Remove(node)
			s.start %= max(1, s.nodes.Len())
		}
	}
}

func (s *Scheduler) podGone(pod *sim.Pod) {
	if pod.Node != sim.NoNode {
		node := s.nodes.Node(pod.Node)
		s.nodes.Take(node, pod)
		s.gain(node)
		s.wakeForRoom(highestPriority)
		return
	}
	if claim := *s.claims.At(pod.Slot); claim != nil {
		s.drop(claim)
	}
	if pod.Nominated != sim.NoNode {
		s.release(pod)
		s.wakeForRoom(pod.Job.Priority)
	}
}

// release gives up the room that is kept for a nominated pod.
func (s *Scheduler) release(pod *sim.Pod) {
	node := s.nodes.Node(pod.Nominated)
	s.nodes.Release(node, pod)
	s.gain(node)
}

func (s *Scheduler) nodeOpened(node *fit.Node) {
	isNew := !node.Present()
	s.nodes.Open(node)
	s.gain(node)
	s.wake(byNode, func(t *ticket) bool {
		if !isNew {
			return t.refusals&^fit.Taints != 0
		}
		if t.claim == nil {
			return t.refusals&t.line.reach.Passes(node) != 0
		}
		leader := t.claim.Pods[0]
		passes := s.kind(leader.Shape).Reach.Passes(node)
		if !inDomain(leader, node.ID) {
			passes &^= fit.Affinity
		}
		return t.refusals&passes != 0
	})
}

// Act implements sim.Scheduler.
func (s *Scheduler) Act(c sim.SchedulerControls) {
	s.changes++
	if s.now = c.Now(); s.oldest() != nil && s.controller.RetriesAt(s.now) {
		s.wake(byTimer, func(t *ticket) bool { return kube.Overdue(t.tried, s.now) })
	}
	for s.controller.Submit(c, s.submit) || s.ready.Len() > 0 {
		for s.ready.Len() > 0 {
			if claim := s.next(); claim != nil {
				s.attempt(c, claim)
			}
		}
	}
	if oldest := s.oldest(); oldest != nil {
		s.controller.AwaitRetry(c, oldest.tried)
	}
}
