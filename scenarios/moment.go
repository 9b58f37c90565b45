package scenarios

import (
	"fmt"
	"time"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/traces"
)

// moment is a time after the first submission, or a date, which becomes one when the workload has been read.
type moment struct {
	at   units.Time
	date string
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *moment) UnmarshalText(text []byte) (err error) {
	*m = moment{}
	if m.at, err = units.ParseSpan(string(text)); err != nil {
		if _, dated, notDate := traces.ParseInstant(string(text), time.UTC); dated && notDate == nil {
			m.date, err = string(text), nil
		}
	}
	return err
}

// settleDates sets the dates of deliveries and of scripted events on the workload's clock.
func (l *loader) settleDates(s *Scenario, pools []pool, zone *time.Location) {
	origin, dated := s.Jobs.Origin()
	settle := func(path string, m *moment) {
		var err error
		if m.date == "" || l.Failed(path) {
			return
		} else if !dated {
			l.Addf(path, "is a date, and no trace of the workload has dates; write a time after the first submission, such as 3d")
		} else if m.at, err = (clock{zero: origin.In(zone), dated: true}).read(m.date); err != nil {
			l.Addf(path, "%v", err)
		}
	}
	for i := range pools {
		settle(pools[i].path+".delivered", &pools[i].entry.Delivered)
	}
	for i := range l.file.Models.Faults.Events {
		settle(fmt.Sprint("models.faults.events.", i, ".at"), &l.file.Models.Faults.Events[i].At)
	}
}
