package results_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/sim/simtest"
)

// podByPod binds one pod of each job in turn, so that gangs can be left half placed.
// For a pod that fits nowhere, it evicts all the pods of jobs of lower priority.
type podByPod struct{ jobs []*sim.Job }

func (*podByPod) Watches() sim.ChangeKind { return sim.JobReady | sim.PodGone | sim.JobEnded }

func (s *podByPod) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind == sim.JobEnded {
		s.jobs = slices.DeleteFunc(s.jobs, func(job *sim.Job) bool { return job == change.Job })
	} else if change.Kind == sim.JobReady && !slices.Contains(s.jobs, change.Job) {
		s.jobs = append(s.jobs, change.Job)
	}
}

func (s *podByPod) Act(c sim.SchedulerControls) {
	slices.SortStableFunc(s.jobs, func(a, b *sim.Job) int { return int(b.Priority - a.Priority) })
	for bound := true; bound; {
		bound = false
		for _, job := range s.jobs {
			if job.State() == sim.Admitted && len(job.Pods) == 0 {
				c.CreatePods(job)
			}
			next := slices.IndexFunc(job.Pods, func(pod *sim.Pod) bool { return pod.State() == sim.Pending })
			if next < 0 {
				continue
			}
			if node, found := c.Space().First(job.Pods[next].Shape, nil); found {
				c.Bind(job.Pods[next], node)
				bound = true
				continue
			}
			for _, victim := range s.jobs {
				for _, pod := range victim.Pods {
					if victim.Priority < job.Priority && pod.State() == sim.Bound {
						c.Preempt(pod, job, units.Second, "priority")
					}
				}
			}
		}
	}
}

// impatient admits one job, and takes its quota back every ten minutes.
type impatient struct{ job *sim.Job }

func (*impatient) Watches() sim.ChangeKind { return sim.JobArrived }

func (a *impatient) Notice(_ *sim.Cluster, change sim.Change) { a.job = change.Job }

func (a *impatient) Act(c sim.AdmissionControls) {
	if c.WakeAt(c.Now() + 10*units.Minute); a.job.State() == sim.Queued {
		c.Admit(a.job, sim.Grant{})
	} else {
		c.Withdraw(a.job, 0)
	}
}

func TestAPreemptionLoopIsNamedWithWhoEvictedWhom(t *testing.T) {
	c := simtest.New(simtest.Pool(1, 8))
	c.Add(0, units.Hour, c.Gang(1, 8))
	c.Add(units.Minute, units.Hour, c.Gang(1, 8)).Team = 1
	c.Add(2*units.Minute, units.Hour, c.Gang(1, 1)).Priority = -1
	admission := &ranker{limit: 8 * units.Whole, outranks: func(job, _ *sim.Job) bool { return job.Priority == 0 }}
	c.Admission, c.Scheduler = admission, new(podByPod)
	s := record(t, c, nil).Summary
	if len(s.Stuck) != 2 || s.Stuck[0].Cause != results.PreemptionLoop || s.Stuck[0].Jobs != 2 || s.Stuck[1].Cause != results.Unadmitted || s.Stuck[1].First[0].ID != "2" {
		t.Fatalf("the run left %+v", s.Stuck)
	}
	counts := [2]int{}
	for _, p := range admission.preemptions {
		counts[p.victim]++
	}
	for i, job := range s.Stuck[0].First {
		if want := []results.Preemptor{{ID: []string{"1", "0"}[i], Count: counts[i]}}; counts[i] < 1000 || !slices.Equal(job.PreemptedBy, want) {
			t.Errorf("job %s was preempted by %v, want %v", job.ID, job.PreemptedBy, want)
		}
	}
	if s.Preemptions.Cost != nil {
		t.Errorf("lost work cost %v on a fleet with no price", *s.Preemptions.Cost)
	}
}

