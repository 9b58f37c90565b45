package results

import (
	"io"
	"sync"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

var jobColumns = []tabular.Column{
	{Name: "id", Kind: tabular.Text},
	{Name: "team", Kind: tabular.Text},
	{Name: "gpus", Kind: tabular.Float},
	{Name: "state", Kind: tabular.Text},
	{Name: "submit_s", Kind: tabular.Float},
	{Name: "start_s", Kind: tabular.Float},
	{Name: "end_s", Kind: tabular.Float},
	{Name: "wait_s", Kind: tabular.Float},
	{Name: "restarts", Kind: tabular.Int},
	{Name: "pods", Kind: tabular.Int},
	{Name: "priority", Kind: tabular.Int},
	// In the order of sim's reasons.
	{Name: "wait_capacity_s", Kind: tabular.Float},
	{Name: "wait_fragmentation_s", Kind: tabular.Float},
	{Name: "wait_quota_s", Kind: tabular.Float},
	{Name: "wait_queue_order_s", Kind: tabular.Float},
	{Name: "wait_node_boot_s", Kind: tabular.Float},
	{Name: "reason", Kind: tabular.Text},
}

// JobsTable streams a row for each job, so that no run holds them all. Rows are made on another core.
type JobsTable struct {
	subject     Subject
	rows        *tabular.Writer
	batch       []sim.Record
	full, empty chan []sim.Record
	written     sync.WaitGroup
}

// NewJobsTable starts the table on w. It must be closed, once.
func NewJobsTable(w io.Writer, format tabular.Format, subject Subject) (*JobsTable, error) {
	// Enough batches let the run go on while a row group is flushed.
	const batches, batchSize = 32, 1024
	rows, err := tabular.NewWriter(w, format, jobColumns)
	if err != nil {
		return nil, err
	}
	t := &JobsTable{subject: subject, rows: rows, full: make(chan []sim.Record, batches), empty: make(chan []sim.Record, batches)}
	for range batches {
		t.empty <- make([]sim.Record, 0, batchSize)
	}
	t.batch = <-t.empty
	t.written.Go(func() {
		for batch := range t.full {
			for i := range batch {
				t.write(&batch[i])
			}
			t.empty <- batch[:0]
		}
	})
	return t, nil
}

// Add takes a job's record.
func (t *JobsTable) Add(record *sim.Record) {
	if t.batch = append(t.batch, *record); len(t.batch) == cap(t.batch) {
		t.full <- t.batch
		t.batch = <-t.empty
	}
}

func (t *JobsTable) write(record *sim.Record) {
	w, fits := t.rows, record.Outcome != sim.Unschedulable
	seconds := func(time units.Time, known bool) {
		if known {
			w.Float(time.Seconds())
		} else {
			w.Null()
		}
	}
	w.Text(t.subject.JobID(record.Index))
	w.Text(t.subject.Teams[record.Team])
	w.Float(record.GPUs.Float())
	w.Text(record.Outcome.String())
	w.Float(record.Submit.Seconds())
	seconds(record.Start, record.Start != units.Unknown)
	seconds(record.End, record.End != units.Unknown)
	seconds(record.Waited(), record.Arrived())
	w.Int(int64(record.Restarts))
	if fits {
		w.Int(int64(record.Shape.Pods))
	} else {
		w.Null()
	}
	w.Int(int64(record.Priority))
	for _, wait := range &record.Wait {
		seconds(wait, record.Arrived())
	}
	if record.Arrived() {
		w.Null()
	} else {
		w.Text(record.Absence())
	}
	w.EndRow()
}

// Close finishes the table.
func (t *JobsTable) Close() error {
	t.full <- t.batch
	close(t.full)
	t.written.Wait()
	return t.rows.Close()
}
