// Package problem describes bad input: where it is, what is wrong and what would be right.
package problem

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one fault in the user's input. Any part of its place may be unknown.
type Problem struct {
	File    string
	Line    int
	Field   string
	Message string
}

// Newf returns a problem that has no place.
func Newf(format string, args ...any) Problem { return Problem{Message: fmt.Sprintf(format, args...)} }

func (p Problem) Error() string {
	var parts []string
	if p.Line > 0 {
		parts = append(parts, fmt.Sprintf("%s:%d", p.File, p.Line))
	} else if p.File != "" {
		parts = append(parts, p.File)
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// List is every problem found in some input, so that users can fix them at once.
type List []Problem

// Addf adds a problem with one field.
func (l *List) Addf(field, format string, args ...any) {
	*l = append(*l, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Err joins the problems, one to a line. It is nil if there are none.
func (l List) Err() error {
	errs := make([]error, len(l))
	for i, p := range l {
		errs[i] = p
	}
	return errors.Join(errs...)
}

// IsBadInput reports whether err is, or holds, a Problem.
func IsBadInput(err error) bool {
	_, ok := errors.AsType[Problem](err)
	return ok
}

// Unknown words a name that is not among the valid ones, with the nearest spelling.
func Unknown(what, name string, valid []string) string {
	const mostListed = 40
	message := fmt.Sprintf("unknown %s %q", what, name)
	if nearest := Nearest(name, valid); nearest != "" {
		message += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	switch {
	case len(valid) == 0:
		return message
	case len(valid) > mostListed:
		return fmt.Sprintf("%s; valid: %s and %d more", message, strings.Join(valid[:mostListed], ", "), len(valid)-mostListed)
	}
	return message + "; valid: " + strings.Join(valid, ", ")
}

// Nearest returns the candidate that name most likely misspells or abbreviates, or "".
func Nearest(name string, candidates []string) string {
	const longestName = 256 // Edit distance is quadratic.
	if name == "" || len(name) > longestName {
		return ""
	}
	name = strings.ToLower(name)
	nearest, least := "", float64(max(2, len(name)/3)+1)
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := float64(levenshtein.ComputeDistance(name, lower))
		if len(name) > 2 && strings.HasPrefix(lower, name) {
			distance /= distance + 1 // Nearer than any slip, and the shortest nearest.
		}
		if distance < least && distance < float64(len(name)) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}
