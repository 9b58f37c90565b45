package scenarios

import (
	"encoding/binary"
	"slices"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/traces"
)

// jobKind is the jobs that differ only in their times and in the priorities that their trace gives.
type jobKind struct {
	origin
	*access
	profile sim.ProfileID
}

// origin indexes a table's requests, teams and queues.
type origin struct{ request, team, queue int32 }

// jobKinds sorts a workload's jobs, so that a run settles each kind once.
type jobKinds struct {
	all []jobKind
	// ofJob is nil if teams and queues make no difference. There is then a kind for each request.
	ofJob []int32
	// limits is by team, or nil if there are no LimitRanges.
	limits []*manifests.Limits
}

// of returns the kind of the job in a row.
func (k *jobKinds) of(row int, job *traces.Job) int32 {
	if k.ofJob != nil {
		return k.ofJob[row]
	}
	return job.Request
}

func (k *jobKinds) limitsOf(kind *jobKind) *manifests.Limits {
	if k.limits == nil {
		return nil
	}
	return k.limits[kind.team]
}

// constraints is all that bears on a kind's access, until admission has its say.
type constraints struct {
	needsGPU                        bool
	gpuTypes, selector, tolerations string
	templates                       string // Their indexes.
	namespace                       string // Only if there are claims to find in it.
	want
}

// constrained is what the kinds with equal constraints share.
type constrained struct {
	narrowing
	priority *int32
	parcel   *parcel
	rounds   bool
	// own is their access if no system has a say.
	own *access
}

// classifier finds the constraints of each kind.
type classifier struct {
	*loader
	scenario     *Scenario
	known        map[constraints]*constrained
	used         []bool // By template.
	defaultClass *schedulingv1.PriorityClass
	// choosy is whether not every GPU serves every job.
	choosy bool
}

// classify sorts the jobs into kinds, prepares the systems for them, and settles where each kind may run.
func (l *loader) classify(s *Scenario) {
	if len(l.manifests.LimitRanges) > 0 {
		for _, team := range s.Jobs.Teams() {
			s.kinds.limits = append(s.kinds.limits, l.manifests.LimitsIn(team))
		}
	}
	s.kinds.sort(s.Jobs, s.Policy.HasSystem() || s.Policy.Managed() || len(l.file.Templates)+len(l.file.Classes) > 0 || s.kinds.limits != nil)
	s.sortReplicas()
	c := classifier{l, s, map[constraints]*constrained{}, make([]bool, len(l.file.Templates)), l.defaultClass(s.Jobs), isDivided(&s.Fleet) || l.classesChooseGPUs() || l.claiming.objects != nil}
	var ofKind []*constrained
	for i := range s.kinds.all {
		kind := &s.kinds.all[i]
		shared := c.constraintsOf(kind.origin)
		if kind.access = shared.own; s.Policy.HasSystem() {
			ofKind = append(ofKind, shared)
		}
	}
	l.remarkUnused(c.used, s.Jobs)
	l.remarkRounding(s)
	l.checkNamedClaims(s)
	if s.Policy.HasSystem() && l.err() == nil {
		l.prepare(s, ofKind)
	}
	if s.Policy.Managed() && l.err() == nil {
		l.manage(s)
	}
}

func (k *jobKinds) sort(jobs *traces.Table, byTeamAndQueue bool) {
	if !byTeamAndQueue {
		k.all = make([]jobKind, len(jobs.Requests()))
		for i := range k.all {
			k.all[i].request = int32(i)
		}
		return
	}
	k.ofJob = make([]int32, jobs.Len())
	known := map[origin]int32{}
	for i := range k.ofJob {
		job := jobs.Job(i)
		from := origin{job.Request, job.Team, job.Queue}
		kind, found := known[from]
		if !found {
			kind, k.all = int32(len(k.all)), append(k.all, jobKind{origin: from})
			known[from] = kind
		}
		k.ofJob[i] = kind
	}
}

