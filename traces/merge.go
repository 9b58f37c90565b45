package traces

import (
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Merge joins tables into one. Those with dates line up by date, and the others start at the earliest submission.
// The ids of a table that had none of its own get its place in front: job 17 of the second table becomes 2-17.
func Merge(tables ...*Table) (*Table, error) {
	if len(tables) == 1 {
		return tables[0], nil
	}
	joint, jobs := provenance{numbered: true}, 0
	for _, t := range tables {
		if t.dated && (!joint.dated || t.origin.Before(joint.origin)) {
			joint.dated, joint.origin = true, t.origin
		}
		joint.numbered = joint.numbered && t.numbered
		joint.remarks = append(joint.remarks, t.remarks...)
		jobs += t.rows
	}
	if jobs > maxJobs {
		return nil, problem.Newf("the workload has %d jobs, over the limit of %d", jobs, maxJobs)
	}
	b := newBuilder(joint)
	for place, t := range tables {
		b.addTable(t, strconv.Itoa(place+1)+"-")
	}
	b.seal()

	var clash error
	indexIDs(b.Table, func(first, second int) {
		if clash == nil {
			clash = problem.Newf("workloads %d and %d both have a job with the id %q; rename one, or leave out the id column",
				placeOf(first, tables), placeOf(second, tables), b.ID(first))
		}
	})
	if clash != nil {
		return nil, clash
	}
	return b.table()
}

func (b *builder) addTable(t *Table, numberPrefix string) {
	var shift units.Time
	if t.dated {
		shift = units.Time(t.origin.UnixMicro() - b.origin.UnixMicro())
	}
	jobs := newCopier(t, b)
	for i := range t.rows {
		job, id, after := jobs.job(i), t.ID(i), t.after.at(i)
		job.Submit += shift
		if job.Start != units.Unknown {
			job.Start += shift
		}
		if t.numbered {
			id = numberPrefix + id
			if after != "" {
				after = numberPrefix + strings.Join(t.After(i), " "+numberPrefix)
			}
		}
		b.add(job, id, after)
	}
}

// placeOf returns which table, from 1, holds a row of them all laid end to end.
func placeOf(row int, tables []*Table) int {
	place := 0
	for ; row >= 0; place++ {
		row -= tables[place].rows
	}
	return place
}
