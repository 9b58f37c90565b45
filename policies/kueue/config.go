// Package kueue is the admission role as Kueue plays it: its kinds, the job controller's
// side of a workload's life, and a fast model of its scheduler.
package kueue

import (
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Config is a Kueue installation. Its objects are as the API server would hold them: converted, defaulted
// and valid, with no status, and every flavor, topology and check that they name exists. It never changes.
type Config struct {
	Fleet *sim.Fleet
	// Flavors, Cohorts and Queues are each sorted by name. A cohort that is only named has no object.
	Flavors    []*kueueapi.ResourceFlavor
	Cohorts    []*kueueapi.Cohort
	Queues     []*kueueapi.ClusterQueue
	Topologies []*kueueapi.Topology
	// Settings is never nil.
	Settings *configapi.Configuration
	// Priorities has the value of each WorkloadPriorityClass, and Checks how long each AdmissionCheck takes.
	Priorities map[string]int32
	Checks     map[string]units.Time
	// Routes has an entry for each team and queue that jobs come with.
	Routes map[Origin]Route
}

// Origin is a team and the queue that its jobs name, in the trace or else in their template's label.
type Origin struct {
	Team  sim.TeamID
	Queue sim.QueueID
	// Label is the value of the template's kueue.x-k8s.io/queue-name.
	Label string
}

// Route is the way into a ClusterQueue, whose namespace selector it is known to pass.
type Route struct {
	// Queue is an index in Config.Queues.
	Queue int
	// Local is the user's LocalQueue, or one made for the purpose.
	Local *kueueapi.LocalQueue
}
