package scaling_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/units"
)

const (
	second = units.Second
	minute = units.Minute
)

type move struct {
	at       units.Time
	replicas int
}

// play gives a scaler a metric that steps at whole minutes, with replicas that are ready at once.
// It calls the scaler only when it must or, if eager, every second.
func play(policy scaling.Policy, replicas int, eager bool, byMinute ...float64) (moves []move) {
	scaler, reading, next := policy.New(), scaling.Reading{}, units.Time(0)
	for now := units.Time(0); now < units.Time(len(byMinute))*minute; now += second {
		for was := reading; ; was = reading {
			value := byMinute[now/minute]
			reading = scaling.Reading{Values: [scaling.Metrics]float64{value, value, value, value}, Replicas: replicas, Ready: replicas}
			if !eager && reading == was && now < next {
				break
			}
			if replicas, next = scaler.Scale(now, &reading); replicas == reading.Replicas {
				break
			}
			moves = append(moves, move{now, replicas})
		}
	}
	return moves
}

func expect(t *testing.T, got []move, want ...move) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func steady(value float64, minutes int) []float64 { return slices.Repeat([]float64{value}, minutes) }

// The figures are those of the examples in Kubernetes' pages on horizontal pod autoscaling.
func TestHPAsDocumentedExamples(t *testing.T) {
	hpa := func(target float64) *scaling.HPA {
		return scaling.NewHPA(scaling.Bounds{Min: 1, Max: 100}, scaling.Target{Value: target})
	}
	t.Run("200m against 100m doubles", func(t *testing.T) { expect(t, play(hpa(100), 3, false, 3*200), move{0, 6}) })
	t.Run("50m halves, after the window", func(t *testing.T) { expect(t, play(hpa(100), 6, false, steady(6*50, 9)...), move{5 * minute, 3}) })
	t.Run("a tenth is tolerated", func(t *testing.T) { expect(t, play(hpa(100), 10, false, steady(1090, 9)...)) })
	t.Run("305% against 50% makes seven", func(t *testing.T) { expect(t, play(hpa(50), 1, false, 305), move{0, 4}, move{15 * second, 7}) })
	t.Run("80 to 10 by 4 pods or 10%", func(t *testing.T) {
		h := hpa(1)
		h.Down.Window, h.Down.Steps = 0, []scaling.Step{{Value: 4, Period: minute}, {Value: 10, Percent: true, Period: minute}}
		h.Behave()
		var counts []int
		for i, m := range play(h, 80, false, steady(10, 20)...) {
			if counts = append(counts, m.replicas); m.at != units.Time(i)*minute {
				t.Errorf("step %d is at %v", i, m.at)
			}
		}
		// By eight, by eight again, and by four from forty down.
		if want := []int{72, 64, 57, 51, 45, 40, 36, 32, 28, 24, 20, 16, 12, 10}; !slices.Equal(counts, want) {
			t.Errorf("got %v", counts)
		}
	})
	t.Run("the least of 10% and 5 pods", func(t *testing.T) {
		h := hpa(1)
		h.Down = scaling.Rules{Cautious: true, Steps: []scaling.Step{{Value: 10, Percent: true, Period: minute}, {Value: 5, Period: minute}}}
		h.Behave()
		expect(t, play(h, 52, false, 1, 1), move{0, 47}, move{minute, 42})
	})
	t.Run("the default behavior adds 4 pods or doubles", func(t *testing.T) {
		h := hpa(1)
		h.Behave()
		expect(t, play(h, 1, false, 18), move{0, 5}, move{15 * second, 10}, move{30 * second, 18})
	})
}

func TestHPACountsReplicasThatAreNotReadyAsUnused(t *testing.T) {
	scaler := scaling.NewHPA(scaling.Bounds{Min: 1, Max: 100}, scaling.Target{Value: 10}).New()
	if replicas, _ := scaler.Scale(0, &scaling.Reading{Values: [scaling.Metrics]float64{42}, Replicas: 4, Ready: 2}); replicas != 4 {
		t.Errorf("42 over four replicas is within a tenth of the target, and yet it asks for %d", replicas)
	}
}

