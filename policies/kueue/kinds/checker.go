package kinds

import (
	"errors"
	"slices"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
)

// checker gathers the problems of one document.
type checker struct {
	document *manifests.Document
	problems problem.List
}

func (c *checker) addf(path, format string, args ...any) {
	c.problems = append(c.problems, c.document.Problemf(path, format, args...))
}

func (c *checker) add(faults field.ErrorList) {
	c.problems = append(c.problems, c.document.Problems(faults)...)
}

// webhook adds what one of Kueue's webhooks found. As in a cluster, that counts only for an object which meets its schema.
func (c *checker) webhook(err error) {
	all, _ := errors.AsType[utilerrors.Aggregate](err)
	if all == nil || len(c.problems) > 0 {
		return
	}
	var faults field.ErrorList
	for _, each := range all.Errors() {
		if fault, ok := errors.AsType[*field.Error](each); ok {
			faults = append(faults, fault)
		}
	}
	c.add(faults)
}

func (c *checker) require(path string) {
	if !c.document.Has(path) {
		c.addf(path, "is required")
	}
}

func (c *checker) count(path string, entries, least, most int) {
	if entries < least || entries > most {
		c.addf(path, "has %d entries; valid: %d to %d", entries, least, most)
	}
}

// reference checks the name of another object.
func (c *checker) reference(path, name string) {
	if name == "" {
		c.addf(path, "is required")
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		c.addf(path, "%.300q is not an object's name, which has lower-case letters, digits, dashes and dots", name)
	}
}

// oneOf checks a choice among values. If none is made, it is the first.
func oneOf[T ~string](c *checker, path string, value *T, valid ...T) {
	if *value == "" {
		*value = valid[0]
	}
	if !slices.Contains(valid, *value) {
		names := make([]string, len(valid))
		for i := range valid {
			names[i] = string(valid[i])
		}
		c.addf(path, "%s (in %s)", problem.Unknown("value", string(*value), names), Release)
	}
}

// section returns a part of an object, which it adds if it is absent.
func section[T any](part **T) *T {
	if *part == nil {
		*part = new(T)
	}
	return *part
}
