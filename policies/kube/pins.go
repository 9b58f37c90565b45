package kube

import (
	"math/bits"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Claim is the pods that a scheduler tries together: one pod, or a gang. They wait, bind and are deleted as one.
type Claim struct {
	Pods []*sim.Pod
	// Serial counts claims in the order made. It breaks ties in the queue.
	Serial int64

	stirs   int
	stirred units.Time
}

// MayStir reports whether the claim's giving up a node should have waiting pods tried again.
// Attempts take no time, so without a limit two claims could wake each other for ever.
func (c *Claim) MayStir(now units.Time) bool {
	const mostInAnInstant = 3
	if c.stirred != now {
		c.stirred, c.stirs = now, 0
	}
	c.stirs++
	return c.stirs <= mostInAnInstant
}

// PreemptionStart returns the place, among so many nodes, from which victims are sought once so many pods
// have been preempted. Upstream draws it at random; steps of the golden ratio spread it as evenly.
func PreemptionStart(preempted, nodes int) int {
	const goldenRatio = 0x9E3779B97F4A7C15
	start, _ := bits.Mul64(uint64(preempted)*goldenRatio, uint64(nodes))
	return int(start)
}

// Every retryPeriod, the scheduler retries the pods that it last tried more than retryAfter ago.
const (
	retryPeriod = 30 * units.Second
	retryAfter  = 5 * units.Minute
)

// RetriesAt reports whether the periodic retry runs at an instant. It rests while no job runs
// and nothing changes, so that a deadlocked run ends.
func (k *Controller) RetriesAt(at units.Time) bool {
	return at%retryPeriod == 0 && (k.running > 0 || at <= k.changed+retryAfter+retryPeriod)
}

// Overdue reports whether the periodic retry takes a pod that was last tried at a given time.
func Overdue(tried, now units.Time) bool { return now-tried > retryAfter }

// AwaitRetry has the scheduler act when the periodic retry will take the pod that was tried longest ago.
func (k *Controller) AwaitRetry(c sim.SchedulerControls, tried units.Time) {
	if at := (max(c.Now(), tried+retryAfter)/retryPeriod + 1) * retryPeriod; k.RetriesAt(at) {
		c.WakeAt(at)
	}
}
