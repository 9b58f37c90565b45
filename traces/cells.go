package traces

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/models/units"
)

// clockSpan matches the way Slurm (1-02:30:00), pandas (1 days 02:30:00) and spreadsheets (26:30:00) write a duration.
var clockSpan = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)

// isoSpan matches a duration of ISO 8601 that has no months or years, as pandas writes it in JSON.
var isoSpan = regexp.MustCompile(`^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$`)

func parseSpan(text string) (units.Time, error) {
	if span, ok := plainSeconds(text); ok {
		return span, nil
	}
	pattern := clockSpan
	if len(text) > len("PT") && text[0] == 'P' {
		pattern = isoSpan
	} else if strings.IndexByte(text, ':') < 0 {
		return units.ParseSpan(text)
	}
	parts := pattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a duration; write seconds, 2h30m or hours:minutes:seconds", text)
	}
	return units.ParseSpan("0" + parts[1] + "d0" + parts[2] + "h0" + parts[3] + "m0" + parts[4] + "s")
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

var (
	oneCommaThenThree = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	thousandsCommas   = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	spacedOrComma     = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([ \x{a0}\x{202f}']\d{3})+)([.,]\d+)?$`)
	thousandsSpaces   = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", ",", ".")
)

// withoutMarks returns a number that a spreadsheet has formatted, such as 1 234,5 or 1,234.5, as a plain one. Other text stays as it is.
func withoutMarks(text string) (string, error) {
	switch {
	case oneCommaThenThree.MatchString(text):
		return "", fmt.Errorf("%s could have decimals or thousands; save the file with decimal points and no thousands marks", text)
	case thousandsCommas.MatchString(text):
		return strings.ReplaceAll(text, ",", ""), nil
	case spacedOrComma.MatchString(text):
		return thousandsSpaces.Replace(text), nil
	}
	return text, nil
}

// parseAmount reads a number of zero or more.
func parseAmount(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !(number >= 0 && number <= math.MaxInt64) {
		return 0, fmt.Errorf("%q is not a number of zero or more", text)
	}
	return number, nil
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
