package kubetest

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/simtest"
)

// Agree plays the scenarios of so many seeds on both of a system's engines, and fails unless they decide alike in each.
func Agree(t *testing.T, system policies.System[sim.Scheduler], scenarios int, draw func(seed uint64) *Scenario) {
	EachSeed(t, scenarios, func(t *testing.T, seed uint64) map[string]int {
		modelled := draw(seed)
		decisions := modelled.Play(t, system, policies.Fast)
		if difference := simtest.Difference(decisions, draw(seed).Play(t, system, policies.Upstream)); difference != "" {
			t.Error(difference)
		}
		fired := modelled.Scheduler.(policies.RuleCounter).Rules()
		for _, decision := range decisions {
			fired["command "+decision.Command.String()]++
		}
		return fired
	})
}

// EachSeed runs a subtest for each of so many seeds, named by its seed, and fails unless every rule
// that they count has fired in some. RACKCAST_SCENARIOS sets another number.
func EachSeed(t *testing.T, scenarios int, play func(t *testing.T, seed uint64) (fired map[string]int)) {
	scenarios, err := strconv.Atoi(cmp.Or(os.Getenv("RACKCAST_SCENARIOS"), strconv.Itoa(scenarios)))
	if err != nil {
		t.Fatalf("RACKCAST_SCENARIOS: %v", err)
	}
	var lock sync.Mutex
	fired, played := map[string]int{}, 0
	for seed := range uint64(scenarios) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			counts := play(t, seed)
			lock.Lock()
			defer lock.Unlock()
			played++
			for rule, count := range counts {
				fired[rule] += count
			}
		})
	}
	t.Cleanup(func() {
		for _, rule := range slices.Sorted(maps.Keys(fired)) {
			if t.Logf("%9d %s", fired[rule], rule); fired[rule] == 0 && played == scenarios {
				t.Errorf("the rule %q never fired in %d scenarios", rule, scenarios)
			}
		}
	})
}
