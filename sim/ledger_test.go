package sim_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// twin keeps the books the slow way: each second it looks at every GPU and every waiting job.
type twin struct {
	*simtest.Case
	t       *testing.T
	chaos   *chaos
	cluster *sim.Cluster
	hours   map[entry]float64
	unsaved map[int]map[entry]float64 // By job.
	waits   map[int]*[sim.Reasons]units.Time
	// done and saved are each job's work, in seconds.
	done, saved map[int]float64
}

// entry is a line of the ledger. Its team is nobody where no pod holds the GPU.
type entry struct {
	period sim.Period
	pool   sim.PoolID
	team   sim.TeamID
	bucket sim.Bucket
}

const nobody = -1

func (*twin) Watches() sim.ChangeKind    { return sim.JobStopped }
func (w *twin) Act(c sim.EffectControls) { w.cluster = c.Cluster }

func (w *twin) Notice(_ *sim.Cluster, change sim.Change) {
	w.settle(change.Job.Index, sim.Lost)
	w.done[change.Job.Index] = w.saved[change.Job.Index]
}

func (w *twin) settle(job int, bucket sim.Bucket) {
	for e, hours := range w.unsaved[job] {
		e.bucket = bucket
		w.hours[e] += hours
	}
	delete(w.unsaved, job)
}

func (w *twin) JobDone(record *sim.Record) {
	w.Case.JobDone(record)
	if record.Outcome == sim.Failed {
		w.settle(record.Index, sim.Lost)
	}
	w.settle(record.Index, sim.Useful)
	if done := w.done[record.Index]; record.Outcome == sim.Completed && math.Abs(done-record.Work.Seconds()) > 1e-4 {
		w.t.Fatalf("job %d completed after %v s of its %v of work", record.Index, done, record.Work)
	}
	if want := cmp.Or(w.waits[record.Index], new([sim.Reasons]units.Time)); !nearlyEqual(record.Wait, *want) {
		w.t.Fatalf("job %d waited %v, want %v", record.Index, record.Wait, *want)
	}
}

// nearlyEqual allows for each share of a second being rounded down to a microsecond. The totals must be equal.
func nearlyEqual(a, b [sim.Reasons]units.Time) bool {
	var total, furthest units.Time
	for reason := range a {
		total, furthest = total+a[reason]-b[reason], max(furthest, a[reason]-b[reason])
	}
	return total == 0 && furthest < units.Millisecond
}

func (w *twin) Elapsed(period sim.Period, from, to units.Time, _ *sim.Gauges) {
	for ; from < to; from += units.Second {
		span := min(units.Second, to-from)
		w.stepWaiting(period, span, w.stepPods(period, span))
	}
}

// stepPods books the GPUs that pods hold, and returns what is free.
func (w *twin) stepPods(period sim.Period, span units.Time) simtest.Naive {
	free := simtest.NewNaive(w.Fleet)
	for _, job := range w.chaos.jobs {
		speed, working, workingPods := math.Inf(1), units.Milli(0), 0
		for _, pod := range job.Pods {
			if pod.State() == sim.Bound {
				own := 1.0
				for _, factor := range w.chaos.factors[pod] {
					own *= factor
				}
				speed, working, workingPods = min(speed, own), working+pod.Shape.Request.GPU, workingPods+1
			}
		}
		pause, paused := w.chaos.pauses[job]
		if running := job.State() == sim.Running; running && !paused && job.GPUs > 0 {
			w.done[job.Index] += span.Seconds() * speed * float64(working) / float64(job.GPUs)
		} else if running && !paused {
			w.done[job.Index] += span.Seconds() * speed * float64(workingPods) / float64(job.Shape.Pods)
		}

		for _, pod := range job.Pods {
			if pod.State() != sim.Bound && pod.State() != sim.Terminating {
				continue
			}
			node := slices.IndexFunc(free, func(n simtest.NaiveNode) bool { return n.ID == pod.Node })
			if free.Take(simtest.Placed{Pod: pod.Shape, Node: node, Devices: pod.Devices}); free[node].Overcommitted() {
				w.t.Fatalf("node %v gave something twice", pod.Node)
			}
			line := func(bucket sim.Bucket) entry { return entry{period, pod.Node.Pool, job.Team, bucket} }
			switch hours := pod.Shape.Request.GPU.Float() * span.Hours(); {
			case job.State() != sim.Running || pod.State() == sim.Terminating:
				w.hours[line(sim.Held)] += hours
			case paused:
				w.hours[line(pause)] += hours
			default:
				if w.unsaved[job.Index] == nil {
					w.unsaved[job.Index] = map[entry]float64{}
				}
				w.unsaved[job.Index][line(sim.Useful)] += hours * min(1, speed)
				w.hours[line(sim.Slowdown)] += hours * (1 - min(1, speed))
			}
		}
	}
	return free
}

