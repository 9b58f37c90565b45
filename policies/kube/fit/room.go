package fit

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim"
)

// Room is an amount of each resource, and of pods. What is free may be negative once nominees are counted.
type Room struct {
	gpus, cpu, memory, pods int64
	extended                []int64
}

// roomOf returns what a pod with the given request takes.
func roomOf(request sim.Resources) Room {
	return Room{request.WholeGPUs(), int64(request.CPU), int64(request.Memory), 1, request.Extended}
}

// Size is the least room that holds a pod, in the three resources that nearly all request.
type Size struct{ gpus, cpu, memory int64 }

// Unmeetable is a size that no room covers.
var Unmeetable = Size{math.MaxInt64, math.MaxInt64, math.MaxInt64}

// Min returns the lesser of each resource.
func (s Size) Min(other Size) Size {
	return Size{min(s.gpus, other.gpus), min(s.cpu, other.cpu), min(s.memory, other.memory)}
}

// Covers reports whether the room is at least of a size.
func (r *Room) Covers(size Size) bool {
	return r.gpus >= size.gpus && r.cpu >= size.cpu && r.memory >= size.memory
}

func (r *Room) set(to *Room) {
	r.gpus, r.cpu, r.memory, r.pods = to.gpus, to.cpu, to.memory, to.pods
	r.extended = append(r.extended[:0], to.extended...)
}

func (r *Room) add(other *Room, times int64) {
	r.gpus += other.gpus * times
	r.cpu += other.cpu * times
	r.memory += other.memory * times
	r.pods += other.pods * times
	for i, amount := range other.extended {
		r.extended[i] += amount * times
	}
}

// sizeOf returns the least room that holds a request. A resource that is not requested may be overdrawn.
func sizeOf(request *Room) Size {
	least := func(amount int64) int64 {
		if amount == 0 {
			return math.MinInt64
		}
		return amount
	}
	return Size{least(request.gpus), least(request.cpu), least(request.memory)}
}

// Holds reports whether a pod of a kind fits.
func (r *Room) Holds(kind *Kind) bool {
	if !r.Covers(kind.size) || r.pods < 1 {
		return false
	}
	for i, amount := range kind.request.extended {
		if amount > 0 && r.extended[i] < amount {
			return false
		}
	}
	return true
}

// Copies returns how many pods of a kind fit.
func (r *Room) Copies(kind *Kind) int {
	if !r.Holds(kind) {
		return 0
	}
	request, copies := &kind.request, r.pods
	limit := func(free, each int64) {
		if each > 0 && free < 2*each {
			copies = 1
		} else if each > 0 && copies > 1 {
			copies = min(copies, free/each)
		}
	}
	limit(r.gpus, request.gpus)
	limit(r.cpu, request.cpu)
	limit(r.memory, request.memory)
	for i, amount := range request.extended {
		limit(r.extended[i], amount)
	}
	return int(copies)
}

// padding is what scoring counts for a pod that requests no CPU or no memory.
type padding struct{ cpu, memory int64 }

func paddingOf(request *Room) (p padding) {
	const cpu, memory = 100, 200 * units.MiB
	if request.cpu == 0 {
		p.cpu = cpu
	}
	if request.memory == 0 {
		p.memory = int64(memory)
	}
	return p
}

func (p *padding) add(other padding, times int64) {
	p.cpu += other.cpu * times
	p.memory += other.memory * times
}
