package traces

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
)

const (
	mostScale = 10_000
	// A copy lands this near its original: far enough to part them, near enough to keep every cycle and busy spell.
	copyJitter = 30 * units.Minute
)

// scale multiplies demand. One draw for each job decides whether it gets the odd copy, so a larger factor only adds jobs.
// A pipeline goes with its first step.
func (p *pass) scale(factor float64, seed uint64, subject string) string {
	t := p.from
	var alone [1]int32
	if factor*float64(t.rows) > maxJobs {
		p.failf("scale", "%g times %d jobs is over the limit of %d", factor, t.rows, maxJobs)
	}
	if factor <= 1 {
		chance := random.Stream(seed, "scale/thin", subject)
		kept := make([]bool, t.rows)
		for i := range p.rows {
			keep := chance.Float64() < factor
			for _, step := range t.stepsFrom(i, &alone) {
				kept[step] = keep
			}
		}
		return fmt.Sprintf("scale %g: %s", factor, p.retain(func(row int) bool { return kept[row] }))
	}
	p.retain(func(int) bool { return true })
	jobs, mark := newCopier(t, p.to), unusedMark(t)
	for round := 1; float64(round) < factor; round++ {
		name := strconv.Itoa(round)
		chance := random.Stream(seed, "scale/copy", subject+"/"+name)
		for i := range p.rows {
			at := nearby(t.Submit(i), t.span(), chance)
			if chance.Float64() >= factor-float64(round) {
				continue
			}
			for _, step := range t.stepsFrom(i, &alone) {
				job := jobs.job(int(step))
				job.Submit, job.Start = at+job.Submit-t.Submit(i), units.Unknown
				p.to.add(job, t.ID(int(step))+mark+name, t.markedAfter(int(step), mark+name))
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

// nearby draws a time for the copy of a job. Copies bounce off the ends of the trace, which keeps its span
// and the density there. Those of a batch submitted in one instant spread over the second after it.
func nearby(at, span units.Time, chance *rand.Rand) units.Time {
	reach := max(min(copyJitter, span/10), units.Second)
	at += units.Time(chance.Int64N(int64(2*reach))) - reach
	at = max(at, -at)
	return min(at, 2*max(span, reach)-at)
}
