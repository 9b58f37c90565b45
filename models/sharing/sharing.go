// Package sharing says how fast a job runs on a part of a GPU, or beside others on one.
// It leaves out contention for the host, and neighbours' faults.
package sharing

import (
	"math"

	"github.com/rackcast/rackcast/models/units"
)

// Method is how pods share one GPU or MIG instance. Its values are those of NVIDIA's label sharing-strategy.
type Method string

// The methods.
const (
	None        Method = ""
	TimeSlicing Method = "time-slicing"
	MPS         Method = "mps"
)

// MostMPSReplicas returns how many clients NVIDIA's device plugin allows on a family of GPU.
func MostMPSReplicas(family string) int {
	if family == "V100" {
		return 16
	}
	return 48
}

// Source is the measurement to which the defaults are fitted.
const Source = "YOLOS-small inference on an A100 80GB (nebuly-ai/nos, demos/gpu-sharing-comparison)"

// The defaults for Job.SliceSpeed, and for the fields of Costs.
const (
	SliceSpeed = 0.257
	Switching  = 0.11
	Contention = 0.44
)

// Costs are what neighbours do to each other.
type Costs struct {
	// Switching is the time that time-slicing adds to each turn, as a share of it.
	Switching float64
	// Contention is the time that each busy neighbour adds under MPS, as a share of the time alone.
	Contention float64
}

// Job is what one of a job's processes wants of a GPU.
type Job struct {
	// Recorded is the share of a GPU on which it runs at speed 1.
	Recorded units.Milli
	// Busy is the share of its time in which it has work on the GPU.
	Busy float64
	// SliceSpeed is the speed of that work on a seventh of a GPU, against a whole one.
	SliceSpeed float64
}

// seventh is a share in thousandths, as the smallest instance has it.
const seventh = 0.142

// Speed returns a job's speed on a share of a GPU's compute, beside neighbours whose Busy sum to load.
func (c Costs) Speed(job Job, method Method, compute units.Milli, load float64) float64 {
	stretch := 1.0
	if compute < job.Recorded {
		stretch = math.Pow(job.Recorded.Float()/compute.Float(), math.Log(job.SliceSpeed)/math.Log(seventh))
	}
	switch method {
	case TimeSlicing:
		stretch *= (1 + load) * (1 + c.Switching*min(load, 1))
	case MPS:
		stretch = max(stretch, 1+c.Contention*load)
	}
	return 1 / (1 + job.Busy*(stretch-1))
}