// stepWaiting books each waiting job's second, and the GPUs that no pod holds.
func (w *twin) stepWaiting(period sim.Period, span units.Time, nodes simtest.Naive) {
	book := func(pool sim.PoolID, bucket sim.Bucket, gpus units.Milli) {
		w.hours[entry{period, pool, nobody, bucket}] += gpus.Float() * span.Hours()
	}
	free, booting := make([]sim.Resources, len(w.Fleet.Pools)), make([]sim.Resources, len(w.Fleet.Pools))
	for i := range nodes {
		node, state := &nodes[i], sim.Absent
		if all := w.cluster.Nodes(node.ID.Pool); int(node.ID.Number) < len(all) {
			state = all[node.ID.Number].State()
		}
		room := sim.Resources{GPU: node.FreeGPUs(), CPU: node.CPU, Memory: node.Memory}
		if node.Closed = state != sim.Open; state == sim.Open {
			free[node.ID.Pool] = plus(free[node.ID.Pool], room)
		} else if state != sim.Absent {
			book(node.ID.Pool, sim.Unavailable, room.GPU)
		}
		if state == sim.Booting {
			booting[node.ID.Pool] = plus(booting[node.ID.Pool], room)
		}
	}

	type want struct {
		*sim.JobShape
		job    *sim.Job
		reason sim.Reason
		bucket sim.Bucket
	}
	var wants []want
	for _, job := range w.chaos.jobs {
		if job.State() == sim.Running {
			continue
		}
		missing := w.missing(job)
		reason := w.reason(job, missing, nodes, free, booting)
		if wants = append(wants, want{missing, job, reason, sim.Blocked}); reason == sim.Fragmentation {
			wants[len(wants)-1].bucket = sim.Fragmented
		}
	}
	for _, this := range wants {
		stated := func(job *sim.Job) bool { _, refused := w.chaos.refusals[job]; return refused }
		var have, asked sim.Resources
		for _, pool := range this.Pools {
			have = plus(have, free[pool])
		}
		for _, rival := range wants {
			alike := rival.reason == this.reason && !stated(rival.job) && slices.Equal(rival.Pools, this.Pools) && (rival.GPUs == 0) == (this.GPUs == 0)
			for i := 0; alike && i < len(rival.Sets); i++ {
				asked = plus(asked, rival.Sets[i].Pod.Request)
			}
		}
		if this.GPUs == 0 {
			have.GPU, asked.GPU = have.CPU, asked.CPU
		}
		own := span
		if (this.reason == sim.Fragmentation || this.reason == sim.QueueOrder) && !stated(this.job) && asked.GPU > have.GPU {
			own = span * units.Time(have.GPU) / units.Time(asked.GPU)
		}
		waits := cmp.Or(w.waits[this.job.Index], new([sim.Reasons]units.Time))
		waits[this.reason] += own
		waits[sim.Capacity] += span - own
		w.waits[this.job.Index] = waits
	}
	slices.SortFunc(wants, func(a, b want) int {
		return cmp.Or(cmp.Compare(a.bucket, b.bucket), cmp.Compare(len(a.Pools), len(b.Pools)), slices.Compare(a.Pools, b.Pools))
	})
	for _, want := range wants {
		left := want.GPUs
		for _, pool := range want.Pools {
			claimed := min(left, free[pool].GPU)
			book(pool, want.bucket, claimed)
			left, free[pool].GPU = left-claimed, free[pool].GPU-claimed
		}
	}
	for pool := range free {
		book(sim.PoolID(pool), sim.Idle, free[pool].GPU)
	}
}

// missing lists, pod by pod, what a job lacks of its gang.
func (w *twin) missing(job *sim.Job) *sim.JobShape {
	shape := job.Grant.Shape
	if job.State() == sim.Queued || job.State() == sim.Withdrawing {
		shape = job.Shape
	}
	var unbound []sim.PodSet
	number, short := 0, shape.Gang.Pods
	for _, set := range shape.Sets {
		for range set.Count {
			if number < len(job.Pods) && job.Pods[number].State() == sim.Bound {
				short--
			} else {
				unbound = append(unbound, sim.PodSet{Pod: set.Pod, Count: 1})
			}
			number++
		}
	}
	return w.Shapes.Job(0, unbound[:short]...)
}

