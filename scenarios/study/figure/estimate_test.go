package figure_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/rackcast/rackcast/scenarios/study/figure"
)

func series(recorded bool, values ...figure.Value) figure.Series {
	return figure.Series{Values: values, Recorded: recorded}
}

// The quantiles, 2.776 for 4 degrees of freedom and 3.182 for 3, are from a table of Student's t.
func TestARecordedTraceIsNoDraw(t *testing.T) {
	for recorded, reach := range map[bool]float64{false: 2.776 * math.Sqrt(2.5/5), true: 3.182 * math.Sqrt(2.5/4)} {
		e := series(recorded, 1, 2, figure.Empty(), 3, 4, 5).Estimate()
		if e.First != 1 || e.Mean != 3 || math.Abs(float64(e.High)-3-reach) > 1e-3 || math.Abs(float64(e.Low)-3+reach) > 1e-3 {
			t.Errorf("recorded %v: got %+v, want 3 ± %.3f", recorded, e, reach)
		}
	}
	for _, few := range []figure.Series{series(false, 7), series(true, 7, 7), series(false, figure.Empty(), 7)} {
		if e := few.Estimate(); e.Mean != 7 || !e.Low.IsEmpty() || !e.High.IsEmpty() {
			t.Errorf("%v gives %+v", few, e)
		}
	}
}

// shapes are waits in seconds as replicates give them, from steady to mostly none.
var shapes = map[string]struct {
	mean float64
	draw func(*rand.Rand) float64
}{
	"steady":      {3600, func(r *rand.Rand) float64 { return 3600 + 300*r.NormFloat64() }},
	"exponential": {3600, func(r *rand.Rand) float64 { return 3600 * r.ExpFloat64() }},
	"lognormal":   {3600 * math.Exp(0.5), func(r *rand.Rand) float64 { return 3600 * math.Exp(r.NormFloat64()) }},
	"wild":        {3600 * math.Exp(2), func(r *rand.Rand) float64 { return 3600 * math.Exp(2*r.NormFloat64()) }},
	"rare":        {900, func(r *rand.Rand) float64 { return 3600 * r.ExpFloat64() * float64(r.IntN(4)/3) }},
}

func pairs(draw func() (before, after float64)) (before, after figure.Series) {
	for range 10 {
		b, a := draw()
		before.Values, after.Values = append(before.Values, figure.Value(b)), append(after.Values, figure.Value(a))
	}
	return before, after
}

// With 4,000 trials, a true rate of 5% has a standard error of 0.35%, and one of 0.25% has 0.08%.
func TestSkewedWaitsRaiseNoMoreFalseAlarms(t *testing.T) {
	const trials = 4000
	for name, shape := range shapes {
		chance := rand.New(rand.NewPCG(1, 1))
		var alone, amongTwenty float64
		for range trials {
			before, after := pairs(func() (float64, float64) { return shape.draw(chance), shape.draw(chance) })
			e := figure.Difference(figure.Seconds, before, after)
			if e.Low > 0 || e.High < 0 {
				alone += 1.0 / trials
			}
			if e = e.At(figure.Jointly(20)); e.Low > 0 || e.High < 0 {
				amongTwenty += 1.0 / trials
			}
		}
		if t.Logf("%s: %.4f alone, %.4f among twenty", name, alone, amongTwenty); alone > 0.06 || amongTwenty > 0.005 {
			t.Errorf("%s has too many false alarms", name)
		}
	}
}

func TestAFactorIsFoundAndCoveredWhereThePlainIntervalIsBlind(t *testing.T) {
	const trials, factor = 1000, 0.2
	shape, chance := shapes["lognormal"], rand.New(rand.NewPCG(2, 2))
	var found, foundPlainly, covered, coveredPlainly int
	count := func(e figure.Estimate, found, covered *int) {
		if truth := figure.Value((factor - 1) * shape.mean); e.Low <= truth && truth <= e.High {
			*covered++
		}
		if e.At(figure.Jointly(20)).High < 0 {
			*found++
		}
	}
	for range trials {
		before, after := pairs(func() (float64, float64) {
			level := shape.draw(chance)
			return level, level * factor * math.Exp(0.3*chance.NormFloat64()-0.045)
		})
		count(figure.Difference(figure.Seconds, before, after), &found, &covered)
		count(figure.Difference(figure.GPUHours, before, after), &foundPlainly, &coveredPlainly)
	}
	t.Logf("found %d and covered %d; plainly, %d and %d", found, covered, foundPlainly, coveredPlainly)
	if found < 850 || foundPlainly > found/2 || covered < coveredPlainly {
		t.Fail()
	}
}

func TestBothIntervalsAgreeWhereReplicatesVaryLittle(t *testing.T) {
	chance := rand.New(rand.NewPCG(3, 3))
	before, after := pairs(func() (float64, float64) { return 3600 + 30*chance.NormFloat64(), 3700 + 30*chance.NormFloat64() })
	before.Recorded = true
	logs, plain := figure.Difference(figure.Seconds, before, after), figure.Difference(figure.GPUHours, before, after)
	if width := plain.High - plain.Low; max(logs.Low-plain.Low, plain.Low-logs.Low, logs.High-plain.High, plain.High-logs.High) > width/100 {
		t.Errorf("%+v against %+v", logs, plain)
	}
}
