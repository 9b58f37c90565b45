// Package traits describes how jobs behave on hardware, which a trace does not record.
package traits

import (
	"maps"
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Traits are what a scenario's classes say of their jobs. Each model has its own default for one that is not given.
type Traits struct {
	// Speed is by GPU type, on any one scale.
	Speed map[string]float64 `yaml:"speed"`
	// ComputeBound is the share of a step that goes with the GPU's clock and arithmetic, and not with its memory.
	ComputeBound *float64 `yaml:"compute_bound"`
	// Communication is the share of a step spent waiting for all-reduce, at the reference placement.
	Communication *float64 `yaml:"communication"`
	// Message is the size of one all-reduce.
	Message *units.Bytes `yaml:"message"`
	// Load is the share of the way from idle power to the TDP that a working GPU goes.
	Load    *float64 `yaml:"load"`
	Image   *Object  `yaml:"image"`
	Dataset *Object  `yaml:"dataset"`
	// Read is what each GPU must read to work at full speed.
	Read       *units.Bandwidth `yaml:"read"`
	Checkpoint *Checkpoint      `yaml:"checkpoint"`
	Elastic    *Elastic         `yaml:"elastic"`
	// GPUMemory is what it needs on each GPU or slice.
	GPUMemory *units.Bytes `yaml:"gpu_memory"`
	// MinShare is the least part of a GPU that a pod which asks for one GPU will take in its place.
	MinShare *units.Milli `yaml:"min_share"`
	// Busy is the share of its time in which it has work on the GPU.
	Busy *float64 `yaml:"busy"`
	// SliceSpeed is the speed of that work on a seventh of a GPU, against a whole one.
	SliceSpeed *float64 `yaml:"slice_speed"`
}

// Object is something that a node fetches and may keep. Jobs that give one name share it.
type Object struct {
	Name string      `yaml:"name"`
	Size units.Bytes `yaml:"size"`
}

// Profile is all that the models know of some jobs.
type Profile struct {
	Traits
	// RecordedOn is the GPU that their durations were measured on, if the trace says.
	RecordedOn string
}

// Check returns the traits that are out of range.
func (t *Traits) Check() (problems problem.List) {
	for _, gpu := range slices.Sorted(maps.Keys(t.Speed)) {
		problem.Between(&problems, "speed."+gpu, new(t.Speed[gpu]), 0.001, 1000)
	}
	problem.Between(&problems, "compute_bound", t.ComputeBound, 0, 1)
	problem.Between(&problems, "communication", t.Communication, 0, 0.99)
	problem.Between(&problems, "message", t.Message, 1<<10, units.TiB)
	problem.Between(&problems, "load", t.Load, 0, 1)
	problem.Between(&problems, "read", t.Read, 0, 1000*units.GBs)
	problem.Between(&problems, "gpu_memory", t.GPUMemory, units.MiB, 16*units.TiB)
	problem.Between(&problems, "min_share", t.MinShare, 1, units.Whole)
	problem.Between(&problems, "busy", t.Busy, 0, 1)
	problem.Between(&problems, "slice_speed", t.SliceSpeed, 0.1, 1)
	for _, field := range [...]struct {
		name   string
		object *Object
	}{{"image", t.Image}, {"dataset", t.Dataset}} {
		if field.object != nil {
			problem.Between(&problems, field.name+".size", &field.object.Size, units.MiB, 1<<16*units.TiB)
		}
	}
	if t.Elastic != nil {
		t.Elastic.check(&problems)
	}
	return problems
}
