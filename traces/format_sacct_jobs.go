package traces

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// History returns the jobs of all the files read. Nothing can be read after it.
func (s *Sacct) History() (*History, error) {
	h := &s.history
	if len(s.clusters) > 1 {
		return nil, problem.Problem{File: h.Source.Name, Message: fmt.Sprintf("has jobs of the clusters %.300q; import one at a time, with --cluster", s.clusters)}
	}
	h.Skip("steps of jobs, which run within their allocations", s.steps)
	h.Skip("jobs of other clusters", s.elsewhere)
	h.Skip("further lines of the text that ends a row", s.strays)
	var deferred, shared, parts, cancelled int
	h.Started = make([]Record, 0, len(s.attempts))
	s.joinAttempts()
	for _, a := range s.attempts {
		switch a.Priority = s.Priorities[s.names.list[a.qos]]; {
		case a.ID == "":
		case a.Start != units.Unknown:
			if a.Duration == units.Unknown {
				a.Duration = h.Now - a.Start
			}
			h.Started = append(h.Started, a.Record)
			deferred, shared, parts = deferred+one(a.deferred), shared+one(s.shared[a.Request]), parts+one(strings.Contains(a.ID, "+"))
		case a.pending:
			tasks := arrayTasks(a.ID)
			kept := min(tasks, max(mostWaiting-len(h.Waiting), 0))
			array, _, isArray := strings.Cut(a.ID, "[")
			for range kept {
				if isArray {
					a.ID = array + "waiting-" + strconv.Itoa(len(h.Waiting)+1)
				}
				h.Waiting = append(h.Waiting, a.Record)
			}
			h.Skip("never started: still waiting", tasks-kept)
		default:
			cancelled += arrayTasks(a.ID)
		}
	}
	s.attempts, s.store = nil, paged.Table[attempt]{}
	h.Skip("never started: cancelled while waiting", cancelled)
	h.Note(deferred, "held back by a dependency, a hold or a begin time: submitted on becoming eligible")
	h.Note(shared, "on a shard or MPS share of a GPU: read as having none, since the log does not say what a share is")
	h.Note(parts, "from the parts of heterogeneous jobs: each starts on its own")
	if !s.hasGPUs {
		h.Note(len(h.Started), "read as having no GPUs, since sacct was not asked for AllocTRES")
	}
	return h, nil
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// namesakes yields each set of rows that have one id. A log is mostly in order of its ids, so sorting it is quick.
func (s *Sacct) namesakes(yield func([]*attempt) bool) {
	type numbered struct {
		number uint64
		*attempt
	}
	sorted := make([]numbered, len(s.attempts))
	for i, a := range s.attempts {
		sorted[i].attempt = a
		for j := 0; j < len(a.ID) && a.ID[j]-'0' <= 9; j++ {
			sorted[i].number = sorted[i].number*10 + uint64(a.ID[j]-'0')
		}
	}
	compare := func(a, b numbered) int {
		if a.number != b.number {
			return cmp.Compare(a.number, b.number)
		}
		return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	}
	slices.SortFunc(sorted, compare)
	var rows []*attempt
	for i, each := range sorted {
		if rows = append(rows, each.attempt); i+1 == len(sorted) || compare(each, sorted[i+1]) != 0 {
			if len(rows) > 1 && !yield(rows) {
				return
			}
			rows = rows[:0]
		}
	}
}

// joinAttempts adds the rows that have one id into the earliest, and clears the ids of the others.
func (s *Sacct) joinAttempts() {
	var repeats, joined, requeued, reused int
	for rows := range s.namesakes {
		// Of the rows about one attempt, the one that was written last comes first.
		slices.SortStableFunc(rows, func(a, b *attempt) int {
			return cmp.Or(cmp.Compare(uint64(a.Start), uint64(b.Start)), cmp.Compare(b.End, a.End), cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Submit, b.Submit))
		})
		job, previous, attempts, namesakes := rows[0], *rows[0], 1, 1
		for _, next := range rows[1:] {
			switch {
			case next.Start == previous.Start || next.Start == units.Unknown && next.Submit <= previous.Start: // Another export has it too.
				repeats++
			case previous.last && next.Submit > previous.End+units.Day: // Ids wrap around, and start again with a new database.
				namesakes, reused = namesakes+1, reused+1
				next.ID += "#" + strconv.Itoa(namesakes)
				job, previous, attempts = next, *next, 1
				continue
			default:
				if joined, attempts, previous = joined+1, attempts+1, *next; attempts == 2 {
					requeued++
				}
				job.extend(next, s.history.Now)
			}
			next.ID = ""
		}
	}
	s.history.Skip("repeats of other rows", repeats)
	s.history.Skip("further attempts of requeued jobs", joined)
	s.history.Note(requeued, "requeued: each is one job, as long as its attempts together")
	s.history.Note(reused, "with the id of an earlier job: told apart by #2")
}

// extend adds a later attempt.
func (a *attempt) extend(next *attempt, now units.Time) {
	if next.Start == units.Unknown {
		return
	}
	if next.Duration == units.Unknown {
		next.Duration = now - next.Start
	}
	before := max(a.Duration, 0)
	if a.End, a.Duration = next.End, before+next.Duration; next.Limit != units.Unknown {
		a.Limit = before + next.Limit // Each attempt has its limit afresh.
	}
}
