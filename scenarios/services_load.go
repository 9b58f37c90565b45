package scenarios

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/serving"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/services"
	"github.com/rackcast/rackcast/traces"
)

const (
	maxRequestRate = 1e9
	maxLoadRows    = 50_000_000
	curveStep      = 10 * units.Minute
)

// loadEntry is a curve, a series of rates or a log of requests.
type loadEntry struct {
	Rate     *float64 `yaml:"rate"`
	Daily    *float64 `yaml:"daily"`
	PeakHour *float64 `yaml:"peak_hour"`
	Weekend  *float64 `yaml:"weekend"`
	Series   string   `yaml:"series"`
	Log      string   `yaml:"log"`

	Scale  *float64     `yaml:"scale"`
	Growth *float64     `yaml:"growth"`
	Noise  *float64     `yaml:"noise"`
	Spikes []spikeEntry `yaml:"spikes"`
}

type spikeEntry struct {
	At      units.Time `yaml:"at"`
	For     units.Time `yaml:"for"`
	Every   units.Time `yaml:"every"`
	PerWeek float64    `yaml:"per_week"`
	Factor  float64    `yaml:"factor"`
}

// ServiceLoads is equal in scenarios whose services' loads are written alike.
func (s *Scenario) ServiceLoads() string {
	text, _ := json.Marshal(s.loads) // Its numbers have been checked, and are finite.
	return string(text)
}

// requestLog is requests in order of time, from zero. Tokens, unless nil, has each one's prompt and output.
type requestLog struct {
	times  []units.Time
	tokens []serving.Request
}

// readLoad gives a service its demand. A log's steps depend on the server, so that is returned instead.
func (v *servicing) readLoad(service *services.Service) (log *requestLog) {
	load, demand := &v.Load, &service.Demand
	type factor = setting[float64]
	given := func(field string, value *float64, least, most, fallback float64) float64 {
		checkRange(v.loader, v.path+".load."+field, value, least, most)
		return *cmp.Or(value, &fallback)
	}
	demand.Growth, demand.Noise = given("growth", load.Growth, 0.01, 100, 1), given("noise", load.Noise, 0, 1, 0)
	for i, spike := range load.Spikes {
		if spike.For < units.Second || spike.Factor <= 0 || spike.Factor > 1000 || spike.PerWeek < 0 || spike.PerWeek > 1000 || spike.Every > 0 && (spike.Every < spike.For || spike.PerWeek > 0) {
			v.failf(fmt.Sprint(".load.spikes.", i), "needs for, of a second or more, and a factor up to 1,000; then either every, no shorter than for, or per_week, up to 1,000")
		}
		demand.Spikes = append(demand.Spikes, serving.Spike{At: spike.At, For: spike.For, Every: spike.Every, PerWeek: spike.PerWeek, Factor: spike.Factor})
	}
	switch hasFile := load.Series != "" || load.Log != ""; {
	case (load.Rate != nil) == hasFile || load.Series != "" && load.Log != "":
		v.failf(".load", "needs one of rate, in requests a second; series, a file of rates; and log, a file of requests")
		return nil
	case !hasFile:
		curve := serving.Curve{Daily: given("daily", load.Daily, 0, 1, 0), PeakHour: given("peak_hour", load.PeakHour, 0, 24, 14), Weekend: given("weekend", load.Weekend, 0, 10, 1)}
		demand.Steps, demand.Period, demand.Memory = curve.Steps(given("rate", load.Rate, 0, maxRequestRate, 0), curveStep, sinceMonday(originOf(v.Jobs))), units.Week, units.Year
		if curve.Daily > 0 {
			demand.Memory, demand.Noise = units.Hour, factor{"load.noise", "How much a service's load varies from day to day", 0, 1, 0.05, assumed}.of(&v.fitting, load.Noise)
		}
		return nil
	}
	v.unused("the file gives the load's shape", "load.daily", "load.peak_hour", "load.weekend")
	field, name := ".load.log", cmp.Or(load.Log, load.Series)
	if load.Series != "" {
		field = ".load.series"
	}
	if !v.exists(v.path+field, name) {
		return nil
	}
	zone, err := Zone(v.file.Timezone)
	if err == nil && load.Series != "" {
		err = readSeries(v.resolve(name), zone, demand)
	} else if err == nil {
		demand.Counted, demand.Memory = true, serving.LogMemory
		log, err = readLog(v.resolve(name), zone)
	}
	v.note(nil, err)
	return log
}

// finishLoad scales the steps, and says if a file's are too few for the run.
func (v *servicing) finishLoad(demand *serving.Demand) {
	checkRange(v.loader, v.path+".load.scale", v.Load.Scale, 0, 1e6)
	for i := range demand.Steps {
		demand.Steps[i].Rate *= *cmp.Or(v.Load.Scale, new(1.0))
	}
	if name := cmp.Or(v.Load.Log, v.Load.Series); name != "" && demand.Period > 0 && (v.Horizon == 0 || v.Horizon > demand.Period) {
		v.remarks = appendNew(v.remarks, fmt.Sprintf("%s covers %v, and is repeated from the start of the run to its end.", name, demand.Period))
	}
}

func sinceMonday(date time.Time) units.Time {
	hour, minute, second := date.Clock()
	return units.Time((date.Weekday()+6)%7)*units.Day + units.Time(hour)*units.Hour + units.Time(minute)*units.Minute + units.Time(second)*units.Second
}

