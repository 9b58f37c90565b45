package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
)

// SummaryFile is the name of the summary in a results folder.
const SummaryFile = "summary.json"

// TableFormats are the formats that a folder's tables can have, the default first.
var TableFormats = []tabular.Format{tabular.Parquet, tabular.CSV}

// JobsFile returns the name of the jobs table.
func JobsFile(format tabular.Format) string     { return "jobs." + string(format) }
func timelineFile(format tabular.Format) string { return "timeline." + string(format) }
func heatFile(format tabular.Format) string     { return "heatmap." + string(format) }
func queuesFile(format tabular.Format) string   { return "queues." + string(format) }

// Files returns the names of the files that can hold a result.
func Files(format tabular.Format) []string {
	return []string{SummaryFile, BillFile, CashFlowFile, JobsFile(format), timelineFile(format), heatFile(format), powerFile(format), sharesFile(format), queuesFile(format), pipelinesFile(format)}
}

// JSON returns the bytes of summary.json.
func (s *Summary) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}

// A table of a result has one column of text, and then numbers.
var (
	timelineColumns = []string{
		"period", "start_s", "end_s", "capacity_gpus", "allocated_gpus", "fragmented_gpus", "blocked_gpus",
		"idle_gpus", "unavailable_gpus", "waiting_gpus", "waiting_jobs", "running_jobs",
	}
	heatColumns  = []string{"pool", "first_node", "nodes", "start_s", "allocation"}
	queueColumns = []string{"queue", "start_s", "nominal_gpus", "used_gpus", "borrowed_gpus"}
)

// numbers follows timelineColumns.
func (i *Interval) numbers() []*float64 {
	return []*float64{
		&i.Start, &i.End, &i.Capacity, &i.Allocated, &i.Fragmented, &i.Blocked,
		&i.Idle, &i.Unavailable, &i.WaitingGPUs, &i.WaitingJobs, &i.RunningJobs,
	}
}

// Write stores all of a result but its jobs table.
func (r *Result) Write(to *folder.Draft, format tabular.Format) error {
	summary, err := r.Summary.JSON()
	if err != nil {
		return err
	}
	if len(r.QueueUse) > 0 {
		err = to.Write(queuesFile(format), func(w io.Writer) error { return r.writeQueueUse(w, format) })
	}
	if len(r.Shares) > 0 {
		err = errors.Join(err, to.Write(sharesFile(format), func(w io.Writer) error { return r.writeShares(w, format) }))
	}
	if len(r.pipelines.rows) > 0 {
		err = errors.Join(err, to.Write(pipelinesFile(format), func(w io.Writer) error { return r.pipelines.write(w, format) }))
	}
	if len(r.Bill) > 0 {
		err = errors.Join(err, to.Write(BillFile, r.writeBill))
	}
	if len(r.Payments) > 0 {
		err = errors.Join(err, to.Write(CashFlowFile, r.writeCashFlow))
	}
	if len(r.Power) > 0 {
		err = errors.Join(err, to.Write(powerFile(format), func(w io.Writer) error { return r.writePower(w, format) }))
	}
	return errors.Join(
		err,
		to.WriteFile(SummaryFile, summary),
		to.Write(timelineFile(format), func(w io.Writer) error { return r.writeTimeline(w, format) }),
		to.Write(heatFile(format), func(w io.Writer) error { return r.writeHeat(w, format) }),
	)
}

func newTable(w io.Writer, format tabular.Format, names []string, ints int) (*tabular.Writer, error) {
	columns := []tabular.Column{{Name: names[0], Kind: tabular.Text}}
	for i, name := range names[1:] {
		column := tabular.Column{Name: name, Kind: tabular.Float}
		if i < ints {
			column.Kind = tabular.Int
		}
		columns = append(columns, column)
	}
	return tabular.NewWriter(w, format, columns)
}

func (r *Result) writeTimeline(w io.Writer, format tabular.Format) error {
	table, err := newTable(w, format, timelineColumns, 0)
	if err != nil {
		return err
	}
	for _, interval := range r.Timeline {
		table.Text(string(interval.Period))
		for _, number := range interval.numbers() {
			table.Float(*number)
		}
		table.EndRow()
	}
	return table.Close()
}

func (r *Result) writeHeat(w io.Writer, format tabular.Format) error {
	table, err := newTable(w, format, heatColumns, 2)
	if err != nil {
		return err
	}
	for _, band := range r.Heat {
		for i, allocation := range band.Allocation {
			table.Text(band.Pool)
			table.Int(int64(band.FirstNode))
			table.Int(int64(band.Nodes))
			table.Float(r.Timeline[i].Start)
			table.Float(allocation)
			table.EndRow()
		}
	}
	return table.Close()
}

