package system_test

import (
	"strings"
	"testing"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

const (
	second = units.Second
	minute = units.Minute
	hour   = units.Hour
	grace  = 30 * second
)

// story is a scenario written by hand: one pool, one flavor, and a queue for each team.
type story struct {
	*scenario
	template *manifests.Template
}

func newStory(nodes, gpus int, flavor, settings string) *story {
	pool := simtest.Pool(nodes, gpus)
	pool.Node.CPU, pool.Node.Memory = 64*units.Whole, 512*units.GiB
	pool.GPUResource, pool.Labels, pool.Domains = gpu, map[string]string{"site": "one"}, []sim.Domain{{Label: "rack", Nodes: 2}}
	s := &story{&scenario{Case: simtest.New(pool), choice: policies.Choice{Scheduler: "kube"}, upstreamKube: true}, &manifests.Template{GPUResource: gpu}}
	s.add("ResourceFlavor", "gpus", "%s", flavor)
	s.configure("resources: {excludeResourcePrefixes: [cpu]}" + settings)
	return s
}

func (s *story) queue(name string, quota int, spec string) sim.TeamID {
	s.add("ClusterQueue", name, "cohortName: all, namespaceSelector: {}, resourceGroups: [{coveredResources: [%s], flavors: [{name: gpus, resources: [{name: %[1]s, nominalQuota: %d}]}]}], %s",
		gpu, quota, spec)
	s.teams = append(s.teams, name)
	return sim.TeamID(len(s.teams) - 1)
}

func (s *story) submit(team sim.TeamID, at, work units.Time, pods int, gpus units.Milli) *simtest.Job {
	pod := s.Shapes.Pod(sim.Resources{GPU: gpus * units.Whole, CPU: 4 * gpus * units.Whole}, []sim.PoolID{0}, s.template)
	job := s.Add(at, work, s.Shapes.Job(0, sim.PodSet{Pod: pod, Count: pods}))
	job.Team = team
	return job
}

func onBothEngines(t *testing.T, test func(*testing.T, policies.Engine)) {
	for _, engine := range []policies.Engine{policies.Fast, policies.Upstream} {
		t.Run(string(engine), func(t *testing.T) { test(t, engine) })
	}
}

func commands(decisions []sim.Decision, command sim.Command) (matching []sim.Decision) {
	for _, decision := range decisions {
		if decision.Command == command {
			matching = append(matching, decision)
		}
	}
	return matching
}

// kueue#4809.
func TestAStrictHeadThatCannotReclaimKeepsAGPUIdle(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine policies.Engine) {
		play := func(reclaim string) (*story, []sim.Decision) {
			s := newStory(1, 2, "", "")
			g, b := s.queue("g", 2, "queueingStrategy: StrictFIFO, preemption: {reclaimWithinCohort: "+reclaim+"}"), s.queue("b", 0, "")
			s.submit(g, 0, hour, 1, 1)
			s.submit(g, minute, hour, 1, 2)
			s.submit(b, 2*minute, 3*hour, 1, 1)
			return s, commands(s.play(t, engine), sim.Withdraws)
		}
		if s, evictions := play("Never"); s.Records[2].Start != 2*hour+second || len(evictions) > 0 {
			t.Errorf("with Never, the borrower started at %v, after the evictions %v", s.Records[2].Start, evictions)
		}
		s, evictions := play("Any")
		want := sim.Decision{At: hour, Command: sim.Withdraws, Job: 2, Pod: sim.Nobody, By: 1, Node: sim.NoNode, Terms: "reclaim"}
		if s.Records[2].Start != 2*minute || len(evictions) != 1 || evictions[0] != want || s.Records[1].Start != hour+grace {
			t.Errorf("with Any, the borrower started at %v and the head at %v, after the evictions %v", s.Records[2].Start, s.Records[1].Start, evictions)
		}
	})
}

// kueue#5243.
func TestPreemptionForQuotaCanFreeNoNode(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine policies.Engine) {
		s := newStory(4, 8, "", "")
		team := s.queue("all", 32, "preemption: {withinClusterQueue: LowerPriority}")
		for job := range units.Time(32) { // The scheduler spreads them, so the last eight are two to a node.
			if submitted := s.submit(team, job*second, units.Day, 1, 1); job < 24 {
				submitted.Priority = 100
			}
		}
		s.submit(team, hour, hour, 1, 8).Priority = 100
		s.Horizon, s.Drain = 2*hour, new(units.Time(0))
		decisions := s.play(t, engine)
		evictions, admissions := commands(decisions, sim.Withdraws), commands(decisions, sim.Admits)
		for i, eviction := range evictions {
			if eviction.Job != 24+i || eviction.By != 32 {
				t.Errorf("eviction %d is %+v", i, eviction)
			}
		}
		if last := admissions[len(admissions)-1]; len(evictions) != 8 || last.Job != 32 || s.Records[32].Start != units.Unknown {
			t.Errorf("%d jobs were evicted, the last admission was %+v, and the large job started at %v", len(evictions), last, s.Records[32].Start)
		}
	})
}

