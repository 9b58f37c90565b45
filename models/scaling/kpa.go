package scaling

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

const kpaTick = 2 * units.Second

// KPA is Knative's Pod Autoscaler.
type KPA struct {
	Bounds
	Metric Metric
	// Target is what each replica should have: Knative's target times its utilization.
	Target              float64
	Window, PanicWindow units.Time
	// PanicThreshold is the multiple of the ready replicas at which it panics.
	PanicThreshold   float64
	UpRate, DownRate float64
	DownDelay        units.Time
	// ZeroGrace is how long the last replica stays once none is wanted.
	ZeroGrace units.Time
	// Activation is the fewest replicas that it scales up from zero to.
	Activation int
}

// The defaults of Knative's target.
const (
	DefaultConcurrency = 100
	DefaultRPS         = 200
	DefaultUtilization = 0.7
)

// NewKPA returns one with Knative's defaults.
func NewKPA(bounds Bounds, metric Metric, target float64) *KPA {
	return &KPA{
		Bounds: bounds, Metric: metric, Target: target, Window: units.Minute, PanicWindow: 6 * units.Second,
		PanicThreshold: 2, UpRate: 1000, DownRate: 2, ZeroGrace: 30 * units.Second,
	}
}

// New implements Policy.
func (k *KPA) New() Scaler { return &knative{KPA: k, played: -1, idle: units.Forever} }

// Beat implements Policy.
func (*KPA) Beat() units.Time { return kpaTick }

// Rests implements Policy.
func (k *KPA) Rests(r *Reading) int { return k.clamp(ceil(r.Values[k.Metric] / k.Target)) }

type knative struct {
	*KPA
	// levels are the metric's, in replicas, each from a time on. The first reaches back for ever.
	levels []level
	delay  advice
	played units.Time
	// While it is panicking it keeps the peak. Alarm is when it was last over the threshold, and alarmed that it was on its last beat.
	panicking, alarmed bool
	peak               int
	alarm              units.Time
	// idle is since when it has wanted no replica.
	idle units.Time
}

type level struct {
	from  units.Time
	value float64
}

func (k *knative) observe(now units.Time, value float64) {
	stale := 0
	for stale+1 < len(k.levels) && k.levels[stale+1].from <= now-k.Window {
		stale++
	}
	k.levels = k.levels[:copy(k.levels, k.levels[stale:])]
	if last := len(k.levels) - 1; last >= 0 && k.levels[last].from == now {
		k.levels[last].value = value
	} else if last < 0 || k.levels[last].value != value {
		k.levels = append(k.levels, level{now, value})
	}
}

// needed returns the replicas that the mean over a window calls for.
func (k *knative) needed(at, window units.Time) int {
	sum, to, start := 0.0, at, at-window
	for i := len(k.levels) - 1; to > start; i-- {
		from := max(k.levels[i].from, start)
		if i == 0 {
			from = start
		}
		sum, to = sum+k.levels[i].value*float64(to-from), from
	}
	return ceil(sum / float64(window))
}

func (k *knative) Scale(now units.Time, r *Reading) (int, units.Time) {
	if k.observe(now, r.Values[k.Metric]/k.Target); now%kpaTick != 0 || now == k.played {
		return r.Replicas, onBeat(now+1, kpaTick)
	}
	k.played = now
	ready := float64(max(1, r.Ready))
	limited := func(needed int) int {
		replicas := min(max(needed, int(ready/k.DownRate)), int(math.Ceil(ready*k.UpRate)))
		if needed > 0 {
			return max(replicas, k.Activation)
		}
		return replicas
	}
	stable, sudden := k.needed(now, k.Window), k.needed(now, k.PanicWindow)
	if k.alarmed {
		k.alarm = now - kpaTick
	}
	if k.alarmed = float64(sudden)/ready >= k.PanicThreshold; k.alarmed {
		k.panicking = true
	} else if k.panicking && now > k.alarm+k.Window {
		k.panicking, k.peak = false, 0
	}
	wanted := limited(stable)
	next := k.nextChange(now, stable, sudden, ready)
	if k.panicking {
		if k.peak = max(k.peak, wanted, limited(sudden)); !k.alarmed {
			next = min(next, k.alarm+k.Window+1)
		}
		wanted = k.peak
	}
	if k.DownDelay > 0 {
		k.delay.add(now, kpaTick, k.DownDelay, wanted)
		_, most, falls := k.delay.within(now, k.DownDelay)
		wanted, next = most, min(next, falls)
	}
	if wanted = k.clamp(wanted); wanted > 0 {
		k.idle = units.Forever
	} else if k.idle = min(k.idle, now); r.Replicas > 0 && now < k.idle+k.ZeroGrace {
		wanted, next = 1, min(next, k.idle+k.ZeroGrace)
	}
	if next == units.Forever {
		return wanted, next
	}
	return wanted, onBeat(next, kpaTick)
}

// nextChange returns the first beat on which the windows, as they slide, call for something else.
func (k *knative) nextChange(now units.Time, stable, sudden int, ready float64) units.Time {
	least, most := math.Inf(1), 0.0
	for _, each := range k.levels {
		least, most = min(least, each.value), max(most, each.value)
	}
	if ceil(least) == ceil(most) {
		return units.Forever
	}
	// The short window matters only if it could bring on a panic, or add to one.
	calm := !k.panicking && float64(ceil(most))/ready < k.PanicThreshold
	for at := now + kpaTick; at < k.levels[len(k.levels)-1].from+k.Window+kpaTick; at += kpaTick {
		if k.needed(at, k.Window) != stable || !calm && k.needed(at, k.PanicWindow) != sudden {
			return at
		}
	}
	return units.Forever
}
