package serving

// backlog is the requests that wait for want of throughput, as a fluid.
type backlog struct {
	// waiting has what arrived since the oldest did, in order. It ends at the present.
	waiting []stretch
	// age is that of the oldest, and length their number.
	age, length float64
}

// stretch is the arrivals of so many seconds.
type stretch struct {
	seconds, rate float64
	// counts is how many requests of the figures each stands for.
	counts float64
}

// flow plays so many seconds, and returns those that are left once there is no backlog.
func (q *Queue) flow(seconds float64) float64 {
	const instant = 1e-9
	counts := 0.0
	if q.Counting {
		counts = q.real
	}
	if last := len(q.waiting) - 1; last >= 0 && q.waiting[last].rate == q.rate && q.waiting[last].counts == counts {
		q.waiting[last].seconds += seconds
	} else {
		q.waiting = append(q.waiting, stretch{seconds, q.rate, counts})
	}
	throughput := q.capacity.throughput
	for seconds > instant && len(q.waiting) > 0 {
		head := &q.waiting[0]
		if head.rate == 0 {
			passed := min(head.seconds, q.age)
			if q.age -= passed; len(q.waiting) == 1 {
				break
			}
			q.waiting = q.waiting[1:]
			continue
		}
		// The head moves through the arrivals at this speed, or keeps up with the timeout by dropping some.
		speed, span := throughput/head.rate, seconds
		switch {
		case speed > 1 && q.age <= instant && len(q.waiting) == 1:
			q.waiting, q.age, q.length = q.waiting[:0], 0, 0
			return seconds
		case speed > 1:
			span = min(span, max(q.age, instant)/(speed-1))
		case speed < 1 && q.age < q.Timeout-instant:
			span = min(span, (q.Timeout-q.age)/(1-speed))
		default:
			speed = 1
		}
		if speed > 0 {
			span = min(span, head.seconds/speed)
		}
		from := q.age
		q.age, q.length, head.seconds = q.age+span*(1-speed), q.length+span*(q.rate-speed*head.rate), head.seconds-span*speed
		q.Dropped += head.counts * span * max(0, speed*head.rate-throughput)
		q.serve(head.counts*span*throughput, from, q.age)
		if q.Counting {
			q.Busy += span * throughput * q.capacity.decodeShare * float64(q.capacity.Decode.Replicas)
		}
		if seconds -= span; head.seconds <= instant && len(q.waiting) > 1 {
			q.waiting = q.waiting[1:]
		}
	}
	if len(q.waiting) == 1 && (q.waiting[0].rate == 0 || q.age <= instant) {
		q.waiting, q.age, q.length = q.waiting[:0], 0, 0
	}
	return 0
}

// serve counts requests whose waits spread evenly between two.
func (q *Queue) serve(requests, from, to float64) {
	const samples = 32
	if requests <= 0 {
		return
	}
	crowded := q.crowded(q.capacity.Capacity)
	bands := []*band{q.latency.band(crowded, requests)}
	if q.mean.Prefill > 0 {
		bands = append(bands, q.first.band(pace{Prefill: crowded.Prefill}, requests))
	}
	for _, b := range bands {
		for i := range samples {
			b.known.add(max(0, from+(to-from)*(float64(i)+0.5)/samples), requests/samples)
		}
	}
}
