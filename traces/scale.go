package traces

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
)

const (
	mostScale = 10_000
	// A copy lands this near its original's time of the week: far enough to part them, near enough to keep the hour.
	copyJitter = 10 * units.Minute
	// In a shorter trace, moving copies by a week would blur too much of its trend.
	leastSpanToMoveWeeks = 4 * units.Week
)

// scale multiplies demand. One draw for each job decides whether it gets the odd copy, so a larger factor only adds jobs.
func (p *pass) scale(factor float64, seed uint64, subject string) string {
	t := p.from
	switch {
	case t.HasDependencies():
		p.failf("scale", "a trace with dependencies cannot be scaled, since that would break up its pipelines")
	case factor*float64(t.rows) > maxJobs:
		p.failf("scale", "%g times %d jobs is over the limit of %d", factor, t.rows, maxJobs)
	}
	if factor <= 1 {
		chance := random.Stream(seed, "scale/thin", subject)
		// With no dependencies, retain asks once about each job.
		return fmt.Sprintf("scale %g: %s", factor, p.retain(func(int) bool { return chance.Float64() < factor }))
	}
	p.retain(func(int) bool { return true })
	jobs, mark := newCopier(t, p.to), unusedMark(t)
	for round := 1; float64(round) < factor; round++ {
		name := strconv.Itoa(round)
		chance := random.Stream(seed, "scale/copy", subject+"/"+name)
		place := placer{span: t.span(), chance: chance, moves: make([]weekMove, len(t.teams))}
		for i := range p.rows {
			at := place.near(t.Submit(i), int(t.team.at(i)))
			if chance.Float64() < factor-float64(round) {
				job := jobs.job(i)
				job.Submit, job.Start = at, units.Unknown
				p.to.add(job, t.ID(i)+mark+name, "")
			}
		}
	}
	return fmt.Sprintf("scale %g: added %d copies to %d jobs", factor, p.to.rows-t.rows, t.rows)
}

// unusedMark returns tildes that no id contains, so that ids made with them are new.
func unusedMark(t *Table) string {
	mark := "~"
	for i := range t.rows {
		for strings.Contains(t.ID(i), mark) {
			mark += "~"
		}
	}
	return mark
}

// placer finds times for copies. A team's day moves as one, to the week before or after or not at all:
// that keeps cycles, bursts and busy months, where copies in place would double every spike.
type placer struct {
	span   units.Time
	chance *rand.Rand
	moves  []weekMove // By team.
}

type weekMove struct{ until, by units.Time }

func (p *placer) near(at units.Time, team int) units.Time {
	if p.span >= leastSpanToMoveWeeks {
		move := &p.moves[team]
		if at >= move.until {
			*move = weekMove{until: at - at%units.Day + units.Day, by: units.Time(p.chance.IntN(3)-1) * units.Week}
		}
		if moved := at + move.by; moved >= 0 && moved <= p.span {
			at = moved
		}
	}
	// Copies bounce off the ends, which keeps the span and the density near them. A batch of one instant spreads over a second.
	end := max(p.span, units.Second)
	at += units.Time(math.Round((2*p.chance.Float64() - 1) * float64(min(copyJitter, end))))
	at = max(at, -at)
	return min(at, 2*end-at)
}
