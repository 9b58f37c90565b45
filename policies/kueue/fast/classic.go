package fast

import "slices"

// standing ranks the queues that victims come from, the first to be taken from first.
type standing uint8

const (
	// trespassing queues are across a cohort within whose side the preemptor's quota covers its need.
	trespassing standing = iota
	borrowing
	ownQueue
)

// source is a queue to take victims from, while it and each cohort below the common one are over quota.
type source struct {
	*queue
	standing standing
	common   *node
}

// classic takes victims as Kueue does without fair sharing.
func (s *search) classic() bool {
	q := s.preemptor.class.queue
	s.findSources()
	if len(s.sources) == 0 {
		return false
	}
	anyOthers := s.sources[len(s.sources)-1].standing != ownQueue
	anyTrespassing := slices.ContainsFunc(s.sources, func(from source) bool { return from.standing == trespassing })
	atQuota := slices.ContainsFunc(s.short, func(a account) bool { return q.cells[a].usage >= q.cells[a].quota })
	switch {
	case !anyOthers || !q.evictsToBorrow && atQuota:
		return s.attempt(false)
	case !q.evictsToBorrow && !anyTrespassing:
		return s.attempt(true) || s.attempt(false)
	}
	return s.attempt(false) || s.attempt(true)
}

// findSources lists the queues that have candidates, the preemptor's own first.
func (s *search) findSources() {
	q := s.preemptor.class.queue
	s.sources = s.sources[:0]
	s.addSource(source{q, ownQueue, nil}, q.within)
	if q.reclaim == nobody {
		return
	}
	s.remaining = append(s.remaining[:0], s.need...)
	rank := borrowing
	for side := &q.node; side.parent != nil; side = side.parent {
		covered := true
		for i, each := range s.remaining {
			c := &side.cells[each.account]
			covered, s.remaining[i].size = covered && c.usage+each.size <= c.quota, max(0, each.size-c.keptFree())
		}
		if covered {
			rank = trespassing
		}
		s.addSourcesBelow(side.parent, side, source{standing: rank, common: side.parent})
	}
}

func (s *search) addSourcesBelow(cohort, except *node, from source) {
	for _, child := range cohort.cohorts {
		if child != except && child.overQuota(s.short) {
			s.addSourcesBelow(child, nil, from)
		}
	}
	for _, from.queue = range cohort.queues {
		if &from.node != except && from.overQuota(s.short) {
			s.addSource(from, s.preemptor.class.queue.reclaim)
		}
	}
}

func (s *search) addSource(from source, rule victimRule) {
	if from.scan.start(from.queue, rule, s.preemptor, anyPriority, s.short); from.scan.first != nil {
		s.sources = append(s.sources, from)
	}
}

func (s *search) attempt(withinQuota bool) bool {
	q := s.preemptor.class.queue
	toBorrowBelow := min(s.preemptor.class.priority, q.borrowBelow)
	s.withinQuota = withinQuota
	for _, from := range s.sources {
		rule, ceiling := q.reclaim, int64(anyPriority)
		switch {
		case from.standing == ownQueue:
			rule = q.within
		case from.standing == trespassing || withinQuota:
		case q.evictsToBorrow:
			ceiling = toBorrowBelow
		default:
			rule = nobody
		}
		from.scan.start(from.queue, rule, s.preemptor, ceiling, s.short)
	}
	for from := s.nextSource(); from != nil; from = s.nextSource() {
		if !from.stillOver(s.short) {
			from.scan.first = nil
			continue
		}
		w, why := from.scan.pop(s.short), reclamation
		if from.standing == ownQueue {
			why = inQueue
		} else if from.standing == borrowing && q.evictsToBorrow && w.class.priority < toBorrowBelow {
			why = reclamationToBorrow
		}
		if s.take(w, why); s.enough(1) {
			return true
		}
	}
	s.giveUp()
	return false
}

func (s *search) nextSource() (best *source) {
	for i := range s.sources {
		if from := &s.sources[i]; from.scan.first != nil && (best == nil || sooner(from.scan.first.key, from.standing, best.scan.first.key, best.standing)) {
			best = from
		}
	}
	return best
}

// sooner orders the candidates of different queues.
func sooner(a key, aStanding standing, b key, bStanding standing) bool {
	if a.evicted() == b.evicted() && aStanding != bStanding {
		return aStanding < bStanding
	}
	return a.before(b)
}

func (from *source) stillOver(short []account) bool {
	for n := &from.node; from.standing != ownQueue && n != from.common; n = n.parent {
		if !n.overQuota(short) {
			return false
		}
	}
	return true
}
