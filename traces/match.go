package traces

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Match picks the jobs for which everything that it sets holds. A list holds if any of its names does.
type Match struct {
	Team     []string            `yaml:"team"`
	Queue    []string            `yaml:"queue"`
	GPUType  []string            `yaml:"gpu_type"`
	GPUs     *Range[units.Milli] `yaml:"gpus"`
	Pods     *Range[int32]       `yaml:"pods"`
	CPU      *Range[units.Milli] `yaml:"cpu"`
	Memory   *Range[units.Bytes] `yaml:"memory"`
	Duration *Range[units.Time]  `yaml:"duration"`
	// Limit never holds for a job that has none.
	Limit    *Range[units.Time] `yaml:"limit"`
	Priority *Range[int32]      `yaml:"priority"`
}

// Range is the values from Least to Most, inclusive. It is written 8, >8, >=8, <8, <=8 or 2..4.
type Range[T units.Milli | units.Bytes | units.Time | int32] struct{ Least, Most int64 }

// UnmarshalText reads a range.
func (r *Range[T]) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	first := strings.TrimLeft(written, "<>=")
	comparison := written[:len(written)-len(first)]
	first, last, isSpan := strings.Cut(first, "..")
	if !isSpan {
		last = first
	}
	least, err := r.parseBound(first)
	if err != nil {
		return fmt.Errorf("%w, in a range such as >8, <=1h or 2..4", err)
	}
	most, err := r.parseBound(last)
	ranges := map[string]Range[T]{
		"": {least, most}, "=": {least, most},
		">": {least + 1, math.MaxInt64}, ">=": {least, math.MaxInt64}, "<": {math.MinInt64, most - 1}, "<=": {math.MinInt64, most},
	}
	found, known := ranges[comparison]
	if err != nil || !known || isSpan && comparison != "" || least > most {
		return fmt.Errorf("%q is not a range such as >8, <=1h or 2..4", written)
	}
	*r = found
	return nil
}

func (*Range[T]) parseBound(text string) (int64, error) {
	var value T
	var err error
	switch text = strings.TrimSpace(text); value := any(&value).(type) {
	case *units.Milli:
		*value, err = parseMilli(text)
	case *units.Bytes:
		*value, err = units.ParseBytes(text)
	case *units.Time:
		*value, err = parseSpan(text)
	case *int32:
		*value, err = parsePriority(text)
	}
	return int64(value), err
}

// holds is true of a range that is not set.
func (r *Range[T]) holds(value T) bool {
	return r == nil || r.Least <= int64(value) && int64(value) <= r.Most
}

func (m Match) isEmpty() bool {
	named := len(m.Team)+len(m.Queue)+len(m.GPUType) > 0
	m.Team, m.Queue, m.GPUType = nil, nil, nil // An empty list is no condition either.
	return !named && reflect.ValueOf(m).IsZero()
}

// against returns the test of t's jobs. It reports names that no job has, which are likely slips.
func (m *Match) against(t *Table, c checker) func(Job) bool {
	var types names
	for i := range t.requests {
		for _, name := range t.requests[i].GPUTypes {
			types.index(name)
		}
	}
	teams, queues := among(c, "team", m.Team, t.teams), among(c, "queue", m.Queue, t.queues)
	wantedTypes := among(c, "gpu_type", m.GPUType, types.list)
	requests, _ := ofEachRequest(t, func(r *Request) bool {
		return m.GPUs.holds(r.GPUs) && m.Pods.holds(r.Pods) && m.CPU.holds(r.CPU) && m.Memory.holds(r.Memory) &&
			(len(m.GPUType) == 0 || slices.ContainsFunc(r.GPUTypes, func(name string) bool { return wantedTypes[types.index(name)] }))
	})
	return func(job Job) bool {
		return teams[job.Team] && queues[job.Queue] && requests[job.Request] && m.Duration.holds(job.Duration) &&
			m.Priority.holds(job.Priority) && (m.Limit == nil || job.Limit != units.Unknown && m.Limit.holds(job.Limit))
	}
}

// among marks which of the present names are wanted: all, if none is named.
func among(c checker, field string, wanted, present []string) []bool {
	marks := slices.Repeat([]bool{len(wanted) == 0}, len(present))
	for _, name := range wanted {
		if at := slices.Index(present, name); at >= 0 {
			marks[at] = true
		} else {
			valid := slices.DeleteFunc(slices.Sorted(slices.Values(present)), func(name string) bool { return name == "" })
			c.failf(field, "no job matches: %s", problem.Unknown(field, name, valid))
		}
	}
	return marks
}
