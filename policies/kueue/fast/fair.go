package fast

import "slices"

// shareOut takes victims as Kueue does with fair sharing.
func (s *search) shareOut() bool {
	q := s.preemptor.class.queue
	q.shift(s.need, +1)
	defer q.shift(s.need, -1)
	if s.firstPass() || s.secondStrategy && s.secondPass() {
		return true
	}
	s.giveUp()
	return false
}

func (s *search) beginPass() {
	s.pass++
	for n := &s.preemptor.class.queue.node; n != nil; n = n.parent {
		n.aboveIn = s.pass
	}
}

// firstPass takes from the queue with the highest share, again and again, whatever passes the first strategy.
func (s *search) firstPass() bool {
	own := s.preemptor.class.queue
	entitled := !own.overQuota(s.short)
	s.beginPass()
	s.searchPass = s.pass
	for q := s.nextTarget(own.tree.root); q != nil; q = s.nextTarget(own.tree.root) {
		switch {
		case q == own:
			s.take(q.scan.pop(s.short), inQueue)
		case entitled:
			s.take(q.scan.pop(s.short), reclamation)
		case !s.takeFairly(q):
			continue
		}
		if s.enough(0) {
			return true
		}
	}
	return false
}

// takeFairly takes a queue's next candidate that passes the first strategy, if there is one.
func (s *search) takeFairly(q *queue) bool {
	ours, theirs := s.sides(q)
	share := ours.share().value
	passes := func(usage []amount) bool {
		final, _ := theirs.shareWith(q, usage, -1)
		return share <= final
	}
	mayPass := func(a account) bool { return q.smallest[a] != nil && passes(q.smallest[a]) }
	possible := share < theirs.share().value
	if s.byFinalShare {
		possible = share <= theirs.share().value && slices.ContainsFunc(s.short, mayPass)
	}
	for q.scan.first != nil {
		candidate := q.scan.first
		if possible && (!s.byFinalShare || passes(candidate.entry.usage)) {
			s.take(q.scan.pop(s.short), fairSharing)
			return true
		}
		if q.scan.spared == nil {
			q.scan.spared = candidate
		}
		if !possible {
			break
		}
		q.scan.pop(s.short)
	}
	q.scan.first = nil
	return false
}

// secondPass gives each queue's first spared candidate the test of the initial share.
func (s *search) secondPass() bool {
	own := s.preemptor.class.queue
	s.beginPass()
	for q := s.nextTarget(own.tree.root); q != nil; q = s.nextTarget(own.tree.root) {
		w := q.scan.first.entry
		q.scan.first = nil
		if ours, theirs := s.sides(q); ours.share().value < theirs.share().value {
			if s.take(w, fairSharing); s.enough(0) {
				return true
			}
		}
	}
	return false
}

// sides returns the children of the lowest common cohort under which the preemptor and a target lie.
func (s *search) sides(target *queue) (ours, theirs *node) {
	for theirs = &target.node; theirs.parent.aboveIn != s.pass; {
		theirs = theirs.parent
	}
	for ours = &s.preemptor.class.queue.node; ours.parent != theirs.parent; {
		ours = ours.parent
	}
	return ours, theirs
}

// offers reports whether a queue has a candidate left in this pass.
func (s *search) offers(q *queue) bool {
	own := s.preemptor.class.queue
	switch scan := &q.scan; {
	case scan.pass == s.pass:
	case s.pass != s.searchPass:
		if scan.first = nil; scan.pass == s.searchPass {
			scan.first = scan.spared
		}
	case q == own:
		scan.start(q, own.within, s.preemptor, anyPriority, s.short)
	case q.overQuota(s.short):
		scan.start(q, own.reclaim, s.preemptor, anyPriority, s.short)
	default:
		scan.first, scan.spared = nil, nil
	}
	q.scan.pass = s.pass
	return q.scan.first != nil
}

// nextTarget goes down from a cohort by the highest shares, to a queue that has a candidate.
func (s *search) nextTarget(cohort *node) *queue {
	own := s.preemptor.class.queue
	standingOf := func(q *queue) standing {
		if q == own {
			return ownQueue
		}
		return borrowing
	}
	var best *queue
	highest := -1.0
	for _, q := range cohort.queues {
		share := q.share()
		if share.value < highest || !share.borrowing && q != own || !s.offers(q) {
			continue
		}
		if share.value > highest || sooner(q.scan.first.key, standingOf(q), best.scan.first.key, standingOf(best)) {
			best, highest = q, share.value
		}
	}
	for {
		var richest *node
		top := highest
		for _, child := range cohort.cohorts {
			if share := child.share(); child.spentIn != s.pass && (share.borrowing || child.aboveIn == s.pass) && share.value >= top {
				richest, top = child, share.value
			}
		}
		if richest == nil {
			return best
		}
		if q := s.nextTarget(richest); q != nil {
			return q
		}
		richest.spentIn = s.pass
	}
}
