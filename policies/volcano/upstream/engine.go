// Package upstream runs Volcano's own actions and plugins, a cycle at a time, on a cache in plain memory.
package upstream

import (
	"sync"

	kubemetrics "k8s.io/kubernetes/pkg/scheduler/metrics"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	"volcano.sh/volcano/pkg/scheduler/actions/allocate"
	"volcano.sh/volcano/pkg/scheduler/actions/backfill"
	"volcano.sh/volcano/pkg/scheduler/actions/enqueue"
	"volcano.sh/volcano/pkg/scheduler/actions/preempt"
	"volcano.sh/volcano/pkg/scheduler/actions/reclaim"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins"

	kubeupstream "github.com/rackcast/rackcast/policies/kube/upstream"
	"github.com/rackcast/rackcast/policies/volcano"
)

// Engine is a volcano.Engine. Volcano keeps state for the whole process, so the cycles of all engines take turns.
type Engine struct {
	*cluster
	cache   cache.Cache // The cluster, but in tests.
	actions []framework.Action
	tiers   []conf.Tier
}

var turn sync.Mutex

var prime = sync.OnceFunc(func() {
	kubeupstream.Prime()
	kubemetrics.Register() // The kube-scheduler plugins that Volcano borrows need their gauges.
	// The pins do the sampling.
	options.ServerOpts = &options.ServerOption{PercentageOfNodesToFind: 100}
	framework.RegisterPluginBuilder(firstPins, newHook)
	framework.RegisterPluginBuilder(lastPins, newHook)
	framework.RegisterPluginBuilder(volcano.Proportion, newRoundedProportion)
})

// New returns an engine for one run.
func New(config *volcano.Config, books *volcano.Books) volcano.Engine {
	prime()
	e := &Engine{cluster: newCluster(config, books.Resources)}
	e.cache = e.cluster
	for _, name := range config.Actions {
		e.actions = append(e.actions, newAction(name))
	}
	e.tiers = e.pins.surround(defaulted(config.Tiers))
	return e
}

func newAction(name string) framework.Action {
	return map[string]framework.Action{
		volcano.Enqueue: enqueue.New(), volcano.Allocate: allocate.New(), volcano.Preempt: preempt.New(),
		volcano.Reclaim: reclaim.New(), volcano.Backfill: backfill.New(),
	}[name]
}

// defaulted returns a copy of some tiers with Volcano's defaults.
func defaulted(given []conf.Tier) []conf.Tier {
	tiers := make([]conf.Tier, len(given))
	for t, tier := range given {
		for _, plugin := range tier.Plugins {
			plugins.ApplyPluginConfDefaults(&plugin)
			tiers[t].Plugins = append(tiers[t].Plugins, plugin)
		}
	}
	return tiers
}

// Cycle implements volcano.Engine.
func (e *Engine) Cycle(outcome *volcano.Outcome) {
	turn.Lock()
	defer turn.Unlock()
	conf.EnabledActionMap = map[string]bool{}
	for _, action := range e.actions {
		conf.EnabledActionMap[action.Name()] = true
	}
	e.outcome = outcome
	session := framework.OpenSession(e.cache, e.tiers, nil)
	for _, action := range e.actions {
		e.pins.execute(action, session)
	}
	framework.CloseSession(session)
}
