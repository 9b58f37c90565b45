package volcano

import "github.com/rackcast/rackcast/sim"

// Tireless is a controller that skips no cycle.
type Tireless struct{ *Controller }

func (k Tireless) Act(c sim.SchedulerControls) {
	k.changed = true
	k.unsettled++
	k.Controller.Act(c)
	k.unsettled--
	c.WakeAt(max(k.next, (c.Now()/Period+1)*Period))
}
