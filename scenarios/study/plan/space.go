package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim/results"
)

// The sizes of a plan.
const (
	mostFleets   = 2_000_000
	mostFamilies = 1000
)

var sizePath = regexp.MustCompile(`^fleet\..+\.nodes$`)

// space is a question's fleets, with all that is known of them before any run.
type space struct {
	*Question
	lattice
	today    *scenarios.Sketch
	sizes    []sizeAxis
	families []family
	// allowed marks the fleets within the limits.
	allowed []bool
	// metered says that some fleets' costs depend on their runs. They are then ranked by what is fixed.
	metered     bool
	assumptions []results.Assumption
}

// sizeAxis is an axis of the design that holds a pool's nodes.
type sizeAxis struct {
	axis int
	// nodes rises, and choices has the index of each in the design's axis.
	nodes, choices []int
}

// family is the fleets that differ only in their sizes.
type family struct {
	choices []int // By the design's axis.
	// sketch and lines are of its largest fleet.
	sketch *scenarios.Sketch
	lines  []Line
	// pools has those that each size axis sets. An entry of the fleet may make several.
	pools [][]int
}

func newSpace(ctx context.Context, q *Question, table policies.Table) (_ *space, err error) {
	s, axes := &space{Question: q, lattice: lattice{grid: 1}}, q.Design.Axes
	if size := q.Design.Size(); size > mostFleets {
		return nil, problem.Newf("%s fleets is over the limit of %s; give ranges a step, as in 8..64:4", humanize.Commaf(size), humanize.Comma(mostFleets))
	}
	families := [][]int{make([]int, len(axes))}
	for i, axis := range axes {
		if size := sizeAxisOf(i, axis); len(size.nodes) > 1 {
			s.sizes, s.lengths, s.strides = append(s.sizes, size), append(s.lengths, len(size.nodes)), append(s.strides, s.grid)
			s.grid, s.fromZero = s.grid*len(size.nodes), append(s.fromZero, size.nodes[0] == 0)
			continue
		}
		if len(families)*len(axis.Choices) > mostFamilies {
			return nil, problem.Newf("the values that are not pool sizes make over %s combinations, which is the limit, since each must be tried", humanize.Comma(mostFamilies))
		}
		var next [][]int
		for _, choices := range families {
			for choices[i] = range axis.Choices {
				next = append(next, slices.Clone(choices))
			}
		}
		families = next
	}
	if s.today, err = scenarios.LoadSketch(q.Design.Base, table); err != nil {
		return nil, err
	}
	for _, choices := range families {
		if err := cmp.Or(ctx.Err(), s.addFamily(choices, table)); err != nil {
			return nil, err
		}
	}
	if s.metered && s.grid*len(s.families) > mostMeteredFleets {
		return nil, problem.Newf("over %s fleets is the limit where an autoscaler, sites or changing prices make cost depend on the run, since each may have to be tried; give ranges a step, as in 8..64:4",
			humanize.Comma(mostMeteredFleets))
	}
	s.price()
	return s, s.checkNodePower()
}

func sizeAxisOf(index int, axis study.Axis) sizeAxis {
	size, first := sizeAxis{axis: index}, map[int]int{}
	for i, nodes := range slices.Backward(axis.Numbers()) {
		if !sizePath.MatchString(axis.Path) || nodes < 0 || nodes != float64(int(nodes)) {
			return size
		}
		first[int(nodes)] = i
	}
	size.nodes = slices.Sorted(maps.Keys(first))
	for _, nodes := range size.nodes {
		size.choices = append(size.choices, first[nodes])
	}
	return size
}

func (s *space) addFamily(choices []int, table policies.Table) (err error) {
	s.families = append(s.families, family{choices: choices})
	f, top := &s.families[len(s.families)-1], s.top(len(s.families)-1)
	if f.sketch, err = scenarios.LoadSketch(s.bare(top).Source, table); err != nil {
		return err
	}
	for axis, size := range s.sizes {
		smaller, err := scenarios.LoadSketch(s.bare(s.moved(top, axis, -len(size.nodes))).Source, table)
		if err != nil {
			return err
		}
		var pools []int
		for i, a := range f.sketch.Pools {
			if slices.ContainsFunc(smaller.Pools, func(b results.Pool) bool { return a.Name == b.Name && a.Nodes != b.Nodes }) {
				pools = append(pools, i)
			}
		}
		if f.pools = append(f.pools, pools); pools == nil {
			return problem.Problem{Field: s.Design.Axes[size.axis].Path, Message: "changes no pool, since a later --vary sets it again"}
		}
	}
	if f.lines, err = linesOf(f.sketch.Pools, s.today.Pools); err != nil {
		return err
	}
	for i, pool := range f.sketch.Pools {
		// With fewer nodes than its largest fleet has, a pool may have room to grow.
		f.lines[i].Max = f.sketch.Fleet.Pools[i].Max
		f.lines[i].Metered = f.lines[i].Max > 0 || pool.Varies || pool.Capacity == "spot" && f.sketch.Autoscaler != policies.None
		if s.metered = s.metered || f.lines[i].Metered || pool.Site != ""; s.Limits.PowerKW == nil || pool.Nodes+pool.Max == 0 {
			continue
		}
		var assumed []results.Assumption
		if f.lines[i].nodeKW, assumed, err = s.powerOf(pool, f.sketch); err != nil {
			return err
		}
		s.assume(assumed...)
	}
	return nil
}

