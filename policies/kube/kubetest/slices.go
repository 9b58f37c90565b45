package kubetest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

const slicedLabel = "sliced"

// Sliced divides the GPUs of a drawn scenario's first pool, and has some of its jobs ask for the slices.
// Unless those are cut on demand, they are replicas, which may go by the same name as whole GPUs do.
func (s *Scenario) Sliced(seed uint64, onDemand bool) *Scenario {
	rng, pool := random.Stream(seed, "slices", ""), &s.Fleet.Pools[0]
	namesake := !onDemand && oneIn(rng, 2)
	switch first := len(s.Fleet.Extended); {
	case onDemand:
		simtest.CutOnDemand(pool, first)
		for kind := range pool.Division.Kinds {
			s.Fleet.Extended = append(s.Fleet.Extended, "example.com/slice-"+strconv.Itoa(kind))
		}
	case namesake:
		simtest.Replicate(pool, 0, Pick(rng, 2, 3), first)
		s.Fleet.Extended = append(s.Fleet.Extended, GPU)
	default:
		simtest.Replicate(pool, rng.IntN(int(pool.Node.WholeGPUs())), Pick(rng, 2, 3), first)
		s.Fleet.Extended = append(s.Fleet.Extended, GPU+".shared")
	}
	pool.Labels = maps.Clone(pool.Labels)
	pool.Labels[slicedLabel] = "yes"

	s.Shapes = sim.NewShapes(s.Fleet)
	reshaped := map[*sim.JobShape]*sim.JobShape{}
	for i := range s.Jobs {
		job := &s.Jobs[i]
		if job.Shape == nil {
			continue
		}
		if reshaped[job.Shape] == nil {
			kind := sim.WholeDevice
			if job.GPUs > 0 && !oneIn(rng, 3) {
				kind = rng.IntN(len(pool.Division.Kinds))
			}
			reshaped[job.Shape] = s.reshape(job.Shape, kind, namesake)
		}
		if job.Shape, job.GPUs = reshaped[job.Shape], reshaped[job.Shape].GPUs; !s.Shapes.CouldFit(job.Shape) {
			job.Shape, job.Misfit = nil, "too large"
		}
	}
	return s
}

// reshape gives a job a slice of some kind for each of its GPUs. Namesakes are told apart by a label, as in a scenario file.
func (s *Scenario) reshape(shape *sim.JobShape, kind int, namesake bool) *sim.JobShape {
	pool, template := &s.Fleet.Pools[0], new(*manifests.TemplateOf(shape.Sets[0].Pod))
	apart := corev1.NodeSelectorRequirement{Key: slicedLabel, Operator: corev1.NodeSelectorOpDoesNotExist}
	if kind != sim.WholeDevice {
		template.GPUResource, apart.Operator = s.Fleet.Extended[pool.Division.Kinds[kind].Resource], corev1.NodeSelectorOpExists
	}
	if namesake && shape.GPUs > 0 {
		template = template.Requiring(apart)
	}
	sets := slices.Clone(shape.Sets)
	for i := range sets {
		request := sets[i].Pod.Request
		if kind != sim.WholeDevice {
			sliced := simtest.Slices(pool, kind, request.WholeGPUs())
			copy(sliced.Extended, request.Extended)
			request.GPU, request.Sliced, request.Extended = sliced.GPU, sliced.Sliced, sliced.Extended
		}
		sets[i].Pod = s.Shapes.Pod(request, template.Pools(s.Fleet), template)
	}
	return s.Shapes.Job(shape.Gang.Pods, sets...)
}

// SlicedCommands counts the bindings, nominations and evictions of pods that have slices.
func (s *Scenario) SlicedCommands(decisions []sim.Decision) map[string]int {
	fired := map[string]int{}
	for _, command := range [...]sim.Command{sim.Binds, sim.Nominates, sim.Evicts} {
		rule := fmt.Sprint(command, " with slices")
		fired[rule] = 0
		for _, decision := range decisions {
			if decision.Command == command && s.Jobs[decision.Job].Shape.Sets[0].Pod.Request.Sliced > 0 {
				fired[rule]++
			}
		}
	}
	return fired
}