func TestLaterHeadsCountEarlierVictimsAsGone(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine policies.Engine) {
		s := newStory(8, 8, "", "")
		var teams []sim.TeamID
		for _, name := range []string{"a", "b", "c", "d"} {
			teams = append(teams, s.queue(name, 8, "preemption: {reclaimWithinCohort: Any}"))
		}
		s.submit(teams[0], 0, hour, 3, 4)
		s.submit(teams[0], minute, hour, 4, 4)
		s.submit(teams[1], 2*minute, hour, 1, 8).Priority = 1
		s.submit(teams[2], 2*minute, hour, 1, 4)
		s.submit(teams[3], 2*minute, hour, 1, 4)
		s.play(t, engine)
		// Four GPUs of quota are free, and eight are given out.
		if r := s.Records; r[3].Start != 2*minute || r[4].Start != 2*minute || r[2].Start != 2*minute+grace {
			t.Errorf("the preemptor started at %v, and the others at %v and %v", r[2].Start, r[3].Start, r[4].Start)
		}
	})
}

func TestAPartlyAdmittedJobTakesLonger(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine policies.Engine) {
		s := newStory(8, 1, "", "")
		s.template.Annotations = map[string]string{"kueue.x-k8s.io/job-min-parallelism": "2"}
		s.submit(s.queue("a", 3, ""), 0, hour, 6, 1)
		if admission := s.play(t, engine)[0]; admission.Terms != "3 of 6 pods on gpus" || s.Records[0].End != 2*hour {
			t.Errorf("admitted with %s, it ended at %v", admission.Terms, s.Records[0].End)
		}
	})
}

func TestAJobThatIsNeverReadyBacksOffAndThenFails(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine policies.Engine) {
		s := newStory(1, 8, "", ", waitForPodsReady: {timeout: 10m, requeuingStrategy: {backoffLimitCount: 2}}")
		team := s.queue("a", 16, "")
		s.submit(team, 0, units.Day, 1, 8)
		s.submit(team, 0, hour, 1, 8)
		var times []units.Time
		for _, decision := range s.play(t, engine) {
			if decision.Job == 1 && decision.Command == sim.Admits {
				times = append(times, decision.At)
			}
		}
		if r := s.Records[1]; len(times) != 3 || times[1] != 11*minute || times[2] != 23*minute || r.Outcome != sim.Failed || r.End != 33*minute {
			t.Errorf("it was admitted at %v, and ended as %v at %v", times, r.Outcome, r.End)
		}
	})
}

func TestSlicesRunUpstream(t *testing.T) {
	s := newStory(4, 8, "nodeLabels: {site: one}, topologyName: dc", "")
	s.add("Topology", "dc", "levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]")
	s.template.Annotations = map[string]string{kueueapi.PodSetSliceRequiredTopologyAnnotation: "rack", kueueapi.PodSetSliceSizeAnnotation: "2"}
	s.submit(s.queue("a", 32, ""), 0, hour, 2, 8)
	setup, err := s.prepare(t)
	if role := setup.Names.Admission; err != nil || role.Engine != "upstream" || !strings.Contains(role.Because, "slices") {
		t.Fatalf("got %+v, %v", role, err)
	}
	if binds := commands(s.play(t, policies.Fast), sim.Binds); len(binds) != 2 || binds[0].Node.Number/2 != binds[1].Node.Number/2 {
		t.Errorf("the slice was bound as %v", binds)
	}
}

func TestHopelessJobsAreScreenedOut(t *testing.T) {
	s := newStory(4, 8, "nodeLabels: {site: one}, topologyName: dc", "")
	s.add("Topology", "dc", "levels: [{nodeLabel: rack}]")
	s.template.Annotations = map[string]string{kueueapi.PodSetRequiredTopologyAnnotation: "rack"}
	team := s.queue("a", 24, "")
	wants := []string{2: "", 3: "fits no topology domain", 4: "gpus allows it at most 24 nvidia.com/gpu"}
	for pods := 2; pods <= 4; pods++ {
		s.submit(team, 0, hour, pods, 8)
	}
	setup, err := s.prepare(t)
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range s.Jobs {
		if got, want := setup.Screen(&job.JobSpec), wants[job.Shape.Pods]; !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%d pods: got %q, want %q", job.Shape.Pods, got, want)
		}
	}
}
