package units_test

import (
	"testing"

	"github.com/rackcast/rackcast/models/units"
)

func TestBandwidthTellsBitsFromBytes(t *testing.T) {
	for text, want := range map[string]units.Bandwidth{
		"400Gb/s": 50e9, "400 Gbps": 50e9, "3.2Tbit/s": 400e9, "2.5GB/s": 2.5e9, "1GiB/s": 1 << 30, "100MB/s": 1e8, "400": 0, "400G": 0, "4gb/s": 0, "-1GB/s": 0,
	} {
		var got units.Bandwidth
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
