package plan

import (
	"maps"
	"slices"
)

// depth is how hard a fleet has been tested.
type depth uint8

const (
	untried    depth = iota
	screened         // On replicate 0.
	replicated       // On all the study's replicates.
	confirmed        // On as many fresh ones.
)

// verdict is what is known of a fleet. One that fails is too small, too large or both.
type verdict struct {
	depth depth
	// tooLarge means that it misses a requirement which more nodes would miss by more, such as one on goodput.
	tooSmall, tooLarge bool
}

func (v verdict) failed() bool { return v.tooSmall || v.tooLarge }

func (v verdict) passes(at depth) bool { return !v.failed() && v.depth >= at }

// judge runs fleets.
type judge interface {
	// test takes each fleet to a depth, but no further than its first clear failure.
	test(points []point, to depth) ([]verdict, error)
	// review runs all the replicates of a fleet that has failed, which may acquit it.
	review(point) (verdict, error)
}

// search looks for the cheapest fleet that passes. It presumes that a fleet within one too small fails as well,
// drops that presumption wherever a pass contradicts it, and tests it below its winner.
type search struct {
	*lattice
	judge
	allowed []bool
	deepest depth
	probes  int
	// floor is the workload's mean demand in GPUs. Smaller fleets are presumed too small, and are slow to simulate.
	floor float64

	known map[point]verdict
	// contradicted says that a fleet presumed to fail has passed.
	contradicted bool
	rounds       int
	// The scratch space of choose, by point.
	fromSmall, fromLarge, openWithin []float32
}

// run returns the winner, or nowhere.
func (s *search) run() (point, error) {
	for at := screened; at <= s.deepest; at++ {
		if err := s.climb(at); err != nil {
			return nowhere, err
		}
		if err := s.narrow(at); err != nil {
			return nowhere, err
		}
	}
	for probes := s.probes; ; probes *= 2 {
		winner := s.best(s.deepest)
		if err := s.challenge(winner, probes); err != nil || s.best(s.deepest) == winner {
			return winner, err
		}
		s.contradicted = true
		if err := s.narrow(s.deepest); err != nil {
			return nowhere, err
		}
	}
}

func (s *search) try(at depth, points ...point) error {
	verdicts, err := s.test(points, at)
	for i, v := range verdicts {
		s.known[points[i]] = v
	}
	return err
}

// best returns the cheapest fleet within the limits that is known to pass at a depth.
func (s *search) best(at depth) point {
	best := nowhere
	for p, v := range s.known {
		if v.passes(at) && s.allowed[p] && s.cheaper(p, best) {
			best = p
		}
	}
	return best
}

func (s *search) cheaper(p, than point) bool { return than == nowhere || s.rank[p] < s.rank[than] }

// climb takes the winner of the depth before to this one. If it fails there, the answer is likely near,
// so climb goes up in steps that double until a fleet passes.
func (s *search) climb(at depth) error {
	p := s.best(at - 1)
	for steps := 1; p != nowhere; steps *= 2 {
		if err := s.try(at, p); err != nil {
			return err
		}
		if v := s.known[p]; !v.failed() || v.tooLarge || !s.allowed[p] || p == s.top(s.family(p)) {
			break
		}
		for axis := range s.lengths {
			p = s.moved(p, axis, steps)
		}
	}
	return nil
}

// narrow tests fleets until each that is cheaper than the best has failed, or is presumed to.
func (s *search) narrow(at depth) error {
	for {
		// A round's width must not follow the number of workers. At greater depths a fleet's replicates fill the cores.
		const roundsToWiden, widest = 8, 8
		width := 1 + min(s.rounds/roundsToWiden, widest-1)
		if at == screened {
			width += width % 2
		}
		var round []point
		for len(round) < width {
			next := s.choose(at, round)
			if next == nowhere {
				break
			}
			round = append(round, next)
		}
		if len(round) == 0 {
			return nil
		}
		s.rounds++
		if err := s.try(at, round...); err != nil {
			return err
		}
	}
}

