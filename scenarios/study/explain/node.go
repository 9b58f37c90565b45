package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Stay is why an autoscaler kept the nodes that had one name. A name passes to a new node once the last is gone.
type Stay struct {
	Format  int    `json:"format"`
	Node    string `json:"node"`
	Nodes   int    `json:"nodes"`
	Present Span   `json:"present_s"`
	// Reasons share that time between them, the longest first.
	Reasons []Keep         `json:"reasons"`
	Origin  string         `json:"origin,omitempty"`
	Policy  results.Policy `json:"policy"`
}

// Keep is one reason, with the job whose pod it speaks of, if any.
type Keep struct {
	Because  string `json:"because"`
	Job      string `json:"job,omitempty"`
	First    Span   `json:"first_s"`
	Duration Span   `json:"duration_s"`
}

// nodeFollower joins a run as an effect that does nothing.
type nodeFollower struct {
	*Stay
	scenario  *scenarios.Scenario
	id        sim.NodeID
	cluster   *sim.Cluster
	explainer sim.NodeExplainer
	places    map[Keep]int
	// current is the place of the reason that has held since the last instant, or absent.
	current int
	since   units.Time
}

const absent = -1

// Node replays a scenario, and asks its autoscaler after each instant why it keeps a node.
func Node(ctx context.Context, s *scenarios.Scenario, name string) (*Stay, error) {
	if !s.Policy.OwnsPools() {
		return nil, problem.Problem{Field: "--node", Message: "needs an autoscaler that consolidates; choose karpenter, as with --set policy.autoscaler=karpenter"}
	}
	id, err := findNode(&s.Fleet, name)
	if err != nil {
		return nil, err
	}
	f := &nodeFollower{scenario: s, id: id, places: map[Keep]int{}, current: absent}
	f.Stay = &Stay{Format: format, Node: name, Reasons: []Keep{}, Origin: s.Inputs.Origin, Policy: s.Policy.Names}
	_, err = s.Watch(ctx, scenarios.Watcher{Halt: f.between, NoHeat: true, Cast: func(config *sim.Config) {
		config.Effects, f.explainer = append(config.Effects, f), config.Autoscaler.(sim.NodeExplainer)
	}})
	if err != nil {
		return nil, err
	}
	f.book(f.cluster.Now())
	f.Reasons = slices.DeleteFunc(f.Reasons, func(keep Keep) bool { return keep.Duration == 0 })
	slices.SortStableFunc(f.Reasons, func(a, b Keep) int { return cmp.Compare(b.Duration, a.Duration) })
	return f.Stay, nil
}

func findNode(fleet *sim.Fleet, name string) (sim.NodeID, error) {
	var firsts []string
	for id := range fleet.Pools {
		pool := &fleet.Pools[id]
		for number := range pool.MostNodes() {
			if pool.NodeName(number) == name {
				return sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)}, nil
			}
		}
		firsts = append(firsts, pool.NodeName(0))
	}
	return sim.NoNode, problem.Problem{Field: "--node", Message: problem.Unknown("node", name, firsts) + ", and so on up to each pool's max"}
}

func (f *nodeFollower) Watches() sim.ChangeKind { return 0 }

func (f *nodeFollower) Notice(*sim.Cluster, sim.Change) {}

func (f *nodeFollower) Act(c sim.EffectControls) { f.cluster = c.Cluster }

func (f *nodeFollower) book(now units.Time) {
	if f.current != absent {
		f.Reasons[f.current].Duration += Span(now - f.since)
		f.Present += Span(now - f.since)
	}
	f.since = now
}

func (f *nodeFollower) between(now, _ units.Time) units.Time {
	f.book(now)
	if nodes := f.cluster.Nodes(f.id.Pool); int(f.id.Number) >= len(nodes) || nodes[f.id.Number].State() == sim.Absent {
		f.current = absent
		return units.Forever
	} else if f.current == absent {
		f.Nodes++
	}
	because, job := f.explainer.ExplainNode(f.id)
	keep := Keep{Because: because}
	if job != sim.Nobody {
		keep.Job = f.scenario.JobID(job)
	}
	if _, known := f.places[keep]; !known {
		f.places[keep], f.Reasons = len(f.Reasons), append(f.Reasons, Keep{keep.Because, keep.Job, Span(now), 0})
	}
	f.current = f.places[keep]
	return units.Forever
}
