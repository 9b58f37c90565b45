package reports

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/sim/results"
)

// clock returns the time axis, unless the run took no time.
func (r *run) clock() (clock chart.Clock, runs bool) {
	timeline := r.timeline
	if len(timeline) == 0 || timeline[len(timeline)-1].End <= timeline[0].Start {
		return clock, false
	}
	clock = chart.Clock{Edges: []float64{timeline[0].Start}, WindowStart: r.Window.Start, WindowEnd: r.Window.End, Origin: r.origin}
	for _, interval := range timeline {
		clock.Edges = append(clock.Edges, interval.End)
	}
	return clock, true
}

// historySections returns the two of the fleet that are drawn against time.
func (r *run) historySections(heat []results.Band) (overTime, byNode page.Section) {
	overTime, byNode = page.Section{ID: "time", Title: "Over time"}, page.Section{ID: "nodes", Title: "Node by node"}
	clock, runs := r.clock()
	if !runs {
		return overTime, byNode
	}
	if r.Window.Start > 0 || r.Drain.Duration > 0 {
		overTime.Blocks = []page.Block{{Text: sentences("Only the window counts towards hours and cost.",
			when(r.Window.Start > 0, "The warm-up before it lets the empty fleet fill."),
			when(r.Drain.Duration > 0, "In the drain after it, the last jobs run on and no new ones arrive."))}}
	}
	for _, ch := range r.timeCharts(clock, r.timeline) {
		overTime.Blocks = append(overTime.Blocks, page.Block{Chart: ch})
	}
	if len(heat) > 0 {
		byNode.Blocks = []page.Block{{Chart: heatChart(clock, heat)}}
	}
	return overTime, byNode
}

// timeCharts leaves out those in which nothing happens.
func (r *run) timeCharts(clock chart.Clock, timeline []results.Interval) (charts []*chart.Chart) {
	layer := func(series chart.Series, figure func(results.Interval) float64) chart.Layer {
		values := make([]float64, len(timeline))
		for i, interval := range timeline {
			values[i] = figure(interval)
		}
		return chart.Layer{Series: series, Values: values}
	}
	add := func(name, title, subtitle string, areas chart.Areas) {
		if areas.Clock = clock; slices.ContainsFunc(areas.Layers, func(l chart.Layer) bool { return slices.Max(l.Values) > 0 }) {
			charts = append(charts, &chart.Chart{Name: name, Title: title, Subtitle: sentences(subtitle, clock.Caution()), Body: areas})
		}
	}
	add("allocation", "Allocation against capacity", "GPUs that jobs held, and why the rest were free, as means over short intervals.",
		chart.Areas{Unit: "GPUs", Total: "Capacity", Layers: []chart.Layer{
			layer(allocated, func(i results.Interval) float64 { return i.Allocated }),
			layer(buckets[fragmented].Series, func(i results.Interval) float64 { return i.Fragmented }),
			layer(buckets[blocked].Series, func(i results.Interval) float64 { return i.Blocked }),
			layer(buckets[idle].Series, func(i results.Interval) float64 { return i.Idle }),
			layer(buckets[unavailable].Series, func(i results.Interval) float64 { return i.Unavailable }),
		}})
	if len(charts) == 0 {
		add("running", "Running jobs", "Means over short intervals.", chart.Areas{Unit: "Jobs", Layers: []chart.Layer{
			layer(chart.Series{Name: "Running jobs", Color: allocated.Color}, func(i results.Interval) float64 { return i.RunningJobs }),
		}})
	}
	peak := func(amount string) string {
		return fmt.Sprintf("Means over short intervals, which flatten brief peaks. The highest%s was %s.", when(r.Window.Start > 0, " after the warm-up"), amount)
	}
	add("backlog", "Backlog in GPUs", peak(human.Number(r.Backlog.PeakGPUs)), chart.Areas{Unit: "GPUs", Layers: []chart.Layer{
		layer(chart.Series{Name: "GPUs that waiting jobs asked for", Color: chart.Plum}, func(i results.Interval) float64 { return i.WaitingGPUs }),
	}})
	add("backlog-jobs", "Backlog in jobs", peak(human.Count(r.Backlog.PeakJobs)), chart.Areas{Unit: "Jobs", Layers: []chart.Layer{
		layer(chart.Series{Name: "Waiting jobs", Color: chart.Plum}, func(i results.Interval) float64 { return i.WaitingJobs }),
	}})
	return charts
}

func heatChart(clock chart.Clock, bands []results.Band) *chart.Chart {
	heat := chart.Heat{Clock: clock, Scale: "GPUs allocated"}
	widest := 0
	for i, band := range bands {
		if i == 0 || band.Pool != bands[i-1].Pool {
			heat.Groups = append(heat.Groups, chart.Group{Label: band.Pool})
		}
		group := &heat.Groups[len(heat.Groups)-1]
		group.Rows, widest = append(group.Rows, band.Allocation), max(widest, band.Nodes)
	}
	row := "one GPU node"
	if widest > 1 {
		row = "up to " + human.Count(widest) + " GPU nodes"
	}
	return &chart.Chart{
		Name: "nodes", Title: "Allocation by node", Body: heat,
		Subtitle: sentences("Each row is "+row+", grouped by pool. Darker means that more of its GPUs were held.", clock.Caution()),
	}
}
