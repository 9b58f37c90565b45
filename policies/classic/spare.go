package classic

import (
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// spare is the part of a reservation that finds room for jobs that outlast it.
type spare struct {
	// placeAround is the placement, kept to room that the head does not need.
	placeAround sim.Picker
	spares      sim.Filter

	// The pod being tried, the space that it is tried in, and the pods of its job before it.
	pod     *sim.PodShape
	now     *sim.Space
	taken   []takenSlot
	devices []sim.Device

	memos paged.Table[roomMemo] // By pod shape.
	// claims has, by pool and node, the epoch in which the head was found to need every GPU there.
	// Such nodes are where most free GPUs are, and most shapes would each try them in turn.
	claims paged.Table[paged.Table[int]]
	oneGPU *sim.PodShape
}

type takenSlot struct {
	sim.Slot
	devices []sim.Device
}

type roomMemo struct {
	epoch int
	sim.Memo
}

func newReservation(place sim.Picker) *reservation {
	r := new(reservation)
	r.spares = r.headSpares // Bound once: a method value allocates.
	r.placeAround = func(now *sim.Space, pod *sim.PodShape, _ sim.Filter) (sim.NodeID, bool) {
		node, ok := place(now, pod, r.sparing(now, pod))
		if ok {
			r.taken = append(r.taken, r.take(node, pod))
		}
		return node, ok
	}
	return r
}

// sparing returns a filter of the nodes on which the head can spare room for a pod. It holds until the next call.
func (r *reservation) sparing(now *sim.Space, pod *sim.PodShape) sim.Filter {
	r.now, r.pod = now, pod
	return r.spares
}

func (r *reservation) take(node sim.NodeID, pod *sim.PodShape) takenSlot {
	start := len(r.devices)
	r.devices = r.now.AppendDevices(r.devices, node, pod)
	r.future.Take(node, pod, r.devices[start:])
	return takenSlot{sim.Slot{Pod: pod, Node: node}, r.devices[start:]}
}

// giveBack undoes the latest take.
func (r *reservation) giveBack(taken takenSlot) {
	r.future.Give(taken.Node, taken.Pod, taken.devices)
	r.devices = r.devices[:len(r.devices)-len(taken.devices)]
}

// forgetTrial gives back what placeAround took.
func (r *reservation) forgetTrial() {
	for last := len(r.taken) - 1; last >= 0; last-- {
		r.giveBack(r.taken[last])
	}
	r.taken = r.taken[:0]
}

func (r *reservation) claimOn(node sim.NodeID) *int {
	return r.claims.At(int(node.Pool)).At(int(node.Number))
}

// headSpares reports whether the head would still fit if the pod being tried stayed on a node.
func (r *reservation) headSpares(node sim.NodeID) bool {
	whole, claim := r.pod.Request.Unsliced() >= units.Whole, r.claimOn(node)
	if whole && *claim == r.epoch {
		return false
	}
	spared := r.headFitsWith(node, r.pod)
	if !spared && whole && len(r.taken) == 0 && !r.headFitsWith(node, r.oneGPU) {
		*claim = r.epoch
	}
	return spared
}

func (r *reservation) headFitsWith(node sim.NodeID, pod *sim.PodShape) bool {
	if !slices.ContainsFunc(r.head.Sets, func(set sim.PodSet) bool { return r.future.Holds(node, set.Pod) }) {
		return true
	}
	defer r.giveBack(r.take(node, pod))
	return r.future.Fits(r.head)
}

// leavesRoom reports whether the head spares room for a job's first pod. If not, the job need not be tried.
func (r *reservation) leavesRoom(now *sim.Space, job *sim.JobShape) bool {
	pod := job.Sets[0].Pod
	memo := r.memos.At(pod.ID)
	if memo.epoch != r.epoch {
		*memo = roomMemo{epoch: r.epoch}
	}
	return now.Any(pod, r.sparing(now, pod), &memo.Memo)
}
