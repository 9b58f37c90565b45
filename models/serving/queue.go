package serving

import (
	"math"
)

// Queue follows one service through a run. While its replicas keep up, requests meet the steady state of the load of the moment.
// Once they do not, the excess is carried over as a fluid, first in and first out, until it is served or times out.
type Queue struct {
	*Server
	// Counting is whether requests count in the figures.
	Counting bool
	// Arrived, Dropped and Busy are of the requests that count. Busy is the decoding replicas' time at work, in seconds.
	Arrived, Dropped, Busy float64

	// memory is for how long a load stays much the same, in seconds. No queue grows longer than it can in that time.
	memory float64
	// rate is in requests of the usual size, each of which stands for so many real ones.
	rate, real float64
	capacity   *capacity
	cell       *cell
	all        []*capacity
	known      map[Capacity]*capacity

	backlog
	// latency is to the end of a request, and first to its first token.
	latency, first tally
}

// capacity is a Capacity with the requests that it has served in a steady state, by load.
type capacity struct {
	Capacity
	throughput, mostSteady float64
	decodeShare            float64
	cells                  [cellCount]*cell
}

// Loads are told apart by their odds, ρ/(1−ρ), in sixteen steps to each doubling.
const (
	cellFirst = (1023 - 10) << gridBits
	cellCount = 24 << gridBits
)

type cell struct {
	// state is that of the first rate seen, which serves for the metrics.
	state
	requests, rates float64 // Summed over the requests.
}

// NewQueue returns an empty queue with no replicas, for a load that stays much the same for so many seconds.
func NewQueue(server *Server, memory float64) *Queue {
	q := &Queue{Server: server, memory: memory, known: map[Capacity]*capacity{}, latency: tally{}, first: tally{}}
	q.SetCapacity(Capacity{})
	return q
}

// SetCapacity changes the ready replicas from now on. Speeds count to within a percent.
func (q *Queue) SetCapacity(c Capacity) {
	const speedShift = 52 - 6
	for _, pool := range [...]*Pool{&c.Decode, &c.Prefill} {
		pool.Speed = math.Float64frombits((math.Float64bits(pool.Speed) + 1<<(speedShift-1)) >> speedShift << speedShift)
	}
	if q.capacity, q.cell = q.known[c], nil; q.capacity != nil {
		return
	}
	made := &capacity{Capacity: c, throughput: q.Throughput(c)}
	if made.throughput > 0 {
		made.decodeShare, _ = q.Shares(c)
		// At its throughput a queue wanders, and reaches about this load's steady length.
		made.mostSteady = made.throughput * max(0.5, 1-math.Sqrt(2*q.decodeSpread/(made.throughput*q.memory)))
	}
	q.capacity, q.known[c], q.all = made, made, append(q.all, made)
}

// SetLoad changes the requests that arrive from now on.
func (q *Queue) SetLoad(load Step) {
	q.rate, q.real, q.cell = load.Rate*(1+load.Heavier), 1/(1+load.Heavier), nil
}

// Rate returns the requests that arrive in a second.
func (q *Queue) Rate() float64 { return q.rate * q.real }

// Overloaded reports whether there is a backlog, or one is about to form.
func (q *Queue) Overloaded() bool {
	return len(q.waiting) > 0 || q.rate > 0 && q.rate >= q.capacity.throughput
}

func (q *Queue) steadyCell() *cell {
	if q.cell != nil {
		return q.cell
	}
	c := q.capacity
	rate := min(q.rate, c.mostSteady)
	slot := &c.cells[min(max(int(math.Float64bits(rate/(c.throughput-rate))>>gridShift)-cellFirst, 0), cellCount-1)]
	if *slot == nil {
		*slot = &cell{state: q.steady(rate, c.Capacity)}
	}
	q.cell = *slot
	return q.cell
}

// Advance lets so many seconds pass.
func (q *Queue) Advance(seconds float64) {
	if q.Counting {
		q.Arrived += q.Rate() * seconds
	}
	if q.Overloaded() {
		seconds = q.flow(seconds)
	}
	if requests := q.Rate() * seconds; requests > 0 && q.Counting {
		c := q.steadyCell()
		c.requests, c.rates = c.requests+requests, c.rates+requests*min(q.rate, q.capacity.mostSteady)
		q.Busy += q.rate * seconds * q.capacity.decodeShare * float64(q.capacity.Decode.Replicas)
	}
}

// Load is what some replicas have before them, summed over them.
type Load struct {
	// Running and Waiting are requests. Busy is in replicas.
	Running, Waiting, Busy float64
}

// Loads returns those of the replicas that decode and, if there are any, of those that prefill.
func (q *Queue) Loads() (decode, prefill Load) {
	c, rate := q.capacity, q.rate
	var st state
	switch {
	case c.throughput == 0:
		// One request is enough to wake an autoscaler, and the fluid would take a while to come to that.
		waiting := max(q.length, min(1, math.Ceil(rate)))
		return Load{Waiting: waiting}, Load{Waiting: waiting}
	case q.Overloaded():
		st.pace, rate = q.crowded(c.Capacity), c.throughput
	case rate == 0:
		return Load{}, Load{}
	default:
		st = q.steadyCell().state
	}
	decode = Load{rate * st.Decode * q.mean.Decode, rate * min(st.forSlot.overall(), q.Timeout), rate * c.decodeShare * float64(c.Decode.Replicas)}
	prefill.Running, prefill.Waiting = rate*st.Prefill*q.mean.Prefill, rate*min(st.forPrefill.overall(), q.Timeout)
	if prefill.Busy = prefill.Running; !q.Split {
		return Load{decode.Running + prefill.Running, decode.Waiting + prefill.Waiting + q.length, decode.Busy}, Load{}
	}
	if prefill.Busy/float64(c.Prefill.Replicas) > decode.Busy/float64(c.Decode.Replicas) {
		prefill.Waiting += q.length
	} else {
		decode.Waiting += q.length
	}
	return decode, prefill
}

// Close returns the times to the end of a request and to its first token. Those still waiting are left out.
func (q *Queue) Close() (latency, first *Times) {
	for _, c := range q.all {
		for _, cell := range c.cells {
			if cell == nil || cell.requests == 0 {
				continue
			}
			rate := cell.rates / cell.requests
			st := q.steady(rate, c.Capacity)
			whole, early := st.forPrefill.plus(st.forSlot), st.forPrefill
			// Each request that gives up shortens the wait of those behind it.
			late, load := whole.chance*math.Exp(-q.Timeout/whole.mean), rate/c.throughput
			dropped := cell.requests * late * (1 - load) / (1 - load*late)
			if q.Dropped += dropped; !q.Split {
				early = whole
			}
			if q.latency.addRandom(st.pace, whole, cell.requests-dropped); q.mean.Prefill > 0 {
				q.first.addRandom(pace{Prefill: st.Prefill}, early, cell.requests-dropped)
			}
		}
	}
	return q.latency.times(q.Server, q.Dropped), q.first.times(q.Server, q.Dropped)
}
