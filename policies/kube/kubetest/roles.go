package kubetest

import (
	"math/rand/v2"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// fickle is an admission that admits every job at once, some to topology domains or with fewer pods, and now and then withdraws one.
type fickle struct {
	rng         *rand.Rand
	span        units.Time
	withdrawals int
	confines    bool

	queued, admitted []*sim.Job
	next             units.Time
}

func (*fickle) Watches() sim.ChangeKind { return sim.JobArrived | sim.JobReleased | sim.JobEnded }

func (f *fickle) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind == sim.JobEnded {
		f.admitted = slices.DeleteFunc(f.admitted, func(job *sim.Job) bool { return job == change.Job })
	} else {
		f.queued = append(f.queued, change.Job)
	}
}

func (f *fickle) Act(c sim.AdmissionControls) {
	if f.withdrawals > 0 && c.Now() >= f.next {
		f.withdrawals, f.next = f.withdrawals-1, c.Now()+pause(f.rng, f.span)
		if len(f.admitted) > 0 {
			at := f.rng.IntN(len(f.admitted))
			job := f.admitted[at]
			f.admitted = slices.Delete(f.admitted, at, at+1)
			c.Withdraw(job, Pick(f.rng, 0, 3*units.Second, 30*units.Second))
		}
	}
	if f.withdrawals > 0 {
		c.WakeAt(f.next)
	}
	for _, job := range f.queued {
		c.Admit(job, f.grant(c.Cluster, job))
	}
	f.admitted, f.queued = append(f.admitted, f.queued...), nil
}

func (f *fickle) grant(c *sim.Cluster, job *sim.Job) sim.Grant {
	grant := sim.Grant{Shape: job.Shape}
	if first := job.Shape.Sets[0]; first.Count > 1 && oneIn(f.rng, 6) {
		grant.Shape = c.Shapes().Job(0, sim.PodSet{Pod: first.Pod, Count: first.Count - 1})
	}
	if !f.confines || job.Submit == 0 || oneIn(f.rng, 3) {
		return grant
	}
	for _, set := range grant.Shape.Sets {
		for range set.Count {
			if len(grant.Nodes) == 0 || oneIn(f.rng, 2) {
				grant.Nodes = append(grant.Nodes, f.domain(c, set.Pod))
			} else {
				grant.Nodes = append(grant.Nodes, grant.Nodes[len(grant.Nodes)-1])
			}
		}
	}
	return grant
}

// domain returns a run of nodes in one of a pod's pools, with no regard to what is free there.
func (f *fickle) domain(c *sim.Cluster, pod *sim.PodShape) (domain []sim.NodeID) {
	pool := sim.PoolID(0)
	if len(pod.Pools) > 0 {
		pool = Pick(f.rng, pod.Pools...)
	}
	nodes := c.Nodes(pool)
	count := min(len(nodes), Pick(f.rng, 1, 1, 2, 4, 120))
	for _, node := range nodes[f.rng.IntN(len(nodes)-count+1):][:count] {
		domain = append(domain, node.ID)
	}
	return domain
}

// restless is an autoscaler that launches, cordons, uncordons and drains nodes at random.
type restless struct {
	rng   *rand.Rand
	span  units.Time
	moves int
}

func (*restless) Watches() sim.ChangeKind         { return 0 }
func (*restless) Notice(*sim.Cluster, sim.Change) {}

func (r *restless) Act(c sim.AutoscalerControls) {
	pool := sim.PoolID(r.rng.IntN(len(c.Fleet().Pools)))
	present := slices.DeleteFunc(slices.Clone(c.Nodes(pool)), func(node *sim.Node) bool { return node.State() == sim.Absent })
	switch node := Pick(r.rng, c.Nodes(pool)...); {
	case node.State() == sim.Cordoned:
		c.Uncordon(node.ID)
	case len(present) < c.Fleet().Pools[pool].MostNodes() && oneIn(r.rng, 2):
		c.Launch(pool)
	case node.State() == sim.Open && oneIn(r.rng, 2):
		c.Cordon(node.ID)
	case node.State() == sim.Open || node.State() == sim.Booting:
		c.Drain(node.ID, Pick(r.rng, 0, 5*units.Second))
	}
	if r.moves--; r.moves > 0 {
		c.WakeAt(c.Now() + pause(r.rng, r.span))
	}
}

// pause returns some whole seconds, up to about half a span.
func pause(rng *rand.Rand, span units.Time) units.Time {
	return units.Time(1+rng.IntN(1+int(span/2/units.Second))) * units.Second
}
