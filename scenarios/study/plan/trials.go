package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
)

// trials is the judge of one growth rate.
type trials struct {
	*space
	ctx    context.Context
	runner *study.Runner
	growth float64
	all    map[point]*trial
	runs   int
	// freshFirst says that the fresh replicates have proved the harder test, so they are the quicker way to a failure.
	freshFirst bool
}

// hand is one of the two sets of replicates: the study's own, from 0, and as many fresh ones after them.
type hand int

const (
	own hand = iota
	fresh
)

// counts is so many replicates of each hand.
type counts [2]int

// trial is one fleet's runs so far, and what the first so many of them showed.
type trial struct {
	variant  *study.Variant
	outlined bool
	hands    [2]figure.Sample
	// fault is why the fleet does not even load, as when a pool that a template selects is empty.
	fault string

	verdict
	seen   counts
	sheds  string
	checks []Check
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

// nextLook returns the replicates on which to judge a fleet next, on its way to a depth. They are those seen if it is there.
func (t *trials) nextLook(seen counts, to depth) counts {
	all := t.Design.Replicates
	switch {
	case seen[own] == 0:
		seen[own] = 1
	case to == confirmed && seen[fresh] < all && (t.freshFirst || seen[own] == all):
		seen[fresh] = min(max(3, 2*seen[fresh]+1), all)
	case to > screened:
		seen[own] = min(2*seen[own]+1, all)
	}
	return seen
}

func (t *trials) test(points []point, to depth) (verdicts []verdict, err error) {
	all := t.of(points...)
	for open := slices.Clone(all); err == nil; {
		if open = slices.DeleteFunc(open, func(f *trial) bool { return f.failed() || t.nextLook(f.seen, to) == f.seen }); len(open) == 0 {
			break
		}
		err = t.look(open, func(f *trial) counts { return t.nextLook(f.seen, to) })
	}
	for _, f := range all {
		verdicts, t.freshFirst = append(verdicts, f.verdict), t.freshFirst || f.failed() && f.seen[fresh] > 0 && f.seen[own] == t.Design.Replicates
	}
	return verdicts, err
}

func (t *trials) review(p point) (verdict, error) {
	err := t.look(t.of(p), func(f *trial) counts { return counts{t.Design.Replicates, t.Design.Replicates * min(f.seen[fresh], 1)} })
	return t.all[p].verdict, err
}

// look judges each fleet on so many replicates.
func (t *trials) look(fleets []*trial, replicates func(*trial) counts) error {
	if err := t.extend(fleets, replicates); err != nil {
		return err
	}
	for _, f := range fleets {
		if f.fault != "" {
			f.verdict = verdict{depth: screened, tooSmall: true}
			continue
		}
		f.seen = replicates(f)
		unavoidable, err := t.unavoidable(f)
		if err != nil {
			return err
		}
		t.assess(f, unavoidable)
	}
	return nil
}

// sample returns the replicates of a hand that the fleet has been judged on. It may have more, as a rival to others.
func (f *trial) sample(h hand) figure.Sample {
	return figure.Sample{Runs: f.hands[h].Runs[:f.seen[h]], Recorded: f.hands[h].Recorded}
}

// extend runs whichever of so many replicates each fleet lacks.
func (t *trials) extend(fleets []*trial, replicates func(*trial) counts) error {
	if err := t.outline(fleets); err != nil {
		return err
	}
	var runs []study.Run
	var samples []*figure.Sample
	for _, f := range fleets {
		for h, count := range replicates(f) {
			for i := len(f.hands[h].Runs); f.fault == "" && i < count; i++ {
				runs, samples = append(runs, study.Run{Variant: f.variant, Replicate: h*t.Design.Replicates + i}), append(samples, &f.hands[h])
			}
		}
	}
	if len(runs) == 0 {
		return nil
	}
	summaries, err := t.runner.Run(t.ctx, runs)
	if err != nil {
		return err
	}
	for i, sample := range samples {
		sample.Runs = append(sample.Runs, summaries[i])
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
			f.outlined, f.hands[own].Recorded = true, outlines[i].Recorded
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

// unavoidable returns, for each replicate that a fleet is judged on, the fewest jobs stranded by it
// or by the largest fleet of any family, whatever the limits.
func (t *trials) unavoidable(f *trial) ([2][]int, error) {
	fewest := [2][]int{f.sample(own).Stranded(), f.sample(fresh).Stranded()}
	for family := 0; family < len(t.families) && slices.Max(slices.Concat(fewest[:]...)) > 0; family++ {
		largest := t.of(t.top(family))
		if err := t.extend(largest, func(*trial) counts { return f.seen }); err != nil {
			return fewest, err
		}
		for h, sample := range largest[0].hands {
			for i, run := range sample.Runs[:min(len(sample.Runs), f.seen[h])] {
				fewest[h][i] = min(fewest[h][i], figure.Stranded(run))
			}
		}
	}
	return fewest, nil
}