func TestADeadlockIsNamedWithTheGPUsThatItHolds(t *testing.T) {
	c := simtest.New(simtest.Pool(4, 8))
	c.Add(0, units.Hour, c.Gang(3, 8))
	c.Add(0, units.Hour, c.Gang(4, 8)).Team = 1
	c.Add(units.Minute, units.Hour, c.Gang(1, 2))
	c.Scheduler = new(podByPod)
	want := []results.Stuck{
		{Cause: results.HalfPlaced, Jobs: 2, GPUs: 56, HeldGPUs: 32, First: []results.JobHistory{
			{ID: "0", Team: "a", GPUs: 24, Pods: 3, State: "unfinished", BoundPods: 2, HeldGPUs: 16},
			{ID: "1", Team: "b", GPUs: 32, Pods: 4, State: "unfinished", BoundPods: 2, HeldGPUs: 16},
		}},
		{Cause: results.Unplaced, Jobs: 1, GPUs: 2, First: []results.JobHistory{{ID: "2", Team: "a", GPUs: 2, Pods: 1, State: "unfinished"}}},
	}
	if got := record(t, c, nil).Summary.Stuck; !reflect.DeepEqual(got, want) {
		t.Errorf("the run left %+v, want %+v", got, want)
	}

	// A job of higher priority evicts four pods to break it, which stops two jobs.
	c.Add(units.Hour, units.Hour, c.Gang(1, 8)).Priority = 1
	c.Scheduler = new(podByPod)
	if got := record(t, c, nil).Summary.Preemptions; got.Count != 2 || got.GPUHours != 0 {
		t.Errorf("the preemptions are %+v", got)
	}
}

func TestAJobThatKeepsTimingOutIsNotInAPreemptionLoop(t *testing.T) {
	c := simtest.New(simtest.Pool(1, 8))
	c.Add(0, units.Hour, c.Gang(1, 8))
	c.Admission, c.Scheduler = new(impatient), new(podByPod)
	s := record(t, c, nil).Summary
	if len(s.Stuck) != 1 || s.Stuck[0].Cause != results.RetryLoop || s.Preemptions != nil || s.MostStopped[0].Stops != c.Records[0].Restarts {
		t.Errorf("the run left %+v, after %+v", s.Stuck, s.Preemptions)
	}
}

func TestAJobStoppedDozensOfTimesIsListedThoughItEnds(t *testing.T) {
	c := simtest.New(simtest.Pool(1, 8))
	c.Add(0, 2*units.Hour, c.Gang(1, 8))
	for i := range units.Time(30) {
		c.Add((i+1)*units.Hour, units.Minute, c.Gang(1, 8)).Priority = 1
	}
	c.Scheduler = new(podByPod)
	s := record(t, c, new(units.USD(16))).Summary
	if len(s.MostStopped) != 1 || s.Stuck != nil {
		t.Fatalf("the most stopped are %+v, and the stuck %+v", s.MostStopped, s.Stuck)
	}
	if job := s.MostStopped[0]; job.ID != "0" || job.State != "completed" || job.Stops != 30 || job.Preemptions != 30 || len(job.PreemptedBy) != 8 {
		t.Errorf("the most stopped is %+v", job)
	}
	// It works for an hour, and then 29 times for an hour less the other job's minute and the grace of a second.
	expectNear(t, "the cost of lost work", *s.Preemptions.Cost, 16*(1+29*units.USD(3600-61)/3600))
}

func TestAHaltedRunClosesItsBooksThere(t *testing.T) {
	c := simtest.New(simtest.Pool(1, 8))
	c.Add(0, 3*units.Hour, c.Gang(1, 8))
	c.Add(units.Hour, units.Hour, c.Gang(1, 8))
	c.Add(2*units.Hour, units.Hour, c.Gang(1, 8))
	c.Halt = func(_, _ units.Time) units.Time { return 2 * units.Hour }
	s := record(t, c, nil).Summary
	if s.Ending != results.CutShort || s.GPUHours.Capacity != 16 || s.Jobs.Unfinished != 2 || s.Window.JobsAfter != 1 || *s.Wait.Max != 3600 {
		t.Errorf("the summary is %+v", s)
	}
	if want := (sim.Standing{State: sim.Running, Remaining: units.Hour, BoundPods: 1, HeldGPUs: 8 * units.Whole}); c.Records[0].Standing != want {
		t.Errorf("the first job stands at %+v, want %+v", c.Records[0].Standing, want)
	}
}
