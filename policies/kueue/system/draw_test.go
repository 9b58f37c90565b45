package system_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kube/kubetest"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// drawing is a random scenario in the making.
type drawing struct {
	*scenario
	rng *rand.Rand
	// deep scenarios have a backlog of hundreds, and wide ones over 100 nodes.
	deep, wide bool
	// levels are those of the topology, if there is one. Unless it is mixed, every GPU flavor has it.
	levels []string
	mixed  bool
	groups []drawnGroup
	span   units.Time
}

type drawnGroup struct{ resources, flavors []string }

const gpu = kubetest.GPU

func pick[T any](d *drawing, choices ...T) T { return kubetest.Pick(d.rng, choices...) }

func (d *drawing) oneIn(n int) bool { return d.rng.IntN(n) == 0 }

func draw(seed uint64) *scenario {
	d := &drawing{rng: random.Stream(seed, "scenario", "")}
	d.deep, d.wide = d.oneIn(7), d.oneIn(14)
	d.wide = d.wide && !d.deep // Both at once can take upstream many minutes.
	d.span = pick(d, 20*units.Second, 5*units.Minute, units.Hour)
	d.drawFleet()
	d.mostDecisions = 800
	d.drawSettings()
	d.drawFlavors()
	d.drawQueues()
	d.drawJobs()
	return d.scenario
}

func (d *drawing) drawFleet() {
	pools := make([]sim.Pool, pick(d, 1, 1, 2, 3))
	for i := range pools {
		pool := &pools[i]
		*pool = simtest.Pool(1+d.rng.IntN(6), pick(d, 4, 8, 8))
		if d.wide {
			*pool = simtest.Pool((102+d.rng.IntN(30))/len(pools), pick(d, 1, 2))
		}
		pool.Name, pool.GPUResource, pool.GPUModel = "pool"+strconv.Itoa(i), gpu, pick(d, "A100", "H100")
		pool.Node.CPU, pool.Node.Memory = pick[units.Milli](d, 32, 64)*units.Whole, 512*units.GiB
		pool.Labels = map[string]string{"pool": pool.Name, "site": "one"}
		rack := 1 + d.rng.IntN(1+pool.Nodes/3)
		pool.Domains = []sim.Domain{{Label: "block", Nodes: 2 * rack}, {Label: "rack", Nodes: rack}}
		if d.oneIn(8) {
			pool.MaxPods = 3
		}
		if d.oneIn(8) {
			pool.Taints = []sim.Taint{{Key: "special", Effect: "NoSchedule"}}
		}
	}
	d.scenario = &scenario{Case: simtest.New(pools...), choice: policies.Choice{Scheduler: "kube", Gangs: pick(d, policies.OneByOne, policies.AllOrNothing)}}
	if d.oneIn(4) {
		host := corev1.LabelHostname
		d.levels = pick(d, []string{"block", "rack", host}, []string{"rack", host}, []string{host}, []string{"block", "rack"})
		d.mixed = d.oneIn(3)
		d.add("Topology", "dc", "levels: [{nodeLabel: %s}]", strings.Join(d.levels, "}, {nodeLabel: "))
	} else if d.oneIn(5) {
		d.choice.Scheduler = "fifo"
	}
}

func (d *drawing) drawSettings() {
	var fields []string
	if d.oneIn(2) {
		const final, initial = "LessThanOrEqualToFinalShare", "LessThanInitialShare"
		fields = append(fields, "fairSharing: {preemptionStrategies: ["+pick(d, final+", "+initial, final+", "+initial, final, initial)+"]}")
	}
	if d.oneIn(5) {
		fields = append(fields, fmt.Sprintf("waitForPodsReady: {timeout: %ds, blockAdmission: %t, requeuingStrategy: {timestamp: %s, backoffBaseSeconds: %d%s}}",
			d.span/units.Second/pick[units.Time](d, 1, 4), d.oneIn(2), pick(d, "Eviction", "Creation"), pick(d, 0, 5, 60), pick(d, "", ", backoffLimitCount: 1")))
	}
	switch resources := []string{"cpu", "memory"}; d.rng.IntN(4) {
	case 0:
		fields = append(fields, "resources: {excludeResourcePrefixes: [cpu, memory]}")
		d.groups = []drawnGroup{{resources: []string{gpu}}}
	case 1:
		d.groups = []drawnGroup{{resources: []string{gpu}}, {resources: resources}}
	default:
		d.groups = []drawnGroup{{resources: append(resources, pick(d, []string{gpu}, []string{gpu}, []string{gpu, "pods"})...)}}
	}
	d.configure(strings.Join(fields, ", "))
}

