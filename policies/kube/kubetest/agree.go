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

// Agree plays the scenarios of so many seeds on both of a system's engines, and fails unless they decide alike in each
// and every rule that the fast engine counts has fired. RACKCAST_SCENARIOS sets another number, and a subtest's name is its seed.
func Agree(t *testing.T, system policies.System[sim.Scheduler], scenarios int, draw func(seed uint64) *Scenario) {
	scenarios, err := strconv.Atoi(cmp.Or(os.Getenv("RACKCAST_SCENARIOS"), strconv.Itoa(scenarios)))
	if err != nil {
		t.Fatalf("RACKCAST_SCENARIOS: %v", err)
	}
	var lock sync.Mutex
	fired, played := map[string]int{}, 0
	for seed := range uint64(scenarios) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			modelled := draw(seed)
			decisions := modelled.Play(t, system, policies.Fast)
			if difference := simtest.Difference(decisions, draw(seed).Play(t, system, policies.Upstream)); difference != "" {
				t.Error(difference)
			}
			lock.Lock()
			defer lock.Unlock()
			played++
			for rule, count := range modelled.Scheduler.(policies.RuleCounter).Rules() {
				fired[rule] += count
			}
			for _, decision := range decisions {
				fired["command "+decision.Command.String()]++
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
