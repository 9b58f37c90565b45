// Package pipelines holds each step of a pipeline back until its inputs are done, and times the whole.
package pipelines

import (
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// Graph is which jobs wait for which, by index.
type Graph interface {
	// Inputs returns how many jobs a job waits for.
	Inputs(job int) int
	// Followers returns the jobs that wait for it.
	Followers(job int) []int32
	// Steps returns all the jobs of its pipeline, in order.
	Steps(job int) []int32
}

// Gate is the sim.Gate of one run.
type Gate struct {
	graph Graph
	steps []step
	// settled has the withheld jobs whose inputs are, from next on.
	settled []int32
	next    int
}

type step struct {
	submit, end, wait units.Time
	// released is when it arrived.
	released units.Time
	// completed counts its inputs that have, and last is the latest of them.
	completed, last int32
	team            sim.TeamID
	// inputs is Completed unless one of them ended otherwise.
	inputs, outcome sim.Outcome
	withheld, done  bool
}

// New returns a gate for a workload of so many jobs.
func New(graph Graph, jobs int) *Gate { return &Gate{graph: graph, steps: make([]step, jobs)} }

// Withholds implements sim.Gate.
func (g *Gate) Withholds(index int) bool {
	s := &g.steps[index]
	if s.withheld = int(s.completed) < g.graph.Inputs(index); s.inputs != sim.Completed {
		g.settled = append(g.settled, int32(index))
	}
	return s.withheld
}

// Done implements sim.Gate.
func (g *Gate) Done(record *sim.Record) {
	s := &g.steps[record.Index]
	s.submit, s.end, s.wait, s.team, s.outcome, s.done = record.Submit, record.End, record.Waited(), record.Team, record.Outcome, true
	if record.Outcome == sim.Unfinished {
		return
	}
	if record.Arrived() {
		s.released = record.Submit + record.Withheld
	}
	for _, index := range g.graph.Followers(record.Index) {
		follower := &g.steps[index]
		if follower.inputs != sim.Completed {
			continue
		}
		if follower.inputs = record.Outcome; record.Outcome == sim.Completed {
			follower.completed, follower.last = follower.completed+1, int32(record.Index)
		}
		if follower.withheld && (follower.inputs != sim.Completed || int(follower.completed) == g.graph.Inputs(int(index))) {
			g.settled = append(g.settled, index)
		}
	}
}

// Next implements sim.Gate.
func (g *Gate) Next() (index int, inputs sim.Outcome, found bool) {
	if g.next == len(g.settled) {
		g.settled, g.next = g.settled[:0], 0
		return 0, 0, false
	}
	index = int(g.settled[g.next])
	g.next++
	return index, g.steps[index].inputs, true
}

// Pipelines describes those that began after warm-up, once the run is over.
func (g *Gate) Pipelines(warmup units.Time) (all []results.Pipeline) {
	for first := range g.steps {
		steps := g.graph.Steps(first)
		if s := &g.steps[first]; len(steps) > 1 && int(steps[0]) == first && s.done && s.submit >= warmup {
			all = append(all, g.describe(steps))
		}
	}
	return all
}

func (g *Gate) describe(steps []int32) results.Pipeline {
	first, last := &g.steps[steps[0]], steps[0]
	p := results.Pipeline{First: int(steps[0]), Team: first.team, Steps: len(steps), Submit: first.submit}
	for _, index := range steps {
		switch s := &g.steps[index]; {
		case !s.done && p.Outcome == sim.Completed: // It was due after the horizon.
			p.Outcome = sim.Unfinished
		case s.outcome != sim.Completed && (p.Outcome == sim.Completed || p.Outcome == sim.Unfinished):
			p.Outcome = s.outcome
		case s.end >= g.steps[last].end:
			last = index
		}
	}
	if p.Outcome != sim.Completed {
		return p
	}
	p.End = g.steps[last].end
	// The critical path goes back through the inputs whose ends let each step arrive.
	for s := &g.steps[last]; ; s = &g.steps[last] {
		p.Path, p.Waited, p.Ran = append(p.Path, last), p.Waited+s.wait, p.Ran+s.end-s.released-s.wait
		if last = s.last; s.completed == 0 || g.steps[last].end < s.released {
			slices.Reverse(p.Path)
			return p
		}
	}
}
