package study

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

var errOverrun = errors.New("one instant of the run outlasted the budget")

// spent reports whether a budget, if there is one, has run out.
func spent(budget time.Duration, began time.Time) bool {
	return budget > 0 && time.Since(began) >= budget
}

// watch is Scenario.Watch for a watcher that halts the run once a budget is spent. An engine cannot be interrupted, and
// may take minutes over one instant. So if the run goes well past the budget, or the context ends, watch returns without it:
// the watcher hears no more, and the run's goroutine ends at its next decision or instant.
// A watcher may end the run with runtime.Goexit, which gives neither a result nor an error.
func watch(ctx context.Context, scenario *scenarios.Scenario, budget time.Duration, watcher scenarios.Watcher) (*results.Result, error) {
	if budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, budget+max(budget/10, time.Second), errOverrun)
		defer cancel()
	}
	var (
		gate   gate
		result *results.Result
		err    error
		bug    string
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				bug = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		result, err = scenario.Watch(ctx, gate.guard(watcher))
	}()
	select {
	case <-ctx.Done():
		gate.shut()
		return nil, context.Cause(ctx)
	case <-done:
	}
	if bug != "" {
		panic(bug)
	}
	return result, err
}

// gate stands between a run and its watcher.
type gate struct {
	lock   sync.Mutex
	closed bool
}

func (g *gate) shut() {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.closed = true
}

func (g *gate) pass(call func()) {
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.closed {
		runtime.Goexit()
	}
	call()
}

func (g *gate) guard(w scenarios.Watcher) (guarded scenarios.Watcher) {
	if w.Ended != nil {
		guarded.Ended = func(record *sim.Record) { g.pass(func() { w.Ended(record) }) }
	}
	if w.Decided != nil {
		guarded.Decided = func(decision sim.Decision) { g.pass(func() { w.Decided(decision) }) }
	}
	if w.Counted != nil {
		guarded.Counted = func(policy string, rules map[string]int) { g.pass(func() { w.Counted(policy, rules) }) }
	}
	if w.Elapsed != nil {
		guarded.Elapsed = func(period sim.Period, from, to units.Time, gauges *sim.Gauges) {
			g.pass(func() { w.Elapsed(period, from, to, gauges) })
		}
	}
	if w.Halt != nil {
		guarded.Halt = func(now, next units.Time) (at units.Time) {
			g.pass(func() { at = w.Halt(now, next) })
			return at
		}
	}
	return guarded
}
