// Package effects plugs the pure models into a run, as changes to jobs' rates and pauses in their work.
package effects

import (
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// starts gathers the running jobs whose pods are new to an effect.
type starts struct{ jobs []*sim.Job }

// placements are the changes after which a running job may be on other devices.
const placements = sim.JobStarted | sim.PodBound

func (s *starts) Watches() sim.ChangeKind { return placements }

func (s *starts) Notice(_ *sim.Cluster, change sim.Change) {
	if change.Kind&placements != 0 && change.Job.State() == sim.Running {
		s.jobs = append(s.jobs, change.Job)
	}
}

// each passes on those that are still running, and forgets them all.
func (s *starts) each(visit func(*sim.Job)) {
	for i, job := range s.jobs {
		if job.State() == sim.Running && (i == 0 || job != s.jobs[i-1]) {
			visit(job)
		}
	}
	s.jobs = s.jobs[:0]
}

// workChanges are those that change which pods are working.
const workChanges = placements | sim.JobStopped | sim.PodEvicted | sim.PodGone

func working(pod *sim.Pod) bool { return pod.State() == sim.Bound && pod.Job.State() == sim.Running }

// dirtyNodes gathers the nodes whose working pods have changed. It also numbers a fleet's nodes from zero.
type dirtyNodes struct {
	fleet   *sim.Fleet
	offsets []int // By pool.
	marked  []bool
	list    []sim.NodeID
}

func newDirtyNodes(fleet *sim.Fleet) dirtyNodes {
	d, count := dirtyNodes{fleet: fleet}, 0
	for _, pool := range fleet.Pools {
		d.offsets, count = append(d.offsets, count), count+pool.MostNodes()
	}
	d.marked = make([]bool, count)
	return d
}

func (d *dirtyNodes) index(node sim.NodeID) int { return d.offsets[node.Pool] + int(node.Number) }

func (d *dirtyNodes) gpus(pool sim.PoolID) int {
	return int(d.fleet.Pools[pool].Node.GPU / units.Whole)
}

func (d *dirtyNodes) mark(node sim.NodeID) {
	if node != sim.NoNode && !d.marked[d.index(node)] {
		d.marked[d.index(node)], d.list = true, append(d.list, node)
	}
}

func (d *dirtyNodes) notice(change sim.Change) {
	if change.Pod != nil {
		d.mark(change.Node)
		return
	}
	for _, pod := range change.Job.Pods {
		d.mark(pod.Node)
	}
}

func (d *dirtyNodes) clear() {
	for _, node := range d.list {
		d.marked[d.index(node)] = false
	}
	d.list = d.list[:0]
}
