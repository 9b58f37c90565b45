package study

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
)

// maxChoices is the most values that one --vary may have.
const maxChoices = 10_000

// namedAxis is the path of the axis that holds a scenario's named variants.
const namedAxis = "variant"

// Axis is one --vary: a path and its values.
type Axis struct {
	Path    string
	Choices []Choice
}

// Choice is one value of an axis.
type Choice struct {
	Value     string
	Overrides []string
}

// Numbers returns the axis's values, if all are plain numbers.
func (a Axis) Numbers() (numbers []float64) {
	for _, choice := range a.Choices {
		number, err := strconv.ParseFloat(choice.Value, 64)
		if err != nil || number-number != 0 {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// ParseAxis reads a path, = and values with commas between them. A value may be a range, such as 8..64 or 8..64:8.
func ParseAxis(text string) (Axis, error) {
	path, list, _ := strings.Cut(text, "=")
	axis := Axis{Path: strings.TrimSpace(path)}
	if axis.Path == "" || strings.TrimSpace(list) == "" {
		return axis, problem.Newf("write a path, = and its values, as in policy.scheduler=fifo,backfill or fleet.h100.nodes=8..64:8")
	}
	for _, item := range splitList(list) {
		values, err := expandRange(strings.TrimSpace(item))
		if err != nil {
			return axis, err
		}
		for _, value := range values {
			axis.Choices = append(axis.Choices, Choice{value, []string{axis.Path + "=" + value}})
		}
		if len(axis.Choices) > maxChoices {
			return axis, problem.Newf("has over %d values, which is the limit; give the range a step, as in 8..64:8", maxChoices)
		}
	}
	return axis, nil
}

// splitList cuts at the commas that are outside YAML's brackets and quotes.
func splitList(list string) (items []string) {
	var depth, start int
	var quote rune
	for i, r := range list {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case (r == '"' || r == '\'') && (i == 0 || strings.IndexByte(" ,[{", list[i-1]) >= 0): // Within a word, it is a letter.
			quote = r
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

const rangeNumber = `\s*(-?\d{1,15}(?:\.\d{1,9})?)([A-Za-z]*)\s*`

var (
	rangeParts = regexp.MustCompile(`^` + rangeNumber + `\.\.` + rangeNumber + `(?::` + rangeNumber + `)?$`)
	rangeLike  = regexp.MustCompile(`^-?[\d.]+[A-Za-z]*\s*\.\.[^/]*$`)
)

// expandRange returns the values of a range, but no more than one past the limit. Anything else stands for itself.
func expandRange(item string) (values []string, err error) {
	parts := rangeParts.FindStringSubmatch(item)
	switch {
	case item == "":
		return nil, problem.Newf(`has an empty value; write null to unset the field, or "" for empty text`)
	case parts == nil && rangeLike.MatchString(item):
		return nil, problem.Newf("%q is not a range such as 8..64, 8..64:8 or 1..2:0.25", item)
	case parts == nil:
		return []string{item}, nil
	}
	unit := parts[2]
	if parts[5] == "" {
		if strings.Contains(parts[1]+parts[3], ".") {
			return nil, problem.Newf("%s needs a step, as in %[1]s:0.1%s", item, unit)
		}
		parts[5], parts[6] = "1", unit
	}
	// Decimals are added exactly, so that a range reaches its end.
	at, _ := new(big.Rat).SetString(parts[1])
	last, _ := new(big.Rat).SetString(parts[3])
	step, _ := new(big.Rat).SetString(parts[5])
	switch {
	case parts[4] != unit || parts[6] != unit:
		return nil, problem.Newf("%s mixes units; give its ends and its step the same one, as in 1h..4h:1h", item)
	case at.Cmp(last) > 0 || step.Sign() <= 0:
		return nil, problem.Newf("%s does not rise; write the lower end first, and a step above zero", item)
	}
	for ; at.Cmp(last) <= 0 && len(values) <= maxChoices; at.Add(at, step) {
		decimals, _ := at.FloatPrec()
		values = append(values, fmt.Sprint(at.FloatString(decimals), unit))
	}
	return values, nil
}
