package kueue

import (
	"cmp"
	"slices"

	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kueue/topology"
	"github.com/rackcast/rackcast/sim"
)

// Engine is Kueue's queues, cache and scheduler for one run. The controller tells it what happens, and carries out its verdicts.
type Engine interface {
	// Add puts a new workload in its queue.
	Add(*Workload)
	// Evict marks a workload that holds quota as evicted for not being ready in time. Its Stamp may be new.
	Evict(*Workload)
	// Release takes back the quota of an evicted workload, and queues it again unless it has to back off.
	Release(w *Workload, backOff bool)
	// Resume ends a backoff.
	Resume(*Workload)
	// Remove forgets a workload in any state.
	Remove(*Workload)
	// Edit gives a queue new amounts.
	Edit(queue int, object *kueueapi.ClusterQueue)
	// Retry returns parked workloads to their queues, in each tree that has had a Release, Remove or Edit since the last time.
	Retry()
	// Occupy reports that a pod with no topology assignment is on a node, or is no longer.
	Occupy(pod *sim.Pod, on bool)
	// Advance runs a tree's cycles until one has verdicts, and returns those in order, or none if the
	// tree has come to rest. They are valid until the next call, and the engine takes them as done.
	Advance(tree TreeID, now units.Time) []Verdict
}

// Workload is a job as Kueue knows it.
type Workload struct {
	*Class
	// Slot is small and unique among live workloads, for engines' tables.
	Slot int
	// Index is the job's. It stands in for the UID, which breaks ties.
	Index int
	// Stamp orders workloads as their timestamps would, and no two are equal. It is Created, except
	// from an eviction for not being ready until the next reservation.
	Stamp, Created int64

	life
}

// Verdict reserves quota for a workload or, if By is set, evicts it.
type Verdict struct {
	Workload *Workload
	Sets     []Assignment
	By       *Workload
	// Rule is the reason in the victim's Preempted condition.
	Rule string
}

// SortEvictions orders the evictions for one workload, which upstream makes in parallel.
func SortEvictions(evictions []Verdict) {
	slices.SortFunc(evictions, func(a, b Verdict) int { return cmp.Compare(a.Workload.Index, b.Workload.Index) })
}

// Assignment is what one pod set is given.
type Assignment struct {
	Pods int
	// Flavors has one for each resource group of the queue.
	Flavors []FlavorID
	// Shares, if any, are in the tree of the one flavor that has a topology.
	Shares []topology.Share
}

// ReservationTime is the time that a reservation is marked with. The API server keeps whole seconds.
func ReservationTime(now units.Time) units.Time { return now - now%units.Second }