func TestKPA(t *testing.T) {
	kpa := scaling.NewKPA(scaling.Bounds{Max: 100}, scaling.Concurrency, 10)
	t.Run("it follows the minute's mean", func(t *testing.T) {
		expect(t, play(kpa, 5, false, 50, 80, 80), move{62 * second, 6}, move{82 * second, 7}, move{102 * second, 8})
	})
	t.Run("it panics at twice, on six seconds, and stays a minute", func(t *testing.T) {
		// The short window wants 10, 15 and 20. The last alarm is on the first of these beats, and the long window is full by then.
		expect(t, play(kpa, 5, false, 50, 200, 50, 50), move{62 * second, 10}, move{64 * second, 15}, move{66 * second, 20},
			move{124 * second, 19}, move{128 * second, 18}, move{132 * second, 17}, move{136 * second, 16}, move{140 * second, 15}, move{144 * second, 14},
			move{148 * second, 13}, move{152 * second, 12}, move{156 * second, 11}, move{160 * second, 10}, move{164 * second, 9}, move{168 * second, 8},
			move{172 * second, 7}, move{176 * second, 6}, move{180 * second, 5})
	})
	t.Run("it goes to zero after a window and the grace, and back", func(t *testing.T) {
		expect(t, play(kpa, 1, false, 5, 0, 0, 5), move{150 * second, 0}, move{182 * second, 1})
	})
	t.Run("it halves at most", func(t *testing.T) {
		expect(t, play(kpa, 40, false, 50), move{0, 20}, move{2 * second, 10}, move{4 * second, 5})
	})
}

func keda() *scaling.KEDA {
	hpa := scaling.NewHPA(scaling.Bounds{Min: 1, Max: scaling.DefaultKEDAMax}, scaling.Target{Value: 10, External: true})
	return &scaling.KEDA{HPA: hpa, ToZero: true, Poll: scaling.DefaultPoll, Cooldown: scaling.DefaultCooldown, Activation: []float64{2}}
}

// The last active poll is at 2:30. The HPA comes down to one by its own window, and the cooldown then takes that.
func TestKEDA(t *testing.T) {
	expect(t, play(keda(), 0, false, append([]float64{2, 30, 30}, steady(0, 9)...)...),
		move{minute, 1}, move{75 * second, 3}, move{465 * second, 1}, move{8 * minute, 0})
}

func TestSkippedBeatsChangeNothing(t *testing.T) {
	slow := scaling.NewHPA(scaling.Bounds{Min: 2, Max: 30}, scaling.Target{Value: 10})
	slow.Up.Window, slow.Up.Steps, slow.Down.Steps = minute, []scaling.Step{{Value: 3, Period: 100 * second}}, []scaling.Step{{Value: 20, Percent: true, Period: 50 * second}}
	delayed := scaling.NewKPA(scaling.Bounds{Max: 25}, scaling.Rate, 10)
	delayed.DownDelay, delayed.Window, delayed.Activation = 3*minute, 100*second, 2
	for seed := range uint64(150) {
		rng, values := rand.New(rand.NewPCG(seed, 0)), []float64(nil)
		for range 12 {
			values = append(values, steady(rng.ExpFloat64()*60*float64(rng.IntN(3)), 1+rng.IntN(3)*rng.IntN(5))...)
		}
		for _, policy := range []scaling.Policy{
			scaling.NewHPA(scaling.Bounds{Min: 1, Max: 20}, scaling.Target{Value: 10}), slow, keda(), delayed, scaling.NewKPA(scaling.Bounds{Max: 50}, scaling.Concurrency, 7),
		} {
			if lazy, eager := play(policy, 3, false, values...), play(policy, 3, true, values...); !slices.Equal(lazy, eager) {
				t.Fatalf("seed %d, %T:\n%v\n%v", seed, policy, lazy, eager)
			}
		}
	}
}

func TestKEDAWakesForRequestsThoughNoReplicaIsBusy(t *testing.T) {
	k := scaling.KEDA{HPA: &scaling.HPA{Bounds: scaling.Bounds{Min: 1, Max: 9}, Targets: []scaling.Target{{Metric: scaling.Busy, Value: 0.7}}}, Activation: []float64{0}, ToZero: true, Poll: 30 * units.Second}
	if replicas, _ := k.New().Scale(units.Minute, &scaling.Reading{Values: [scaling.Metrics]float64{scaling.Rate: 2}}); replicas != 1 {
		t.Errorf("it wants %d replicas", replicas)
	}
}
