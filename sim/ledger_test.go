package sim_test

import (
	"cmp"
	"fmt"
	"maps"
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
	forgone     map[string]float64 // By set of pools.
	heldBy      map[alike]sim.Reason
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

// nearlyEqual allows for the rounding of each share of a second. The totals must be equal.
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
		speed, kept, working, workingPods := math.Inf(1), 1.0, units.Milli(0), 0
		for _, pod := range job.Pods {
			if pod.State() == sim.Bound {
				own, unslowed := 1.0, 1.0
				for _, factor := range w.chaos.factors[pod] {
					own, unslowed = own*factor, unslowed*min(1, factor)
				}
				if own < speed {
					kept = unslowed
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
				w.unsaved[job.Index][line(sim.Useful)] += hours * kept
				w.hours[line(sim.Slowdown)] += hours * (1 - kept)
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
	w.blame(wants, free, span)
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

// want is what a waiting job lacks, and why.
type want struct {
	*sim.JobShape
	job    *sim.Job
	reason sim.Reason
	bucket sim.Bucket
}

// alike is what the jobs of a group share.
type alike struct {
	missing *sim.JobShape
	head    bool
}

// size is in GPUs or, for a job without, in CPU.
func (w want) size() (size float64) {
	for _, set := range w.Sets {
		if size += float64(set.Pod.Request.GPU); w.GPUs == 0 {
			size += float64(set.Pod.Request.CPU)
		}
	}
	return size
}

// blame books a step to each waiting job, in slices so thin that the shares hardly move within one.
func (w *twin) blame(wants []want, free []sim.Resources, span units.Time) {
	const thin = 50
	rivals := map[string][]want{}
	for _, this := range wants {
		key := fmt.Sprint(this.Pools, this.GPUs == 0)
		rivals[key] = append(rivals[key], this)
	}
	maps.DeleteFunc(w.forgone, func(key string, _ float64) bool { return rivals[key] == nil })
	heldBy := map[alike]sim.Reason{}
	defer func() { w.heldBy = heldBy }()
	for key, all := range rivals {
		var have, work float64
		var asking [sim.Reasons]float64
		for _, pool := range all[0].Pools {
			have += map[bool]float64{false: float64(free[pool].GPU), true: float64(free[pool].CPU)}[all[0].GPUs == 0]
		}
		for _, this := range all {
			work += this.size() * float64(this.job.Work)
			if _, stated := w.chaos.refusals[this.job]; !stated {
				asking[this.reason] += this.size()
			}
		}
		before, gained := min(w.forgone[key], work), min(have, asking[sim.Fragmentation]+asking[sim.QueueOrder])*float64(span)
		w.forgone[key] = min(before+gained, work)
		for _, this := range all {
			own, blamed := span, this.reason
			if _, stated := w.chaos.refusals[this.job]; !stated && this.reason != sim.Quota {
				group, servable := alike{this.JobShape, this.job == w.chaos.head}, 0.0
				if heldBy[group] = w.heldBy[group]; this.reason == sim.Fragmentation || this.reason == sim.QueueOrder {
					if heldBy[group], servable = this.reason, 1; asking[this.reason] > have {
						servable = have / asking[this.reason]
					}
				}
				share := 0.0
				for i := range thin {
					share += min(1, servable+(before+gained*(float64(i)+0.5)/thin)/work) / thin
				}
				if this.reason != sim.NodeBoot {
					if blamed = heldBy[group]; work > 0 {
						own = units.Time(share * float64(span))
					}
				}
			}
			waits := cmp.Or(w.waits[this.job.Index], new([sim.Reasons]units.Time))
			waits[blamed] += own
			waits[sim.Capacity] += span - own
			w.waits[this.job.Index] = waits
		}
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
			waits: map[int]*[sim.Reasons]units.Time{}, done: map[int]float64{}, saved: map[int]float64{}, forgone: map[string]float64{}, heldBy: map[alike]sim.Reason{},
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