// choose returns the fleet whose test is expected to settle the most open ones, if those pending turn out too small.
// A failure settles the fleets within it, and a pass those that cost more. Its chance of failing goes by how near it is
// to a fleet known to be too small, and to one large enough. On one axis, this is bisection.
func (s *search) choose(at depth, pending []point) point {
	s.measure(at, pending)
	best := s.best(at)
	undecided := func(p point) bool { return s.fromSmall[p] > 0 && s.fromLarge[p] > 0 }
	clear(s.openWithin)
	for p := range point(len(s.byCost)) {
		if s.allowed[p] && undecided(p) && s.cheaper(p, best) {
			s.openWithin[p] = 1
		}
	}
	for p, v := range s.known { // A failure that is not trusted to speak for others still stands itself.
		if v.failed() {
			s.openWithin[p], s.fromSmall[p] = 0, 0
		}
	}
	var dearer float32
	for _, open := range s.openWithin {
		dearer += open
	}
	s.accumulate(s.openWithin)

	chosen, most := nowhere, float32(0)
	for _, p := range s.byCost {
		if !undecided(p) {
			continue
		}
		failing := s.fromLarge[p] / (s.fromSmall[p] + s.fromLarge[p])
		settled := float32(failing * s.openWithin[p])
		if s.allowed[p] && s.cheaper(p, best) {
			settled += float32((1 - failing) * dearer)
			dearer--
		}
		if settled > most {
			chosen, most = p, settled
		}
	}
	return chosen
}

// measure finds each fleet's distance from one that is too small, and from one that is large enough.
func (s *search) measure(at depth, pending []point) {
	const far = 1e9
	if s.fromSmall == nil {
		s.fromSmall, s.fromLarge, s.openWithin = make([]float32, len(s.byCost)), make([]float32, len(s.byCost)), make([]float32, len(s.byCost))
	}
	floor := s.trustedFloor()
	for p := range s.fromSmall {
		if s.fromSmall[p], s.fromLarge[p] = far, far; s.gpus[p] < floor {
			s.fromSmall[p] = 0
		}
	}
	for bottom := 0; bottom < len(s.byCost); bottom += s.grid {
		s.fromSmall[bottom], s.fromLarge[bottom+s.grid-1] = min(s.fromSmall[bottom], aShade), aShade
	}
	passing := s.passing()
	for p, v := range s.known {
		if v.tooSmall && !slices.ContainsFunc(passing, func(pass point) bool { return s.within(pass, p) }) {
			s.fromSmall[p] = 0
		}
		if v.passes(at) || v.tooLarge && !slices.ContainsFunc(passing, func(pass point) bool { return s.within(p, pass) }) {
			s.fromLarge[p] = 0
		}
	}
	for _, p := range pending {
		s.fromSmall[p] = 0
	}
	s.spread(s.fromSmall, true)
	s.spread(s.fromLarge, false)
}

// passing returns, in no order, the fleets that have been tried and have not failed.
func (s *search) passing() []point {
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.known)), func(p point) bool { return s.known[p].failed() })
}

func (s *search) trustedFloor() float64 {
	if slices.ContainsFunc(s.passing(), func(p point) bool { return s.gpus[p] < s.floor }) {
		return 0
	}
	return s.floor
}

// presumed returns the fleets within the limits that are cheaper than a winner and not known to fail, the dearest first.
func (s *search) presumed(winner point) (points []point) {
	for _, p := range slices.Backward(s.byCost) {
		if s.allowed[p] && s.cheaper(p, winner) && !s.known[p].failed() {
			points = append(points, p)
		}
	}
	return points
}

// challenge tests a winner's neighbours, and so many of the fleets presumed to fail: most of them near its cost, and some far below.
func (s *search) challenge(winner point, probes int) error {
	var chosen []point
	if winner != nowhere {
		chosen = s.below(winner)
	}
	presumed := s.presumed(winner)
	if floor := s.trustedFloor(); len(presumed) > probes {
		above := slices.DeleteFunc(slices.Clone(presumed), func(p point) bool { return s.gpus[p] < floor })
		if presumed = presumed[:1]; len(above) > 0 {
			presumed = above
		}
	}
	probes = min(probes, len(presumed))
	for i := range probes {
		chosen = append(chosen, presumed[i+(len(presumed)-probes)*i*i/(probes*probes)])
	}
	slices.Sort(chosen)
	if err := s.try(s.deepest, slices.Compact(chosen)...); err != nil || s.best(s.deepest) != winner {
		return err
	}
	runnerUp := s.runnerUp(winner)
	if runnerUp == nowhere {
		return nil
	}
	v, err := s.review(runnerUp)
	if s.known[runnerUp] = v; err != nil {
		return err
	}
	return s.try(s.deepest, runnerUp)
}

// runnerUp returns the dearest of a winner's smaller neighbours or, if it has none, of all the cheaper fleets that failed.
func (s *search) runnerUp(winner point) point {
	if winner == nowhere {
		return nowhere
	}
	if below := s.below(winner); len(below) > 0 {
		return below[0]
	}
	for _, p := range slices.Backward(s.byCost[:s.rank[winner]]) {
		if s.allowed[p] && s.known[p].failed() {
			return p
		}
	}
	return nowhere
}
