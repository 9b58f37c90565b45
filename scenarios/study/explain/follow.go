package explain

import (
	"context"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
)

// follower writes a life as the run goes. It joins the run as an effect that does nothing, which is how it sees the cluster.
type follower struct {
	scenario *scenarios.Scenario
	index    int
	life     *Life

	explainers []sim.Explainer
	cluster    *sim.Cluster
	// job is nil but while it is live.
	job   *sim.Job
	ended bool

	// cause has held since the last instant, if the job is waiting. Before it, the wait had the cause previous.
	cause    *Cause
	previous causeKey
	since    units.Time
	// run is the step of the present run, and nodes has those in it.
	run   int
	nodes map[sim.NodeID]bool
	// remaining is its work left just before an eviction.
	remaining units.Time
	// victims were evicted for its sake, and the last of their pods leaves at cleared.
	victims []int
	cleared units.Time
}

type causeKey struct{ cause, reason string }

func (c *Cause) key() causeKey { return causeKey{c.Cause, c.Reason} }

const notRunning = -1

func follow(ctx context.Context, s *scenarios.Scenario, index int, life *Life) error {
	f := &follower{scenario: s, index: index, life: life, run: notRunning}
	result, err := s.Watch(ctx, scenarios.Watcher{Cast: f.join, Decided: f.decided, Halt: f.between, Ended: f.done, NoHeat: true})
	if err == nil && life.State == sim.Unfinished.String() {
		life.Ending = result.Summary.Ending
	}
	return err
}

func (f *follower) join(config *sim.Config) {
	config.Effects = append(config.Effects, f)
	for _, policy := range []sim.Listener{config.Admission, config.Scheduler, config.Autoscaler} {
		if explainer, ok := policy.(sim.Explainer); ok {
			f.explainers = append(f.explainers, explainer)
		}
	}
}

func (f *follower) Act(sim.EffectControls) {}

func (f *follower) Watches() sim.ChangeKind {
	return sim.JobArrived | sim.JobStarted | sim.JobStopped | sim.PodBound | sim.PodEvicted
}

func (f *follower) Notice(c *sim.Cluster, change sim.Change) {
	if change.Job.Index != f.index {
		if change.Kind == sim.PodEvicted && slices.Contains(f.victims, change.Job.Index) {
			f.cleared = max(f.cleared, change.Pod.Leaves)
		}
		return
	}
	switch change.Kind {
	case sim.JobArrived:
		f.cluster, f.job = c, change.Job
	case sim.JobStarted:
		f.add(Step{Event: Ran})
		f.run, f.nodes, f.victims = len(f.life.Steps)-1, map[sim.NodeID]bool{}, nil
		for _, pod := range f.job.Pods {
			f.placed(pod)
		}
	case sim.PodBound:
		f.placed(change.Pod)
	case sim.PodEvicted:
		if last := f.last(); last == nil || last.Event != Evicted || last.At != f.now() { // No policy decided it, as when its node is drained.
			f.evicted(sim.Nobody, "").Pods++
		}
	case sim.JobStopped:
		f.last().Lost = Span(c.Remaining(f.job) - f.remaining)
		f.endRun()
	}
}

func (f *follower) now() Span { return Span(f.cluster.Now()) }

func (f *follower) last() *Step {
	if len(f.life.Steps) == 0 {
		return nil
	}
	return &f.life.Steps[len(f.life.Steps)-1]
}

func (f *follower) add(step Step) {
	f.bookWait()
	step.At = f.now()
	f.life.Steps = append(f.life.Steps, step)
}

func (f *follower) placed(pod *sim.Pod) {
	if f.run != notRunning && pod.State() == sim.Bound && !f.nodes[pod.Node] {
		run := &f.life.Steps[f.run]
		f.nodes[pod.Node], run.Nodes = true, append(run.Nodes, f.scenario.Fleet.NodeName(pod.Node))
	}
}

func (f *follower) endRun() {
	if f.run != notRunning {
		run := &f.life.Steps[f.run]
		run.Duration, f.run = f.now()-run.At, notRunning
	}
}

