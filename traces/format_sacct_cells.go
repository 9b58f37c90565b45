package traces

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/models/units"
)

// slurmClock reads the instants that sacct writes.
type slurmClock struct {
	calendar
	// hours has the start of each hour met so far, by its text.
	hours map[string]units.Time
}

func (c *slurmClock) parse(text string) (units.Time, error) {
	const hour, whole = len("2006-01-02T15"), len("2006-01-02T15:04:05")
	if len(text) == whole && text[hour] == ':' && text[hour+3] == ':' {
		minutes, seconds := twoDigits(text[hour+1:]), twoDigits(text[hour+4:])
		if past := minutes*units.Minute + seconds*units.Second; minutes < 60 && seconds < 60 {
			start, known := c.hours[text[:hour]]
			if !known {
				at, err := c.parseOther(text)
				if err == nil && text[4] == '-' {
					c.hours[strings.Clone(text[:hour])] = at - past
				}
				return at, err
			}
			return start + past, nil
		}
	}
	return c.parseOther(text)
}

// twoDigits is 60 or more if they are not digits.
func twoDigits(text string) units.Time {
	if text[1]-'0' > 9 {
		return 60
	}
	return units.Time(text[0]-'0')*10 + units.Time(text[1]-'0')
}

func (c *slurmClock) parseOther(text string) (units.Time, error) {
	const firstYear, lastYear = 1990, 2200
	var at units.Time
	switch text {
	case "Unknown", "None", "N/A", "UNKNOWN", "NONE", "0":
		return units.Unknown, nil
	}
	if seconds, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 40); err == nil {
		at = units.Time(seconds) * units.Second
	} else if when, err := c.calendar.parse(text); err == nil && when.dated {
		at = when.at
	} else if err != nil && shortNumbersFirst.MatchString(text) {
		return 0, err
	}
	if at < (firstYear-1970)*units.Year || at > (lastYear-1970)*units.Year {
		return 0, fmt.Errorf("%q is not a whole date; run sacct with SLURM_TIME_FORMAT=%%s", text)
	}
	return at, nil
}

// ParseSlurmSpan reads [days-]hours:minutes:seconds, minutes:seconds, days-hours[:minutes] or a bare number of some unit.
// The words for no limit, or none known, give units.Unknown.
func ParseSlurmSpan(text string, bare units.Time) (units.Time, error) {
	if count, ok := plainSeconds(text); ok && count <= units.MaxSpan/(bare/units.Second) {
		return count * (bare / units.Second), nil
	}
	days, rest, hasDays := strings.Cut(text, "-")
	if !hasDays {
		days, rest = "0", text
	}
	count, ok := plainSeconds(days)
	span, unit := count*24, 60*60*units.Microsecond // The span is in hours, until the parts below turn it into seconds.
	if ok = ok && count <= units.MaxSpan/(units.Day/units.Second); ok {
		span *= unit
	}
	colons := strings.Count(rest, ":")
	if !hasDays && colons == 1 {
		unit = 60
	}
	for part := range strings.SplitSeq(rest, ":") {
		count, isNumber := plainSeconds(part)
		span, unit, ok = span+count*unit, unit/60, ok && isNumber
	}
	switch {
	case ok && colons <= 2 && (hasDays || colons > 0) && span <= units.MaxSpan:
		return span, nil
	case slices.Contains([]string{"UNLIMITED", "INFINITE", "PARTITION_LIMIT", "INVALID", "NONE", "UNKNOWN", "N/A"}, strings.ToUpper(text)):
		return units.Unknown, nil
	}
	return 0, fmt.Errorf("%q is not a length of time such as 1-02:30:00, of up to 100 years", text)
}

// ParseSlurmAmount reads a number with one of Slurm's suffixes, which are powers of 1,024. A bare number is of some unit.
func ParseSlurmAmount(text string, bare float64) (int64, error) {
	number, unit := text, bare
	if last := len(text) - 1; last > 0 {
		if power := strings.Index("KMGTP", strings.ToUpper(text[last:])); power >= 0 {
			number, unit = text[:last], math.Pow(1024, float64(power+1))
		}
	}
	amount, err := strconv.ParseFloat(number, 64)
	if amount *= unit; err != nil || !(amount >= 0 && amount <= maxMemory) {
		return 0, fmt.Errorf("%q is not an amount such as 4 or 64G", text)
	}
	return int64(math.Round(amount)), nil
}

// TRES is what Slurm counts of a job, a node or a limit.
type TRES struct {
	Nodes, CPUs int64
	Memory      units.Bytes
	// GPUs is the total, of which Types has those that name one.
	GPUs  int64
	Types map[string]int64
	// Shared is whether it has part of a GPU, as a shard or by MPS.
	Shared bool
}

