package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bandwidth is in bytes a second, in one direction.
type Bandwidth float64

// The usual units of bandwidth.
const (
	GBs   Bandwidth = 1e9
	Gbits           = GBs / 8
)

var bandwidthText = regexp.MustCompile(`^([0-9.]+ ?[kKMGT]?i?)(B/s|b/s|bit/s|bps)$`)

// UnmarshalText needs a unit, in which B is a byte and b a bit.
func (b *Bandwidth) UnmarshalText(text []byte) error {
	if parts := bandwidthText.FindStringSubmatch(strings.TrimSpace(string(text))); parts != nil {
		if amount, err := humanize.ParseBytes(parts[1] + "B"); err == nil {
			if *b = Bandwidth(amount); parts[2] != "B/s" {
				*b /= 8
			}
			return nil
		}
	}
	return fmt.Errorf("%q is not a bandwidth such as 400Gb/s (bits) or 2.5GB/s (bytes)", text)
}

func (b Bandwidth) String() string { return strconv.FormatFloat(float64(b/GBs), 'g', 4, 64) + " GB/s" }

// For returns how long so many bytes take.
func (b Bandwidth) For(size Bytes) Time { return FromSeconds(float64(size) / float64(b)) }
