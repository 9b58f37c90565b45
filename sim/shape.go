package sim

import (
	"encoding/binary"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// Template is a comparable handle to whatever else a policy knows of a pod. The engine only carries it.
type Template any

// PodShape is a kind of pod. Equal pods share one, so that work is done once for each shape.
type PodShape struct {
	ID      int // Dense, for policies' tables.
	Request Resources
	// Pools are those where the pod is allowed and fits an empty node, in order.
	Pools    []PoolID
	Template Template
}

// PodSet is a number of equal pods.
type PodSet struct {
	Pod   *PodShape
	Count int
}

// JobShape is a kind of job. Equal jobs share one.
type JobShape struct {
	ID   int // Dense, for policies' tables.
	Sets []PodSet
	// Pods and GPUs are totals over the sets.
	Pods int
	GPUs units.Milli
	// Gang is the least that the job runs on: its first so many pods. Usually that is the shape itself.
	Gang *JobShape
	// Pools are those that its GPU pods can use or, if it has none, its other pods.
	Pools []PoolID
}

// Shapes interns the shapes of one run.
type Shapes struct {
	fleet *Fleet
	pods  map[podKey]*PodShape
	jobs  map[string]*JobShape
	key   []byte
	empty *Space
}

type podKey struct {
	encoded  string
	template Template
}

// NewShapes returns an empty set of shapes for a fleet.
func NewShapes(fleet *Fleet) *Shapes {
	return &Shapes{fleet: fleet, pods: map[podKey]*PodShape{}, jobs: map[string]*JobShape{}}
}

// Pod returns the shape of a pod that labels and taints allow in the given pools.
func (s *Shapes) Pod(request Resources, allowed []PoolID, template Template) *PodShape {
	for len(request.Extended) > 0 && request.Extended[len(request.Extended)-1] == 0 {
		request.Extended = request.Extended[:len(request.Extended)-1]
	}
	pools := slices.DeleteFunc(slices.Clone(allowed), func(id PoolID) bool {
		return !s.fleet.Pools[id].Node.covers(&request)
	})
	slices.Sort(pools)

	s.key = appendKey(s.key[:0], int64(request.GPU), int64(request.CPU), int64(request.Memory), int64(len(pools)))
	s.key = appendKey(appendKey(s.key, pools...), request.Extended...)
	key := podKey{string(s.key), template}
	shape := s.pods[key]
	if shape == nil {
		request.Extended = slices.Clone(request.Extended)
		shape = &PodShape{ID: len(s.pods), Request: request, Pools: pools, Template: template}
		s.pods[key] = shape
	}
	return shape
}

// Job returns the shape of a job that runs once gang of its pods are bound; zero means all.
// Sets are placed in the order given, so the largest pods should come first.
func (s *Shapes) Job(gang int, sets ...PodSet) *JobShape {
	sets = slices.DeleteFunc(slices.Clone(sets), func(set PodSet) bool { return set.Count == 0 })
	pods, gpus := 0, units.Milli(0)
	s.key = s.key[:0]
	for _, set := range sets {
		pods += set.Count
		gpus += set.Pod.Request.GPU * units.Milli(set.Count)
		s.key = appendKey(s.key, set.Pod.ID, set.Count)
	}
	if gang == 0 || gang > pods {
		gang = pods
	}
	s.key = appendKey(s.key, gang)
	if shape := s.jobs[string(s.key)]; shape != nil {
		return shape
	}

	shape := &JobShape{ID: len(s.jobs), Sets: sets, Pods: pods, GPUs: gpus}
	s.jobs[string(s.key)] = shape
	for _, set := range sets {
		if set.Pod.Request.GPU > 0 || gpus == 0 {
			shape.Pools = append(shape.Pools, set.Pod.Pools...)
		}
	}
	slices.Sort(shape.Pools)
	shape.Pools = slices.Compact(shape.Pools)
	shape.Gang = shape
	if gang < pods {
		shape.Gang = s.firstPods(gang, sets)
	}
	return shape
}

// firstPods returns the shape of the first count pods of sets, as one gang.
func (s *Shapes) firstPods(count int, sets []PodSet) *JobShape {
	sets = slices.Clone(sets)
	for i := range sets {
		sets[i].Count = min(sets[i].Count, count)
		count -= sets[i].Count
	}
	return s.Job(0, sets...)
}

// CouldFit reports whether a job's gang fits the fleet when that is empty and at its largest.
func (s *Shapes) CouldFit(job *JobShape) bool {
	if s.empty == nil {
		s.empty = newSpace(s.fleet, (*Pool).MostNodes)
	}
	return s.empty.Fits(job.Gang)
}

func appendKey[T ~int | ~int32 | ~int64](key []byte, values ...T) []byte {
	for _, value := range values {
		key = binary.AppendVarint(key, int64(value))
	}
	return key
}

func (r *Resources) covers(request *Resources) bool {
	return r.GPU >= request.GPU && r.CPU >= request.CPU && r.Memory >= request.Memory &&
		coversExtended(r.Extended, request.Extended)
}

func coversExtended(free, request []int64) bool {
	for i, amount := range request {
		if amount > 0 && (i >= len(free) || free[i] < amount) {
			return false
		}
	}
	return true
}