func (f *follower) decided(d sim.Decision) {
	if d.By == f.index && !slices.Contains(f.victims, d.Job) {
		if f.cleared < d.At {
			f.victims = nil
		}
		f.victims, f.cleared = append(f.victims, d.Job), max(f.cleared, d.At)
	}
	if d.Job != f.index {
		return
	}
	switch d.Command {
	case sim.Admits:
		f.add(Step{Event: Admitted, Terms: d.Terms})
	case sim.Withdraws:
		if f.scenario.Inputs.Fleet[0].Site != "" { // Nothing else withdraws a job where there are sites.
			f.add(Step{Event: Moved})
			return
		}
		f.evicted(d.By, d.Terms).Pods = 0
	case sim.Evicts:
		f.evicted(d.By, d.Terms).Pods++
	}
}

// evicted returns the step of an eviction that is about to take effect. Pods that go together share one.
func (f *follower) evicted(by int, rule string) *Step {
	step := Step{Event: Evicted, Rule: rule}
	if s := f.scenario; by != sim.Nobody {
		step.By, step.ByTeam = s.JobID(by), s.Jobs.Teams()[s.Spec(sim.NewShapes(&s.Fleet), by).Team]
	}
	if last := f.last(); last == nil || last.Event != Evicted || last.At != f.now() || last.By != step.By {
		f.add(step)
	}
	f.remaining = f.cluster.Remaining(f.job)
	return f.last()
}

// between is asked after each instant. It finds why the job waits until the next, and halts the run once the job has ended.
func (f *follower) between(now, next units.Time) units.Time {
	if f.ended {
		return now
	}
	if f.job != nil {
		if f.bookWait(); f.job.State() != sim.Running {
			f.cause, f.since = f.diagnose(next-now), now
		}
	}
	return units.Forever
}

// kept returns the present wait's record of a cause, if it has one.
func (f *follower) kept(key causeKey) *Cause {
	if wait := f.last(); wait != nil && wait.Event == Waited {
		if at := slices.IndexFunc(wait.Causes, func(c Cause) bool { return c.key() == key }); at >= 0 {
			return &wait.Causes[at]
		}
	}
	return nil
}

// bookWait puts the time since the last instant down to its cause.
func (f *follower) bookWait() {
	cause, span := f.cause, f.now()-Span(f.since)
	if f.cause = nil; cause == nil || span == 0 {
		return
	}
	if wait := f.last(); wait == nil || wait.Event != Waited {
		f.life.Steps, f.previous = append(f.life.Steps, Step{Event: Waited, At: Span(f.since)}), causeKey{}
	}
	wait, kept := f.last(), f.kept(cause.key())
	if kept == nil {
		wait.Causes = append(wait.Causes, *cause)
		kept = &wait.Causes[len(wait.Causes)-1]
	} else if cause.longest > kept.longest {
		kept.Because, kept.Figures, kept.FiguresAt, kept.longest = cause.Because, cause.Figures, cause.FiguresAt, cause.longest
	}
	if wait.Duration, kept.Duration = wait.Duration+span, kept.Duration+span; f.previous != cause.key() {
		kept.Stretches, f.previous = kept.Stretches+1, cause.key()
	}
}

func (f *follower) done(record *sim.Record) {
	if record.Index != f.index {
		return
	}
	life := f.life
	if !record.Arrived() {
		life.State, life.Misfit, f.ended = record.Outcome.String(), record.Absence(), true
		return
	}
	if life.Withheld = Span(record.Withheld); record.Outcome == sim.Unfinished && f.cause != nil {
		life.Stuck = f.cause.Because
		if life.Stuck == "" {
			life.Stuck = f.kept(f.cause.key()).Because
		}
	}
	f.bookWait()
	f.endRun()
	life.State, life.Start, life.End, life.Wait, life.Restarts = record.Outcome.String(), Span(record.Start), Span(record.End), Span(record.Waited()), record.Restarts
	for reason, wait := range record.Wait {
		life.Booked[Reasons[reason]] = Span(wait)
	}
	f.job, f.ended = nil, true
}
