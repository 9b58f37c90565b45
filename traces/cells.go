package traces

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rackcast/rackcast/models/units"
)

// clockSpan matches the way Slurm (1-02:30:00), pandas (1 days 02:30:00) and spreadsheets (26:30:00) write a duration.
var clockSpan = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)

func parseSpan(text string) (units.Time, error) {
	if span, ok := plainSeconds(text); ok {
		return span, nil
	}
	if strings.IndexByte(text, ':') < 0 {
		return units.ParseSpan(text)
	}
	parts := clockSpan.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a duration; write seconds, 2h30m or hours:minutes:seconds", text)
	}
	return units.ParseSpan("0" + parts[1] + "d" + parts[2] + "h" + parts[3] + "m" + parts[4] + "s")
}

// plainSeconds is a short cut for nearly every time in a large trace: up to nine digits and six decimals.
func plainSeconds(text string) (units.Time, bool) {
	var span units.Time
	i := 0
	for ; i < len(text) && i < 9 && text[i]-'0' <= 9; i++ {
		span = span*10 + units.Time(text[i]-'0')
	}
	if i == 0 {
		return 0, false
	}
	unit := units.Second
	if i < len(text) && text[i] == '.' {
		for i++; i < len(text) && unit > 1 && text[i]-'0' <= 9; i++ {
			span, unit = span*10+units.Time(text[i]-'0'), unit/10
		}
	}
	return span * unit, i == len(text)
}

// instant is a date, as the time since 1970, or else an offset from an unstated zero.
type instant struct {
	at    units.Time
	dated bool
}

var (
	dateLayouts = func() (layouts []string) {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST"} {
			layouts = append(layouts, "2006-01-02T15:04:05"+zone, "2006-01-02 15:04:05"+zone, "2006-01-02T15:04"+zone, "2006-01-02 15:04"+zone)
		}
		for _, day := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006"} {
			layouts = append(layouts, day, day+" 15:04:05", day+" 15:04", day+" 3:04:05 PM", day+" 3:04 PM")
		}
		return layouts
	}()
	dayOrMonthFirst = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d`)
)

// calendar reads instants, trying first the layout that last worked.
type calendar struct {
	zone   *time.Location
	layout string
}

func (c *calendar) parse(text string) (instant, error) {
	if c.layout != "" {
		if date, ok := c.parseAs(c.layout, text); ok {
			return date, nil
		}
	}
	offset, err := parseSpan(text)
	if err == nil {
		return instant{at: offset}, nil
	}
	for _, layout := range dateLayouts {
		if date, ok := c.parseAs(layout, text); ok {
			c.layout = layout
			return date, nil
		}
	}
	if _, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		return instant{}, err
	}
	if dayOrMonthFirst.MatchString(text) {
		return instant{}, fmt.Errorf("dates like %q may have the day or the month first; write the year first, as in 2025-04-03 14:30:00", text)
	}
	return instant{}, fmt.Errorf("%q is not a time; write seconds, a duration such as 2h30m or a date such as 2025-04-03T14:30:00Z", text)
}

func (c *calendar) parseAs(layout, text string) (instant, bool) {
	zone := c.zone
	if strings.HasSuffix(layout, "UTC") || strings.HasSuffix(layout, "GMT") { // In a layout these are plain words.
		zone = time.UTC
	}
	date, err := time.ParseInLocation(layout, text, zone)
	return instant{units.Time(date.UnixMicro()), true}, err == nil
}

// parseWhole reads a whole number, which may be written 4.0.
func parseWhole(text string, limit float64) (int64, error) {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || number != math.Trunc(number):
		return 0, fmt.Errorf("%q is not a whole number", text)
	case math.Abs(number) > limit:
		return 0, fmt.Errorf("%s is past the limit of %.0f", text, limit)
	}
	return int64(number), nil
}

func parsePriority(text string) (int32, error) {
	if priority, err := strconv.ParseInt(text, 10, 32); err == nil {
		return int32(priority), nil
	}
	priority, err := parseWhole(text, math.MaxInt32)
	return int32(priority), err
}

func parseCount(text string) (int64, error) {
	count, err := parseWhole(text, math.MaxInt32)
	if count < 0 {
		return 0, fmt.Errorf("%s is negative; a count is zero or more", text)
	}
	return count, err
}

func parsePods(text string) (int32, error) {
	pods, err := parseCount(text)
	if err == nil {
		err = checkPods(pods)
	}
	return int32(pods), err
}

// parseMilli is units.ParseMilli, except that the dust on a computed 0.30000000000000004 does not round it up.
func parseMilli(text string) (units.Milli, error) {
	number, err := strconv.ParseFloat(text, 64)
	if milli := math.Round(number * 1000); err == nil && milli >= 0 && milli <= float64(maxCPU) && math.Abs(number*1000-milli) < 1e-4 {
		return units.Milli(milli), nil
	}
	return units.ParseMilli(text)
}

// parseGPUs rounds a share down to a thousandth, so that three thirds still fit one device.
func parseGPUs(text string) (units.Milli, error) {
	gpus, err := parseMilli(text)
	if number, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && gpus > 1 && gpus <= units.Whole && gpus.Float()-number > 1e-6 {
		gpus--
	}
	return gpus, err
}

// parseExtended reads a whole Kubernetes quantity.
func parseExtended(text string) (int64, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		if _, err := parseWhole(text, maxExtended); err != nil {
			return 0, err
		}
	}
	amount, err := units.ParseBytes(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not an amount of zero or more, such as 4 or 2Gi", text)
	}
	return int64(amount), nil
}

func parseName(text string) (string, error) {
	if len(text) > maxNameBytes {
		return "", fmt.Errorf("%.20q... is over the limit of %d bytes", text, maxNameBytes)
	}
	return text, nil
}

// parseWords reads a JSON array, or words with spaces between them.
func parseWords(text string) ([]string, error) {
	joined, err := joinArray(text, " ")
	return strings.Fields(joined), err
}

// parseAlternatives reads a JSON array, or names joined by |.
func parseAlternatives(text string) ([]string, error) {
	joined, err := joinArray(text, "|")
	var alternatives []string
	for name := range strings.SplitSeq(joined, "|") {
		if name = strings.TrimSpace(name); name != "" {
			alternatives = append(alternatives, name)
		}
	}
	return alternatives, err
}

// joinArray joins the items of a JSON array, and leaves other text as it is.
func joinArray(text, separator string) (string, error) {
	if !strings.HasPrefix(text, "[") {
		return text, nil
	}
	var raw []json.RawMessage
	if json.Unmarshal([]byte(text), &raw) != nil {
		return "", fmt.Errorf("%q is not a JSON array; write the items with %q between them", text, separator)
	}
	items := make([]string, len(raw))
	for i, item := range raw {
		if json.Unmarshal(item, &items[i]) != nil {
			items[i] = string(item) // A number.
		}
	}
	return strings.Join(items, separator), nil
}