func (d *drawing) drawFlavors() {
	first := &d.groups[0]
	for i, pool := range d.Fleet.Pools {
		name, spec := pool.Name, "nodeLabels: {pool: "+pool.Name+"}"
		whole := i == 0 && d.oneIn(2)
		if whole {
			name, spec = "any", "nodeLabels: {site: one}"
		}
		if d.levels != nil && (!d.mixed || i == 0) {
			spec += ", topologyName: dc"
		}
		spec += pick(d, "", "", "", "", ", tolerations: [{key: special, operator: Exists}]", ", nodeTaints: [{key: special, effect: NoSchedule}]")
		d.add("ResourceFlavor", name, "%s", spec)
		if first.flavors = append(first.flavors, name); whole && !d.mixed {
			break
		}
	}
	if len(d.groups) > 1 {
		d.groups[1].flavors = pick(d, []string{"host"}, []string{"host"}, []string{"host", "spare"})
		for _, name := range d.groups[1].flavors {
			d.add("ResourceFlavor", name, "")
		}
	}
}

// quotas returns resource groups with about so large a share of the fleet. Only a member of a cohort can have limits.
func (d *drawing) quotas(share float64, member, shuffled bool) string {
	var gpus units.Milli
	for _, pool := range d.Fleet.Pools {
		gpus += pool.Node.GPU * units.Milli(pool.Nodes)
	}
	var groups []string
	for _, group := range d.groups {
		var flavors []string
		for _, flavor := range group.flavors {
			var resources []string
			for _, resource := range group.resources {
				perGPU := map[string]float64{gpu: 1, "cpu": pick[float64](d, 3, 8, 8), "memory": 64e9, "pods": pick(d, 0.5, 2)}[resource]
				nominal := int(share * perGPU * float64(gpus/units.Whole) / float64(len(group.flavors)) * pick(d, 0, 0.6, 0.6, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.2))
				limits := ""
				if member && d.oneIn(6) {
					limits += fmt.Sprint(", borrowingLimit: ", d.rng.IntN(2*nominal+4))
				}
				if member && d.oneIn(6) {
					limits += fmt.Sprint(", lendingLimit: ", d.rng.IntN(nominal+1))
				}
				resources = append(resources, fmt.Sprintf("{name: %s, nominalQuota: %d%s}", resource, nominal, limits))
			}
			flavors = append(flavors, fmt.Sprintf("{name: %s, resources: [%s]}", flavor, strings.Join(resources, ", ")))
		}
		if shuffled {
			d.rng.Shuffle(len(flavors), func(i, j int) { flavors[i], flavors[j] = flavors[j], flavors[i] })
		}
		groups = append(groups, fmt.Sprintf("{coveredResources: [%s], flavors: [%s]}", strings.Join(group.resources, ", "), strings.Join(flavors, ", ")))
	}
	return "resourceGroups: [" + strings.Join(groups, ", ") + "]"
}

func (d *drawing) weight() string {
	return "fairSharing: {weight: '" + pick(d, "1", "1", "1", "1", "2", "0.5", "0") + "'}"
}

func (d *drawing) drawQueues() {
	cohorts := []string{"root"}
	for i := range pick(d, 0, 0, 0, 1, 2, 4) {
		name, spec := "cohort"+strconv.Itoa(i), "parentName: "+pick(d, cohorts...)+", "+d.weight()
		if d.oneIn(3) {
			spec += ", " + d.quotas(0.15, true, false)
		}
		d.add("Cohort", name, "%s", spec)
		cohorts = append(cohorts, name)
	}
	if d.oneIn(6) {
		d.add("Cohort", "root", "%s", d.quotas(0.2, false, false))
	}
	if d.oneIn(6) {
		cohorts = append(cohorts, "apart", "")
	}
	checks := ""
	if d.oneIn(8) {
		d.add("AdmissionCheck", "review", "controllerName: example.com/review")
		d.choice.Checks, checks = map[string]units.Time{"review": d.span / 8}, ", admissionChecksStrategy: {admissionChecks: [{name: review}]}"
	}

	// Queues that are all alike in these make the trees in which the fast engine skips the most.
	reclaims := pick(d, []string{"Any"}, []string{"Any"}, []string{"Never"}, []string{"LowerPriority"}, []string{"Any", "LowerPriority", "Never"})
	strategies := pick(d, []string{"BestEffortFIFO"}, []string{"BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"})
	queues := pick(d, 1, 2, 3, 3, 4, 4, 6)
	for i := range queues {
		cohort, reclaim := pick(d, cohorts...), pick(d, reclaims...)
		spec := fmt.Sprintf("namespaceSelector: {}, queueingStrategy: %s, %s, %s%s", pick(d, strategies...), d.weight(), d.quotas(1/float64(queues), cohort != "", d.oneIn(3)), pick(d, checks, ""))
		if cohort != "" {
			spec += ", cohortName: " + cohort
		}
		spec += fmt.Sprintf(", preemption: {withinClusterQueue: %s, reclaimWithinCohort: %s", pick(d, "Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"), reclaim)
		if reclaim != "Never" && d.oneIn(3) {
			spec += ", borrowWithinCohort: {policy: LowerPriority" + pick(d, "", ", maxPriorityThreshold: 0") + "}"
		}
		const next, stop = "TryNextFlavor", "MayStopSearch"
		spec += "}, flavorFungibility: {" + pick(d, "", "whenCanPreempt: "+stop, "whenCanBorrow: "+next, "whenCanBorrow: "+next+", whenCanPreempt: "+stop,
			"whenCanBorrow: "+next+", whenCanPreempt: "+next+", preference: PreemptionOverBorrowing") + "}"
		d.teams = append(d.teams, "team"+strconv.Itoa(i))
		d.add("ClusterQueue", d.teams[i], "%s", spec)
	}
}

