package sharing_test

import (
	"math"
	"testing"

	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/models/units"
)

var defaults = sharing.Costs{Switching: sharing.Switching, Contention: sharing.Contention}

// The seconds for each inference with 1, 3, 5 and 7 busy pods are sharing.Source's, whose MPS does not cap a client's compute.
// Each curve has one parameter, and 2% is the spread among the figures for MIG.
func TestTheDefaultsGiveTheMeasuredTimes(t *testing.T) {
	const alone = 0.088
	for _, c := range []struct {
		method   sharing.Method
		compute  units.Milli
		measured [4]float64
	}{
		{sharing.TimeSlicing, units.Whole, [4]float64{0.088, 0.293, 0.489, 0.685}},
		{sharing.MPS, units.Whole, [4]float64{0.088, 0.164, 0.241, 0.320}},
		{sharing.None, 142, [4]float64{0.342, 0.341, 0.345, 0.344}},
	} {
		for i, want := range c.measured {
			got := alone / defaults.Speed(sharing.Job{Recorded: units.Whole, Busy: 1, SliceSpeed: sharing.SliceSpeed}, c.method, c.compute, float64(2*i))
			if math.Abs(got/want-1) > 0.02 {
				t.Errorf("%q with %d pods: %.3f s, measured %.3f", c.method, 2*i+1, got, want)
			}
		}
	}
}

func TestOnlyBusyTimeIsStretched(t *testing.T) {
	job := sharing.Job{Recorded: units.Whole, Busy: 0.1, SliceSpeed: 0.25}
	if got, want := defaults.Speed(job, sharing.None, 142, 0), 1/(0.9+0.1*4); math.Abs(got-want) > 1e-9 {
		t.Errorf("got %v, want %v", got, want)
	}
}
