package karpenter

import (
	"math/bits"

	"github.com/rackcast/rackcast/models/units"
)

// A pod that is still pending, and a node that is still tainted, trigger a batch again every ten seconds.
// They are counted by their place in that cycle, so that a backlog costs no more than one pod.
const (
	phases = 64
	tick   = 10 * units.Second / phases
)

// phase is one more than a place in the cycle, or zero for none.
type phase uint8

// window gathers triggers into a batch.
type window struct {
	progress
	counts   [phases]int32
	occupied uint64
	// due, unless zero, is when the next batch comes.
	due units.Time
}

type progress struct {
	open                 bool
	opened, last, played units.Time
}

func (p *progress) trigger(at units.Time) {
	if p.last = at; !p.open {
		p.open, p.opened = true, at
	}
}

func (p *progress) closes() units.Time {
	if !p.open {
		return units.Forever
	}
	return min(p.last+BatchIdle, p.opened+BatchMax)
}

// playTo plays the repeated triggers before a time, or until the window closes.
func (p *progress) playTo(end units.Time, occupied uint64) {
	for occupied != 0 {
		from := (p.played + tick - 1) / tick
		next := (from + units.Time(bits.TrailingZeros64(bits.RotateLeft64(occupied, -int(from%phases))))) * tick
		if next >= min(end, p.closes()) {
			break
		}
		p.trigger(next)
		p.played = next + 1
	}
	p.played = max(p.played, end)
}

func (w *window) advance(now units.Time) { w.playTo(now, w.occupied) }

// hold triggers now, and again until release.
func (w *window) hold(p *phase, now units.Time) {
	if *p != 0 {
		return
	}
	place := now / tick % phases
	w.trigger(now)
	w.counts[place]++
	*p, w.occupied, w.due = phase(place+1), w.occupied|1<<place, 0
}

func (w *window) release(p *phase) {
	if *p == 0 {
		return
	}
	if w.counts[*p-1]--; w.counts[*p-1] == 0 {
		w.occupied, w.due = w.occupied&^(1<<(*p-1)), 0
	}
	*p = 0
}

// next returns when the next batch comes if nothing changes, or units.Forever.
func (w *window) next() units.Time {
	if w.due == 0 {
		ahead := w.progress
		ahead.playTo(units.Forever, w.occupied)
		w.due = ahead.closes()
	}
	return w.due
}

// restart ends the present window, and passes over the triggers before a time.
func (w *window) restart(now units.Time) { w.progress, w.due = progress{played: now}, 0 }