// ParseTRES reads a list such as cpu=8,mem=64G,node=1,gres/gpu=2,gres/gpu:a100=2.
func ParseTRES(text string) (t TRES, err error) {
	for item := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(strings.TrimSpace(item), "=")
		if !found && name != "" {
			return t, fmt.Errorf("%q is not a list such as cpu=8,mem=64G,gres/gpu=2", text)
		}
		var amount int64
		switch name, kind, _ := strings.Cut(strings.ToLower(name), ":"); name {
		case "cpu":
			t.CPUs, err = parseSlurmCount(value)
		case "node":
			t.Nodes, err = parseSlurmCount(value)
		case "mem":
			amount, err = ParseSlurmAmount(value, float64(units.MiB))
			t.Memory = units.Bytes(amount)
		case "gres/shard", "gres/mps":
			t.Shared = t.Shared || value != "0"
		case "gres/gpu":
			if amount, err = parseSlurmCount(value); kind == "" {
				t.GPUs = amount
			} else {
				t.addType(kind, amount)
			}
		}
		if err != nil {
			return t, err
		}
	}
	// The untyped count, where Slurm tracks one, has the typed ones in it.
	t.GPUs = max(t.GPUs, t.typed())
	return t, nil
}

func (t *TRES) addType(kind string, count int64) {
	if t.Types == nil {
		t.Types = map[string]int64{}
	}
	if count > 0 {
		t.Types[strings.Clone(kind)] += count
	}
}

func (t *TRES) typed() (gpus int64) {
	for _, count := range t.Types {
		gpus += count
	}
	return gpus
}

func parseSlurmCount(text string) (int64, error) {
	count, err := ParseSlurmAmount(text, 1)
	if err == nil && count > math.MaxInt32 {
		err = fmt.Errorf("%s is past the limit of %d", text, math.MaxInt32)
	}
	return count, err
}

var gresRemark = regexp.MustCompile(`\([^)]*\)`)

// ParseGRES reads the GPUs in a list such as gpu:a100:4(S:0-1),shard:8.
func ParseGRES(text string) (t TRES, err error) {
	const gpuID = "7696487" // What a log has where the controller did not know the name.
	for item := range strings.SplitSeq(gresRemark.ReplaceAllString(strings.ToLower(text), ""), ",") {
		parts := strings.FieldsFunc(strings.TrimPrefix(strings.TrimPrefix(item, "gres/"), "gres:"), func(r rune) bool { return r == ':' || r == '=' })
		if len(parts) == 0 || parts[0] != "gpu" && parts[0] != gpuID {
			continue
		}
		parts, count := slices.DeleteFunc(parts[1:], func(part string) bool { return part == "no_consume" }), int64(1)
		if last := len(parts) - 1; last >= 0 {
			if given, err := parseSlurmCount(parts[last]); err == nil {
				parts, count = parts[:last], given
			} else if last > 0 {
				return t, err
			}
		}
		if t.GPUs += count; len(parts) > 0 {
			t.addType(parts[0], count)
		}
	}
	return t, nil
}

// parseReqMem reads a job's total from a figure that, before Slurm 21.08, ended in c for each CPU or n for each node.
func parseReqMem(text string, nodes, cpus int64) (units.Bytes, error) {
	const perCPUFlag = 1 << 31 * int64(units.MiB) // Some releases print the flag as part of the number.
	times, text := int64(1), strings.TrimSuffix(text, "?")
	if each, perCPU := strings.CutSuffix(text, "c"); perCPU {
		text, times = each, cpus
	} else if each, perNode := strings.CutSuffix(text, "n"); perNode {
		text, times = each, nodes
	}
	amount, err := ParseSlurmAmount(cmp.Or(text, "0"), float64(units.MiB))
	if amount >= perCPUFlag {
		amount, times = amount-perCPUFlag, cpus
	}
	return units.Bytes(min(float64(amount)*float64(times), 2*maxMemory)), err
}

// MIGProfile finds the profile in a type of GRES, such as nvidia_a100_3g.40gb.
var MIGProfile = regexp.MustCompile(`\dg\.\d+gb`)

// request lays a job's totals over its nodes. GPUs that do not divide evenly make pods of two sizes.
func (t *TRES) request() *Request {
	nodes := max(t.Nodes, 1)
	r := &Request{GPUs: units.Milli(t.GPUs) * units.Whole, CPU: units.Milli(t.CPUs) * units.Whole, Memory: t.Memory, Pods: int32(t.Nodes)}
	if more := t.GPUs % nodes; more > 0 {
		small := PodSet{Count: int32(nodes - more), GPUs: units.Milli(t.GPUs/nodes) * units.Whole, CPU: r.CPU / units.Milli(nodes), Memory: r.Memory / units.Bytes(nodes)}
		large := small
		large.Count, large.GPUs = int32(more), small.GPUs+units.Whole
		r.SetPods(large, small)
	}
	return r
}

var arrayRange = regexp.MustCompile(`(\d+)(?:-(\d+)(?::(\d+))?)?`)

// arrayTasks counts the tasks in an id such as 17_[1-9:2,20%4], by which sacct lists those that have not started.
func arrayTasks(id string) (tasks int) {
	const maxArraySize = 4_000_001 // Slurm's own limit.
	_, list, _ := strings.Cut(id, "[")
	list, _, _ = strings.Cut(list, "%")
	for _, part := range arrayRange.FindAllStringSubmatch(list, -1) {
		// Only a number too large can fail, and it is then the largest.
		first, _ := strconv.Atoi(part[1])
		last, _ := strconv.Atoi(cmp.Or(part[2], part[1]))
		step, _ := strconv.Atoi(cmp.Or(part[3], "1"))
		tasks += min(max(last-first, 0)/max(step, 1), maxArraySize) + 1
	}
	return min(max(tasks, 1), maxArraySize)
}
