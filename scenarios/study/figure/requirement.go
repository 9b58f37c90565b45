package figure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/sim/results"
)

// Relation is how a figure must stand to its limit.
type Relation string

// The relations.
const (
	AtMost  Relation = "<="
	Under   Relation = "<"
	AtLeast Relation = ">="
	Over    Relation = ">"
	Equal   Relation = "=="
)

// Requirement is a limit on a figure.
type Requirement struct {
	Figure
	Relation Relation `json:"relation"`
	Limit    Value    `json:"limit"`
	// Typed is the limit as it was written.
	Typed string `json:"-"`
}

var requirementParts = regexp.MustCompile(`^\s*([^<>=]+?)\s*(<=|>=|==|<|>|=)\s*([^<>=\s][^<>=]*?)\s*$`)

// ParseRequirement reads one such as wait_s.p95<=4h.
func ParseRequirement(text string) (r Requirement, err error) {
	parts := requirementParts.FindStringSubmatch(strings.NewReplacer("≤", "<=", "≥", ">=").Replace(text))
	if parts == nil {
		return r, problem.Newf("write a figure, one of <=, <, >=, > and ==, and a limit, as in 'wait_s.p95<=4h'; a shell needs the quotes")
	}
	if r.Relation, r.Typed = Relation(parts[2]), parts[3]; r.Relation == "=" {
		r.Relation = Equal
	}
	if r.Figure, err = Parse(parts[1]); err != nil {
		return r, err
	}
	r.Limit, err = r.Unit.Parse(r.Typed)
	return r, err
}

func (r Requirement) String() string { return r.Path + string(r.Relation) + r.Typed }

// Replaces reports whether both limit one figure from the same side.
func (r Requirement) Replaces(other Requirement) bool {
	return r.Path == other.Path && r.Relation[0] == other.Relation[0]
}

// Holds reports whether a value meets the requirement. An empty one never does.
func (r Requirement) Holds(v Value) bool {
	switch r.Relation {
	case AtMost:
		return v <= r.Limit
	case Under:
		return v < r.Limit
	case AtLeast:
		return v >= r.Limit
	case Over:
		return v > r.Limit
	}
	return v == r.Limit
}

// Excess returns how far a value is on the wrong side of the limit. It is negative on the right side.
func (r Requirement) Excess(v Value) Value {
	switch r.Relation {
	case AtMost, Under:
		return v - r.Limit
	case AtLeast, Over:
		return r.Limit - v
	}
	return max(v-r.Limit, r.Limit-v)
}

// Check is a requirement on one figure, and what a sample gave.
type Check struct {
	Requirement
	Estimate
	// Met says that the requirement holds for replicate 0 and for the mean.
	Met bool `json:"met"`
}

// Check judges a sample. A requirement on Every name gives a check for each, or one that is not met if there is none.
func (r Requirement) Check(sample Sample) (checks []Check) {
	figures := r.Expand(sample.Runs[0])
	if len(figures) == 0 {
		figures = []Figure{r.Figure}
	}
	for _, r.Figure = range figures {
		estimate := sample.Values(r.Figure).Estimate()
		checks = append(checks, Check{r, estimate, r.Holds(estimate.First) && r.Holds(estimate.Mean)})
	}
	return checks
}

// Worst returns whichever of replicate 0 and the mean is further towards failing.
func (c Check) Worst() Value {
	if c.First.IsEmpty() || c.Excess(c.First) > c.Excess(c.Mean) {
		return c.First
	}
	return c.Mean
}

// Stranded counts the jobs that a run would never complete, those of the warm-up too.
func Stranded(s *results.Summary) int {
	stranded := s.Jobs.Unschedulable + s.Window.UnschedulableBefore
	if s.Ending == results.Stalled {
		stranded += s.Jobs.Unfinished
	}
	return stranded
}

// Stranded returns the jobs stranded in each replicate.
func (s Sample) Stranded() []int {
	stranded := make([]int, len(s.Runs))
	for i, run := range s.Runs {
		stranded[i] = Stranded(run)
	}
	return stranded
}

// Sheds says how a variant gets its figures by leaving work undone, or returns "". By replicate, unavoidable has
// the fewest jobs that any rival stranded on the same demand; replicates beyond its length are not judged on that.
func (s Sample) Sheds(unavoidable []int) string {
	// As with a requirement, replicate 0 must be clear of a fault, and so must the others on the whole.
	where := func(has func(*results.Summary) bool) string {
		count := len(slices.DeleteFunc(slices.Clone(s.Runs), func(run *results.Summary) bool { return !has(run) }))
		switch {
		case 2*count > len(s.Runs) && len(s.Runs) > 1:
			return fmt.Sprintf("in %d of %d replicates", count, len(s.Runs))
		case has(s.Runs[0]) && s.Recorded:
			return "on the recorded trace"
		case has(s.Runs[0]):
			return "in replicate 0"
		}
		return ""
	}
	if where := where(func(run *results.Summary) bool { return run.Ending == results.Stalled }); where != "" {
		return "it stalls with jobs unfinished " + where
	}
	for i, stranded := range s.Stranded()[:min(len(s.Runs), len(unavoidable))] {
		if more := stranded - unavoidable[i]; more > 0 {
			jobs, replicate := fmt.Sprint(more, " jobs"), ""
			if more == 1 {
				jobs = "1 job"
			}
			if i > 0 {
				replicate = fmt.Sprint(", in replicate ", i)
			}
			return "it strands " + jobs + " that could otherwise run" + replicate
		}
	}
	if where := where(func(run *results.Summary) bool { return run.Backlog.Growing }); where != "" {
		return "its backlog keeps growing " + where
	}
	return ""
}
