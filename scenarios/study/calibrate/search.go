package calibrate

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rackcast/rackcast/models/units"
)

const (
	// A setting changes only if that takes such a share off the loss: less is as likely noise as signal.
	leastGain = 0.1
	// grain keeps differences of seconds from counting as much as those of hours.
	grain = units.Minute
)

// trial is one choice for each knob, and how well it replays the first part.
type trial struct {
	choices     []int
	overrides   []string
	unexplained Unexplained
	// loss is infinite if it strands a job.
	loss float64
}

// search starts from the scenario as written, and makes whichever one change helps most, until none helps enough.
func (b *bench) search(ctx context.Context, knobs []knob) (*trial, error) {
	best := &trial{choices: make([]int, len(knobs))}
	if b.NoFit {
		return best, nil
	}
	best.overrides = overridesOf(knobs, best.choices)
	known := map[string]*trial{strings.Join(best.overrides, "\n"): best}
	for fresh := []*trial{best}; ; fresh = nil {
		var near []*trial
		for _, choices := range neighbours(knobs, best.choices) {
			overrides := overridesOf(knobs, choices)
			key := strings.Join(overrides, "\n")
			if known[key] == nil {
				known[key] = &trial{choices: choices, overrides: overrides}
				fresh = append(fresh, known[key])
			}
			near = append(near, known[key])
		}
		if err := b.tryAll(ctx, fresh); err != nil {
			return nil, err
		}
		next := best
		for _, t := range near {
			if t.loss < next.loss {
				next = t
			}
		}
		if !(next.loss < best.loss*(1-leastGain)) {
			return best, nil
		}
		best = next
	}
}

// neighbours differ in one knob. One that needs another scheduler brings that with it.
func neighbours(knobs []knob, from []int) (all [][]int) {
	for i, k := range knobs {
		for choice := range k.choices {
			choices := slices.Clone(from)
			choices[i] = choice
			for j, other := range knobs {
				if other.needs > 0 && choices[j] > 0 && choices[schedulerKnob] != other.needs {
					if j == i {
						choices[schedulerKnob] = other.needs
					} else {
						choices[j] = 0
					}
				}
			}
			all = append(all, choices)
		}
	}
	return all
}

func overridesOf(knobs []knob, choices []int) (overrides []string) {
	for i, k := range knobs {
		overrides = append(overrides, k.choices[choices[i]].Overrides...)
	}
	return overrides
}

func (b *bench) tryAll(ctx context.Context, trials []*trial) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.Workers)
	var counting sync.Mutex
	b.asked += len(trials)
	for _, t := range trials {
		group.Go(func() error {
			defer func() {
				counting.Lock()
				defer counting.Unlock()
				if b.done++; b.Progress != nil {
					b.Progress(b.done, b.asked)
				}
			}()
			s, err := b.load(ctx, t.overrides)
			if t.loss = math.Inf(1); err != nil || b.strands(s) {
				return err
			}
			r, err := b.replay(ctx, s, b.record.splitAt)
			if err == nil {
				waits := r.waits[:b.record.split]
				t.unexplained = b.record.unexplained(waits)
				t.loss = b.record.loss(waits, &t.unexplained)
			}
			return err
		})
	}
	err := group.Wait()
	for _, t := range trials {
		if !math.IsInf(t.loss, 1) {
			b.runs++
		}
	}
	return err
}

// loss is how far the first part's waits are from the record, as logarithms of ratios: in the mean, in the p95,
// and on average in each period's mean and in each job's own wait. The unexplained waiting can make up any mean,
// so a setting wins only by making the right jobs wait at the right times.
func (r *record) loss(replayed []units.Time, u *Unexplained) float64 {
	simulated := r.withUnexplained(replayed, u)
	gap := func(a, b float64) float64 { return math.Abs(math.Log((a + grain.Seconds()) / (b + grain.Seconds()))) }
	recorded, jobs := r.waits[:r.split], float64(r.split)
	loss := gap(mean(simulated), mean(recorded)) + gap(percentile(sorted(simulated), 95).Seconds(), percentile(sorted(recorded), 95).Seconds())
	bounds := r.periods(0, r.split)
	for i, to := range bounds[1:] {
		from := bounds[i]
		loss += gap(mean(simulated[from:to]), mean(recorded[from:to])) * float64(to-from) / jobs
	}
	for i, wait := range replayed {
		loss += gap(wait.Seconds()+u.Delay, recorded[i].Seconds()) / jobs
	}
	return loss
}
