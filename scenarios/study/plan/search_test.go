package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

// oracle judges by the depth at which each fleet fails, or untried if it never does.
type oracle struct {
	failsAt func(point) depth
	asked   map[point]depth
}

func (o *oracle) test(points []point, to depth) (verdicts []verdict, _ error) {
	for _, p := range points {
		o.asked[p] = max(o.asked[p], to)
		fails := o.failsAt(p) != untried && o.failsAt(p) <= o.asked[p]
		verdicts = append(verdicts, verdict{depth: o.asked[p], tooSmall: fails})
	}
	return verdicts, nil
}

func (o *oracle) review(p point) (verdict, error) {
	verdicts, err := o.test([]point{p}, replicated)
	return verdicts[0], err
}

func (l *lattice) weigh(p point, weights []float64) (sum float64) {
	for axis, weight := range weights {
		sum += weight * float64(l.step(p, axis))
	}
	return sum
}

func searchOf(lengths []int, families int, prices []float64, failsAt func(*lattice, point) depth) (*search, *oracle) {
	l := &lattice{lengths: lengths, grid: 1}
	for _, length := range lengths {
		l.strides, l.grid, l.fromZero = append(l.strides, l.grid), l.grid*length, append(l.fromZero, length%3 == 0)
	}
	count := l.grid * families
	l.rank, l.gpus = make([]int32, count), make([]float64, count)
	for p := range point(count) {
		l.byCost = append(l.byCost, p)
	}
	slices.SortStableFunc(l.byCost, func(a, b point) int { return cmp.Compare(l.weigh(a, prices), l.weigh(b, prices)) })
	for rank, p := range l.byCost {
		l.rank[p] = int32(rank)
	}
	o := &oracle{func(p point) depth { return failsAt(l, p) }, map[point]depth{}}
	return &search{lattice: l, judge: o, allowed: slices.Repeat([]bool{true}, count), deepest: confirmed, probes: fewestProbes, known: map[point]verdict{}}, o
}

func scan(s *search, o *oracle) point {
	if at := slices.IndexFunc(s.byCost, func(p point) bool { return s.allowed[p] && o.failsAt(p) == untried }); at >= 0 {
		return s.byCost[at]
	}
	return nowhere
}

func TestTheSearchIsExactWhereMoreNeverHurts(t *testing.T) {
	for seed := range uint64(300) {
		chance := rand.New(rand.NewPCG(seed, 0))
		var lengths []int
		var prices, worth []float64
		for range chance.IntN(4) {
			lengths, prices, worth = append(lengths, 2+chance.IntN(11)), append(prices, 1+chance.Float64()), append(worth, chance.Float64())
		}
		// Each family needs more at each depth, and some of the first pool whatever else it has.
		needs := []float64{8 * chance.Float64(), 8 * chance.Float64(), 8 * chance.Float64()}
		least, gap := chance.IntN(3), 2*chance.Float64()
		s, o := searchOf(lengths, 1+chance.IntN(3), prices, func(l *lattice, p point) depth {
			for at := screened; at <= confirmed; at++ {
				if len(lengths) > 0 && l.step(p, 0) < least || l.weigh(p, worth)+4 < needs[l.family(p)]+gap*float64(at) {
					return at
				}
			}
			return untried
		})
		for p := range s.allowed {
			s.allowed[p] = seed%3 > 0 || len(lengths) == 0 || s.step(point(p), 0) < 6
		}
		if got, err := s.run(); err != nil || got != scan(s, o) || s.contradicted {
			t.Fatalf("seed %d: got %d, %v, want %d", seed, got, err, scan(s, o))
		}
	}
}

func TestOneAxisTakesABisection(t *testing.T) {
	for need := 0; need < 1000; need += 37 {
		s, o := searchOf([]int{1000}, 1, []float64{1}, func(_ *lattice, p point) depth { return depth(rankOf(int(p) < need)) })
		if got, _ := s.run(); int(got) != need || len(o.asked) > 2*10+fewestProbes {
			t.Errorf("found %d for %d in %d fleets", got, need, len(o.asked))
		}
	}
}

func TestProbesFindAnIsland(t *testing.T) {
	s, _ := searchOf([]int{200}, 1, []float64{1}, func(_ *lattice, p point) depth { return depth(rankOf(p < 40 || p > 85 && p < 150)) })
	if got, _ := s.run(); got != 40 || !s.contradicted {
		t.Errorf("got %d", got)
	}
}

func TestEnoughProbesAreExactWhateverPasses(t *testing.T) {
	for seed := range uint64(100) {
		s, o := searchOf([]int{5, 6}, 2, []float64{1, 1.3}, func(_ *lattice, p point) depth {
			return []depth{untried, screened, screened, screened, replicated, confirmed}[rand.New(rand.NewPCG(seed, uint64(p))).IntN(6)]
		})
		s.probes = 60
		if got, _ := s.run(); got != scan(s, o) || len(s.presumed(got)) > 0 {
			t.Fatalf("seed %d: got %d, want %d", seed, got, scan(s, o))
		}
	}
}
