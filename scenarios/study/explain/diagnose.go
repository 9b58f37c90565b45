package explain

import (
	"fmt"
	"maps"

	"github.com/dustin/go-humanize/english"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// diagnose returns why the job will wait for a span. It leaves out the words and figures that no step would keep.
func (f *follower) diagnose(span units.Time) *Cause {
	missing, reason := f.cluster.Waiting(f.job)
	hold := f.held(reason)
	cause := &Cause{Cause: hold.Cause, Reason: Reasons[reason], Because: hold.Because, Figures: hold.Figures, FiguresAt: f.now(), longest: span}
	if hold.Cause == "" {
		cause.Cause = cause.Reason
	}
	placed := f.job.State() == sim.Admitted && missing.Pods < f.job.Grant.Shape.Gang.Pods
	if placed {
		cause.Cause = "partial_gang"
	}
	if kept := f.kept(cause.key()); kept != nil && span <= kept.longest {
		return cause
	}
	if hold.Cause == "" {
		cause.Because, cause.Figures = f.lack(missing, reason)
	}
	if placed {
		gang := f.job.Grant.Shape.Gang
		figures := map[string]float64{"bound_pods": float64(gang.Pods - missing.Pods), "held_gpus": (gang.GPUs - missing.GPUs).Float()}
		maps.Copy(figures, cause.Figures)
		cause.Figures, cause.Because = figures, fmt.Sprintf("only %d of its %d pods had nodes, holding %s idle; for the rest, %s",
			gang.Pods-missing.Pods, gang.Pods, gpus(gang.GPUs-missing.GPUs), cause.Because)
	}
	return cause
}

// held returns what evictions or policies add to a reason.
func (f *follower) held(reason sim.Reason) sim.Hold {
	stopping := sim.Hold{Cause: "stopping", Because: "its own pods were in their grace period"}
	if f.job.State() == sim.Restarting {
		return stopping
	}
	if len(f.victims) > 0 && f.cluster.Now() < f.cleared {
		victims := "job " + f.scenario.JobID(f.victims[0])
		if others := len(f.victims) - 1; others > 0 {
			victims += " and " + english.Plural(others, "other", "")
		}
		return sim.Hold{Cause: "preempting", Because: "it had preempted " + victims + ", whose pods were still stopping", Figures: map[string]float64{"victims": float64(len(f.victims))}}
	}
	for _, policy := range f.explainers {
		if hold := policy.Explain(f.cluster, f.job, reason, f.scenario.JobID); hold.Cause != "" {
			return hold
		}
	}
	if f.job.State() == sim.Withdrawing {
		return stopping
	}
	return sim.Hold{}
}

func gpus(amount units.Milli) string {
	if amount == units.Whole {
		return "1 GPU"
	}
	return fmt.Sprint(amount, " GPUs")
}

// room is what is free in the pools that some pods may use.
type room struct {
	gpus, cores, mostGPUs units.Milli
	// byGPUs counts the largest pods that nodes have the GPUs for, and fitting those that they have everything for.
	byGPUs, fitting int
}

func (f *follower) roomFor(missing *sim.JobShape) (r room) {
	space, largest := f.cluster.Space(), missing.Sets[0]
	for _, pool := range missing.Pools {
		for _, node := range f.cluster.Nodes(pool) {
			if node.State() != sim.Open {
				continue
			}
			free := space.Free(node.ID)
			r.gpus, r.cores, r.mostGPUs = r.gpus+free.GPU, r.cores+free.CPU, max(r.mostGPUs, free.GPU)
			if largest.Pod.Request.Sliced > 0 {
				r.byGPUs += space.Copies(node.ID, f.cluster.Shapes().Family(missing).Sets[0].Pod, largest.Count)
			} else if each := largest.Pod.Request.GPU; each > 0 {
				r.byGPUs += int(free.GPU / each)
			}
			r.fitting += space.Copies(node.ID, largest.Pod, largest.Count)
		}
	}
	return r
}

// lack words a reason by what is free.
func (f *follower) lack(missing *sim.JobShape, reason sim.Reason) (string, map[string]float64) {
	r, largest := f.roomFor(missing), missing.Sets[0]
	figures := map[string]float64{
		"needed_gpus": missing.GPUs.Float(), "free_gpus": r.gpus.Float(), "most_free_on_a_node": r.mostGPUs.Float(),
		"needed_pods": float64(largest.Count), "room_for_pods": float64(min(r.fitting, largest.Count)),
	}
	each, where := largest.Pod.Request.GPU, ""
	if pools := f.scenario.Fleet.Pools; len(missing.Pools) < len(pools) {
		var names []string
		for _, pool := range missing.Pools[:min(len(missing.Pools), 3)] {
			names = append(names, pools[pool].Name)
		}
		if more := len(missing.Pools) - len(names); more > 0 {
			names = append(names, english.Plural(more, "other", ""))
		}
		where = fmt.Sprintf(" in %s %s", english.PluralWord(len(missing.Pools), "pool", ""), english.WordSeries(names, "and"))
	}
	free := fmt.Sprintf("%s %s free%s", gpus(r.gpus), english.PluralWord(int(r.gpus/units.Whole), "was", "were"), where)
	if r.gpus == 0 {
		free = "no GPU was free" + where
	}
	switch {
	case reason == sim.Quota:
		return "it had no quota", nil
	case reason == sim.NodeBoot:
		return "the nodes that it needed were booting", figures
	case reason == sim.QueueOrder:
		return "there was room for it, but it was not its turn", figures
	case missing.GPUs == 0:
		figures["free_cores"] = r.cores.Float()
		return fmt.Sprintf("it needed %s of %v cores and %v of memory, and the nodes%s had room for %d",
			english.Plural(largest.Count, "pod", ""), largest.Pod.Request.CPU, largest.Pod.Request.Memory, where, min(r.fitting, largest.Count)), figures
	case reason == sim.Capacity:
		return fmt.Sprintf("%s, and it needed %v", free, missing.GPUs), figures
	case largest.Pod.Request.Sliced > 0 && r.byGPUs < largest.Count:
		return free + ", but too little of that as the slice that it takes", figures
	case r.mostGPUs < each:
		return fmt.Sprintf("%s, but no node had %v", free, each), figures
	case r.byGPUs < largest.Count:
		return fmt.Sprintf("%s, but only %d of its %d pods of %s could have found a node", free, r.byGPUs, largest.Count, gpus(each)), figures
	case r.fitting >= largest.Count:
		return free + ", but they left no node for its last and smaller pod", figures
	case each < units.Whole:
		return fmt.Sprintf("%s, but no one device had %v beside enough CPU and memory", free, each), figures
	}
	return free + ", but on nodes that were short of CPU, memory or another resource", figures
}