func (d *drawing) drawTemplate() *manifests.Template {
	template := &manifests.Template{GPUResource: gpu}
	template.Annotations = map[string]string{}
	template.Spec.TerminationGracePeriodSeconds = pick(d, nil, new(int64(0)), new(int64(2)), new(int64(d.span/units.Second/2)))
	if !d.oneIn(8) {
		template.Spec.Tolerations = []corev1.Toleration{{Key: pick(d, "special", ""), Operator: corev1.TolerationOpExists}}
	}
	pool := pick(d, d.Fleet.Pools...)
	switch d.rng.IntN(12) {
	case 0:
		template.Spec.NodeSelector = map[string]string{"pool": pool.Name}
	case 1:
		template = template.Requiring(corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: []string{pool.Name, "pool0"}})
	case 2:
		template = template.Requiring(corev1.NodeSelectorRequirement{Key: manifests.ModelLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{pool.GPUModel}})
		template.GPUModels = []string{pool.GPUModel}
	}
	if d.oneIn(4) {
		template.Annotations[kueue.MinPodsAnnotation] = pick(d, "1", "2")
	}
	if d.levels != nil {
		switch d.rng.IntN(5) {
		case 0:
			template.Annotations[kueueapi.PodSetRequiredTopologyAnnotation] = pick(d, d.levels...)
		case 1, 2:
			template.Annotations[kueueapi.PodSetPreferredTopologyAnnotation] = pick(d, d.levels...)
		case 3:
			template.Annotations[kueueapi.PodSetUnconstrainedTopologyAnnotation] = "true"
		}
	}
	return template
}

func (d *drawing) drawShape(template *manifests.Template) *sim.JobShape {
	request := sim.Resources{
		GPU: min(pick[units.Milli](d, 0, 1, 1, 1, 2, 2, 4, 8)*units.Whole, d.Fleet.Pools[0].Node.GPU),
		CPU: pick[units.Milli](d, 0, 1000, 4000, 10_500), Memory: pick[units.Bytes](d, 0, 10, 60) * units.GiB,
	}
	if request.GPU == 0 {
		template = new(*template)
		template.GPUResource = ""
	}
	if request.GPU == 0 && d.levels != nil {
		request.CPU = max(request.CPU, 100) // A pod that asks for nothing is screened out.
	}
	pods := pick(d, 1, 1, 1, 2, 2+d.rng.IntN(4))
	if d.wide {
		pods *= 1 + d.rng.IntN(8)
	}
	pools := template.Pools(d.Fleet)
	sets := []sim.PodSet{{Pod: d.Shapes.Pod(request, pools, template), Count: pods}}
	if request.GPU > units.Whole && d.oneIn(5) {
		request.GPU, request.CPU = request.GPU/2, request.CPU/2
		sets = append(sets, sim.PodSet{Pod: d.Shapes.Pod(request, pools, template), Count: 1})
	}
	return d.Shapes.Job(0, sets...)
}

func (d *drawing) drawJobs() {
	templates := make([]*manifests.Template, 1+d.rng.IntN(3))
	for i := range templates {
		templates[i] = d.drawTemplate()
	}
	shapes := make([]*sim.JobShape, 3+d.rng.IntN(8))
	for i := range shapes {
		shapes[i] = d.drawShape(pick(d, templates...))
	}
	priorities := pick(d, []int32{0}, []int32{0, 10}, []int32{0, 0, 10, 100}, []int32{-5, 0, 1, 10, 100})
	jobs, atOnce := 25+d.rng.IntN(50), 10+d.rng.IntN(25)
	if d.deep {
		jobs = 80 + d.rng.IntN(pick(d, 60, 60, 200))
		atOnce = jobs
	}
	tick := pick(d, units.Second, units.Second/4)
	var now units.Time
	for range jobs {
		now += units.Time(d.rng.ExpFloat64()*float64(d.span)/float64(atOnce)+float64(tick)/2) / tick * tick
		job := d.Add(now, units.Time(d.rng.Int64N(int64(2*d.span)))/tick*tick, pick(d, shapes...))
		// The first teams ask for the most, so that they borrow.
		job.Team, job.Priority = sim.TeamID(min(d.rng.IntN(len(d.teams)), d.rng.IntN(2*len(d.teams)))), pick(d, priorities...)
	}
	d.Horizon, d.Drain = now+tick, new(d.span*pick[units.Time](d, 1, 3))
}
