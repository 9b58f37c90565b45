package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/reports/chart"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
)

const (
	mostCurvedFigures = 6
	mostCurvePoints   = 200
	legendColumns     = 44
)

var curveColors = []chart.Color{chart.Navy, chart.Vermillion, chart.Green, chart.Amber, chart.Wine, chart.Sky}

// RenderSweep draws a sweep's report.html and charts.
func RenderSweep(from *study.Sweep) ([]File, error) {
	s := newSweep(from)
	report := page.Page{
		Kind: "Sweep", Title: s.title(), Subtitle: s.scope(), Caveats: s.caveats(), Findings: s.findings(),
		Doubt: s.doubt(), Source: s.title() + " · swept by Rackcast " + s.Summaries[0].Inputs.Rackcast,
	}
	points, note := s.shown(mostQueueRows)
	var axes []page.Term
	for i, axis := range s.Design.Axes {
		var values []string
		for _, choice := range axis.Choices {
			values = append(values, choice.Value)
		}
		axes = append(axes, page.Term{Name: s.Design.ShortPath(i), Meaning: axis.Path + ": " + human.Clip(strings.Join(values, ", "), 300)})
	}
	for _, section := range []page.Section{
		{ID: "front", Title: "Cost against " + figureNoun(s.Figures[0]), Blocks: s.frontBlocks()},
		{ID: "curves", Title: "Response curves", Blocks: s.curveBlocks()},
		{ID: "table", Title: "Variants", Blocks: []page.Block{{Table: s.table(points, mostCurvedFigures), Note: note}}},
		studyInputs(page.Block{Heading: when(len(axes) > 0, "Varied"), Terms: axes}, s.Summaries...),
	} {
		if len(section.Blocks) > 0 {
			report.Sections = append(report.Sections, section)
		}
	}
	return report.Render()
}

func chartPoint(p *study.Point, f figure.Figure, x float64) (point chart.Point, has bool) {
	e := p.Estimates[f.Path]
	return chart.Point{X: x, Y: float64(e.Mean), Low: float64(e.Low), High: float64(e.High), Hollow: p.Sheds != ""}, !e.Mean.IsEmpty()
}

// curvesOf returns empty axes for a figure, with the line of any requirement on it.
func (s *sweep) curvesOf(f figure.Figure, x chart.Axis) chart.Curves {
	curves := chart.Curves{X: x, Y: chart.Axis{Unit: chartUnit(f.Unit)}}
	for _, requirement := range s.Design.Requirements {
		if requirement.Covers(f) {
			curves.Limit, curves.LimitAt = "Limit of "+amount(f.Unit, requirement.Limit)+" (dashed)", float64(requirement.Limit)
		}
	}
	return curves
}

func (s *sweep) frontBlocks() []page.Block {
	lead := s.Figures[0]
	if len(s.front) == 0 || !slices.ContainsFunc(s.Points, func(p study.Point) bool { return s.cost(&p) != s.cost(&s.Points[0]) }) {
		return nil
	}
	body := s.curvesOf(lead, chart.Axis{Title: figureTitle(s.Cost) + " over the window", Unit: chartUnit(s.Cost.Unit)})
	others := chart.Curve{Series: chart.Series{Name: "Off the front", Color: chart.Steel}, Loose: true}
	fronts := make([]chart.Curve, min(s.workloads, len(curveColors)))
	for i := range s.Points {
		p := &s.Points[i]
		if point, has := chartPoint(p, lead, float64(s.cost(p))); has && !p.Pareto && p.Workload < len(fronts) {
			point.Low, point.High = float64(figure.Empty()), float64(figure.Empty())
			others.Points = append(others.Points, point)
		}
	}
	for _, p := range s.front {
		if p.Workload < len(fronts) {
			point, _ := chartPoint(p, lead, float64(s.cost(p)))
			if s.workloads == 1 {
				point.Label = strings.Join(s.valuesOf(p), ", ")
			}
			fronts[p.Workload].Points = append(fronts[p.Workload].Points, point)
		}
	}
	for i := range fronts {
		fronts[i].Series = chart.Series{Name: cmp.Or(s.workloadName(i), "Pareto front"), Color: curveColors[i]}
	}
	body.Curves = append([]chart.Curve{others}, fronts...)
	return []page.Block{{Chart: &chart.Chart{
		Name: "pareto", Title: figureTitle(lead) + " against " + figureNoun(s.Cost), Body: body,
		Subtitle: sentences("Each dot is a variant's mean; those on a front have their 95% intervals.",
			when(len(fronts) < s.workloads, fmt.Sprintf("The first %d of %s are shown.", len(fronts), human.Plural(s.workloads, "workload")))),
	}}}
}

func (s *sweep) valuesOf(p *study.Point) (values []string) {
	for _, axis := range s.Design.Axes {
		values = append(values, p.Values[axis.Path])
	}
	return values
}

