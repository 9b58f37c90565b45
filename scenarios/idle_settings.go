package scenarios

import (
	"fmt"
	"slices"

	"github.com/rackcast/rackcast/sim"
)

// remarkOnIdleSettings names the settings of the fleet and the placement that do nothing without another.
// They are not errors, since a study may vary that other.
func (l *loader) remarkOnIdleSettings(s *Scenario, pools []pool) {
	cut := map[string]bool{}
	for i := range pools {
		cut[pools[i].path] = cut[pools[i].path] || pools[i].split.isCut()
	}
	for i := range l.file.Fleet {
		entry, path := &l.file.Fleet[i], fmt.Sprint("fleet.", i)
		if entry.MIGStrategy != "" && !cut[path] {
			l.remarkf("%s.mig_strategy has no effect: no mig cuts its GPUs into instances.", path)
		}
		if shared := entry.Sharing; shared != nil && shared.Rename && shared.TimeSlicing == nil && shared.MPS == nil {
			l.remarkf("%s.sharing.rename has no effect without time_slicing or mps.", path)
		}
	}
	hasDomains := func(pool sim.Pool) bool { return len(pool.Domains) > 0 }
	if l.file.Policy.Placement == "topology" && !s.Policy.OnKubernetes() && !slices.ContainsFunc(s.Fleet.Pools, hasDomains) {
		l.remarkf("The placement topology knows of no racks, since no pool has domains: it only keeps a gang on few nodes of one pool.")
	}
}
