package thermal_test

import (
	"math"
	"testing"

	"github.com/rackcast/rackcast/models/thermal"
	"github.com/rackcast/rackcast/models/units"
)

func TestTheClosedFormMatchesFineSteps(t *testing.T) {
	const constant, step, limit = units.Minute, units.Millisecond, 83
	lag, stepped, crossed := thermal.Lag{Value: 30, Target: 95}, 30.0, units.Forever
	for now := step; now <= 5*units.Minute; now += step {
		if stepped += (95 - stepped) * float64(step) / float64(constant); stepped >= limit {
			crossed = min(crossed, now)
		}
		if now%(17*units.Second) == 0 {
			if lag.Advance(now, constant); math.Abs(float64(lag.Value)-stepped) > 0.001 {
				t.Fatalf("at %v: %v, and %v by steps", now, lag.Value, stepped)
			}
		}
	}
	if got := thermal.Crossing(30, 95, limit, constant); got < crossed-2*step || got > crossed+2*step {
		t.Errorf("it reaches the limit after %v, and after %v by steps", got, crossed)
	}
}

func TestAThrottleCostsWhatItShould(t *testing.T) {
	if lost := 1 - thermal.Speed(1.2/1.95, 1); math.Abs(lost-0.38) > 0.005 {
		t.Errorf("a compute-bound job loses %.3f", lost)
	}
	if lost := 1 - thermal.Speed(1.2/1.95, 0); lost != 0 {
		t.Errorf("a memory-bound job loses %.3f", lost)
	}
}

// The figures are the means of ResNet-50 and BERT on a V100 that draws 224 W uncapped, from ml-energy/zeus.
func TestSpeedUnderACapIsNearTheMeasured(t *testing.T) {
	const idle, uncapped = 45, 224
	for limit, measured := range map[thermal.Watts]float64{100: 0.495, 125: 0.645, 150: 0.805, 175: 0.895, 200: 0.945} {
		if _, clock := thermal.Within(uncapped-idle, limit-idle); math.Abs(thermal.Speed(clock, 1)-measured) > 0.1 {
			t.Errorf("at %v W: %.2f, measured %.2f", limit, clock, measured)
		}
	}
}
