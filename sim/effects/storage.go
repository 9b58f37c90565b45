package effects

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/internal/paged"
	"github.com/rackcast/rackcast/internal/pqueue"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Stores is where a fleet's images and data come from. Runs share it.
type Stores struct {
	// Pull, NodeRead and CacheRead are a node's rates from the registry, from the store or a peer, and from its own cache.
	Pull, NodeRead, CacheRead units.Bandwidth
	// Store is the shared store's rate to all nodes together.
	Store             units.Bandwidth
	ImageCache, Cache units.Bytes
	// Sizes is by object, and Needs by profile.
	Sizes []units.Bytes
	Needs []Needs
}

// Needs is what some jobs read. Image and Dataset are objects, or NoObject.
type Needs struct {
	Image, Dataset int32
	// Read is for each GPU.
	Read units.Bandwidth
}

// NoObject stands for no image or dataset.
const NoObject = -1

// Storage holds a job in start-up until its nodes have its image and its dataset, and slows it while it reads too little.
type Storage struct {
	*Stores
	// Affinity has it favour the nodes that hold a job's dataset.
	Affinity bool
	starts
	dirty   dirtyNodes
	nodes   []storeNode
	copies  []int // Whole copies in caches, by object.
	fetches paged.Pool[fetch]
	// awaited counts each job's unfinished fetches, by slot.
	awaited paged.Table[waiter]
	// timed fetches end on the clock. Shared ones end on the store's own, which runs at its share of the pace that is asked of it.
	timed, shared pqueue.Queue
	storeTime     float64
	since         units.Time
	share         float64
	// applied is the share that the readers' rates have.
	applied    float64
	streaming  units.Bandwidth
	uses       int64
	hasReaders bool
}

type storeNode struct {
	id               sim.NodeID
	images, datasets cache
	streaming        units.Bandwidth
}

// cache holds objects until it needs the room of the one used longest ago.
type cache []held

type held struct {
	object   int32
	lastUse  int64
	fetching int // The fetch's number, or done.
}

const done = -1

type fetch struct {
	node    sim.NodeID
	object  int32
	waiters []waiter
}

// waiter is a job in one of its runs.
type waiter struct{ slot, index, stops, fetches int }

func (w waiter) stillRuns(job *sim.Job) bool {
	return job.State() == sim.Running && job.Index == w.index && job.Stops == w.stops
}

// NewStorage returns the effect for one run.
func NewStorage(stores *Stores, fleet *sim.Fleet) *Storage {
	s := &Storage{Stores: stores, dirty: newDirtyNodes(fleet), copies: make([]int, len(stores.Sizes)), share: 1, applied: 1}
	s.nodes = make([]storeNode, len(s.dirty.marked))
	s.hasReaders = slices.ContainsFunc(stores.Needs, func(n Needs) bool { return n.Read > 0 })
	return s
}

func (s *Storage) node(id sim.NodeID) *storeNode { return &s.nodes[s.dirty.index(id)] }

func (c cache) find(object int32) *held {
	if at := slices.IndexFunc(c, func(h held) bool { return h.object == object }); at >= 0 {
		return &c[at]
	}
	return nil
}

// Favours implements sim.Adviser.
func (s *Storage) Favours(job *sim.Job) sim.Filter {
	dataset := s.Needs[job.Profile].Dataset
	if !s.Affinity || dataset == NoObject || s.copies[dataset] == 0 {
		return nil
	}
	return func(node sim.NodeID) bool { return s.node(node).datasets.find(dataset) != nil }
}

// Watches implements sim.Effect.
func (*Storage) Watches() sim.ChangeKind { return workChanges | sim.NodeGone }

