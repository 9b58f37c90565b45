package effects

import (
	"math/bits"
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/models/sharing"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Shares is what a fleet's slices are, and how its jobs take to them. Runs share it.
type Shares struct {
	sharing.Costs
	// Slices is by pool and kind, and Habits by profile.
	Slices [][]Slice
	Habits []Habits
}

// Slice is a kind of slice.
type Slice struct {
	Method sharing.Method
	// Instance is the share of a GPU that it and its mates are on, and Compute the most of a GPU that it may use.
	Instance, Compute units.Milli
}

// Habits are some jobs' traits. Busy may be nil.
type Habits struct {
	SliceSpeed float64
	Busy       *float64
}

// Sharing sets the rate of each pod that has slices by their size, and by the pods that work beside it.
type Sharing struct {
	*Shares
	// seats is by pod slot, and empty unless the pod is working.
	seats     paged.Table[[]seat]
	instances map[instanceID]*instance
	changed   []*instance
	started   []*sim.Pod
}

// seat is one slice of a working pod.
type seat struct {
	pod   *sim.Pod
	job   sharing.Job
	slice *Slice
	speed float64
	// instance is nil if no other slice is on the same hardware.
	instance *instance
}

// instance is the hardware that some replicas share.
type instance struct {
	seats   []*seat
	changed bool
}

type instanceID struct {
	node              sim.NodeID
	device, firstCell int32
}

// NewSharing returns the effect for one run.
func NewSharing(shares *Shares) *Sharing {
	return &Sharing{Shares: shares, instances: map[instanceID]*instance{}}
}

// Watches implements sim.Effect.
func (*Sharing) Watches() sim.ChangeKind { return workChanges }

// Notice implements sim.Effect.
func (s *Sharing) Notice(c *sim.Cluster, change sim.Change) {
	if change.Pod != nil {
		s.follow(c, change.Pod)
		return
	}
	for _, pod := range change.Job.Pods {
		s.follow(c, pod)
	}
}

// follow seats a pod that has started to work, and unseats one that has stopped.
func (s *Sharing) follow(c *sim.Cluster, pod *sim.Pod) {
	if pod.Shape.Request.Sliced == 0 {
		return
	}
	switch seats := s.seats.At(pod.Slot); {
	case working(pod) && len(*seats) == 0:
		s.seat(c.Fleet().Pools[pod.Node.Pool].Division, pod, seats)
	case !working(pod):
		for i := range *seats {
			if own := &(*seats)[i]; own.instance != nil {
				own.instance.seats = slices.DeleteFunc(own.instance.seats, func(other *seat) bool { return other == own })
				s.mark(own.instance)
			}
		}
		*seats = (*seats)[:0]
	}
}

func (s *Sharing) seat(division *sim.Division, pod *sim.Pod, seats *[]seat) {
	*seats, s.started = slices.Grow(*seats, len(pod.Places)), append(s.started, pod) // Instances point into it.
	habits := &s.Habits[pod.Job.Profile]
	for _, number := range pod.Places {
		place := &division.Places[number]
		if place.Kind == sim.WholeDevice {
			continue
		}
		slice := &s.Slices[pod.Node.Pool][place.Kind]
		recorded := min(units.Whole, pod.Job.GPUs*division.Share(number)/pod.Job.Shape.GPUs) // Its part of what the job asked for.
		job := sharing.Job{Recorded: recorded, Busy: min(1, recorded.Float()/slice.Instance.Float()), SliceSpeed: habits.SliceSpeed}
		if habits.Busy != nil {
			job.Busy = *habits.Busy
		}
		*seats = append(*seats, seat{pod: pod, job: job, slice: slice, speed: s.Speed(job, slice.Method, slice.Compute, 0)})
		if own := &(*seats)[len(*seats)-1]; slice.Method != sharing.None {
			id := instanceID{pod.Node, int32(place.Device), int32(bits.TrailingZeros64(place.Mates))}
			if own.instance = s.instances[id]; own.instance == nil {
				own.instance = new(instance)
				s.instances[id] = own.instance
			}
			own.instance.seats = append(own.instance.seats, own)
			s.mark(own.instance)
		}
	}
}

func (s *Sharing) mark(i *instance) {
	if !i.changed {
		i.changed, s.changed = true, append(s.changed, i)
	}
}

// Act implements sim.Effect.
func (s *Sharing) Act(c sim.EffectControls) {
	for _, i := range s.changed {
		var load float64
		for _, own := range i.seats {
			load += own.job.Busy
		}
		for _, own := range i.seats {
			own.speed = s.Speed(own.job, own.slice.Method, own.slice.Compute, max(0, load-own.job.Busy))
			s.pace(c, own.pod)
		}
		i.changed = false
	}
	for _, pod := range s.started {
		s.pace(c, pod)
	}
	s.changed, s.started = s.changed[:0], s.started[:0]
}

// pace gives a pod that is seated the speed of its slowest slice.
func (s *Sharing) pace(c sim.EffectControls, pod *sim.Pod) {
	seats, speed := *s.seats.At(pod.Slot), 1.0
	for i := range seats {
		speed = min(speed, seats[i].speed)
	}
	if len(seats) > 0 {
		c.SetFactor(pod, sim.Sharing, max(slowest, speed))
	}
}

// effort returns the GPUs' worth of work that a pod does. On slices that need not be what it holds: alone on a replica, it has the whole GPU.
func effort(pod *sim.Pod) float64 {
	held := pod.Shape.Request.GPU.Float()
	if pod.Shape.Request.Sliced == 0 {
		return held
	}
	return held * pod.Job.GPUs.Float() / pod.Job.Shape.GPUs.Float() * pod.Factor(sim.Sharing)
}

// turns is how much of each instance of one node is driven so far.
type turns []turn

type turn struct {
	device sim.Device
	mates  uint64
	driven float64
}

// take returns as much of some effort as the instance under a place has left.
func (t *turns) take(division *sim.Division, number sim.Device, effort float64) float64 {
	place := &division.Places[number]
	at := slices.IndexFunc(*t, func(other turn) bool { return other.device == place.Device && other.mates == place.Mates })
	if at < 0 {
		at, *t = len(*t), append(*t, turn{device: place.Device, mates: place.Mates})
	}
	replicas := max(1, bits.OnesCount64(place.Mates))
	size := (division.Share(number) + 1).Float() * float64(replicas) // A replica's share is rounded down.
	effort = min(effort, size-(*t)[at].driven)
	(*t)[at].driven += effort
	return effort
}
