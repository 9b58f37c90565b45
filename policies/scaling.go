package policies

import (
	"slices"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Scaling is an autoscaler's settings. One that is not given takes the autoscaler's default.
type Scaling struct {
	// Expander chooses the pool to grow: LeastWaste or InOrder.
	Expander      string      `yaml:"expander"`
	Unneeded      *units.Time `yaml:"unneeded"`
	DelayAfterAdd *units.Time `yaml:"delay_after_add"`
	// Threshold is the share of a node that must be in use for it to stay, whatever else has room.
	Threshold *float64 `yaml:"threshold"`

	// OnKubernetes is whether the scheduler creates pods before it has nodes for them.
	OnKubernetes bool `yaml:"-"`
}

// The expanders.
const (
	LeastWaste = "least-waste"
	InOrder    = "priority"
)

func (s *Scaling) check(problems *problem.List) {
	if known := []string{LeastWaste, InOrder}; s.Expander != "" && !slices.Contains(known, s.Expander) {
		problems.Addf("scaling.expander", "%s", problem.Unknown("expander", s.Expander, known))
	}
	problem.Between(problems, "scaling.threshold", s.Threshold, 0, 1)
}
