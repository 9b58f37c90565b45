package scenarios

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// RunWithFoil is Run, and also measures what consolidation saved, by replaying beside it with only empty nodes removed.
// No sum over one run can: a node that had stayed would have taken later jobs, and spared their launches.
func (s *Scenario) RunWithFoil(ctx context.Context, each func(*sim.Record)) (*results.Result, error) {
	foil, differs := *s, false
	if foil.Policy, differs = s.Policy.Foil(); !differs {
		return s.Run(ctx, each)
	}
	var own, other *results.Result
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { own, err = s.Run(ctx, each); return err })
	group.Go(func() (err error) { other, err = foil.Watch(ctx, Watcher{NoHeat: true}); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	a, b := &own.Summary, &other.Summary
	if a.Cost.Total != nil && b.Cost.Total != nil && a.Drain.Cost.Total != nil && b.Drain.Cost.Total != nil && a.Jobs.Completed >= b.Jobs.Completed {
		a.Turnover.Saved = new(*b.Cost.Total + *b.Drain.Cost.Total - *a.Cost.Total - *a.Drain.Cost.Total)
	}
	return own, nil
}
