package fast

// bid is how one head stands at a cohort, by the child that it comes up through.
type bid struct {
	rival int
	// borrows is whether the child would be over quota in something that the head asks for.
	borrows bool
	share   float64
}

// fairest returns the index of the rival that goes next under fair sharing.
func (e *engine) fairest(t *tree) int {
	e.pass++
	for i, h := range e.rivals {
		h.class.queue.rival = i
		for n := &h.class.queue.node; n != nil && n.aboveIn != e.pass; n = n.parent {
			n.aboveIn = e.pass
		}
	}
	return e.champion(t.root)
}

// champion returns the rival that wins among those below a cohort, which has some.
func (e *engine) champion(cohort *node) int {
	best := bid{rival: -1}
	enter := func(child *node, rival int) {
		h := e.rivals[rival]
		b := bid{rival: rival}
		if b.share, b.borrows = child.shareWith(h.class.queue, h.nomination.usage, +1); best.rival < 0 || e.beats(b, best) {
			best = b
		}
	}
	for _, child := range cohort.cohorts {
		if child.aboveIn == e.pass {
			enter(child, e.champion(child))
		}
	}
	for _, q := range cohort.queues {
		if q.aboveIn == e.pass {
			enter(&q.node, q.rival)
		}
	}
	return best.rival
}

func (e *engine) beats(a, b bid) bool {
	switch {
	case a.borrows != b.borrows:
		return b.borrows
	case a.share != b.share:
		return a.share < b.share
	}
	return e.rivals[a.rival].key.before(e.rivals[b.rival].key)
}