// Notice implements sim.Effect.
func (s *Storage) Notice(c *sim.Cluster, change sim.Change) {
	if change.Kind == sim.NodeGone {
		node := s.node(change.Node)
		for _, h := range slices.Concat(node.images, node.datasets) {
			s.forget(h)
		}
		node.images, node.datasets = nil, nil
		return
	}
	// A pod on a replica changes its neighbours' pace, and so what they read.
	if s.starts.Notice(c, change); s.Needs[change.Job.Profile].Read > 0 || s.hasReaders && slices.ContainsFunc(change.Job.Pods, isSliced) {
		s.dirty.notice(change)
	}
}

func isSliced(pod *sim.Pod) bool { return pod.Shape.Request.Sliced > 0 }

func (s *Storage) forget(h held) {
	if h.fetching == done {
		s.copies[h.object]--
	}
}

// Act implements sim.Effect.
func (s *Storage) Act(c sim.EffectControls) {
	now := c.Now()
	s.storeTime, s.since = s.storeTime+float64(now-s.since)*s.share, now
	s.finish(c, &s.timed, float64(now))
	s.finish(c, &s.shared, s.storeTime+0.5)
	s.each(func(job *sim.Job) { s.start(c, job) })
	for _, id := range s.dirty.list {
		node := s.node(id)
		streamed, _ := s.demand(c, id)
		streamed = min(streamed, s.NodeRead)
		node.id, node.streaming, s.streaming = id, streamed, s.streaming+streamed-node.streaming
	}

	s.share = min(1, float64(s.Store)/float64(max(0, s.streaming)+s.NodeRead*units.Bandwidth(s.shared.Len())))
	// A saturated store's share moves with every job. Its readers follow only once it has moved this much.
	const step = 0.01
	if math.Abs(s.share-s.applied) > step*s.applied || s.share == 1 && s.applied != 1 {
		s.applied = s.share
		for i := range s.nodes {
			if s.nodes[i].streaming > 0 {
				s.dirty.mark(s.nodes[i].id)
			}
		}
	}
	for _, id := range s.dirty.list {
		s.feed(c, id)
	}
	s.dirty.clear()

	if s.timed.Len() > 0 {
		c.WakeAt(units.Time(s.timed.FirstKey().A))
	}
	if s.shared.Len() > 0 {
		c.WakeAt(now + units.Time(min(math.Ceil((float64(s.shared.FirstKey().A)-s.storeTime)/s.share), float64(units.MaxSpan))))
	}
}

func (s *Storage) finish(c sim.EffectControls, fetches *pqueue.Queue, upTo float64) {
	for fetches.Len() > 0 && float64(fetches.FirstKey().A) <= upTo {
		number := fetches.First()
		f := s.fetches.At(number)
		fetches.Remove(number)
		for _, objects := range [...]cache{s.node(f.node).images, s.node(f.node).datasets} {
			if h := objects.find(f.object); h != nil && h.fetching == number {
				h.fetching = done
				s.copies[f.object]++
			}
		}
		for _, w := range f.waiters {
			if job := c.Job(w.slot); w.stillRuns(job) {
				if s.awaited.At(w.slot).fetches--; s.awaited.At(w.slot).fetches == 0 {
					c.Resume(job)
					s.dirty.notice(sim.Change{Job: job})
				}
			}
		}
		s.fetches.Put(number)
	}
}

// start has each of a job's nodes fetch what it lacks, all at the same time.
func (s *Storage) start(c sim.EffectControls, job *sim.Job) {
	needs, w := &s.Needs[job.Profile], s.awaited.At(job.Slot)
	if w.index != job.Index || w.stops != job.Stops {
		*w = waiter{job.Slot, job.Index, job.Stops, 0}
	}
	w.slot = job.Slot
	for _, pod := range job.Pods {
		if pod.State() != sim.Bound {
			continue
		}
		node := s.node(pod.Node)
		if needs.Image != NoObject {
			s.obtain(c, w, pod.Node, &node.images, needs.Image, false)
		}
		if needs.Dataset != NoObject && s.Sizes[needs.Dataset] <= s.Cache {
			s.obtain(c, w, pod.Node, &node.datasets, needs.Dataset, true)
		}
	}
	if w.fetches > 0 {
		c.Pause(job, sim.Startup)
	}
}