// defaultClass returns the PriorityClass of the jobs whose templates name none. A trace's priority of zero
// may be its lowest or one that is not given, so a workload that has any other keeps all its own.
func (l *loader) defaultClass(jobs *traces.Table) *schedulingv1.PriorityClass {
	class := l.manifests.DefaultPriorityClass()
	for i := 0; class != nil && i < jobs.Len(); i++ {
		if jobs.Job(i).Priority != 0 {
			l.remarkf("The default PriorityClass, %s, has no effect: the workload gives its jobs' priorities.", class.Name)
			return nil
		}
	}
	return class
}

func (c *classifier) constraintsOf(from origin) *constrained {
	jobs := c.scenario.Jobs
	r := &jobs.Requests()[from.request]
	var matched []int
	var indexes []byte
	for i := range c.file.Templates {
		if c.file.Templates[i].Match.holds(jobs.Teams()[from.team], jobs.Queues()[from.queue], r) {
			c.used[i], matched, indexes = true, append(matched, i), binary.AppendUvarint(indexes, uint64(i))
		}
	}
	key := constraints{r.GPUs > 0, strings.Join(r.GPUTypes, "|"), r.NodeSelector, strings.Join(r.Tolerations, " "), string(indexes), "", c.wantOf(from)}
	if c.claiming.objects != nil {
		key.namespace = jobs.Teams()[from.team]
	}
	shared := c.known[key]
	if shared == nil {
		shared = c.constrain(r, matched, &key)
		c.known[key] = shared
	}
	return shared
}

func (c *classifier) constrain(r *traces.Request, templates []int, key *constraints) *constrained {
	s, shared := c.scenario, &constrained{rounds: c.scenario.Policy.HasSystem()}
	template := &manifests.Template{}
	for _, i := range templates {
		next := c.file.Templates[i].template()
		if len(template.RequiredTerms())*len(next.RequiredTerms()) > maxTerms {
			c.once("templates", "give one job a node affinity of over %d alternatives, which is the limit", maxTerms)
			break
		}
		template = template.Merged(&next.PodTemplateSpec)
	}
	class := c.defaultClass
	if name := template.Spec.PriorityClassName; name != "" {
		class = c.priorityClass(name)
	}
	if class != nil {
		template.Spec.PriorityClassName, template.Spec.PreemptionPolicy, shared.priority = class.Name, class.PreemptionPolicy, &class.Value
	}

	shared.narrowing = *narrow(r, template, &s.Fleet, s.Catalog)
	if reason := partOfAPool(shared.template, &s.Fleet, &s.Policy); reason != "" {
		c.once("workload", "the node_selector %q %s", r.NodeSelector, reason)
	}
	if r.GPUs > 0 && len(template.Spec.ResourceClaims) > 0 {
		c.byClaims(shared, key.want, key.namespace)
	} else {
		shared.template.Spec.ResourceClaims = nil
		c.bySlices(shared, key.want)
	}
	if s.Policy.HasSystem() && shared.parcel == nil && shared.byResource() {
		remark := "A pod names one kind of GPU, so jobs that could use several makers' ask for " + shared.template.GPUResource +
			"; give a gpu_type to those that should run elsewhere."
		c.remarks = appendNew(c.remarks, remark)
	}
	own := shared.narrowing
	own.byTaints(nil)
	shared.own = shared.access(&own)
	return shared
}

func (c *constrained) access(n *narrowing) *access {
	return &access{
		pools: n.pools, barred: strings.Join(n.reasons, " and "), priority: c.priority, parcel: c.parcel, rounds: c.rounds,
		outcomes: []*manifests.Template{n.template},
	}
}

// once reports only the first of the problems that many jobs would repeat.
func (l *loader) once(path, format string, args ...any) {
	if !slices.Contains(l.reported, format) {
		l.reported = append(l.reported, format)
		l.Addf(path, format, args...)
	}
}
