package traits

import (
	"fmt"

	"github.com/rackcast/rackcast/models/units"
)

// Checkpoint is how a job saves its work.
type Checkpoint struct {
	Interval *Interval   `yaml:"interval"`
	Write    *units.Time `yaml:"write"`
	Restore  *units.Time `yaml:"restore"`
	// Size over Bandwidth stands in for either time.
	Size      *units.Bytes     `yaml:"size"`
	Bandwidth *units.Bandwidth `yaml:"bandwidth"`
	// Stall is the part of a write for which the job stops, if it writes in the background.
	Stall        *units.Time `yaml:"stall"`
	OnStop       *bool       `yaml:"on_sigterm"`
	MostRestarts *int        `yaml:"max_restarts"`
}

// Interval is one of a time, optimal and never.
type Interval struct {
	Every          units.Time
	Optimal, Never bool
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *Interval) UnmarshalText(text []byte) error {
	*i = Interval{Optimal: string(text) == "optimal", Never: string(text) == "never"}
	if !i.Optimal && !i.Never && i.Every.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a time such as 30m, optimal or never", text)
	}
	return nil
}
