package upstream

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/utils/clock"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube"
)

// Plugin is an out-of-tree scheduler plugin, as kube-scheduler's own app.WithPlugin takes it.
type Plugin struct {
	Name string
	New  frameworkruntime.PluginFactory
}

// Prime sets the process-wide state of Kubernetes' packages. It must come before any configuration is defaulted.
var Prime = sync.OnceFunc(func() {
	klog.SetLogger(logr.Discard())
	// These three act on goroutines or by the wall clock.
	err := feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{
		string(features.SchedulerAsyncPreemption): false,
		string(features.SchedulerAsyncAPICalls):   false,
		string(features.OpportunisticBatching):    false,
	})
	if err != nil {
		panic(err)
	}
})

// Names returns the names of the in-tree plugins and of the given ones.
func Names(extra []Plugin) []string {
	Prime()
	names := slices.Sorted(maps.Keys(plugins.NewInTreeRegistry()))
	for _, plugin := range extra {
		names = append(names, plugin.Name)
	}
	return names
}

// Resolve has the real framework build a configuration's profiles, and returns the plugins of each.
func Resolve(settings *config.KubeSchedulerConfiguration, extra []Plugin) ([]*config.Plugins, error) {
	s := newScheduler(extra)
	defer s.Close()
	if err := s.build(settings.DeepCopy(), frameworkruntime.Registry{}); err != nil {
		return nil, err
	}
	var resolved []*config.Plugins
	for _, profile := range settings.Profiles {
		resolved = append(resolved, s.real.Profiles[profile.SchedulerName].ListPlugins())
	}
	return resolved, nil
}

// instance names one profile's copy of an out-of-tree plugin.
type instance struct{ profile, plugin string }

func (s *Scheduler) build(settings *config.KubeSchedulerConfiguration, registry frameworkruntime.Registry) (err error) {
	for _, plugin := range s.extra {
		err := registry.Register(plugin.Name, func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
			return s.instantiate(ctx, plugin, args, h.(framework.Framework))
		})
		if err != nil {
			return err
		}
	}
	s.real, err = scheduler.New(s.ctx, s.api.client, s.api.informers, nil,
		func(string) events.EventRecorder { return &events.FakeRecorder{} },
		scheduler.WithComponentConfigVersion(settings.APIVersion),
		scheduler.WithProfiles(settings.Profiles...),
		scheduler.WithPercentageOfNodesToScore(settings.PercentageOfNodesToScore),
		scheduler.WithPodInitialBackoffSeconds(settings.PodInitialBackoffSeconds),
		scheduler.WithPodMaxBackoffSeconds(settings.PodMaxBackoffSeconds),
		scheduler.WithFrameworkOutOfTreeRegistry(registry),
		scheduler.WithParallelism(1),
		scheduler.WithClock(&s.clock),
	)
	return err
}

func (s *Scheduler) instantiate(ctx context.Context, plugin Plugin, args runtime.Object, f framework.Framework) (fwk.Plugin, error) {
	made, err := plugin.New(ctx, args, handle{f, s})
	s.instances[instance{f.ProfileName(), plugin.Name}] = made
	return made, err
}

// start builds the scheduler of a run.
func (s *Scheduler) start() error {
	settings, order := s.config.Settings.DeepCopy(), &tieBreaker{s: s}
	for i := range settings.Profiles {
		settings.Profiles[i].Plugins.QueueSort = config.PluginSet{Enabled: []config.Plugin{{Name: order.Name()}}, Disabled: []config.Plugin{{Name: "*"}}}
		kube.Args[config.DynamicResourcesArgs](&settings.Profiles[i]).FilterTimeout = nil // It runs on the wall clock.
		if filters := &settings.Profiles[i].Plugins.Filter; s.placer.isNeeded() {
			filters.Enabled = append(filters.Enabled, config.Plugin{Name: s.placer.Name()})
		}
	}
	err := s.build(settings, frameworkruntime.Registry{order.Name(): order.factory, s.placer.Name(): s.placer.factory})
	if err != nil {
		return err
	}
	for i := range settings.Profiles {
		s.profiles = append(s.profiles, s.pin(s.real.Profiles[settings.Profiles[i].SchedulerName], s.config.Plugins[i]))
	}
	s.queue = s.real.SchedulingQueue
	s.queue.Close() // Its only effect on a queue that was never run is that Pop returns nil instead of blocking.
	// A gang that fails must leave no trace, and there is no other way to put the start of the next search back.
	s.nextStart = (*int)(reflect.ValueOf(s.real).Elem().FieldByName("nextStartNodeIndex").Addr().UnsafePointer())
	order.sorter, err = s.sorter(&settings.Profiles[0])
	return err
}

// sorter returns the user's queue sort plugin.
func (s *Scheduler) sorter(profile *config.KubeSchedulerProfile) (fwk.QueueSortPlugin, error) {
	name := s.config.Plugins[0].QueueSort.Enabled[0].Name
	at := slices.IndexFunc(s.extra, func(plugin Plugin) bool { return plugin.Name == name })
	if at < 0 {
		return &queuesort.PrioritySort{}, nil
	}
	key := instance{profile.SchedulerName, name}
	if s.instances[key] == nil {
		var args runtime.Object
		if i := slices.IndexFunc(profile.PluginConfig, func(c config.PluginConfig) bool { return c.Name == name }); i >= 0 {
			args = profile.PluginConfig[i].Args
		}
		if _, err := s.instantiate(s.ctx, s.extra[at], args, s.profiles[0].Framework); err != nil {
			return nil, fmt.Errorf("initializing plugin %q: %w", name, err)
		}
	}
	return s.instances[key].(fwk.QueueSortPlugin), nil
}

// tieBreaker is the user's order of the queue, and then the order of creation.
type tieBreaker struct {
	sorter fwk.QueueSortPlugin
	s      *Scheduler
}

func (*tieBreaker) Name() string { return "RackcastTieBreaker" }

func (t *tieBreaker) factory(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
	return t, nil
}

func (t *tieBreaker) Less(a, b fwk.QueuedPodInfo) bool {
	serial := func(info fwk.QueuedPodInfo) int64 { return t.s.byUID[info.GetPodInfo().GetPod().UID].claim.Serial }
	return t.sorter.Less(a, b) || !t.sorter.Less(b, a) && serial(a) < serial(b)
}

// simulatedClock tells the queue the simulated time. Nothing that would set a timer is started.
type simulatedClock struct {
	clock.RealClock
	now units.Time
}

func (c *simulatedClock) Now() time.Time { return time.UnixMicro(int64(c.now)) }

func (c *simulatedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
