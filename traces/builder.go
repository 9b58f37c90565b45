package traces

import (
	"hash/maphash"
	"math/bits"
	"runtime"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// rowBits holds any row number: maxJobs is below 1<<rowBits.
const (
	rowBits = 27
	rowMask = 1<<rowBits - 1
)

// names numbers strings in order of first use.
type names struct {
	list    []string
	indexes map[string]int32
}

func (n *names) index(name string) int32 {
	if len(n.list) == 1 && n.list[0] == name {
		return 0
	}
	index, known := n.indexes[name]
	if !known {
		if n.indexes == nil {
			n.indexes = map[string]int32{}
		}
		index, name = int32(len(n.list)), strings.Clone(name) // The name may be part of a whole row.
		n.list, n.indexes[name] = append(n.list, name), index
	}
	return index
}

// builder makes a Table from jobs in any order, on any clock. Requests and names must be numbered only as jobs use them.
type builder struct {
	*Table
	teamNames, queueNames names
	userNames             names
	requestIndexes        map[string]int32
	key                   []byte
	earliest, latest      units.Time
	unsorted              bool
	// While ids only rise, as most do, none can be a duplicate.
	lastID     string
	idsJumbled bool
}

// newBuilder starts a table. The origin of from is the date of the builder's time zero.
func newBuilder(from provenance) *builder {
	return &builder{Table: &Table{provenance: from}, requestIndexes: map[string]int32{}, earliest: units.Forever, latest: -units.Forever}
}

func (b *builder) requestIndex(request *Request) int32 {
	b.key = request.appendKey(b.key[:0])
	index, known := b.requestIndexes[string(b.key)]
	if !known {
		index = int32(len(b.requests))
		b.requests, b.requestIndexes[string(b.key)] = append(b.requests, *request), index
	}
	return index
}

func (b *builder) add(job Job, id, after string) {
	b.rows++
	b.unsorted = b.unsorted || job.Submit < b.latest
	b.earliest, b.latest = min(b.earliest, job.Submit), max(b.latest, job.Submit)
	if !b.idsJumbled {
		b.idsJumbled = len(id) < len(b.lastID) || len(id) == len(b.lastID) && id <= b.lastID
		b.lastID = id
	}
	wait := units.Time(-1)
	if job.Start != units.Unknown {
		wait = job.Start - job.Submit
	}
	b.submit.add(int64(job.Submit))
	b.duration.add(int64(job.Duration))
	b.limit.add(int64(max(job.Limit, -1)))
	b.wait.add(int64(wait))
	b.request.add(int64(job.Request))
	b.team.add(int64(job.Team))
	b.queue.add(int64(job.Queue))
	b.user.add(int64(job.User))
	b.priority.add(int64(job.Priority))
	b.ids.add(id)
	b.after.add(after)
}

// seal ends the adding. Until table is called, rows can be read in the order in which they were added.
func (b *builder) seal() {
	for _, column := range []*numbers{&b.submit, &b.duration, &b.limit, &b.wait, &b.request, &b.team, &b.queue, &b.user, &b.priority} {
		column.seal()
	}
	b.ids.seal()
	b.after.seal()
	b.teams, b.queues = b.teamNames.list, b.queueNames.list
	b.users, b.userNames = b.userNames.list, names{}
	b.requestIndexes, b.teamNames, b.queueNames = nil, names{}, names{}
}

// table sorts the sealed rows and starts the clock at the first.
func (b *builder) table() (*Table, error) {
	switch {
	case b.rows == 0:
		return nil, problem.Newf("no job is left")
	case b.latest-b.earliest > units.MaxSpan:
		return nil, problem.Newf("the submissions span %.0f years, over the limit of 100", float64(b.latest-b.earliest)/float64(units.Year))
	}
	if b.unsorted {
		b.collect()
		order := b.submitOrder()
		for _, column := range []*numbers{&b.submit, &b.duration, &b.limit, &b.wait, &b.priority} {
			column.reorder(order, func(value int64) int64 { return value })
		}
		b.collect()
		b.ids.reorder(order)
		b.collect()
		b.after.reorder(order)
		b.requests = reorderIndexes(&b.request, order, b.requests)
		b.teams = reorderIndexes(&b.team, order, b.teams)
		b.queues = reorderIndexes(&b.queue, order, b.queues)
		b.users = reorderIndexes(&b.user, order, b.users)
		b.collect()
	}
	b.zero = b.earliest
	if b.dated {
		b.origin = b.date(b.earliest)
	}
	return b.Table, nil
}

// collect frees the copies that sorting a large table leaves behind. Left to itself, the collector
// would take them for the live heap and let it double. With so few pointers this takes milliseconds.
func (b *builder) collect() {
	if b.rows > 1<<21 {
		runtime.GC()
	}
}

// submitOrder returns the rows by submission, with ties in their present order.
// It sorts single words, which hold the high bits of the time above the row: half the memory of pairs, and quicker.
func (b *builder) submitOrder() []uint64 {
	lowBits := max(0, bits.Len64(uint64(b.latest-b.earliest))+rowBits-64)
	order := make([]uint64, b.rows)
	offset := func(row int) uint64 { return uint64(b.submit.at(row) - int64(b.earliest)) }
	for row := range order {
		order[row] = offset(row)>>lowBits<<rowBits | uint64(row)
	}
	slices.Sort(order)
	for start, end := 0, 0; start < len(order); start = end {
		for end < len(order) && order[end]>>rowBits == order[start]>>rowBits {
			end++
		}
		if tied := order[start:end]; len(tied) > 1 {
			for i, word := range tied {
				tied[i] = offset(int(word&rowMask))&(1<<lowBits-1)<<rowBits | word&rowMask
			}
			slices.Sort(tied)
		}
	}
	for i := range order {
		order[i] &= rowMask
	}
	return order
}

// reorderIndexes reorders a column of indexes into values, and numbers the values afresh by first use.
func reorderIndexes[T any](column *numbers, order []uint64, values []T) []T {
	renumbered := make([]int64, len(values)) // From 1, so that 0 is not yet used.
	ordered := make([]T, 0, len(values))
	column.reorder(order, func(old int64) int64 {
		if renumbered[old] == 0 {
			ordered = append(ordered, values[old])
			renumbered[old] = int64(len(ordered))
		}
		return renumbered[old] - 1
	})
	return ordered
}

// idIndex finds rows by id in 6 bytes a row, where a map would take ten times that.
type idIndex struct {
	ids   *texts
	seed  maphash.Seed
	slots []uint32 // A few bits of the hash above the row plus one; 0 is free.
}

// indexIDs indexes t, and calls duplicate with each row whose id an earlier row has.
func indexIDs(t *Table, duplicate func(first, second int)) idIndex {
	index := idIndex{&t.ids, maphash.MakeSeed(), make([]uint32, t.rows+t.rows/2+1)}
	for row := range t.rows {
		if slot, tag := index.find(t.ID(row)); *slot != 0 {
			duplicate(int(*slot&rowMask)-1, row)
		} else {
			*slot = tag | uint32(row+1)
		}
	}
	return index
}

// find returns the slot that holds id, or else the free one that would.
func (x idIndex) find(id string) (slot *uint32, tag uint32) {
	hash := maphash.String(x.seed, id)
	tag = uint32(hash) << rowBits
	for at, _ := bits.Mul64(hash, uint64(len(x.slots))); ; at++ {
		if at == uint64(len(x.slots)) {
			at = 0
		}
		if slot = &x.slots[at]; *slot == 0 || *slot&^rowMask == tag && x.ids.at(int(*slot&rowMask)-1) == id {
			return slot, tag
		}
	}
}

// row returns the row that has id, or -1.
func (x idIndex) row(id string) int {
	slot, _ := x.find(id)
	return int(*slot&rowMask) - 1
}

// copier carries jobs from one table into a builder.
type copier struct {
	from                           *Table
	to                             *builder
	requests, teams, queues, users []int32 // The builder's index plus one; 0 is not yet used.
}

func newCopier(from *Table, to *builder) *copier {
	return &copier{from, to, make([]int32, len(from.requests)), make([]int32, len(from.teams)), make([]int32, len(from.queues)), make([]int32, len(from.users))}
}

// job returns job i with the builder's indexes. It must then be added.
func (c *copier) job(i int) Job {
	job := c.from.Job(i)
	job.Request = remember(&c.requests[job.Request], func() int32 { return c.to.requestIndex(&c.from.requests[job.Request]) })
	job.Team = remember(&c.teams[job.Team], func() int32 { return c.to.teamNames.index(c.from.teams[job.Team]) })
	job.Queue = remember(&c.queues[job.Queue], func() int32 { return c.to.queueNames.index(c.from.queues[job.Queue]) })
	job.User = remember(&c.users[job.User], func() int32 { return c.to.userNames.index(c.from.users[job.User]) })
	return job
}

// remember finds an index once, keeping it plus one in memo.
func remember(memo *int32, find func() int32) int32 {
	if *memo == 0 {
		*memo = find() + 1
	}
	return *memo - 1
}
