package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDeliveriesAndEventsTakeDates(t *testing.T) {
	const trace = "submit,duration,gpus\n2025-03-04 09:00:00,1h,8\n2025-03-04 12:00:00,1h,8\n"
	const settings = "timezone: Asia/Tokyo\nfleet: [{nodes: 1, gpu: H100, delivered: %s}]\nmodels: {faults: {events: [{kind: outage, at: %s, for: 75m}]}}"
	// The first job waits an hour and a half for the node, and the second an hour for the outage's end.
	for _, times := range [][2]string{{"90m", "2h45m"}, {"2025-03-04 10:30:00", "2025-03-04T02:45:00Z"}} {
		_, s := modelled(t, fmt.Sprintf(settings, times[0], times[1]), trace)
		expectNear(t, times[0], []float64{*s.Wait.Max, *s.Wait.Mean, s.Inputs.Fleet[0].Delivered}, 0, 5400, 4500, 5400)
	}
	for want, c := range map[string][3]string{
		"delivered: is not within 100 years after the workload's first submission, at 2025-03-04 09:00:00": {"2025-03-04", "1h", trace},
		"at: is a date, and no trace of the workload has dates":                                            {"1h", "2025-03-05", "submit,duration,gpus\n0,1h,8\n"},
		"delivered: \"soon\"": {"soon", "1h", trace},
	} {
		if _, err := loadModelled(t, fmt.Sprintf(settings, c[0], c[1]), c[2]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