func (w *twin) reason(job *sim.Job, missing *sim.JobShape, nodes simtest.Naive, free, booting []sim.Resources) sim.Reason {
	var need, now, soon sim.Resources
	for _, set := range missing.Sets {
		need = plus(need, set.Pod.Request)
	}
	for _, pool := range missing.Pools {
		now, soon = plus(now, free[pool]), plus(soon, plus(free[pool], booting[pool]))
	}
	enough := func(have sim.Resources) bool {
		return have.GPU >= need.GPU && (need.GPU > 0 || have.CPU >= need.CPU && have.Memory >= need.Memory)
	}
	switch stated, refused := w.chaos.refusals[job]; {
	case refused:
		return stated
	case job.State() == sim.Queued || job.State() == sim.Withdrawing:
		return sim.Quota
	case nodes.Fits(missing) || enough(now) && w.chaos.head != nil && w.chaos.head != job:
		return sim.QueueOrder
	case soon.CPU > now.CPU && enough(soon):
		return sim.NodeBoot
	case enough(now):
		return sim.Fragmentation
	}
	return sim.Capacity
}

func plus(a, b sim.Resources) sim.Resources {
	return sim.Resources{GPU: a.GPU + b.GPU, CPU: a.CPU + b.CPU, Memory: a.Memory + b.Memory}
}

func chaoticCase(seed uint64) (*simtest.Case, *chaos) {
	rng := rand.New(rand.NewPCG(seed, 3))
	c := simtest.Random(rng, 4, 40)
	last := c.Jobs[len(c.Jobs)-1].Submit
	c.Warmup, c.Horizon, c.Drain = last/5, last*4/5+units.Second, new(3*units.Minute)
	return c, castChaos(c, rng)
}

func TestLedgerAndWaitsMatchATwinThatStepsEachSecond(t *testing.T) {
	var hours [sim.Buckets]float64
	var waits [sim.Reasons]units.Time
	var outcomes [sim.Unschedulable + 1]int
	for seed := range uint64(150) {
		c, x := chaoticCase(seed)
		w := &twin{
			Case: c, t: t, chaos: x, hours: map[entry]float64{}, unsaved: map[int]map[entry]float64{},
			waits: map[int]*[sim.Reasons]units.Time{}, done: map[int]float64{}, saved: map[int]float64{},
		}
		c.Observer, c.Effects = w, append(c.Effects, w)
		x.onSave = func(job *sim.Job) {
			w.settle(job.Index, sim.Useful)
			w.saved[job.Index] = w.done[job.Index]
		}
		report := c.Run(t)

		check := func(e entry, got float64) {
			if hours[e.bucket] += got; math.Abs(got-w.hours[e]) > 1e-9 {
				t.Fatalf("seed %d: %+v has %v GPU-hours, want %v", seed, e, got, w.hours[e])
			}
		}
		for period, pools := range report.Ledger {
			for pool, account := range pools {
				teams := slices.Concat(account.Teams, make([]*sim.Account, simtest.Teams))
				for bucket := range sim.Bucket(sim.Buckets) {
					if bucket > sim.Held {
						check(entry{sim.Period(period), sim.PoolID(pool), nobody, bucket}, account.GPUHours[bucket])
						continue
					}
					for team := range sim.TeamID(simtest.Teams) {
						check(entry{sim.Period(period), sim.PoolID(pool), team, bucket}, cmp.Or(teams[team], new(sim.Account)).GPUHours[bucket])
					}
				}
			}
		}
		for _, record := range c.Records {
			outcomes[record.Outcome]++
			for reason, wait := range record.Wait {
				waits[reason] += wait
			}
		}
	}
	if slices.Min(hours[:]) < 0.1 || slices.Min(waits[:]) < 10*units.Minute || slices.Min(outcomes[:]) < 10 {
		t.Errorf("the test has gone easy: buckets %v, waits %v, outcomes %v", hours, waits, outcomes)
	}
}

func TestEqualRunsAreEqual(t *testing.T) {
	for seed := range uint64(30) {
		a, _ := chaoticCase(seed)
		b, _ := chaoticCase(seed)
		if !reflect.DeepEqual(a.Run(t), b.Run(t)) || !reflect.DeepEqual(a.Records, b.Records) {
			t.Fatalf("seed %d gave two different runs", seed)
		}
	}
}
