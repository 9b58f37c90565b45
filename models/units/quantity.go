package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Milli counts thousandths of a GPU or of a CPU core.
type Milli int64

// Whole is one GPU or one core.
const Whole Milli = 1000

// Bytes is an amount of memory.
type Bytes int64

// Amounts of memory.
const (
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
	TiB Bytes = 1 << 40
)

// USD is an amount of money in US dollars.
type USD float64

// The limits keep sums over a fleet or a backlog inside 64 bits.
const (
	maxWhole = 1e8
	maxBytes = 1 << 56
)

// ParseMilli reads a Kubernetes quantity such as "8", "0.5" or "500m", rounding up to a thousandth.
func ParseMilli(text string) (Milli, error) {
	quantity, err := parseQuantity(text, maxWhole, "8, 0.5 or 500m")
	return Milli(quantity.MilliValue()), err
}

// ParseBytes reads a Kubernetes quantity such as "64Gi" or "2T". A bare number is in bytes.
func ParseBytes(text string) (Bytes, error) {
	quantity, err := parseQuantity(text, maxBytes, "64Gi, 512Mi or 2T")
	if err == nil && text[len(text)-1] == 'm' {
		return 0, fmt.Errorf("%s is in thousandths of a byte; write Mi for mebibytes", text)
	}
	return Bytes(quantity.Value()), err
}

var longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

func parseQuantity(text string, limit float64, examples string) (resource.Quantity, error) {
	// Kubernetes expands an exponent digit by digit, so only a modest number may reach it.
	var quantity resource.Quantity
	size, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) && !longExponent.MatchString(text) || math.Abs(size) >= 1e-9 && math.Abs(size) <= limit {
		quantity, err = resource.ParseQuantity(text)
		size = quantity.AsApproximateFloat64()
	}
	switch {
	case size < 0:
		return quantity, fmt.Errorf("%s is negative; an amount is zero or more", text)
	case size > limit:
		return resource.Quantity{}, fmt.Errorf("%s is over the limit of %.0f", text, limit)
	case err != nil || !strings.ContainsAny(text, "0123456789"): // Kubernetes reads a bare unit as zero.
		return quantity, fmt.Errorf("%q is not a quantity such as %s", text, examples)
	}
	return quantity, nil
}

// Float returns m in whole GPUs or cores.
func (m Milli) Float() float64 { return float64(m) / float64(Whole) }

// String writes m as a decimal number of GPUs or cores.
func (m Milli) String() string { return strconv.FormatFloat(m.Float(), 'f', -1, 64) }

// UnmarshalText reads a quantity as ParseMilli does.
func (m *Milli) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMilli(string(text))
	return err
}

// String writes b exactly, as a Kubernetes quantity.
func (b Bytes) String() string { return resource.NewQuantity(int64(b), resource.BinarySI).String() }

// UnmarshalText reads a quantity as ParseBytes does.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBytes(string(text))
	return err
}
