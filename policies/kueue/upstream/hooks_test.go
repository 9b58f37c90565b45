package upstream

import (
	"context"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/util/wait"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// lastWords is a log that calls a function at the end of a cycle.
type lastWords struct{ heard func() }

func (l lastWords) Info(_ int, message string, _ ...any) {
	if message == "Scheduling cycle complete" {
		l.heard()
	}
}
func (lastWords) Init(logr.RuntimeInfo)            {}
func (lastWords) Enabled(level int) bool           { return level == 2 }
func (lastWords) Error(error, string, ...any)      {}
func (l lastWords) WithValues(...any) logr.LogSink { return l }
func (l lastWords) WithName(string) logr.LogSink   { return l }

func TestTheLinkedHooksDoWhatTheExportedAPIDoes(t *testing.T) {
	play := func(exported bool) []sim.Decision {
		const gpu = "nvidia.com/gpu"
		pool := simtest.Pool(2, 8)
		pool.GPUResource = gpu
		c := simtest.New(pool)
		config := &kueue.Config{
			Fleet: c.Fleet, Settings: new(configapi.Configuration), Routes: map[kueue.Origin]kueue.Route{},
			Flavors: []*kueueapi.ResourceFlavor{{ObjectMeta: metav1.ObjectMeta{Name: "gpus"}}},
		}
		for team, name := range []string{"a", "b"} {
			quota := kueueapi.FlavorQuotas{Name: "gpus", Resources: []kueueapi.ResourceQuota{{Name: gpu, NominalQuota: resource.MustParse("8")}}}
			config.Routes[kueue.Origin{Team: sim.TeamID(team)}] = kueue.Route{Queue: team}
			config.Queues = append(config.Queues, &kueueapi.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: kueueapi.ClusterQueueSpec{
				CohortName: "all", QueueingStrategy: kueueapi.BestEffortFIFO,
				Preemption:     &kueueapi.ClusterQueuePreemption{ReclaimWithinCohort: kueueapi.PreemptionPolicyAny, WithinClusterQueue: kueueapi.PreemptionPolicyNever},
				ResourceGroups: []kueueapi.ResourceGroup{{CoveredResources: []corev1.ResourceName{gpu}, Flavors: []kueueapi.FlavorQuotas{quota}}},
			}})
		}
		pod := c.Shapes.Pod(sim.Resources{GPU: 4 * units.Whole}, []sim.PoolID{0}, &manifests.Template{GPUResource: gpu})
		for job := range 12 {
			c.Add(units.Time(job)*units.Minute, units.Hour, c.Shapes.Job(0, sim.PodSet{Pod: pod, Count: 1})).Team = sim.TeamID(job / 6)
		}

		layout := kueue.NewLayout(config)
		e := newEngine(layout)
		if exported {
			e.step = func(s *scheduler.Scheduler, ctx context.Context) wait.SpeedSignal {
				listed := 0
				for _, heap := range e.queues.Dump() {
					listed += len(heap)
				}
				if listed != e.unparked() {
					t.Errorf("%d workloads are listed and %d counted", listed, e.unparked())
				}
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				must(s.Start(logr.NewContext(ctx, logr.New(lastWords{cancel}))))
				<-ctx.Done()
				return wait.KeepGoing
			}
		}
		c.Admission, c.Scheduler = kueue.NewAdmission(layout, e), classic.FIFO((*sim.Space).First)
		return c.Decisions(t)
	}
	linked := play(false)
	if !slices.ContainsFunc(linked, func(d sim.Decision) bool { return d.Command == sim.Withdraws }) {
		t.Error("nothing was preempted")
	}
	if difference := simtest.Difference(linked, play(true)); difference != "" {
		t.Error(difference)
	}
}
