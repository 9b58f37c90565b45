package sim

import "github.com/rackcast/rackcast/models/units"

// blame decides how much of a reach's waiting to put down to order and fragmentation, and how much to capacity.
//
// A thousand jobs that would each fit the same few free GPUs are not all kept waiting by their turn. Yet GPUs
// left unused for days do build such a queue. So those two reasons get the share of the backlog that a scheduler
// which never left a wanted GPU free would not have: the jobs that it would start now, and the work that it would have done.
// The last part stays theirs when the fleet fills up again, for the groups that they held back.
//
// Amounts are in the reach's measure of size, and work is size times microseconds.
type blame struct {
	// asking is the size of the waiting jobs by unstated reason, and work all that they have to do.
	asking [Reasons]units.Milli
	work   float64
	// forgone is the work that free GPUs could have done for the jobs held back, up to all that is waiting.
	forgone float64
	emptied units.Time // When no job was last waiting.

	// From since on, each reason's watch runs at its pace, which rises by slope each microsecond up to 1.
	// Capacity's measures the part of a wait for capacity that is not capacity's.
	// Waste is what is free and wanted, and heldWork the work that was waiting when they were set.
	since                  units.Time
	pace                   [Reasons]float64
	slope, waste, heldWork float64
	watches                [Reasons]units.Time
}

var pacedReasons = [...]Reason{Capacity, Fragmentation, QueueOrder}

func (b *blame) wind(now units.Time) {
	span := float64(now - b.since)
	if span == 0 {
		return
	}
	for _, reason := range pacedReasons {
		pace, rising := b.pace[reason], span
		if pace+b.slope*span > 1 {
			rising = (1 - pace) / b.slope
		}
		b.watches[reason] += units.Time((pace+b.slope*rising/2)*rising + (span - rising))
		b.pace[reason] = min(1, pace+b.slope*span)
	}
	b.forgone = min(b.forgone+b.waste*span, b.heldWork)
	b.since = now
}

// setPace takes what is free once an instant is over.
func (b *blame) setPace(free units.Milli, now units.Time) {
	b.wind(now)
	b.waste, b.heldWork = float64(min(free, b.asking[Fragmentation]+b.asking[QueueOrder])), max(0, b.work)
	b.forgone = min(b.forgone, b.heldWork)
	avoidable := 1.0
	if b.slope = 0; b.work > 0 {
		avoidable, b.slope = b.forgone/b.work, b.waste/b.work
	}
	b.pace[Capacity] = avoidable
	for _, reason := range pacedReasons[1:] {
		if b.pace[reason] = 1; b.asking[reason] > free {
			b.pace[reason] = min(1, avoidable+float64(free)/float64(b.asking[reason]))
		}
	}
}

// resume follows a spell with no job waiting. One that lasted less than an instant settles no debt.
func (b *blame) resume(now units.Time) {
	if b.wind(now); b.emptied < now {
		b.forgone = 0
	}
	b.work = 0
}
