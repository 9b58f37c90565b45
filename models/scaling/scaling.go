// Package scaling models the autoscalers of services: Kubernetes' HPA, Knative's KPA and KEDA.
// Each acts on a beat of its own, and says which beats it can do without. They leave out the delay with which metrics are gathered.
package scaling

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

// Metric is something that a service's replicas report, summed over them.
type Metric uint8

// The metrics.
const (
	Concurrency Metric = iota // Requests that wait or are being served.
	Rate                      // Requests that arrive in a second.
	Queue                     // Requests that wait.
	Busy                      // The share of its throughput that a replica is using.
	Metrics     = int(iota)
)

// MetricNames is by Metric.
var MetricNames = [Metrics]string{"concurrency", "rps", "queue", "busy"}

// Reading is the state of a service. It holds until the next.
type Reading struct {
	Values [Metrics]float64
	// Replicas are those asked for, and Ready those that serve.
	Replicas, Ready int
}

// Scaler is an autoscaler in one run.
type Scaler interface {
	// Scale must be called whenever the reading changes, and at next, which may be units.Forever.
	Scale(now units.Time, r *Reading) (replicas int, next units.Time)
}

// Policy is an autoscaler's settings.
type Policy interface {
	New() Scaler
	// Rests returns the number of replicas that it would come to under a steady reading, if that did not depend on their number.
	Rests(*Reading) int
	// Beat is the time between its decisions.
	Beat() units.Time
}

// Bounds limit the replicas.
type Bounds struct{ Min, Max int }

func (b Bounds) clamp(replicas int) int { return min(max(replicas, b.Min), b.Max) }

// ceil is not upset by the last digits of a quotient.
func ceil(x float64) int { return int(math.Ceil(min(x, math.MaxInt32) - 1e-9)) }

// onBeat returns the first beat at or after a time.
func onBeat(at, beat units.Time) units.Time { return (at + beat - 1) / beat * beat }

// advice is what an autoscaler wanted on each of its beats, as runs. On a beat that it skipped, it wanted the same as before.
type advice []run

type run struct {
	replicas int
	last     units.Time
}

// add notes a beat, and forgets what is older than a span.
func (a *advice) add(now, beat, span units.Time, replicas int) {
	runs := *a
	if last := len(runs) - 1; last >= 0 && runs[last].replicas == replicas {
		runs[last].last = now
	} else {
		if last >= 0 {
			runs[last].last = max(runs[last].last, now-beat)
		}
		runs = append(runs, run{replicas, now})
	}
	stale := 0
	for stale < len(runs)-1 && runs[stale].last <= now-span {
		stale++
	}
	*a = runs[:copy(runs, runs[stale:])]
}

// within returns the least and the most of the last span, and when one of those in it next drops out.
func (a advice) within(now, span units.Time) (least, most int, next units.Time) {
	least, most, next = a[len(a)-1].replicas, a[len(a)-1].replicas, units.Forever
	for _, r := range a[:len(a)-1] {
		if r.last > now-span {
			least, most, next = min(least, r.replicas), max(most, r.replicas), min(next, r.last+span)
		}
	}
	return least, most, next
}