func (r *Result) writeQueueUse(w io.Writer, format tabular.Format) error {
	table, err := newTable(w, format, queueColumns, 0)
	if err != nil {
		return err
	}
	for _, use := range r.QueueUse {
		nominal := r.Summary.Queues[use.Queue].Nominal
		for i, interval := range r.Timeline {
			table.Text(use.Queue)
			table.Float(interval.Start)
			table.Float(nominal)
			table.Float(use.Used[i])
			table.Float(use.Borrowed[i])
			table.EndRow()
		}
	}
	return table.Close()
}

// Read loads a result from its folder.
func Read(dir string) (*Result, error) {
	result := new(Result)
	if err := result.Summary.read(filepath.Join(dir, SummaryFile)); err != nil {
		return nil, err
	}
	format := TableFormats[0]
	if _, err := os.Stat(filepath.Join(dir, timelineFile(format))); errors.Is(err, fs.ErrNotExist) {
		format = TableFormats[1]
	}

	err := readTable(filepath.Join(dir, timelineFile(format)), timelineColumns, func(period string, numbers []float64) {
		interval := Interval{Period: Period(period)}
		for i, field := range interval.numbers() {
			*field = numbers[i]
		}
		result.Timeline = append(result.Timeline, interval)
	})
	if err != nil {
		return nil, err
	}

	heatPath := filepath.Join(dir, heatFile(format))
	err = readTable(heatPath, heatColumns, func(pool string, numbers []float64) {
		first, last := int(numbers[0]), len(result.Heat)-1
		if last < 0 || result.Heat[last].Pool != pool || result.Heat[last].FirstNode != first {
			result.Heat = append(result.Heat, Band{Pool: pool, FirstNode: first, Nodes: int(numbers[1])})
			last++
		}
		result.Heat[last].Allocation = append(result.Heat[last].Allocation, numbers[3])
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(result.Heat, func(band Band) bool { return len(band.Allocation) != len(result.Timeline) }) {
		return nil, mismatched(heatPath)
	}
	if err := result.readPower(filepath.Join(dir, powerFile(format))); err != nil {
		return nil, err
	}
	if err := result.readShares(filepath.Join(dir, sharesFile(format))); err != nil {
		return nil, err
	}
	if err := result.readQueueUse(filepath.Join(dir, queuesFile(format))); err != nil {
		return nil, err
	}
	return result, nil
}

func mismatched(path string) error {
	return problem.Problem{File: path, Message: "its rows do not match the timeline's; were they written by different runs, or edited?"}
}

// readQueueUse reads a table that a folder need not have.
func (r *Result) readQueueUse(path string) error {
	if _, err := os.Stat(path); len(r.Summary.Queues) == 0 || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := readTable(path, queueColumns, func(queue string, numbers []float64) {
		last := len(r.QueueUse) - 1
		if last < 0 || r.QueueUse[last].Queue != queue {
			r.QueueUse = append(r.QueueUse, QueueUse{Queue: queue})
			last++
		}
		use := &r.QueueUse[last]
		use.Used, use.Borrowed = append(use.Used, numbers[2]), append(use.Borrowed, numbers[3])
	})
	if err == nil && slices.ContainsFunc(r.QueueUse, func(use QueueUse) bool { return len(use.Used) != len(r.Timeline) }) {
		return mismatched(path)
	}
	return err
}

func (s *Summary) read(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return problem.Problem{File: path, Message: "no such file; name a folder that `rackcast run` wrote"}
	} else if err != nil {
		return problem.Problem{Message: err.Error()}
	}
	// The version is worth more to the reader than a field that a later format changed.
	switch err := json.Unmarshal(data, s); {
	case s.Format > Format:
		return problem.Problem{File: path, Message: fmt.Sprintf("is in format %d, from a newer Rackcast; this one reads up to %d", s.Format, Format)}
	case err != nil:
		return problem.Problem{File: path, Message: "is not a Rackcast summary: " + err.Error()}
	case s.Format < 1 || s.Ending == "":
		return problem.Problem{File: path, Message: "is not a Rackcast summary: it has no format or no ending"}
	}
	return nil
}

func readTable(path string, columns []string, each func(text string, numbers []float64)) error {
	table, err := tabular.Open(path, columns...)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }() // It was only read.
	if !slices.Equal(table.Header(), columns) {
		return problem.Problem{File: path, Message: fmt.Sprintf("has the columns %q, not %q", table.Header(), columns)}
	}
	numbers := make([]float64, len(columns)-1)
	for {
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, cell := range row[1:] {
			const most = 1e15
			if numbers[i], err = strconv.ParseFloat(cell, 64); err != nil || !(numbers[i] >= 0 && numbers[i] < most) {
				return problem.Problem{File: path, Line: table.Line(), Field: columns[i+1], Message: fmt.Sprintf("%q is not a number of zero or more", cell)}
			}
		}
		each(row[0], numbers)
	}
}
