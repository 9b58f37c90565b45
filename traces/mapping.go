package traces

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Columns maps our columns to those of any table. Each value is a column's name, "NAME in UNIT", "NAME * NUMBER" or "=VALUE".
type Columns map[string]string

// A mapping may give these in place of duration and start.
const (
	endColumn  = "end"
	waitColumn = "wait"
)

var (
	timeUnits   = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
	shareUnits  = map[string]float64{"milli": 1e-3, "percent": 1e-2}
	memoryUnits = map[string]float64{"B": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
	unitsOf     = map[string]map[string]float64{
		"submit": timeUnits, "start": timeUnits, endColumn: timeUnits, waitColumn: timeUnits, "duration": timeUnits, "limit": timeUnits,
		"gpus": shareUnits, "cpu": shareUnits, "gpu_busy": shareUnits, "memory": memoryUnits,
	}
)

// Validate returns the faults that can be known without the table.
func (c Columns) Validate() (problems problem.List) {
	known := append(ownFormat.read(), endColumn, waitColumn)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if !slices.Contains(known, name) && !isExtendedResource(name) {
			problems.Addf(name, "%s", problem.Unknown("column", name, known))
		}
	}
	for _, pair := range [][2]string{{endColumn, "duration"}, {waitColumn, "start"}} {
		if c[pair[0]] != "" && c[pair[1]] != "" {
			problems.Addf(pair[0], "stands in for %s; give one of them", pair[1])
		}
	}
	return problems
}

// names returns what may be the names of the table's columns.
func (c Columns) names() (names []string) {
	for _, text := range c {
		name, _, _ := cutUnit(text)
		names = append(names, columnName(text), columnName(name))
	}
	return names
}

// cutUnit parts a mapping's value into a name and what follows it.
func cutUnit(text string) (name, unit, factor string) {
	if at := strings.LastIndex(text, "*"); at > 0 {
		text, factor = strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+1:])
	}
	if at := strings.LastIndex(text, " in "); at > 0 {
		text, unit = text[:at], strings.TrimSpace(text[at+len(" in "):])
	}
	return text, unit, factor
}

// mapped is where one of our columns comes from.
type mapped struct {
	from column
	// constant stands in for a column that is negative, and factor, unless it is zero, multiplies a number.
	constant string
	factor   float64
	whole    bool
}

func (l *loader) mapColumn(name, text string) (m mapped, err error) {
	if constant, found := strings.CutPrefix(text, "="); found {
		return mapped{from: -1, constant: strings.TrimSpace(constant)}, nil
	}
	source, unit, factor := text, "", ""
	if l.column(columnName(text)) < 0 {
		source, unit, factor = cutUnit(text)
	}
	if m.from = l.column(columnName(source)); m.from < 0 {
		return m, fmt.Errorf("%s; a value for every row is written =VALUE", problem.Unknown("column", columnName(source), l.header))
	} else if slices.Contains(l.header[m.from+1:], l.header[m.from]) {
		return m, fmt.Errorf("two columns are named %q", source)
	}
	valid := slices.Sorted(maps.Keys(unitsOf[name]))
	if name == "submit" || name == "start" || name == endColumn {
		if valid = append(valid, slices.Sorted(maps.Keys(orderNames))...); orderNames[unit] != 0 {
			l.ruledOut, unit = anyOrder&^orderNames[unit], ""
		}
	}
	if m.factor, m.whole = unitsOf[name][unit], name == "memory"; unit != "" && len(valid) == 0 {
		return m, fmt.Errorf("%s has no unit", name)
	} else if unit != "" && m.factor == 0 {
		return m, fmt.Errorf("%s", problem.Unknown("unit", unit, valid))
	}
	if factor != "" {
		times, err := parseAmount(factor)
		if err != nil || times == 0 {
			return m, fmt.Errorf("%q is not a number above zero", factor)
		}
		if m.factor == 0 {
			m.factor = 1
		}
		m.factor *= times
	}
	return m, nil
}