// loadRow is a time, and the numbers of up to two columns.
type loadRow struct {
	at      units.Time
	numbers [2]float64
	line    int32
}

var timeColumns = []string{"at", "timestamp", "time"}

// readTimed returns a file's rows in order of time, from zero. Each of its other columns has several names; if it has none of those, has is false.
func readTimed(path string, zone *time.Location, columns ...[]string) (rows []loadRow, has bool, err error) {
	table, err := tabular.Open(path, slices.Concat(append(columns, timeColumns)...)...)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = table.Close() }() // Nothing was written.
	find := func(names []string) int {
		return slices.IndexFunc(table.Header(), func(title string) bool { return slices.Contains(names, tabular.Canonical(title)) })
	}
	fault := func(position int, format string, args ...any) error {
		return problem.Problem{File: path, Line: table.Line(), Field: table.Header()[position], Message: fmt.Sprintf(format, args...)}
	}
	var positions []int
	for _, names := range columns {
		if position := find(names); position >= 0 {
			positions = append(positions, position)
		}
	}
	when, parse, firstDated := find(timeColumns), traces.InstantParser(zone), false
	if when < 0 {
		return nil, false, problem.Problem{File: path, Message: "has no column for the time: at, timestamp or time"}
	} else if len(positions) > 0 && len(positions) < len(columns) {
		return nil, false, problem.Problem{File: path, Message: fmt.Sprintf("needs both the columns %s and %s, or neither", columns[0][0], columns[1][0])}
	}
	var firstTime string
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, false, err
		} else if len(rows) == maxLoadRows {
			return nil, false, problem.Problem{File: path, Message: "is over the limit of " + number(maxLoadRows) + " rows"}
		}
		at, dated, err := parse(cells[when])
		if firstDated = firstDated || dated && len(rows) == 0; err != nil {
			return nil, false, fault(when, "%v", err)
		} else if dated != firstDated {
			return nil, false, fault(when, "mixes dates with times from the start")
		}
		if len(rows) == 0 {
			firstTime = strings.Clone(cells[when])
		}
		row := loadRow{at: at, line: int32(table.Line())}
		for i, position := range positions {
			if row.numbers[i], err = strconv.ParseFloat(cells[position], 64); err != nil || !(row.numbers[i] >= 0 && row.numbers[i] <= maxRequestRate) {
				return nil, false, fault(position, "%.60q is not a number from 0 to %s", cells[position], number(maxRequestRate))
			}
		}
		rows = append(rows, row)
	}
	sort.SliceStable(rows, func(a, b int) bool { return rows[a].at < rows[b].at })
	if len(rows) == 0 || rows[len(rows)-1].at-rows[0].at > units.MaxSpan {
		return nil, false, problem.Problem{File: path, Message: "has no rows, or spans over 100 years"}
	}
	if couldBeDays(firstTime, rows[0].at, rows[len(rows)-1].at) {
		return nil, false, problem.Problem{File: path, Message: fmt.Sprintf("times such as %s could be seconds or a spreadsheet's days; save dates as 2025-04-03 14:30:00, or write %[1]ss", firstTime)}
	}
	for i := len(rows) - 1; i >= 0; i-- {
		rows[i].at -= rows[0].at
	}
	return rows, len(positions) > 0, nil
}

// couldBeDays reports whether times with no unit are all a spreadsheet's day numbers of this era.
func couldBeDays(sample string, first, last units.Time) bool {
	const year2010, year2050 = 40179 * units.Second, 54789 * units.Second
	_, err := strconv.ParseFloat(sample, 64)
	return err == nil && year2010 <= first && first < last && last < year2050
}

// readSeries gives the last rate as long as the one before it.
func readSeries(path string, zone *time.Location, demand *serving.Demand) error {
	rows, has, err := readTimed(path, zone, []string{"rate", "rps", "value"})
	if err != nil {
		return err
	} else if !has {
		return problem.Problem{File: path, Message: "has no column rate, in requests a second"}
	}
	demand.Period, demand.Memory = units.Year, units.Year
	for i, row := range rows {
		if demand.Steps = append(demand.Steps, serving.Step{From: row.at, Rate: row.numbers[0]}); i == 0 {
			continue
		} else if row.at == rows[i-1].at {
			return problem.Problem{File: path, Line: int(row.line), Message: fmt.Sprintf("gives a second rate for the time of line %d", rows[i-1].line)}
		}
		demand.Period = 2*row.at - rows[i-1].at
		demand.Memory = demand.Period / units.Time(i+1)
	}
	return nil
}

func readLog(path string, zone *time.Location) (*requestLog, error) {
	rows, sized, err := readTimed(path, zone, []string{"prompt", "contexttokens", "context_tokens", "prompt_tokens", "input_tokens"},
		[]string{"output", "generatedtokens", "generated_tokens", "completion_tokens", "output_tokens"})
	if err != nil {
		return nil, err
	}
	log := new(requestLog)
	for _, row := range rows {
		if log.times = append(log.times, row.at); sized {
			log.tokens = append(log.tokens, serving.Request{Prefill: max(1, row.numbers[0]), Decode: max(1, row.numbers[1])})
		}
	}
	return log, nil
}
