package figure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Difference estimates the mean of after less before, paired by replicate.
//
// Times change by factors: a busy draw has waits ten times a quiet one's under either policy, and so does their difference.
// The plain t interval then cannot tell 18 hours from one. So for times the t region is drawn around the logarithms of the
// two means, and the interval is the range of the difference over it. Where replicates vary little, the two agree.
func Difference(unit Unit, before, after Series) Estimate {
	differences := after.Minus(before)
	e := differences.Estimate()
	if unit != Seconds || !(e.Error > 0) {
		return e
	}
	var first, second []float64
	for i, difference := range differences.Values {
		if !difference.IsEmpty() {
			first, second = append(first, float64(before.Values[i])), append(second, float64(after.Values[i]))
		}
	}
	e.logs = logMeansOf(first, second, e.Draws)
	return e.At(Confidence)
}

// shortSeconds is added to a mean before its logarithm is taken, so that times near zero are not set far apart.
const shortSeconds = 60

// logMeans is the logarithms of the first mean and of the second's ratio to it, with their errors.
type logMeans struct {
	level, ratio float64
	ratioError   float64
	// The level's error has a part that goes with the ratio's, and a part of its own.
	levelAlong, levelAcross float64
	// agreement is the t statistic of the replicates' own log ratios, and is positive if they lean the way of the means'.
	agreement float64
}

// logMeansOf takes its errors from the jackknife, which grows wary when one replicate carries a mean.
func logMeansOf(first, second []float64, draws int) *logMeans {
	n := float64(len(first))
	logs := func(firstSum, secondSum, count float64) (level, ratio float64) {
		level = math.Log(firstSum/count + shortSeconds)
		return level, math.Log(secondSum/count+shortSeconds) - level
	}
	firstSum, secondSum := floats.Sum(first), floats.Sum(second)
	levels, ratios, own := slices.Clone(first), slices.Clone(first), slices.Clone(first)
	for i := range first {
		_, own[i] = logs(first[i], second[i], 1)
		levels[i], ratios[i] = logs(firstSum-first[i], secondSum-second[i], n-1)
	}
	m, scale := new(logMeans), (n-1)*(n-1)/float64(draws)
	m.level, m.ratio = logs(firstSum, secondSum, n)
	if m.ratioError = math.Sqrt(scale * stat.Variance(ratios, nil)); m.ratioError > 0 {
		m.levelAlong = scale * stat.Covariance(levels, ratios, nil) / m.ratioError
	}
	m.levelAcross = math.Sqrt(max(0, scale*stat.Variance(levels, nil)-m.levelAlong*m.levelAlong))
	lean, spread := stat.MeanStdDev(own, nil)
	m.agreement = math.Copysign(1, m.ratio) * lean / spread * math.Sqrt(float64(draws))
	return m
}

// span returns the least and greatest difference within so many errors. It declines if those are too wide to mean anything,
// or if they leave out zero and the replicates one by one do not: a few wild draws can fool a ratio of means.
func (m *logMeans) span(errors float64) (low, high float64, ok bool) {
	const widest, steps = 5, 180
	if m == nil || errors*max(m.ratioError, math.Hypot(m.levelAlong, m.levelAcross)) > widest {
		return 0, 0, false
	}
	low, high = math.Inf(1), math.Inf(-1)
	for step := range 2 * steps {
		across, along := math.Sincos(math.Pi * float64(step) / steps)
		difference := math.Exp(m.level+errors*(along*m.levelAlong+across*m.levelAcross)) * math.Expm1(m.ratio+errors*along*m.ratioError)
		low, high = min(low, difference), max(high, difference)
	}
	return low, high, low <= 0 && high >= 0 || m.agreement > errors
}