func (s *Storage) obtain(c sim.EffectControls, w *waiter, node sim.NodeID, objects *cache, object int32, isDataset bool) {
	s.uses++
	h := objects.find(object)
	if h == nil {
		capacity := s.ImageCache
		if isDataset {
			capacity = s.Cache
		}
		// An image is needed whatever the room. A dataset that has none is read from the store.
		if !s.makeRoom(c, node, objects, capacity-s.Sizes[object]) && isDataset {
			return
		}
		f, number := s.fetches.Get()
		f.node, f.object, f.waiters = node, object, f.waiters[:0]
		*objects = append(*objects, held{object: object, fetching: number})
		switch h = &(*objects)[len(*objects)-1]; {
		case !isDataset:
			s.timed.Set(number, pqueue.Key{A: int64(c.Now() + s.Pull.For(s.Sizes[object])), B: s.uses})
		case s.copies[object] > 0:
			s.timed.Set(number, pqueue.Key{A: int64(c.Now() + s.NodeRead.For(s.Sizes[object])), B: s.uses})
		default:
			s.shared.Set(number, pqueue.Key{A: int64(s.storeTime) + int64(s.NodeRead.For(s.Sizes[object])), B: s.uses})
		}
	}
	if h.lastUse = s.uses; h.fetching != done {
		f := s.fetches.At(h.fetching)
		f.waiters = append(f.waiters, *w)
		w.fetches++
	}
}

// makeRoom drops objects that no pod on the node needs until the rest take no more than so much, and reports whether they do.
func (s *Storage) makeRoom(c sim.EffectControls, node sim.NodeID, objects *cache, most units.Bytes) bool {
	needed := func(object int32) bool {
		for pod := range c.Node(node).Pods() {
			if needs := &s.Needs[pod.Job.Profile]; needs.Image == object || needs.Dataset == object {
				return true
			}
		}
		return false
	}
	for {
		var total units.Bytes
		oldest := -1
		for i, h := range *objects {
			if total += s.Sizes[h.object]; (oldest < 0 || h.lastUse < (*objects)[oldest].lastUse) && !needed(h.object) {
				oldest = i
			}
		}
		if total <= most || oldest < 0 {
			return total <= most
		}
		s.forget((*objects)[oldest])
		*objects = slices.Delete(*objects, oldest, oldest+1)
	}
}

// reading returns what a pod wants to read, and whether its node's cache has it.
func (s *Storage) reading(pod *sim.Pod) (rate units.Bandwidth, cached bool) {
	needs, w := &s.Needs[pod.Job.Profile], s.awaited.At(pod.Job.Slot)
	if !working(pod) || w.fetches > 0 {
		return 0, false
	}
	return needs.Read * units.Bandwidth(effort(pod)), s.node(pod.Node).datasets.find(needs.Dataset) != nil
}

func (s *Storage) demand(c sim.EffectControls, node sim.NodeID) (streamed, local units.Bandwidth) {
	for pod := range c.Node(node).Pods() {
		if rate, cached := s.reading(pod); cached {
			local += rate
		} else {
			streamed += rate
		}
	}
	return streamed, local
}

// feed slows a node's readers, all in one proportion for each source, to what they can get.
func (s *Storage) feed(c sim.EffectControls, node sim.NodeID) {
	streamed, local := s.demand(c, node)
	for pod := range c.Node(node).Pods() {
		if rate, cached := s.reading(pod); rate > 0 && cached {
			c.SetFactor(pod, sim.Storage, max(slowest, min(1, float64(s.CacheRead/local))))
		} else if rate > 0 {
			c.SetFactor(pod, sim.Storage, max(slowest, min(1, float64(s.NodeRead/streamed))*s.applied))
		}
	}
}