// workloadName gives the values that a workload's variants have in common, if there are several workloads.
func (s *sweep) workloadName(workload int) string {
	var shared []string
	first := slices.IndexFunc(s.Points, func(p study.Point) bool { return p.Workload == workload })
	for i, axis := range s.Design.Axes {
		value := s.Points[first].Values[axis.Path]
		if s.workloads > 1 && len(axis.Choices) > 1 && !slices.ContainsFunc(s.Points, func(p study.Point) bool { return p.Workload == workload && p.Values[axis.Path] != value }) {
			shared = append(shared, s.Design.ShortPath(i)+"="+value)
		}
	}
	return cmp.Or(human.Clip(strings.Join(shared, ", "), legendColumns), when(s.workloads > 1, fmt.Sprint("workload ", workload+1)))
}

// curveBlocks draws every figure against the axis that has the most numbers, and the first against the other such axes.
func (s *sweep) curveBlocks() (blocks []page.Block) {
	var along []int
	for i, axis := range s.Design.Axes {
		if len(axis.Numbers()) > 1 && axis.Path != "seed" {
			along = append(along, i)
		}
	}
	slices.SortStableFunc(along, func(a, b int) int { return cmp.Compare(len(s.Design.Axes[b].Choices), len(s.Design.Axes[a].Choices)) })
	add := func(ch *chart.Chart) {
		if ch != nil {
			ch.Name, blocks = fmt.Sprint("curve-", len(blocks)+1), append(blocks, page.Block{Chart: ch})
		}
	}
	for i, f := range firstOf(s.figures, mostCurvedFigures) {
		if len(along) == 0 && len(s.Points) > 1 {
			add(s.levelsChart(f))
		}
		for rank, axis := range firstOf(along, 4) {
			if i == 0 || rank == 0 {
				add(s.curveChart(f, axis))
			}
		}
	}
	return blocks
}

// curveChart draws a line for each value of one other axis, and holds the rest at their middle values.
func (s *sweep) curveChart(f figure.Figure, along int) *chart.Chart {
	axes := s.Design.Axes
	across, choices := -1, make([]int, len(axes))
	for i, axis := range axes {
		if choices[i] = len(axis.Choices) / 2; i != along && len(axis.Choices) > 1 && (across < 0 || len(axis.Choices) < len(axes[across].Choices)) {
			across = i
		}
	}
	var held []string
	for i, axis := range axes {
		if i != along && i != across && len(axis.Choices) > 1 {
			held = append(held, s.Design.ShortPath(i)+"="+axis.Choices[choices[i]].Value)
		}
	}
	lines, numbers := []int{0}, axes[along].Numbers()
	if across >= 0 {
		lines = spread(indexesOf(axes[across].Choices), len(curveColors))
	}
	steps := indexesOf(numbers)
	slices.SortStableFunc(steps, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })

	body, drawn := s.curvesOf(f, chart.Axis{Title: axes[along].Path}), false
	for color, line := range lines {
		curve := chart.Curve{Series: chart.Series{Color: curveColors[color]}}
		if across >= 0 {
			choices[across], curve.Name = line, human.Clip(s.Design.ChoiceName(across, line), legendColumns)
		}
		for _, choices[along] = range spread(steps, mostCurvePoints) {
			if point, has := chartPoint(&s.Points[s.Design.Place(choices)], f, numbers[choices[along]]); has {
				curve.Points, drawn = append(curve.Points, point), true
			}
		}
		body.Curves = append(body.Curves, curve)
	}
	if !drawn {
		return nil
	}
	return &chart.Chart{
		Title: figureTitle(f) + " by " + s.Design.ShortPath(along), Body: body,
		Subtitle: sentences("Means, with 95% intervals.", when(len(held) > 0, "Held at "+human.List(held)+".")),
	}
}

func indexesOf[T any](items []T) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// levelsChart is for a grid with no numbers to draw a curve along.
func (s *sweep) levelsChart(f figure.Figure) *chart.Chart {
	body := chart.Intervals{Unit: chartUnit(f.Unit), Series: []chart.Series{{Color: chart.Navy}, {Name: "Leaves work undone", Color: chart.Steel}}}
	points, note := s.shown(mostIntervals)
	for _, p := range points {
		if point, has := chartPoint(p, f, 0); has {
			row := chart.Interval{Label: p.Name, Note: amount(f.Unit, figure.Value(point.Y)), Low: max(point.Low, 0), Mean: point.Y, High: point.High}
			if point.Hollow {
				row.Series = 1
			}
			body.Rows = append(body.Rows, row)
		}
	}
	if len(body.Rows) == 0 {
		return nil
	}
	return &chart.Chart{Title: figureTitle(f) + " by variant", Subtitle: sentences("Means, with 95% intervals.", note), Body: body}
}
