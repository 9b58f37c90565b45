// Package openmetrics writes a run's timeline as OpenMetrics text, which Prometheus can take as history.
// What DCGM's exporter and kube-state-metrics would have reported has their names, so that existing dashboards show it.
package openmetrics

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/sim/results"
)

// mostSamples keeps an export to some 20 GB.
const mostSamples = 100_000_000

// Options place a timeline on the calendar.
type Options struct {
	// Start is the date of the run's time zero.
	Start time.Time
	// Step is the time between samples, of a millisecond or more.
	Step time.Duration
}

// Span returns the length of a result's timeline.
func Span(result *results.Result) time.Duration {
	if len(result.Timeline) == 0 {
		return 0
	}
	const longest = 250 * 365 * 24 * time.Hour // A Duration holds little more.
	return time.Duration(min(result.Timeline[len(result.Timeline)-1].End, longest.Seconds()) * float64(time.Second))
}

// DefaultStep returns the longest step that Prometheus's default lookback spans, or less for a short run.
func DefaultStep(result *results.Result) time.Duration {
	return min(5*time.Minute, max(time.Second, (Span(result)/500).Truncate(time.Second)))
}

// family is a gauge's series.
type family struct {
	name, help string
	series     []series
}

// series has a value for each interval of the timeline in which it exists.
type series struct {
	labels string
	value  func(interval int) (value float64, exists bool)
}

var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labels writes names and their values, each pair after a comma.
func labels(pairs ...string) (text string) {
	for i := 0; i < len(pairs); i += 2 {
		text += "," + pairs[i] + `="` + escape.Replace(strings.ToValidUTF8(pairs[i+1], "\uFFFD")) + `"`
	}
	return text
}

// Write samples a result at each step. A sample has the mean of the interval that it falls in.
func Write(ctx context.Context, w io.Writer, result *results.Result, options Options) error {
	families := familiesOf(result)
	steps, count := int((Span(result)+options.Step-1)/options.Step), 0
	for _, f := range families {
		count += len(f.series)
	}
	if steps == 0 {
		return problem.Newf("the run took no time, so it has no timeline to export")
	} else if steps > mostSamples/count {
		return problem.Problem{Field: "--step", Message: fmt.Sprintf("%s series of %s samples each is over the limit of %s; choose a longer step",
			human.Count(count), human.Count(steps), human.Count(mostSamples))}
	}
	// stamps has the ends of the lines of each interval's samples.
	stamps, interval := make([][]string, len(result.Timeline)), 0
	for step := range steps {
		at := time.Duration(step) * options.Step
		for interval < len(stamps)-1 && at.Seconds() >= result.Timeline[interval].End {
			interval++
		}
		stamps[interval] = append(stamps[interval], " "+strconv.FormatFloat(float64(options.Start.Add(at).UnixMilli())/1000, 'f', -1, 64)+"\n")
	}

	out, common := bufio.NewWriterSize(w, 1<<18), labels("job", "rackcast", "scenario", result.Summary.Name)[1:]
	var line []byte
	for _, f := range families {
		if len(f.series) > 0 {
			fmt.Fprintf(out, "# TYPE %s gauge\n# HELP %[1]s %s\n", f.name, f.help)
		}
		for _, s := range f.series {
			if err := ctx.Err(); err != nil {
				return err
			}
			head := []byte(f.name + "{" + common + s.labels + "} ")
			for interval, ends := range stamps {
				value, exists := s.value(interval)
				if !exists || len(ends) == 0 {
					continue
				}
				line = strconv.AppendFloat(append(line[:0], head...), value, 'g', 10, 64)
				for _, end := range ends {
					if _, err := out.Write(append(line, end...)); err != nil {
						return err
					}
				}
			}
		}
	}
	fmt.Fprintln(out, "# EOF")
	return out.Flush()
}
