// Package explain follows one job through a replay, and finds why it waited and restarted.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

const format = 1

// Span is a time, which JSON has in seconds. One that is units.Unknown is null.
type Span units.Time

// Seconds returns the span in seconds.
func (s Span) Seconds() float64 { return units.Time(s).Seconds() }

// MarshalJSON implements json.Marshaler.
func (s Span) MarshalJSON() ([]byte, error) {
	if units.Time(s) == units.Unknown {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, s.Seconds(), 'f', -1, 64), nil
}

// Life is one job's history. The fields that the jobs table has too are equal to its.
type Life struct {
	Format   int     `json:"format"`
	ID       string  `json:"id"`
	Team     string  `json:"team"`
	GPUs     float64 `json:"gpus"`
	Pods     int     `json:"pods,omitempty"`
	Priority int32   `json:"priority"`
	Work     Span    `json:"duration_s"`
	// State is as in the jobs table, or NotSubmitted.
	State  string `json:"state"`
	Submit Span   `json:"submit_s"`
	// Withheld is how long a step of a pipeline then waited for its inputs, which is no part of Wait.
	Withheld Span `json:"inputs_wait_s,omitempty"`
	Start    Span `json:"start_s"`
	End      Span `json:"end_s"`
	Wait     Span `json:"wait_s"`
	// Booked is the wait by reason, as the ledger shares it out.
	Booked   map[string]Span `json:"wait_by_reason_s"`
	Restarts int             `json:"restarts"`
	// Misfit is why it could never fit, or never arrived.
	Misfit string `json:"reason,omitempty"`
	// Ending is why the run ended, if that left the job unfinished, and Stuck what it was then waiting for.
	Ending results.Ending `json:"ending,omitempty"`
	Stuck  string         `json:"still_waiting_because,omitempty"`
	// Warmup says that it came too early to count in the run's figures.
	Warmup bool `json:"warmup"`
	// Origin is the date of time zero, if the trace has dates.
	Origin string         `json:"origin,omitempty"`
	Policy results.Policy `json:"policy"`
	Steps  []Step         `json:"steps"`
}

// NotSubmitted is the state of a job that was due after the horizon.
const NotSubmitted = "not_submitted"

// Event is a kind of step.
type Event string

// The events. Only waiting and running take time.
const (
	Waited   Event = "waited"
	Admitted Event = "admitted"
	Ran      Event = "ran"
	Evicted  Event = "evicted"
	Moved    Event = "moved" // It left the queue of one site for another.
)

// Step is one part of a life.
type Step struct {
	Event    Event `json:"event"`
	At       Span  `json:"at_s"`
	Duration Span  `json:"duration_s"`
	// Causes share a wait between them, in the order in which they first held.
	Causes []Cause `json:"causes,omitempty"`
	// Terms are an admission's, such as its flavor.
	Terms string   `json:"terms,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
	// By is the job that an eviction made room for, if any, and Rule what allowed it.
	By     string `json:"by,omitempty"`
	ByTeam string `json:"by_team,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// Pods counts those evicted one by one. It is zero if the whole job lost its admission.
	Pods int  `json:"pods,omitempty"`
	Lost Span `json:"lost_s,omitempty"`
}

// Cause is the stretches of one wait that had the same cause.
type Cause struct {
	Cause string `json:"cause"`
	// Reason is the ledger's word for it.
	Reason    string `json:"reason"`
	Duration  Span   `json:"duration_s"`
	Stretches int    `json:"stretches"`
	// Because and Figures are as at the start of its longest time between two events.
	Because   string             `json:"because"`
	Figures   map[string]float64 `json:"figures,omitempty"`
	FiguresAt Span               `json:"figures_at_s"`

	longest units.Time
}

// Reasons names sim's, as the jobs table does.
var Reasons = [sim.Reasons]string{
	sim.Capacity: "capacity", sim.Fragmentation: "fragmentation", sim.Quota: "quota", sim.QueueOrder: "queue_order", sim.NodeBoot: "node_boot",
}

// Job replays a scenario until the job with an id has ended.
func Job(ctx context.Context, s *scenarios.Scenario, id string) (*Life, error) {
	index, err := find(s, id)
	if err != nil {
		return nil, err
	}
	spec, unknown := s.Workload(sim.NewShapes(&s.Fleet)).Job(index), Span(units.Unknown)
	life := &Life{
		Format: format, ID: id, Team: s.Jobs.Teams()[spec.Team], GPUs: spec.GPUs.Float(), Priority: spec.Priority, Work: Span(spec.Work),
		Submit: Span(s.Jobs.Submit(index)), Start: unknown, End: unknown, Wait: unknown, Booked: map[string]Span{}, Misfit: spec.Misfit,
		Warmup: s.Jobs.Submit(index) < s.Warmup, Origin: s.Inputs.Origin, Policy: s.Policy.Names, Steps: []Step{},
	}
	switch {
	case s.Horizon > 0 && s.Jobs.Submit(index) >= s.Horizon:
		life.State, life.Misfit = NotSubmitted, ""
	case spec.Shape == nil:
		life.State = sim.Unschedulable.String()
	default:
		life.Pods = spec.Shape.Pods
		err = follow(ctx, s, index, life)
	}
	return life, err
}

func find(s *scenarios.Scenario, id string) (int, error) {
	ids := make([]string, s.Jobs.Len())
	for i := range ids {
		if ids[i] = s.Jobs.ID(i); ids[i] == id {
			return i, nil
		}
	}
	message := fmt.Sprintf("no job has the id %q", id)
	if nearest := cmp.Or(nearestNumber(id, ids), problem.Nearest(id, ids)); nearest != "" {
		message += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return 0, problem.Newf("%s; the first is %q and the last %q, and a run's jobs table has them all", message, ids[0], ids[len(ids)-1])
}

func nearestNumber(id string, ids []string) (nearest string) {
	wanted, err := strconv.ParseInt(id, 10, 64)
	least := math.Inf(1)
	for i := 0; err == nil && i < len(ids); i++ {
		if number, err := strconv.ParseInt(ids[i], 10, 64); err == nil && math.Abs(float64(number)-float64(wanted)) < least {
			nearest, least = ids[i], math.Abs(float64(number)-float64(wanted))
		}
	}
	return nearest
}
