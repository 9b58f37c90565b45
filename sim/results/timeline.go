package results

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// The gauges come first in a bin's series, and the heat map's bands follow.
const (
	allocated = iota
	fragmented
	blocked
	idle
	unavailable
	waitingGPUs
	waitingJobs
	runningJobs
	gaugeCount
)

const (
	// mostBins is a multiple of every step between widths.
	mostBins  = 510
	mostBands = 128
)

// widths are the round lengths that a period's bins go through as it grows. After the last they double.
var widths = []units.Time{
	100 * units.Millisecond, 200 * units.Millisecond, units.Second, 5 * units.Second, 15 * units.Second, 30 * units.Second,
	units.Minute, 5 * units.Minute, 15 * units.Minute, 30 * units.Minute,
	units.Hour, 2 * units.Hour, 6 * units.Hour, 12 * units.Hour, units.Day,
}

// timeline integrates the gauges and each band's allocation into bins. A run's length
// is not known ahead, so a period's bins merge whenever there are too many.
type timeline struct {
	now  units.Time
	bins []bin // The last is being filled.
	// first is the first bin of the present period, and width the length of its bins.
	first  int
	width  units.Time
	bands  []band
	bandOf [][]int32 // By pool and node number.
}

type bin struct {
	period     sim.Period
	start, end units.Time
	sums       []float64 // Level times microseconds, for each series.
}

// band is booked only when it changes or a bin closes.
type band struct {
	Band
	gpus, allocated units.Milli
	since           units.Time
}

func newTimeline(fleet *sim.Fleet) *timeline {
	t := &timeline{bandOf: make([][]int32, len(fleet.Pools))}
	gpuNodes := 0
	for _, pool := range fleet.Pools {
		if pool.Node.GPU > 0 {
			gpuNodes += pool.MostNodes()
		}
	}
	perBand := (gpuNodes + mostBands - 1) / mostBands
	for id, pool := range fleet.Pools {
		for first := 0; first < pool.MostNodes() && pool.Node.GPU > 0; first += perBand {
			nodes := min(perBand, pool.MostNodes()-first)
			for range nodes {
				t.bandOf[id] = append(t.bandOf[id], int32(len(t.bands)))
			}
			t.bands = append(t.bands, band{Band: Band{Pool: pool.Name, FirstNode: first, Nodes: nodes}, gpus: pool.Node.GPU * units.Milli(nodes)})
		}
	}
	return t
}

func (t *timeline) last() *bin { return &t.bins[len(t.bins)-1] }

func (t *timeline) elapse(period sim.Period, to units.Time, g *sim.Gauges) {
	for t.now < to {
		if len(t.bins) == 0 || t.last().period != period || t.now == t.last().start+t.width {
			t.openBin(period)
		}
		b := t.last()
		b.end = min(to, b.start+t.width)
		span, sums := float64(b.end-t.now), (*[gaugeCount]float64)(b.sums)
		sums[allocated] += span * float64(g.Allocated)
		sums[fragmented] += span * float64(g.Fragmented)
		sums[blocked] += span * float64(g.Blocked)
		sums[idle] += span * float64(g.Idle)
		sums[unavailable] += span * float64(g.Unavailable)
		sums[waitingGPUs] += span * float64(g.WaitingGPUs)
		sums[waitingJobs] += span * float64(g.WaitingJobs)
		sums[runningJobs] += span * float64(g.RunningJobs)
		t.now = b.end
	}
}

func (t *timeline) allocate(node sim.NodeID, gained units.Milli) {
	index := int(t.bandOf[node.Pool][node.Number])
	t.bookBand(index)
	t.bands[index].allocated += gained
}

func (t *timeline) bookBand(index int) {
	if b := &t.bands[index]; b.since < t.now {
		t.last().sums[gaugeCount+index] += float64(t.now-b.since) * float64(b.allocated)
		b.since = t.now
	}
}

func (t *timeline) bookBands() {
	for index := range t.bands {
		t.bookBand(index)
	}
}

func (t *timeline) openBin(period sim.Period) {
	t.bookBands()
	if len(t.bins) == 0 || t.last().period != period {
		t.first, t.width = len(t.bins), widths[0]
	} else if len(t.bins)-t.first == mostBins {
		t.widen()
	}
	t.bins = append(t.bins, bin{period, t.now, t.now, make([]float64, gaugeCount+len(t.bands))})
}

func (t *timeline) widen() {
	step := 2
	for i, width := range widths[1:] {
		if widths[i] == t.width {
			step = int(width / t.width)
		}
	}
	t.width *= units.Time(step)
	merged := t.bins[:t.first]
	for i := t.first; i < len(t.bins); i += step {
		into := t.bins[i]
		for _, next := range t.bins[i+1 : i+step] {
			into.end = next.end
			for series, sum := range next.sums {
				into.sums[series] += sum
			}
		}
		merged = append(merged, into)
	}
	t.bins = merged
}

var periodNames = [sim.Periods]Period{InWarmup, InWindow, InDrain}

// tables returns the means of each bin.
func (t *timeline) tables() (intervals []Interval, heat []Band) {
	t.bookBands()
	for _, b := range t.bins {
		span := float64(b.end - b.start)
		gpus := func(sum float64) float64 { return tidy(sum / span / float64(units.Whole)) }
		s := b.sums
		intervals = append(intervals, Interval{
			Period: periodNames[b.period], Start: b.start.Seconds(), End: b.end.Seconds(),
			Capacity:  gpus(s[allocated] + s[fragmented] + s[blocked] + s[idle] + s[unavailable]),
			Allocated: gpus(s[allocated]), Fragmented: gpus(s[fragmented]), Blocked: gpus(s[blocked]),
			Idle: gpus(s[idle]), Unavailable: gpus(s[unavailable]), WaitingGPUs: gpus(s[waitingGPUs]),
			WaitingJobs: tidy(s[waitingJobs] / span), RunningJobs: tidy(s[runningJobs] / span),
		})
		for index := range t.bands {
			band := &t.bands[index]
			share := s[gaugeCount+index] / span / float64(band.gpus)
			band.Allocation = append(band.Allocation, math.Round(share*1e4)/1e4)
		}
	}
	for _, band := range t.bands {
		if len(intervals) > 0 {
			heat = append(heat, band.Band)
		}
	}
	return intervals, heat
}
