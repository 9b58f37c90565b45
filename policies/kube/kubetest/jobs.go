package kubetest

import (
	"math/rand/v2"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// drawJobs adds more work than the fleet can do as it arrives, and returns how long a job usually runs.
func (s *Scenario) drawJobs(rng *rand.Rand, size size, schedulers []string) units.Time {
	// Whole seconds make events tie. Short jobs meet the scheduler's backoff, and long ones its periodic retry.
	tick := Pick(rng, units.Second, units.Second, units.Second/4)
	ticks := Pick(rng, 12, 60, 1500, 1500)
	priorities := Pick(rng, []int32{0}, []int32{0, 10}, []int32{0, 0, 10, 1000}, []int32{-5, 0, 1, 10, 1000})
	templates := make([]*manifests.Template, 1+rng.IntN(3))
	for i := range templates {
		templates[i] = drawTemplate(rng, s.Fleet, Pick(rng, schedulers...))
	}
	shapes := make([]*sim.JobShape, 2+rng.IntN(Pick(rng, 6, 6, 60)))
	for i := range shapes {
		shapes[i] = s.drawShape(rng, size, Pick(rng, templates...))
	}

	jobs, atOnce := 15+rng.IntN(35), 6+rng.IntN(16)
	switch size {
	case deep:
		jobs = 50 + rng.IntN(Pick(rng, 30, 100))
		atOnce = jobs
	case wide:
		jobs, atOnce = 10+rng.IntN(25), 20
		s.fill(rng, priorities, tick*units.Time(ticks))
	}
	var now units.Time
	for range jobs {
		now += tick * units.Time(rng.ExpFloat64()*float64(ticks)/float64(atOnce)+0.5)
		job := s.Add(now, tick*units.Time(rng.IntN(2*ticks)), Pick(rng, shapes...))
		job.Team, job.Priority = sim.TeamID(rng.IntN(len(Teams))), Pick(rng, priorities...)
	}
	span := tick * units.Time(ticks)
	if size == wide {
		s.Horizon, s.Drain = now+tick, new(span)
	}
	return span
}

// fill starts a wide fleet half or wholly full, with long jobs that are nearly all of the lowest priority.
func (s *Scenario) fill(rng *rand.Rand, priorities []int32, span units.Time) {
	template := &manifests.Template{GPUResource: GPU}
	template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod := s.Shapes.Pod(sim.Resources{GPU: units.Whole, CPU: 2 * units.Whole, Memory: 4 * units.GiB}, template.Pools(s.Fleet), template)
	for left := totalGPUs(s.Fleet) / Pick(rng, 1, 1, 4); left > 0; {
		pods := min(left, Pick(rng, 1, 1, 3, 6))
		job := s.Add(0, span*Pick[units.Time](rng, 1, 9, 9, 9, 9, 9, 9, 9), s.Shapes.Job(0, sim.PodSet{Pod: pod, Count: pods}))
		if job.Priority, left = priorities[0], left-pods; oneIn(rng, 12) {
			job.Priority = Pick(rng, priorities...)
		}
	}
}

// drawShape returns one pod, a gang, a gang with a smaller remainder, or a job that can start with only some of its pods.
func (s *Scenario) drawShape(rng *rand.Rand, size size, template *manifests.Template) *sim.JobShape {
	request := sim.Resources{
		GPU: Pick[units.Milli](rng, 0, 1, 1, 1, 2, 2, 4, 8) * units.Whole, CPU: Pick[units.Milli](rng, 0, 500, 4000, 7000, 12_000),
		Memory: Pick[units.Bytes](rng, 0, 3, 20, 48) * units.GiB, Extended: Pick(rng, nil, nil, nil, nil, []int64{1}),
	}
	if size == wide {
		request.GPU = min(request.GPU, Pick[units.Milli](rng, 1, 1, 2)*units.Whole)
	}
	if request.GPU == 0 {
		template = new(*template)
		template.GPUResource = ""
	}
	pools := template.Pools(s.Fleet)
	sets := []sim.PodSet{{Pod: s.Shapes.Pod(request, pools, template), Count: Pick(rng, 1, 1, 1, 2, 2+rng.IntN(3))}}
	if request.GPU > units.Whole && oneIn(rng, 4) {
		request.GPU, request.CPU = request.GPU/2, request.CPU/2
		sets = append(sets, sim.PodSet{Pod: s.Shapes.Pod(request, pools, template), Count: 1})
	}
	return s.Shapes.Job(Pick(rng, 0, 0, 0, 0, 0, 1, 2), sets...)
}

func drawTemplate(rng *rand.Rand, fleet *sim.Fleet, scheduler string) *manifests.Template {
	template := &manifests.Template{GPUResource: GPU}
	spec := &template.Spec
	spec.SchedulerName, spec.TerminationGracePeriodSeconds = scheduler, Pick(rng, nil, new(int64(0)), new(int64(2)), new(int64(400)))
	if oneIn(rng, 6) {
		spec.PreemptionPolicy = new(corev1.PreemptNever)
	}
	for i, taint := range taints {
		if i == 0 && !oneIn(rng, 3) || oneIn(rng, 4) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
		}
	}
	if oneIn(rng, 6) {
		spec.NodeSelector = map[string]string{tierLabel: Pick(rng, fleet.Pools...).Labels[tierLabel]}
	}
	var affinity corev1.NodeAffinity
	if oneIn(rng, 4) {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{drawTerm(rng, fleet), drawTerm(rng, fleet)}[rng.IntN(2):],
		}
	}
	for range Pick(rng, 0, 0, 0, 1, 3) {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 1 + rng.Int32N(100), Preference: drawTerm(rng, fleet)})
	}
	if affinity.Size() > 0 {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &affinity}
	}
	return template
}

func drawTerm(rng *rand.Rand, fleet *sim.Fleet) corev1.NodeSelectorTerm {
	pool := Pick(rng, fleet.Pools...)
	requirement := corev1.NodeSelectorRequirement{
		Key: Pick(rng, tierLabel, rackLabel, corev1.LabelHostname), Operator: Pick(rng, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn),
		Values: []string{pool.Labels[tierLabel]},
	}
	if requirement.Key != tierLabel {
		requirement.Values = []string{pool.Name + "-0", pool.Name + "-" + strconv.Itoa(rng.IntN(pool.Nodes))}
	}
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
}
