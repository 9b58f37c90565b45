package study

import (
	"math"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios/study/figure"
)

// Tolerance is how much worse than its baseline a figure may get: a share of the baseline or an amount, whichever is more.
type Tolerance struct {
	figure.Figure
	Share  float64
	Amount figure.Value
	// Off leaves the figure unchecked.
	Off bool
}

// ParseTolerance reads one such as wait_s.p95=10%, wait_s.p95=5m, wait_s.p95=10%,5m or wait_s.p95=off.
func ParseTolerance(text string) (t Tolerance, err error) {
	path, allowed, _ := strings.Cut(text, "=")
	if allowed = strings.TrimSpace(allowed); allowed == "" {
		return t, problem.Newf("write a figure, = and how much worse it may get, as in wait_s.p95=10%%, wait_s.p95=5m, wait_s.p95=10%%,5m or wait_s.p95=off")
	}
	if t.Figure, err = figure.Parse(strings.TrimSpace(path)); err != nil {
		return t, err
	}
	if t.Better == figure.Neither {
		return t, problem.Newf("%s is not better for being higher or lower; give it a limit with --require", t.Path)
	}
	if t.Off = allowed == "off"; t.Off {
		return t, nil
	}
	if percent, amount, found := strings.Cut(allowed, "%"); found {
		if t.Share, err = strconv.ParseFloat(strings.TrimSpace(percent), 64); err != nil || !(t.Share >= 0) || math.IsInf(t.Share, 0) {
			return t, problem.Newf("%q is not a percentage such as 10%%; one goes before an amount, as in 10%%,5m", percent+"%")
		}
		t.Share, allowed = t.Share/100, strings.TrimLeft(amount, ", ")
	}
	if allowed != "" {
		t.Amount, err = t.Unit.Parse(allowed)
	}
	return t, err
}
