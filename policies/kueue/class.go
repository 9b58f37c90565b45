package kueue

import (
	"fmt"
	"strconv"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// MinPodsAnnotation lets a job be admitted with fewer pods.
const MinPodsAnnotation = "kueue.x-k8s.io/job-min-parallelism"

// Class is the workloads that differ only in when they came.
type Class struct {
	ID int // Dense, for engines' tables.
	Route
	Priority int32
	Shape    *sim.JobShape
	Template *manifests.Template
	// MinPods is the least that the first pod set may be admitted with.
	MinPods int
	// Topology is each pod set's request, or nil.
	Topology *kueueapi.PodSetTopologyRequest

	grants []*grant
}

// ClassOf returns a new class for a job.
func (l *Layout) ClassOf(job *sim.JobSpec) *Class {
	template := manifests.TemplateOf(job.Shape.Sets[0].Pod)
	c := &Class{
		Route: l.RouteOf(job.Team, job.Queue, template), Priority: job.Priority,
		Shape: job.Shape, Template: template, MinPods: job.Shape.Sets[0].Count,
	}
	if name := template.Labels[constants.WorkloadPriorityClassLabel]; name != "" {
		c.Priority = l.Priorities[name]
	}
	if job.Elastic {
		c.MinPods = job.Shape.Gang.Pods
	}
	wishes, _ := WishesOf(template) // They were checked before the run.
	if c.Topology = wishes.Topology; wishes.MinPods > 0 {
		c.MinPods = min(c.MinPods, wishes.MinPods)
	}
	return c
}

// RouteOf returns the way that some jobs take into a ClusterQueue.
func (l *Layout) RouteOf(team sim.TeamID, queue sim.QueueID, template *manifests.Template) Route {
	return l.Routes[Origin{team, queue, template.Labels[constants.QueueLabel]}]
}

// Wishes are what a template's annotations ask of Kueue.
type Wishes struct {
	MinPods  int // Zero means all.
	Topology *kueueapi.PodSetTopologyRequest
}

// WishesOf reads a template's annotations.
func WishesOf(template *manifests.Template) (wishes Wishes, err error) {
	text := func(key string) *string {
		if value, ok := template.Annotations[key]; ok {
			return &value
		}
		return nil
	}
	count := func(key string) *int32 {
		value := text(key)
		if value == nil {
			return nil
		}
		number, cause := strconv.ParseInt(*value, 10, 32)
		if cause != nil || number < 1 {
			err = fmt.Errorf("the annotation %s is %q; it needs a whole number from 1", key, *value)
		}
		return new(int32(number))
	}
	if least := count(MinPodsAnnotation); least != nil {
		wishes.MinPods = int(*least)
	}

	request := kueueapi.PodSetTopologyRequest{
		Required: text(kueueapi.PodSetRequiredTopologyAnnotation), Preferred: text(kueueapi.PodSetPreferredTopologyAnnotation),
		PodSetSliceRequiredTopology: text(kueueapi.PodSetSliceRequiredTopologyAnnotation), PodSetSliceSize: count(kueueapi.PodSetSliceSizeAnnotation),
	}
	modes := 0
	if value := text(kueueapi.PodSetUnconstrainedTopologyAnnotation); value != nil {
		if on, _ := strconv.ParseBool(*value); !on {
			err = fmt.Errorf("the annotation %s is %q, with which Kueue finds no flavor; write \"true\" or remove it", kueueapi.PodSetUnconstrainedTopologyAnnotation, *value)
		}
		request.Unconstrained, modes = new(true), 1
	}
	for _, level := range []*string{request.Required, request.Preferred} {
		if level != nil {
			modes++
		}
	}
	switch sliced := request.PodSetSliceRequiredTopology != nil; {
	case modes > 1:
		err = fmt.Errorf("only one of the annotations for a required, preferred or unconstrained topology may be given")
	case sliced != (request.PodSetSliceSize != nil):
		err = fmt.Errorf("the annotations %s and %s go together", kueueapi.PodSetSliceRequiredTopologyAnnotation, kueueapi.PodSetSliceSizeAnnotation)
	case text(kueueapi.PodSetGroupName) != nil:
		err = fmt.Errorf("the annotation %s joins a leader to its workers, and a trace's jobs have no leader; remove it", kueueapi.PodSetGroupName)
	case text(kueueapi.PodSetSliceRequiredTopologyConstraintsAnnotation) != nil:
		err = fmt.Errorf("the annotation %s needs a feature gate that is off by default, and is not modelled", kueueapi.PodSetSliceRequiredTopologyConstraintsAnnotation)
	case modes > 0 || sliced:
		wishes.Topology = &request
	}
	return wishes, err
}
