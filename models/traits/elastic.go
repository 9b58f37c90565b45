package traits

import (
	"maps"
	"slices"
	"strconv"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

const mostWorkers = 100_000

// Elastic lets a job run on any number of workers in a range. A worker is one of its pods.
type Elastic struct {
	// Min defaults to one, and Max to the workers that the job was recorded with.
	Min int `yaml:"min"`
	Max int `yaml:"max"`
	// Speedup is throughput by number of workers, on any one scale.
	Speedup map[int]float64 `yaml:"speedup"`
	// Resize is how long the job stands still when that number changes.
	Resize *units.Time `yaml:"resize"`
}

func (e *Elastic) check(problems *problem.List) {
	problem.Between(problems, "elastic.min", &e.Min, 0, mostWorkers)
	if e.Max != 0 {
		problem.Between(problems, "elastic.max", &e.Max, max(e.Min, 1), mostWorkers)
	}
	problem.Between(problems, "elastic.resize", e.Resize, 0, units.Day)
	for _, workers := range slices.Sorted(maps.Keys(e.Speedup)) {
		field := "elastic.speedup." + strconv.Itoa(workers)
		problem.Between(problems, field, &workers, 1, mostWorkers)
		problem.Between(problems, field, new(e.Speedup[workers]), 0.001, 1e9)
	}
}

// Range returns the fewest and most workers of a job that was recorded with so many.
func (e *Elastic) Range(recorded int) (fewest, most int) {
	if fewest, most = max(e.Min, 1), e.Max; most == 0 {
		most = max(recorded, fewest)
	}
	return fewest, most
}

// Curve is throughput by number of workers, in rising order of those. An empty one is in proportion to them.
type Curve []Point

// Point is a point of a Curve.
type Point struct{ Workers, Throughput float64 }

// Curve returns Speedup in order.
func (e *Elastic) Curve() (curve Curve) {
	for _, workers := range slices.Sorted(maps.Keys(e.Speedup)) {
		curve = append(curve, Point{float64(workers), e.Speedup[workers]})
	}
	return curve
}

// PerWorker returns what each of so many workers adds. The curve is straight from zero to its first point
// and from each to the next, and flat after its last.
func (c Curve) PerWorker(workers float64) float64 {
	if len(c) == 0 {
		return 1
	}
	var last Point
	for _, next := range c {
		if workers <= next.Workers {
			return (last.Throughput + (next.Throughput-last.Throughput)*(workers-last.Workers)/(next.Workers-last.Workers)) / workers
		}
		last = next
	}
	return last.Throughput / workers
}
