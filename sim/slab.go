package sim

// slab reuses objects, so that a long run makes no garbage, and numbers them densely.
type slab[T any] struct {
	all   []*T
	free  []int
	spare []T
}

// get returns an object, which may hold old values, and its number.
func (s *slab[T]) get() (*T, int) {
	if last := len(s.free) - 1; last >= 0 {
		slot := s.free[last]
		s.free = s.free[:last]
		return s.all[slot], slot
	}
	if len(s.spare) == 0 {
		s.spare = make([]T, 64)
	}
	s.all, s.spare = append(s.all, &s.spare[0]), s.spare[1:]
	return s.all[len(s.all)-1], len(s.all) - 1
}

func (s *slab[T]) put(slot int) { s.free = append(s.free, slot) }
