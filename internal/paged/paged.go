// Package paged has tables by small dense numbers whose entries never move.
// Finding an entry takes no pointer of its own, which in a large run would be a cache miss.
package paged

const pageSize = 64

// Table has a T for every number from zero. The zero value is ready to use.
type Table[T any] struct{ pages []*[pageSize]T }

// At returns an entry, which is the zero T until it is changed.
func (t *Table[T]) At(number int) *T {
	page := uint(number) / pageSize
	for page >= uint(len(t.pages)) {
		t.pages = append(t.pages, new([pageSize]T))
	}
	return &t.pages[page][uint(number)%pageSize]
}

// Pool is a Table that lends its entries, so that a long run makes no garbage.
type Pool[T any] struct {
	Table[T]
	free []int
	made int
}

// Get returns an entry that is not in use, which may hold old values, and its number.
func (p *Pool[T]) Get() (*T, int) {
	number := p.made
	if last := len(p.free) - 1; last >= 0 {
		number, p.free = p.free[last], p.free[:last]
	} else {
		p.made++
	}
	return p.At(number), number
}

// Put takes an entry back.
func (p *Pool[T]) Put(number int) { p.free = append(p.free, number) }

// Made returns how many entries were ever lent. Their numbers are below it.
func (p *Pool[T]) Made() int { return p.made }
