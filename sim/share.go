package sim

// Share is the greatest fraction of any resource of the fleet that a scheduler's queue holds, and that it deserves.
type Share struct{ Held, Deserved float64 }

// ShareObserver is an Observer that follows the scheduler's queues too.
type ShareObserver interface {
	// Shared reports a queue's share from now on. The scheduler numbers its queues from zero, and each starts with none.
	Shared(queue int, share Share)
}

// Share states a queue's share from now on.
func (c SchedulerControls) Share(queue int, share Share) {
	if observer, follows := c.config.Observer.(ShareObserver); follows {
		observer.Shared(queue, share)
	}
}