func (s *space) assume(assumptions ...results.Assumption) {
	for _, a := range assumptions {
		if !slices.Contains(s.assumptions, a) {
			s.assumptions = append(s.assumptions, a)
		}
	}
}

func (s *space) checkNodePower() error {
	var pools []string
	for _, f := range s.families {
		for _, pool := range f.sketch.Pools {
			pools = append(pools, pool.Name)
		}
	}
	slices.Sort(pools)
	for _, name := range slices.Sorted(maps.Keys(s.NodeKW)) {
		if !slices.Contains(pools, name) {
			return problem.Problem{Field: "--node-power", Message: problem.Unknown("pool", name, slices.Compact(pools))}
		}
	}
	return nil
}

// lines returns a fleet's pools. They may reuse the slice given.
func (s *space) lines(p point, into []Line) []Line {
	f := &s.families[s.family(p)]
	into = append(into[:0], f.lines...)
	for axis, size := range s.sizes {
		for _, pool := range f.pools[axis] {
			into[pool].Nodes = size.nodes[s.step(p, axis)]
		}
	}
	return into
}

// totals is a fleet's sums.
type totals struct {
	// worth prices every node, sunk or not.
	spending, worth, kW, gpus float64
	nodes                     int
}

func totalsOf(lines []Line) (t totals) {
	for i := range lines {
		l, nodes := &lines[i], float64(lines[i].Nodes)
		t = totals{t.spending + float64(l.newSpending(l.Nodes)), t.worth + nodes*float64(l.Price), t.kW + float64(max(l.Nodes, l.Max))*l.nodeKW, t.gpus + nodes*float64(l.GPUs), t.nodes + l.Nodes}
	}
	t.spending, t.worth, t.kW = rounded(t.spending), rounded(t.worth), rounded(t.kW)
	return t
}

// exceeded names the limits that a fleet is over.
func (l Limits) exceeded(t totals) (names []string) {
	if l.Budget != nil && units.USD(t.spending) > *l.Budget {
		names = append(names, "budget")
	}
	if l.PowerKW != nil && t.kW > *l.PowerKW {
		names = append(names, "power")
	}
	return names
}

// price ranks the fleets by new spending. Of those that tie, as owned fleets do, the one that needs least comes first.
func (s *space) price() {
	count := s.grid * len(s.families)
	all := make([]totals, count)
	s.byCost, s.rank, s.gpus, s.allowed = make([]point, count), make([]int32, count), make([]float64, count), make([]bool, count)
	var lines []Line
	for p := range point(count) {
		lines = s.lines(p, lines)
		all[p] = totalsOf(lines)
		s.byCost[p], s.gpus[p], s.allowed[p] = p, all[p].gpus, s.Limits.exceeded(all[p]) == nil
	}
	slices.SortFunc(s.byCost, func(p, q point) int {
		a, b := &all[p], &all[q]
		if a.spending != b.spending {
			return cmp.Compare(a.spending, b.spending)
		}
		return cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(a.nodes, b.nodes), cmp.Compare(p, q))
	})
	for rank, p := range s.byCost {
		s.rank[p] = int32(rank)
	}
}

// bare returns a fleet's variant with no growth, and its quotas as written.
func (s *space) bare(p point) *study.Variant {
	choices := slices.Clone(s.families[s.family(p)].choices)
	for axis, size := range s.sizes {
		choices[size.axis] = size.choices[s.step(p, axis)]
	}
	return s.Design.Variant(choices)
}

// allowances returns a fleet's quotas as written, and as they go with it.
func (s *space) allowances(p point) (written, planned []policies.Allowance) {
	sketch := s.families[s.family(p)].sketch
	if s.FixedQuotas {
		return sketch.Allowances, sketch.Allowances
	}
	fleet := sketch.Fleet
	fleet.Pools = slices.Clone(fleet.Pools)
	for i, line := range s.lines(p, nil)[:len(fleet.Pools)] {
		fleet.Pools[i].Nodes = line.Nodes
	}
	return sketch.Allowances, policies.Rescale(sketch.Allowances, &s.today.Fleet, &fleet)
}

// variant returns a fleet as it is run. Its overrides alone make it, so that `run` can replay it.
func (s *space) variant(p point, growth float64) *study.Variant {
	v := s.bare(p)
	written, planned := s.allowances(p)
	for i := range planned {
		if planned[i].Amount.Cmp(written[i].Amount) != 0 {
			v.Source.Overrides = append(v.Source.Overrides, planned[i].Override())
		}
	}
	if v.Source.Overrides = append(v.Source.Overrides, s.families[s.family(p)].sketch.Scaled(1+growth)...); growth != 0 {
		v.Name += fmt.Sprintf(", at %g%% growth", rounded(100*growth))
	}
	return v
}
