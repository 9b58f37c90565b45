package scaling

import "github.com/rackcast/rackcast/models/units"

// The defaults of a ScaledObject.
const (
	DefaultPoll     = 30 * units.Second
	DefaultCooldown = 5 * units.Minute
	DefaultKEDAMax  = 100
)

// KEDA is a ScaledObject. It moves between no replica and one, and leaves the rest to an HPA whose targets are external.
type KEDA struct {
	// HPA's Min is at least 1. ToZero is whether minReplicaCount is 0.
	*HPA
	ToZero         bool
	Poll, Cooldown units.Time
	// Activation has, for each target, the value above which its trigger is active.
	Activation []float64
}

// New implements Policy.
func (k *KEDA) New() Scaler { return &eventDriven{KEDA: k, hpa: newHorizontal(k.HPA), polled: -1} }

// Rests implements Policy.
func (k *KEDA) Rests(r *Reading) int {
	if k.ToZero && !k.active(r) {
		return 0
	}
	return k.HPA.Rests(r)
}

func (k *KEDA) active(r *Reading) bool {
	for i, target := range k.Targets {
		if target.Metric == Busy { // With no replica, none is ever busy.
			target.Metric = Rate
		}
		if r.Values[target.Metric] > k.Activation[i] {
			return true
		}
	}
	return false
}

type eventDriven struct {
	*KEDA
	hpa *horizontal
	// wasActive is what the last poll found, and lastActive when one last found it so.
	wasActive          bool
	polled, lastActive units.Time
}

func (e *eventDriven) Scale(now units.Time, r *Reading) (replicas int, next units.Time) {
	replicas, next = r.Replicas, units.Forever
	if replicas > 0 {
		replicas, next = e.hpa.Scale(now, r)
	}
	if !e.ToZero {
		return replicas, next
	}
	active := e.active(r)
	if now%e.Poll != 0 || now == e.polled {
		if active != e.wasActive || !active && replicas > 0 {
			next = min(next, onBeat(now+1, e.Poll))
		}
		return replicas, next
	}
	if e.polled = now; e.wasActive {
		e.lastActive = now - e.Poll
	}
	switch e.wasActive = active; {
	case active && replicas == 0:
		e.hpa = newHorizontal(e.HPA)
		e.hpa.played = now
		return 1, onBeat(now+1, syncPeriod)
	case active || replicas == 0:
		return replicas, next
	case now > e.lastActive+e.Cooldown:
		return 0, units.Forever
	}
	return replicas, min(next, onBeat(e.lastActive+e.Cooldown+1, e.Poll))
}