// cell returns the current row's, as our own format writes it.
func (m *mapped) cell(cells []string) (string, error) {
	if m.from < 0 {
		return m.constant, nil
	}
	if m.factor == 0 || cells[m.from] == "" {
		return cells[m.from], nil
	}
	number, err := strconv.ParseFloat(cells[m.from], 64)
	if err != nil {
		return "", fmt.Errorf("%q is not a bare number, which a column with a unit or a factor must hold", cells[m.from])
	}
	if number *= m.factor; m.whole {
		number = math.Round(number)
	}
	return strconv.FormatFloat(number, 'f', 6, 64), nil
}

// mappedFormat returns the format that reads a table by a mapping. Columns that already have our names need none,
// unless the mapping uses them for something else.
func mappedFormat(columns Columns) *format {
	f := &format{name: "mapped", anyHeader: true}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		f.changes = append(f.changes, name+" from "+columns[name])
	}
	f.changes = []string{"read " + strings.Join(f.changes, ", ")}
	f.bind = func(l *loader) func() { return bindMapped(l, columns) }
	return f
}

func bindMapped(l *loader, columns Columns) func() {
	header, sources := l.mapHeader(columns)
	if l.fatal != nil {
		return nil
	}
	l.header = header
	l.users, l.statedDuration = l.column("user"), columns[endColumn] != "" || sources[l.column("duration")].factor != 0
	l.statedClock = sources[l.column("submit")].factor != 0
	submit, start, duration, end, wait := l.column("submit"), l.column("start"), l.column("duration"), l.column(endColumn), l.column(waitColumn)
	cells, addOwn, parseTime := make([]string, len(header)), bindOwn(l), l.parseTime
	return func() {
		given := l.cells
		l.cells = cells
		for i := range sources {
			var err error
			if cells[i], err = sources[i].cell(given); err != nil {
				l.fail(header[i], "%.300s", err.Error())
			}
		}
		if l.text(wait) != "" {
			at := required(l, submit, parseTime) + required(l, wait, parseSpan)
			if cells[start] = spellSeconds(at); l.dated {
				cells[start] = time.UnixMicro(int64(at)).UTC().Format(time.RFC3339Nano)
			}
		}
		if end >= 0 {
			from := submit
			if start >= 0 {
				from = start
			}
			if l.text(from) == "" && from != submit || l.text(end) == "" {
				l.skip("never started or never ended, so the duration is unknown")
				return
			}
			length := required(l, end, parseTime) - required(l, from, parseTime)
			if cells[duration] = spellSeconds(length); length < 0 {
				l.fail(endColumn, "%s is before %s", l.text(end), l.text(from))
			}
		}
		addOwn()
	}
}

func spellSeconds(span units.Time) string { return strconv.FormatFloat(span.Seconds(), 'f', -1, 64) }

// mapHeader returns our names for the columns that a mapping gives, and where each comes from.
func (l *loader) mapHeader(columns Columns) (header []string, sources []mapped) {
	var problems problem.List
	l.aliases = map[string]string{}
	used := map[column]bool{}
	add := func(name string, m mapped) {
		if header, sources, used[m.from] = append(header, name), append(sources, m), true; m.from >= 0 {
			l.aliases[name] = l.header[m.from]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		m, err := l.mapColumn(name, columns[name])
		if add(name, m); err != nil {
			problems = append(problems, problem.Problem{File: l.source.Name, Field: "columns." + name, Message: fmt.Sprintf("%.600s", err)})
		}
	}
	for _, pair := range [][2]string{{endColumn, "duration"}, {waitColumn, "start"}} {
		if slices.Contains(header, pair[0]) {
			add(pair[1], mapped{from: -1})
		}
	}
	var ignored []string
	for i, name := range l.header {
		switch {
		case used[column(i)] || name == "":
		case !slices.Contains(header, name) && (slices.Contains(ownFormat.read(), name) || isExtendedResource(name)):
			add(name, mapped{from: column(i)})
			l.source.Changes[0] += ", " + name + " from " + name
		default:
			ignored = append(ignored, strconv.Quote(name))
		}
	}
	for _, name := range ownFormat.required {
		if !slices.Contains(header, name) {
			problems = append(problems, problem.Problem{File: l.source.Name, Field: "columns", Message: "the table has no " + name + "; say which column it is"})
		}
	}
	if l.fatal = problems.Err(); len(ignored) > 0 {
		l.remark("columns ignored: " + strings.Join(ignored, ", "))
	}
	return header, sources
}
