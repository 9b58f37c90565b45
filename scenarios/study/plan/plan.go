package plan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

// File is the name of a plan in an output folder.
const File = "plan.json"

const format = 1

// Probes are as many as make probedJobs between them, within these bounds.
const (
	fewestProbes, mostProbes = 6, 32
	probedJobs               = 500_000
)

// Plan is plan.json.
type Plan struct {
	Format       int                  `json:"format"`
	Name         string               `json:"name"`
	Replicates   int                  `json:"replicates"`
	Recorded     bool                 `json:"recorded"`
	Requirements []figure.Requirement `json:"requirements"`
	Limits       Limits               `json:"limits"`
	FixedQuotas  bool                 `json:"fixed_quotas"`
	// Fleets counts the combinations of the varied values, and Allowed those within the limits.
	Fleets  int `json:"fleets"`
	Allowed int `json:"fleets_within_limits"`
	Runs    int `json:"runs"`
	// Today is the scenario as written, unless that lacks a price or costs depend on runs.
	Today *Bill `json:"monthly_today"`
	// Best is that of the first answer.
	Best        *Fleet               `json:"best"`
	Answers     []Answer             `json:"answers"`
	Assumptions []results.Assumption `json:"assumptions"`

	Design *study.Design `json:"-"`
	// Summary is a run to describe the inputs by.
	Summary *results.Summary `json:"-"`
}

// Answer is a plan at one rate of growth.
type Answer struct {
	Growth float64 `json:"growth"`
	// Best is nil if no fleet within the limits was found to pass. Closest is then the one that came nearest,
	// and BeyondLimits the cheapest that would pass without them.
	Best         *Fleet `json:"best"`
	NextCheaper  *Fleet `json:"next_cheaper,omitempty"`
	Closest      *Fleet `json:"closest_miss,omitempty"`
	BeyondLimits *Fleet `json:"beyond_limits,omitempty"`
	// Of the fleets within the limits that rank below the best, Failed were run and failed, and the others are Presumed to.
	Failed   int `json:"cheaper_failed"`
	Presumed int `json:"cheaper_presumed"`
	// Irregular says that more nodes were seen to do worse, so the presumption is weak.
	Irregular bool `json:"irregular"`
	// Tried has every fleet that was judged, the cheapest first.
	Tried []Attempt `json:"tried"`
}

// Solved reports whether every rate of growth has a best fleet.
func (p *Plan) Solved() bool {
	return !slices.ContainsFunc(p.Answers, func(a Answer) bool { return a.Best == nil })
}

// Solve finds the cheapest fleet that passes at each rate of growth.
func (q *Question) Solve(ctx context.Context, runner *study.Runner) (*Plan, error) {
	s, err := newSpace(ctx, q, runner.Policies)
	if err != nil {
		return nil, err
	}
	scenario, err := s.checkPremises(ctx, runner)
	if err != nil {
		return nil, err
	}
	probes := cmp.Or(q.Probes, min(max(probedJobs/max(1, scenario.Jobs.Len()), fewestProbes), mostProbes))
	p := &Plan{
		Format: format, Name: q.Design.Name, Replicates: q.Design.Replicates, Recorded: scenario.Recorded, Requirements: q.Design.Requirements,
		Limits: q.Limits, FixedQuotas: q.FixedQuotas, Fleets: len(s.byCost), Assumptions: append([]results.Assumption{}, s.assumptions...), Design: q.Design,
	}
	for _, allowed := range s.allowed {
		if allowed {
			p.Allowed++
		}
	}
	if lines, err := linesOf(s.today.Pools, s.today.Pools); err == nil && !s.metered {
		p.Today = new(settle(lines))
	}
	for _, growth := range q.Growth {
		t := &trials{space: s, ctx: ctx, runner: runner, growth: growth, all: map[point]*trial{}}
		answer, err := t.answer(probes)
		if err != nil {
			return nil, err
		}
		p.Answers, p.Runs = append(p.Answers, answer), p.Runs+t.runs
		if shown := cmp.Or(answer.Best, answer.Closest, answer.BeyondLimits); p.Summary == nil && shown != nil {
			p.Summary = shown.summary
		}
		p.Summary = cmp.Or(p.Summary, t.all[s.top(0)].hands[own].Runs[0])
	}
	p.Best = p.Answers[0].Best
	return p, nil
}

// begin runs the largest fleet of the first family, which shows the names that figures may have and the demand to be met.
func (t *trials) begin(probes int) (*search, error) {
	s := &search{lattice: &t.lattice, judge: t, allowed: t.allowed, deepest: confirmed, probes: probes, known: map[point]verdict{}}
	if t.Design.Replicates == 1 {
		s.deepest = screened
	}
	err := s.try(screened, t.top(0))
	if largest := t.all[t.top(0)]; err == nil && largest.fault != "" {
		err = errors.New(largest.fault)
	}
	if err != nil {
		return nil, err
	}
	run := t.all[t.top(0)].hands[own].Runs[0]
	for _, requirement := range t.Design.Requirements {
		if requirement.Group == "teams" || len(t.families) == 1 { // Other families may have other pools and queues.
			err = errors.Join(err, requirement.CheckName(run))
		}
	}
	s.floor = meanDemand(run)
	return s, err
}

func (t *trials) answer(probes int) (Answer, error) {
	if t.metered {
		return t.answerByRuns()
	}
	a := Answer{Growth: t.growth}
	s, err := t.begin(probes)
	if err != nil {
		return a, err
	}
	winner, err := s.run()
	if err == nil && winner == nowhere {
		if winner, err = t.fallShort(s, &a); winner != nowhere {
			a.Closest, a.BeyondLimits = nil, nil
		}
	}
	if err != nil {
		return a, err
	}
	a.Best, a.NextCheaper = t.fleet(winner), t.fleet(s.runnerUp(winner))
	a.Presumed, a.Irregular = len(s.presumed(winner)), s.contradicted
	for _, p := range slices.SortedFunc(maps.Keys(s.known), func(a, b point) int { return cmp.Compare(s.rank[a], s.rank[b]) }) {
		failed := s.known[p].failed()
		if a.Tried = append(a.Tried, t.attempt(p)); failed && s.allowed[p] && s.cheaper(p, winner) {
			a.Failed++
		}
		a.Irregular = a.Irregular || winner != nowhere && s.known[p].tooSmall && s.within(winner, p)
	}
	return a, nil
}

// fallShort finds what would pass without the limits, and the closest miss within them. If either turns out to pass within them, it returns that.
func (t *trials) fallShort(s *search, a *Answer) (point, error) {
	if slices.Contains(s.allowed, false) {
		s.allowed = slices.Repeat([]bool{true}, len(s.allowed))
		beyond, err := s.run()
		if s.allowed, a.BeyondLimits = t.allowed, t.fleet(beyond); err != nil {
			return nowhere, err
		}
	}
	closest := nowhere
	for _, p := range s.byCost {
		if s.allowed[p] && s.known[p].failed() && (closest == nowhere || t.all[p].compareMisses(t.all[closest]) < 0) {
			closest = p
		}
	}
	if closest != nowhere {
		v, err := t.review(closest)
		if s.known[closest] = v; err == nil {
			err = s.try(s.deepest, closest)
		}
		if a.Closest = t.fleet(closest); err != nil {
			return nowhere, err
		}
	}
	if s.best(s.deepest) == nowhere {
		return nowhere, nil
	}
	return s.run()
}
