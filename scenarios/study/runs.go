package study

import (
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

// maxCells keeps the runs table within 1 GiB.
const maxCells = 125_000_000

var runsTag = tabular.Tag{Key: "rackcast.runs", Value: "1"}

// RunsFile returns the name of the runs table.
func RunsFile(format tabular.Format) string { return "runs." + string(format) }

// RunsTable has a row for each variant and replicate, and a column for each varied path and each figure.
type RunsTable struct {
	axes []Axis
	// figures is in the order met, which is that of each row's values.
	figures []figure.Figure
	places  map[string]int
	rows    []runsRow
}

type runsRow struct {
	variant   *Variant
	replicate int
	ending    results.Ending
	values    []figure.Value
}

func newRunsTable(axes []Axis) *RunsTable { return &RunsTable{axes: axes, places: map[string]int{}} }

func (t *RunsTable) add(variant *Variant, sample figure.Sample) {
	for replicate, run := range sample.Runs {
		values := make([]figure.Value, len(t.figures))
		for i, f := range t.figures {
			values[i] = f.Absent()
		}
		figure.Each(run, func(f figure.Figure, value figure.Value) {
			if place, known := t.places[f.Path]; known {
				values[place] = value
			} else {
				t.places[f.Path], t.figures, values = len(t.figures), append(t.figures, f), append(values, value)
			}
		})
		t.rows = append(t.rows, runsRow{variant, replicate, run.Ending, values})
	}
}

func (t *RunsTable) checkSize(rows int) error {
	if rows*len(t.figures) > maxCells {
		return problem.Newf("%s runs of %s figures each is over the limit of %s cells; sweep a part of the grid at a time",
			humanize.Comma(int64(rows)), humanize.Comma(int64(len(t.figures))), humanize.Comma(maxCells))
	}
	return nil
}

// kind returns the type of an axis's column.
func (a Axis) kind() tabular.Kind {
	const exactWholes = 1 << 53
	switch numbers := a.Numbers(); {
	case numbers == nil || slices.ContainsFunc(numbers, func(x float64) bool { return math.Abs(x) >= exactWholes }):
		return tabular.Text
	case slices.ContainsFunc(numbers, func(x float64) bool { return x != math.Trunc(x) }):
		return tabular.Float
	}
	return tabular.Int
}

// Write encodes the table. A yes or no is written as 1 or 0.
func (t *RunsTable) Write(w io.Writer, format tabular.Format) error {
	var columns []tabular.Column
	for _, axis := range t.axes {
		columns = append(columns, tabular.Column{Name: axis.Path, Kind: axis.kind()})
	}
	columns = append(columns, tabular.Column{Name: "replicate", Kind: tabular.Int}, tabular.Column{Name: "ending", Kind: tabular.Text})
	figures := slices.SortedFunc(slices.Values(t.figures), figure.Compare)
	places := make([]int, len(figures))
	for i, f := range figures {
		kind := tabular.Float
		if f.Unit == figure.Count {
			kind = tabular.Int
		}
		columns, places[i] = append(columns, tabular.Column{Name: f.Path, Kind: kind}), t.places[f.Path]
	}
	table, err := tabular.NewWriter(w, format, columns, runsTag)
	if err != nil {
		return err
	}
	number := func(kind tabular.Kind, value figure.Value) {
		switch {
		case value.IsEmpty():
			table.Null()
		case kind == tabular.Int:
			table.Int(int64(value))
		default:
			table.Float(float64(value))
		}
	}
	for _, row := range t.rows {
		for i, axis := range t.axes {
			if text := row.variant.Values[axis.Path]; columns[i].Kind == tabular.Text {
				table.Text(text)
			} else {
				value, _ := strconv.ParseFloat(text, 64) // The column's kind has checked it.
				number(columns[i].Kind, figure.Value(value))
			}
		}
		table.Int(int64(row.replicate))
		table.Text(string(row.ending))
		for i, column := range columns[len(columns)-len(figures):] {
			if places[i] < len(row.values) {
				number(column.Kind, row.values[places[i]])
			} else {
				number(column.Kind, figures[i].Absent())
			}
		}
		table.EndRow()
	}
	return table.Close()
}
