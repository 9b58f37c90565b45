package calibrate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios/study"
)

// knob is a setting to fit. Its first choice leaves the scenario as it is.
type knob struct {
	name    string
	choices []study.Choice
	// needs, unless it is zero, is the choice of scheduler without which its other choices mean nothing.
	needs int
}

// schedulerKnob is the place of the scheduler among the usual knobs.
const schedulerKnob = 0

func newKnob(name, asWritten string) knob {
	return knob{name: name, choices: []study.Choice{{Value: asWritten}}}
}

func (k *knob) offer(value string, overrides ...string) {
	same := func(c study.Choice) bool { return c.Value == value || slices.Equal(c.Overrides, overrides) }
	if !slices.ContainsFunc(k.choices, same) {
		k.choices = append(k.choices, study.Choice{Value: value, Overrides: overrides})
	}
}

// knobs are the user's or else the usual ones, which stand for what job logs do not record.
func (b *bench) knobs(ctx context.Context) (knobs []knob) {
	for _, axis := range b.Axes {
		knobs = append(knobs, newKnob(axis.Path, "as written"))
		knobs[len(knobs)-1].choices = append(knobs[len(knobs)-1].choices, axis.Choices...)
	}
	if len(knobs) > 0 || b.NoFit {
		return knobs
	}
	scheduler, slurm := b.schedulers()
	knobs = []knob{schedulerKnob: scheduler, b.capacity(ctx)}
	if slurm >= 0 {
		for _, k := range b.slurmKnobs() {
			k.needs = slurm
			knobs = append(knobs, k)
		}
	}
	return knobs
}

// schedulers offers others only for a textbook one, which stands in for a scheduler that is not known. It returns the choice that is Slurm, or -1.
func (b *bench) schedulers() (k knob, slurm int) {
	own := b.base.Policy.Names.Scheduler.Name
	k = newKnob("scheduler", own)
	switch {
	case b.base.Policy.Managed():
		return k, 0
	case b.base.Policy.HasSystem() || !slices.Contains([]string{"fifo", "backfill", "sjf"}, own):
		return k, -1
	}
	for _, name := range []string{"fifo", "backfill"} {
		if b.Policies.Schedulers[name] != nil {
			k.offer(name, "policy.scheduler="+name)
		}
	}
	if b.Policies.Managers["slurm"] == nil {
		return k, -1
	}
	// The recorded durations already show which jobs were killed.
	k.offer("slurm", "policy.scheduler=slurm", "policy.slurm.over_time_limit=100y", "policy.slurm.backfill.window=30d")
	return k, len(k.choices) - 1
}

func percent(share float64) string { return strconv.Itoa(int(math.Round(100*share))) + "%" }

// capacity stands for nodes that were down, drained or reserved. It never goes below what the first part shows in use
// for a twentieth of its time.
func (b *bench) capacity(ctx context.Context) knob {
	k, r := newKnob("capacity in service", "100%"), b.record
	if b.base.Policy.Names.Autoscaler.Name != policies.None {
		return k
	}
	inUse := r.held.shares(r.jobs[0].submit, r.splitAt, r.capacity).P95
	for _, share := range []float64{0.975, 0.95, 0.925, 0.9, 0.875, 0.85, 0.825, 0.8, 0.75, 0.7, 0.6, 0.5} {
		var overrides []string
		var left units.Milli
		for i, pool := range b.base.Fleet.Pools {
			nodes, each := int(math.Round(share*float64(pool.Nodes))), r.amount(pool.Node.GPU, pool.Node.CPU)
			if left += each * units.Milli(nodes); nodes < pool.Nodes && each > 0 {
				overrides = append(overrides, fmt.Sprintf("fleet.%d.nodes=%d", i, nodes))
			}
		}
		kept := float64(left) / float64(max(r.capacity, 1))
		if kept < inUse || len(overrides) == 0 {
			continue
		}
		if s, err := b.load(ctx, overrides); err == nil && len(s.Fleet.Pools) == len(b.base.Fleet.Pools) && !b.strands(s) {
			k.offer(percent(kept), overrides...)
		} else if share >= max(inUse, leastByStretching) {
			k.offer(percent(share)+", by longer jobs", b.stretched(1/share)...)
		}
	}
	return k
}

// Longer jobs stand for fewer nodes where some job needs them all, or they come from a file. They do so only roughly.
const leastByStretching = 0.85

func (b *bench) stretched(factor float64) (overrides []string) {
	for entry, transforms := range b.base.Transforms {
		overrides = append(overrides, fmt.Sprintf("workload.%d.transforms.%d={rewrite: {scale: {duration: %.3f, limit: %.3[3]f}}}", entry, transforms, factor))
	}
	return overrides
}

// slurmKnobs are those of Slurm's settings that the scenario does not give.
func (b *bench) slurmKnobs() (knobs []knob) {
	given := b.base.Policy.SlurmSettings()
	if given.Priority.Weights == nil {
		k := newKnob("priority", "mostly fair share")
		k.offer("by arrival", "policy.slurm.priority.weights={qos: 1000000}")
		k.offer("mostly job size", "policy.slurm.priority.weights={age: 1000, fairshare: 1000, job_size: 10000, qos: 1000000}")
		knobs = append(knobs, k)
	}
	if given.Backfill == (policies.SlurmBackfill{}) {
		k := newKnob("jobs that backfill protects", "all")
		k.offer("the first", "policy.slurm.backfill.reservations=1")
		knobs = append(knobs, k)
	}
	if given.PerUser == (policies.SlurmLimits{}) {
		jobs, amounts := b.userPeaks()
		byJobs, byAmount := newKnob("jobs for each user", "no limit"), newKnob(b.record.resource+"s for each user", "no limit")
		for _, most := range jobs {
			byJobs.offer(most.String(), "policy.slurm.per_user.jobs="+most.String())
		}
		for _, most := range amounts {
			byAmount.offer(most.String(), "policy.slurm.per_user."+map[string]string{"GPU": "gpus", "CPU": "cpu"}[b.record.resource]+"="+most.String())
		}
		knobs = append(knobs, byJobs, byAmount)
	}
	return knobs
}

// userPeaks returns the few highest numbers of jobs, and amounts, that a user ran at once in the first part. A limit shows as such a ceiling.
func (b *bench) userPeaks() (jobs, amounts []units.Milli) {
	const most = 3
	table, r := b.base.Jobs, b.record
	running, holding := make([]steps, len(table.Users())), make([]steps, len(table.Users()))
	for _, j := range r.jobs[:r.split] {
		if row := table.Job(j.row); table.Users()[row.User] != "" {
			running[row.User].add(row.Start, row.Start+row.Duration, units.Whole)
			holding[row.User].add(row.Start, row.Start+row.Duration, j.size)
		}
	}
	highest := func(users []steps) (peaks []units.Milli) {
		for _, user := range users {
			if user.seal(); len(user) > 1 {
				peaks = append(peaks, slices.MaxFunc(user, func(a, b step) int { return int(a.level - b.level) }).level)
			}
		}
		slices.Sort(peaks)
		peaks = slices.Compact(peaks)
		slices.Reverse(peaks)
		return peaks[:min(len(peaks), most)]
	}
	return highest(running), highest(holding)
}
