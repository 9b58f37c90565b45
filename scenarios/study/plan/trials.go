package plan

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim/results"
)

// clearly is the confidence at which a fleet's remaining replicates are not worth running.
const clearly = 0.99

// trials is the judge of one growth rate.
type trials struct {
	*space
	ctx    context.Context
	runner *study.Runner
	growth float64
	all    map[point]*trial
	runs   int
}

// trial is one fleet's runs so far, and what the first so many of them showed.
type trial struct {
	variant  *study.Variant
	outlined bool
	sample   figure.Sample
	// fault is why the fleet does not even load, as when a pool that a template selects is empty.
	fault string

	verdict
	seen   int
	sheds  string
	checks []Check
}

// Check is a requirement on a fleet. Met covers the fresh replicates too.
type Check struct {
	figure.Check
	// Fresh is from the replicates that confirm a winner, which played no part in finding it.
	Fresh *figure.Estimate `json:"fresh,omitempty"`
	// HeldIn counts the replicates, fresh ones too, that meet the requirement on their own.
	HeldIn int `json:"held_in"`
}

func (t *trials) of(points ...point) (all []*trial) {
	for _, p := range points {
		if t.all[p] == nil {
			t.all[p] = &trial{variant: t.variant(p, t.growth)}
		}
		all = append(all, t.all[p])
	}
	return all
}

func (t *trials) replicatesAt(at depth) int {
	return [...]int{untried: 0, screened: 1, replicated: t.Design.Replicates, confirmed: 2 * t.Design.Replicates}[at]
}

// nextLook returns the number of replicates at which to judge a fleet again.
func (t *trials) nextLook(seen int) int {
	if seen >= t.Design.Replicates {
		return 2 * seen
	}
	return min(2*seen+1, t.Design.Replicates)
}

func (t *trials) test(points []point, to depth) (verdicts []verdict, err error) {
	all := t.of(points...)
	for open := slices.Clone(all); err == nil; {
		if open = slices.DeleteFunc(open, func(f *trial) bool { return f.failed() || f.seen >= t.replicatesAt(to) }); len(open) == 0 {
			break
		}
		err = t.look(open, func(f *trial) int { return t.nextLook(f.seen) })
	}
	for _, f := range all {
		verdicts = append(verdicts, f.verdict)
	}
	return verdicts, err
}

func (t *trials) review(p point) (verdict, error) {
	err := t.look(t.of(p), func(f *trial) int { return max(f.seen, t.Design.Replicates) })
	return t.all[p].verdict, err
}

// look judges each fleet on so many replicates.
func (t *trials) look(fleets []*trial, replicates func(*trial) int) error {
	if err := t.extend(fleets, replicates); err != nil {
		return err
	}
	for _, f := range fleets {
		if f.fault != "" {
			f.verdict = verdict{depth: screened, tooSmall: true}
			continue
		}
		sample := figure.Sample{Runs: f.sample.Runs[:replicates(f)], Recorded: f.sample.Recorded}
		unavoidable, err := t.unavoidable(sample)
		if err != nil {
			return err
		}
		t.assess(f, sample, unavoidable)
	}
	return nil
}

