package sim

// Placement is a way to choose a pod's node, for one run.
type Placement struct {
	Pick Picker
	// Share, if given, chooses the device for a share of one, on a node that holds it.
	Share func(*Space, NodeID, *PodShape) Device
}

// Demand is how many of a workload's pods have one shape.
type Demand struct {
	Pod  *PodShape
	Pods int
}

// DemandOf counts a workload's pods by shape, in order of appearance.
func DemandOf(workload Workload) (demands []Demand) {
	var places []int // By shape, from one.
	for i := range workload.Len() {
		if shape := workload.Job(i).Shape; shape != nil {
			for _, set := range shape.Sets {
				if places = extend(places, set.Pod.ID+1); places[set.Pod.ID] == 0 {
					demands = append(demands, Demand{Pod: set.Pod})
					places[set.Pod.ID] = len(demands)
				}
				demands[places[set.Pod.ID]-1].Pods += set.Count
			}
		}
	}
	return demands
}

// placing is what a Space keeps for a Placement.
type placing struct {
	share func(*Space, NodeID, *PodShape) Device
	// planned and pencilled are the job that Plan is placing, and its pods so far.
	planned   *JobShape
	pencilled []Slot
}

// NewDraft returns a fleet's nodes, all empty, whose shares go where a placement says.
func NewDraft(fleet *Fleet, placement Placement) *Draft {
	d := &Draft{*newSpace(fleet, func(pool *Pool) int { return pool.Nodes })}
	d.share = placement.Share
	return d
}

// Planning tells a Picker which job its pod is of, and where the earlier ones went.
func (s *Space) Planning() (*JobShape, []Slot) { return s.planned, s.pencilled }

// Nodes returns how many of a pool's nodes have ever existed.
func (s *Space) Nodes(pool PoolID) int { return len(s.pools[pool].rooms) }

// DevicesFree returns the thousandths that are free on each of a node's GPUs. It is valid until the space changes.
func (s *Space) DevicesFree(node NodeID) []uint16 { return s.pools[node.Pool].devices(node.Number) }

// Changes passes on the nodes that have changed since an earlier count, but for pencilled pods, and returns the count now.
// It is false, and passes on none, if there were too many to remember.
func (s *Space) Changes(since uint64, each func(NodeID)) (uint64, bool) {
	if s.changes-since > uint64(len(s.recent)) {
		return s.changes, false
	}
	for ; since < s.changes; since++ {
		each(s.recent[since%uint64(len(s.recent))])
	}
	return since, true
}
