package sim

import (
	"math"
	"math/bits"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// Limits on a divided node. Its places are numbered as devices are, and a device whose places overlap has a table of its states.
const (
	MaxCells            = 64
	MaxDividedGPUs      = 512
	maxOverlappingCells = 8
)

// SliceKind is a part of a device that pods ask for by number.
type SliceKind struct {
	// Resource is its index in Fleet.Extended.
	Resource int
	Share    units.Milli
}

// WholeDevice is the kind of a place that is a whole device.
const WholeDevice = none

// Place is where one slice can be. Two places on a device can be in use together unless they have a cell in common.
type Place struct {
	Device Device
	// Kind indexes Division.Kinds. Places of one kind must not overlap.
	Kind  int
	Cells uint64
	// Mates are the cells whose pods take turns on the same hardware as this one's.
	Mates uint64
}

// Division is how the devices of each of a pool's nodes are cut into slices.
//
// A pod that asks for n slices of a kind has n of its resource, and n times its share as both GPU and Sliced.
// Where places overlap, a pod may ask for only one kind.
type Division struct {
	Kinds []SliceKind
	// Places starts with each device as a whole, which has no cells if it is not to be had so.
	Places []Place
	// Packed has slices join the most mates, and not the fewest.
	Packed bool

	ofKind, ofDevice [][]Device
	// states is by device and cells in use. It is nil for a device whose places do not overlap.
	states []*[1 << maxOverlappingCells]cellState
}

type cellState struct {
	// usable is the most that slices could still take, and choice the shares of all the free places.
	usable, choice units.Milli
}

// NewDivision returns a division of devices, of which those marked can also be taken whole.
func NewDivision(whole []bool, kinds []SliceKind, places []Place) *Division {
	d := &Division{Kinds: kinds, ofKind: make([][]Device, len(kinds)), ofDevice: make([][]Device, len(whole))}
	for device, offered := range whole {
		if d.Places = append(d.Places, Place{Device: Device(device), Kind: WholeDevice}); offered {
			d.Places[device].Cells, d.ofDevice[device] = math.MaxUint64, []Device{Device(device)}
		}
	}
	for _, place := range places {
		number := Device(len(d.Places))
		d.Places = append(d.Places, place)
		d.ofKind[place.Kind], d.ofDevice[place.Device] = append(d.ofKind[place.Kind], number), append(d.ofDevice[place.Device], number)
	}
	for _, own := range d.ofDevice {
		d.states = append(d.states, d.tabulate(own))
	}
	return d
}

func (d *Division) tabulate(places []Device) *[1 << maxOverlappingCells]cellState {
	var all, overlap uint64
	for _, number := range places {
		all, overlap = all|d.Places[number].Cells, overlap|all&d.Places[number].Cells
	}
	if overlap == 0 {
		return nil
	}
	states := new([1 << maxOverlappingCells]cellState)
	for used := len(states) - 1; used >= 0; used-- {
		for _, number := range places {
			if place, state := &d.Places[number], &states[used]; place.Cells&uint64(used) == 0 {
				state.usable = max(state.usable, d.Share(number)+states[used|int(uint8(place.Cells))].usable)
				state.choice += d.Share(number)
			}
		}
	}
	return states
}

// Share returns the part of a device that a place is.
func (d *Division) Share(place Device) units.Milli {
	if kind := d.Places[place].Kind; kind != WholeDevice {
		return d.Kinds[kind].Share
	}
	return units.Whole
}

// Overlaps reports whether taking a slice can rule out others, so that counting them does not tell what fits.
func (d *Division) Overlaps() bool {
	return d != nil && slices.ContainsFunc(d.states, func(states *[1 << maxOverlappingCells]cellState) bool { return states != nil })
}

// Divide gives a pool a division, and its nodes the most of each kind that they can hold. Node.Extended must have room for those.
func (p *Pool) Divide(d *Division) {
	p.Division, p.Node.Sliced = d, 0
	for device := range d.ofDevice {
		if d.Places[device].Cells == 0 {
			p.Node.Sliced += units.Whole
		}
	}
	for i, kind := range d.Kinds {
		p.Node.Extended[kind.Resource] = int64(len(d.ofKind[i]))
	}
}

// takes reports whether an empty node holds a request, whose slices must have the shares that the pool gives them.
func (p *Pool) takes(request *Resources) bool {
	if !p.Node.covers(request) || p.Division == nil {
		return p.Node.covers(request) && request.Sliced == 0
	}
	var sliced units.Milli
	for _, kind := range p.Division.Kinds {
		sliced += kind.Share * units.Milli(request.Amount(kind.Resource))
	}
	return sliced == request.Sliced && request.Unsliced()%units.Whole == 0 && request.Unsliced() <= p.Node.Unsliced()
}

// Cells are those in use on each device of a node.
type Cells []uint64

// NewCells returns those of an empty node.
func (d *Division) NewCells() Cells { return make(Cells, len(d.ofDevice)) }

// Flip marks free places as in use, or frees those that are.
func (d *Division) Flip(used Cells, places []Device) {
	for _, number := range places {
		used[d.Places[number].Device] ^= d.Places[number].Cells
	}
}

// IsFree reports whether a place can be taken.
func (d *Division) IsFree(used Cells, place Device) bool {
	p := &d.Places[place]
	return p.Cells != 0 && used[p.Device]&p.Cells == 0
}

// Choose appends, in order, the places that a request gets by default, and reports whether there were enough.
func (d *Division) Choose(places []Device, used Cells, request *Resources) (_ []Device, enough bool) {
	start, missing := len(places), request.WholeGPUs()
	for device := Device(0); int(device) < len(used) && missing > 0; device++ {
		if d.IsFree(used, device) {
			places, missing = append(places, device), missing-1
		}
	}
	d.Flip(used, places[start:])
	for i, kind := range d.Kinds {
		for wanted := request.Amount(kind.Resource); wanted > 0 && missing == 0; wanted-- {
			if best, found := d.best(used, i); found {
				places = append(places, best)
				d.Flip(used, places[len(places)-1:])
			} else {
				missing = wanted
			}
		}
	}
	d.Flip(used, places[start:])
	slices.Sort(places[start:])
	return places, missing == 0
}

// best returns the free place of a kind with the fewest mates or, where places overlap, the one that rules out the least.
// That keeps to the devices already cut. It starts on the last, since whole devices are taken from the first.
func (d *Division) best(used Cells, kind int) (best Device, found bool) {
	var least int
	for _, number := range d.ofKind[kind] {
		place := &d.Places[number]
		own := used[place.Device]
		if own&place.Cells != 0 {
			continue
		}
		cost := bits.OnesCount64(own & place.Mates)
		if states := d.states[place.Device]; states != nil {
			cost = int(states[uint8(own)].choice-states[uint8(own|place.Cells)].choice)*MaxDividedGPUs - int(place.Device)
		} else if d.Packed {
			cost = -cost
		}
		if !found || cost < least {
			best, least, found = number, cost, true
		}
	}
	return best, found
}

// suits reports whether places, in ascending order, are free together and just what a request asks for.
func (d *Division) suits(places []Device, used Cells, request *Resources) bool {
	used = slices.Clone(used)
	counts := make([]int64, 1+len(d.Kinds))
	for i, number := range places {
		if int(number) >= len(d.Places) || !d.IsFree(used, number) || i > 0 && number <= places[i-1] {
			return false
		}
		d.Flip(used, places[i:i+1])
		counts[1+d.Places[number].Kind]++
	}
	return counts[0] == request.WholeGPUs() &&
		slices.EqualFunc(counts[1:], d.Kinds, func(count int64, kind SliceKind) bool { return count == request.Amount(kind.Resource) })
}

func (p *poolSpace) cells(number int32) Cells { return p.cellsUsed[int(number)*p.gpus:][:p.gpus] }

// divideNew makes the newest node an empty divided one.
func (p *poolSpace) divideNew() {
	number := int32(len(p.rooms) - 1)
	p.cellsUsed = append(p.cellsUsed, p.division.NewCells()...)
	p.rooms[number].gpu, p.rooms[number].whole = 0, 0
	clear(p.devices(number))
	for _, kind := range p.division.Kinds {
		p.extended(number)[kind.Resource] = 0
	}
	for device := range p.gpus {
		p.offer(number, Device(device), give)
	}
}

// changeCells is the part of change that differs on a divided node.
func (p *poolSpace) changeCells(number int32, places []Device, sign int64) {
	d := p.division
	for i, at := range places {
		place := &d.Places[at]
		if place.Kind != WholeDevice {
			p.extended(number)[d.Kinds[place.Kind].Resource] -= sign // Both change and offer count it.
		}
		p.offer(number, place.Device, take)
		d.Flip(p.cells(number), places[i:i+1])
		p.offer(number, place.Device, give)
	}
}

// offer adds a device's free places to what its node has free, or takes them out.
// What no slice could use is not free, and so the ledger has it as unavailable.
func (p *poolSpace) offer(number int32, device Device, sign int64) {
	d, r, used, extended := p.division, &p.rooms[number], p.cells(number)[device], p.extended(number)
	var usable units.Milli
	for _, at := range d.ofDevice[device] {
		switch place := &d.Places[at]; {
		case place.Cells&used != 0:
		case place.Kind == WholeDevice:
			usable += units.Whole
			r.whole += units.Whole * units.Milli(sign)
			p.devices(number)[device] += uint16(int64(units.Whole) * sign)
		default:
			usable += d.Kinds[place.Kind].Share
			extended[d.Kinds[place.Kind].Resource] += sign
		}
	}
	if states := d.states[device]; states != nil {
		usable = states[uint8(used)].usable
	}
	r.gpu += usable * units.Milli(sign)
}

// devicesOf appends the device of each place.
func (d *Division) devicesOf(devices, places []Device) []Device {
	for _, number := range places {
		devices = append(devices, d.Places[number].Device)
	}
	return devices
}
