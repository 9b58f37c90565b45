package upstream

import (
	"context"
	"sync"
	_ "unsafe" // For go:linkname.

	"github.com/go-logr/logr"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	queuecache "sigs.k8s.io/kueue/pkg/cache/queue"
	"sigs.k8s.io/kueue/pkg/features"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/util/routine"
	"sigs.k8s.io/kueue/pkg/util/wait"

	_ "github.com/rackcast/rackcast/internal/gates" // Kueue and Kubernetes register one gate alike.
)

// The linker does not check these signatures. A test holds both to what the exported API does.

//go:linkname runCycle sigs.k8s.io/kueue/pkg/scheduler.(*Scheduler).schedule
func runCycle(*scheduler.Scheduler, context.Context) wait.SpeedSignal //nolint:revive // The receiver comes first.

//go:linkname heapOf sigs.k8s.io/kueue/pkg/cache/queue.(*Manager).getClusterQueue
func heapOf(*queuecache.Manager, kueueapi.ClusterQueueReference) *queuecache.ClusterQueue

// Kueue looks this gate up on both sides of every comparison of priorities, which costs a third of a run.
// The variable is shared with every reader of gates, so it is set before any can run.
func init() {
	feature.DefaultFeatureGate = knownBoost{feature.DefaultFeatureGate, features.Enabled(features.PriorityBoost)}
}

type knownBoost struct {
	featuregate.FeatureGate
	boost bool
}

func (g knownBoost) Enabled(gate featuregate.Feature) bool {
	if gate == features.PriorityBoost {
		return g.boost
	}
	return g.FeatureGate.Enabled(gate)
}

// tame has admissions written in the cycle that makes them, and stops controller-runtime from hoarding loggers.
var tame = sync.OnceFunc(func() {
	routine.DefaultWrapper = inline{}
	ctrllog.SetLogger(logr.Discard())
})

type inline struct{}

func (inline) Run(f func()) { f() }