// extend runs whichever of so many replicates each fleet lacks.
func (t *trials) extend(fleets []*trial, replicates func(*trial) int) error {
	if err := t.outline(fleets); err != nil {
		return err
	}
	var runs []study.Run
	var owners []*trial
	for _, f := range fleets {
		for replicate := len(f.sample.Runs); f.fault == "" && replicate < replicates(f); replicate++ {
			runs, owners = append(runs, study.Run{Variant: f.variant, Replicate: replicate}), append(owners, f)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	summaries, err := t.runner.Run(t.ctx, runs)
	if err != nil {
		return err
	}
	for i, f := range owners {
		f.sample.Runs = append(f.sample.Runs, summaries[i])
	}
	t.runs += len(runs)
	return nil
}

// outline loads the fleets that are new. The largest of each family has loaded, so a fault in another comes of its size.
func (t *trials) outline(fleets []*trial) error {
	fleets = slices.DeleteFunc(slices.Clone(fleets), func(f *trial) bool { return f.outlined })
	var variants []*study.Variant
	for _, f := range fleets {
		variants = append(variants, f.variant)
	}
	outlines, err := t.runner.Outline(t.ctx, variants...)
	switch {
	case err == nil:
		for i, f := range fleets {
			f.outlined, f.sample.Recorded = true, outlines[i].Recorded
		}
	case !problem.IsBadInput(err):
		return err
	case len(fleets) == 1:
		fleets[0].outlined = true
		fleets[0].fault, _, _ = strings.Cut(err.Error(), "\n")
	default:
		for i := range fleets {
			if err := t.outline(fleets[i : i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// unavoidable returns, by replicate, the fewest jobs that the largest fleet of any family strands, whatever the limits.
func (t *trials) unavoidable(sample figure.Sample) ([]int, error) {
	fewest := sample.Stranded()
	if slices.Max(fewest) == 0 {
		return fewest, nil
	}
	for family := range t.families {
		largest := t.of(t.top(family))
		if err := t.extend(largest, func(*trial) int { return len(fewest) }); err != nil {
			return nil, err
		}
		for i, stranded := range largest[0].sample.Stranded() {
			if i < len(fewest) {
				fewest[i] = min(fewest[i], stranded)
			}
		}
		if slices.Max(fewest) == 0 {
			break
		}
	}
	return fewest, nil
}

func (t *trials) assess(f *trial, all figure.Sample, unavoidable []int) {
	replicates := t.Design.Replicates
	f.seen, f.checks, f.verdict = len(all.Runs), nil, verdict{}
	for at := screened; at <= confirmed && f.seen >= t.replicatesAt(at); at++ {
		f.depth = at
	}
	own := figure.Sample{Runs: all.Runs[:min(f.seen, replicates)], Recorded: all.Recorded}
	// Replicates still to come are taken to go as replicate 0 did, so that only a majority of them all counts.
	hoped := figure.Sample{Runs: slices.Concat(own.Runs, slices.Repeat(all.Runs[:1], replicates-len(own.Runs))), Recorded: all.Recorded}
	if f.seen == 1 {
		hoped = own
	}
	if f.sheds = hoped.Sheds(unavoidable[:len(own.Runs)]); f.sheds == "" && f.seen > replicates {
		f.sheds = all.Sheds(unavoidable)
	}
	f.tooSmall = f.sheds != ""

	for _, requirement := range t.Design.Requirements {
		for _, judged := range requirement.Check(own) {
			check := Check{Check: judged}
			for _, value := range all.Values(check.Figure).Values {
				if check.Holds(value) {
					check.HeldIn++
				}
			}
			if f.seen < replicates {
				check.Met = check.Holds(check.First) && !clearlyFails(judged, own, replicates)
			} else if f.seen > replicates {
				check.Fresh = new(figure.Sample{Runs: all.Runs[replicates:]}.Values(check.Figure).Estimate())
				check.Met = check.Met && check.Holds(check.Fresh.Mean)
			}
			if f.checks = append(f.checks, check); !check.Met {
				large := wantsFewerNodes(check)
				f.tooLarge, f.tooSmall = f.tooLarge || large, f.tooSmall || !large
			}
		}
	}
}

// clearlyFails reports whether the mean of all the replicates would fail, as far as some of them show.
func clearlyFails(check figure.Check, some figure.Sample, replicates int) bool {
	var sum figure.Value
	for _, value := range some.Values(check.Figure).Values {
		if !value.IsEmpty() {
			sum += value
		}
	}
	if check.Relation != figure.AtLeast && check.Relation != figure.Over && sum/figure.Value(replicates) > check.Limit {
		return true // No figure is below zero.
	}
	e := check.At(clearly)
	return check.Relation != figure.Equal && check.Excess(e.Low) > 0 && check.Excess(e.High) > 0
}

var (
	risesWithNodes = regexp.MustCompile(`(^|\.)(capacity|idle|per_useful_gpu_hour|(cost|showback)\.total|gpu_hours\.unused)$`)
	fallsWithNodes = regexp.MustCompile(`(^|\.)(allocation|goodput)$`)
)

// wantsFewerNodes reports whether a check that is not met is likelier to be on a smaller fleet.
func wantsFewerNodes(check Check) bool {
	if check.First.IsEmpty() {
		return false
	}
	if check.Relation == figure.AtLeast || check.Relation == figure.Over {
		return fallsWithNodes.MatchString(check.Path)
	}
	return risesWithNodes.MatchString(check.Path)
}

// meanDemand returns the GPUs that a run's jobs would keep busy throughout its window, or 0 if that has no fixed length.
func meanDemand(s *results.Summary) float64 {
	hours := (s.Window.End - s.Window.Start) / 3600
	if s.Window.Until == results.UntilBatchEnd || hours == 0 {
		return 0
	}
	return s.GPUHours.Useful / hours
}
