package reports

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios/study/explain"
	"github.com/rackcast/rackcast/sim/results"
)

// A long life is told by its first and last steps.
const firstSteps, lastSteps = 20, 10

const mostNodes = 8

// story puts a life into words.
type story struct{ *explain.Life }

// Life writes one job's history as plain text.
func Life(w io.Writer, life *explain.Life) error {
	s := story{life}
	return writeParagraphs(w, hanging("", s.introduction())+RoleLines(s.Policy), hanging("", s.upshot()), s.steps(), s.footnotes())
}

// spanWords writes a time in its two largest units: "3 h 10 min".
func spanWords(span explain.Span) string {
	seconds := span.Seconds()
	whole := int(math.Round(seconds))
	pair := func(count, per int, large, small string) string {
		return human.Count(count/per) + " " + large + when(count%per > 0, fmt.Sprint(" ", count%per, " ", small))
	}
	switch minutes := int(math.Round(seconds / 60)); {
	case whole < 10:
		return human.Duration(seconds)
	case whole < 60:
		return fmt.Sprint(whole, " s")
	case whole < 3600:
		return pair(whole, 60, "min", "s")
	case minutes < 48*60:
		return pair(minutes, 60, "h", "min")
	}
	return pair(int(math.Round(seconds/3600)), 24, "days", "h")
}

// clock writes a time as a date or, if the trace has none, as days and the time of day since the first submission.
func (s story) clock(at explain.Span) string {
	whole := int64(at.Seconds())
	if origin, err := time.Parse(time.RFC3339, s.Origin); err == nil {
		return time.Unix(origin.Unix()+whole, 0).In(origin.Location()).Format(time.DateTime)
	}
	return fmt.Sprintf("day %d %s", whole/86400, time.Unix(whole, 0).UTC().Format(time.TimeOnly))
}

func (s story) introduction() string {
	return fmt.Sprintf("Job %s%s: %s%s for %s%s, %s at %s.", human.Clip(s.ID, 80), when(s.Team != "", " of team "+named(s.Team)),
		cmp.Or(when(s.GPUs == 0, "no GPUs"), gpuCount(s.GPUs)), when(s.Pods > 1, " in "+human.Plural(s.Pods, "pod")), spanWords(s.Work),
		when(s.Priority != 0, fmt.Sprint(", with priority ", s.Priority)), cmp.Or(when(s.State == explain.NotSubmitted, "due"), "submitted"), s.clock(s.Submit))
}

func (s story) upshot() string {
	switch {
	case s.State == explain.NotSubmitted:
		return "It was never submitted, since it is due at or after the horizon."
	case s.Misfit != "" && s.State != "unschedulable":
		return "It never joined the queue: it " + s.Misfit + "."
	case s.Misfit != "":
		return "It could never fit, so it did not wait or hold up any other job: it " + s.Misfit + "."
	}
	var evictions int
	var lost explain.Span
	for _, step := range s.Steps {
		if step.Event == explain.Evicted {
			evictions, lost = evictions+1, lost+step.Lost
		}
	}
	parts := []string{cmp.Or(when(s.Wait == 0, "never waited"), "waited "+spanWords(s.Wait))}
	if s.Withheld > 0 {
		parts = []string{"joined the queue at " + s.clock(s.Submit+s.Withheld) + " when its inputs were done", parts[0]}
	}
	if evictions > 0 {
		parts = append(parts, "was evicted "+times(evictions)+when(lost > 0, " (losing "+spanWords(lost)+" of work)"))
	}
	switch {
	case s.State == "completed":
		parts = append(parts, "completed at "+s.clock(s.End))
	case s.State == "failed":
		parts = append(parts, "failed at "+s.clock(s.End)+", when "+s.failure())
	case units.Time(s.Start) == units.Unknown:
		parts = append(parts, "never ran")
	default:
		parts = append(parts, "did not finish")
	}
	ending := cmp.Or(when(s.Ending == results.Stalled, "The run stalled"), "The run reached the end of its drain")
	return sentences("It "+human.List(parts)+".", s.mainCause(),
		when(s.Ending != "", ending+cmp.Or(when(s.Stuck != "", ", with the job still waiting because "+s.Stuck), " while the job was running")+"."))
}

// failure says who gave a job up. Only Kueue does so while a job waits.
func (s story) failure() string {
	if last := len(s.Steps) - 1; last >= 0 && s.Steps[last].Event == explain.Waited && s.Policy.Admission.Name == "kueue" {
		return "its pods were not ready in time and Kueue had reached waitForPodsReady's backoffLimitCount"
	}
	return "a policy gave it up"
}

// mainCause sums up a life with several waits.
func (s story) mainCause() string {
	var waits int
	var main explain.Cause
	totals, longest := map[string]explain.Span{}, map[string]explain.Cause{}
	for _, step := range s.Steps {
		waits += min(len(step.Causes), 1)
		for _, cause := range step.Causes {
			if totals[cause.Cause] += cause.Duration; cause.Duration > longest[cause.Cause].Duration {
				longest[cause.Cause] = cause
			}
			if totals[cause.Cause] >= totals[main.Cause] {
				main = longest[cause.Cause]
			}
		}
	}
	return when(waits > 1, "The main cause took "+spanWords(totals[main.Cause])+" in all; at "+s.clock(main.FiguresAt)+", for one, "+main.Because+".")
}

func (s story) steps() string {
	if len(s.Steps) == 0 {
		return ""
	}
	var text strings.Builder
	width := len(s.clock(s.Steps[len(s.Steps)-1].At)) + 2
	margin := strings.Repeat(" ", width)
	for i, step := range s.Steps {
		if left := len(s.Steps) - firstSteps - lastSteps; left > 1 && i >= firstSteps && i < firstSteps+left {
			text.WriteString(when(i == firstSteps, margin+"… "+human.Count(left)+" more steps, which --json has …\n"))
			continue
		}
		text.WriteString(hanging(fmt.Sprintf("%-*s", width, s.clock(step.At)), s.stepWords(step)))
		for _, cause := range step.Causes {
			if len(step.Causes) > 1 {
				text.WriteString(hanging(margin+"- ", spanWords(cause.Duration)+when(cause.Stretches > 1, " in "+human.Count(cause.Stretches)+" stretches")+" because "+cause.Because+"."))
			}
		}
	}
	return text.String()
}

func (s story) stepWords(step explain.Step) string {
	switch step.Event {
	case explain.Moved:
		return "Left the queue for another site."
	case explain.Admitted:
		if _, site, sent := strings.Cut(step.Terms, " on site "); sent {
			return "Joined the queue at site " + site + "."
		}
		if terms, whole := strings.CutPrefix(step.Terms, fmt.Sprintf("%d of %[1]d pods", s.Pods)); whole {
			return "Admitted" + when(terms != "", ", with quota"+terms) + "."
		}
		return "Admitted, with quota for " + step.Terms + "."
	case explain.Ran:
		nodes := slices.Clone(firstOf(step.Nodes, mostNodes))
		if more := len(step.Nodes) - len(nodes); more > 0 {
			nodes = append(nodes, human.Count(more)+" more")
		}
		return "Ran for " + spanWords(step.Duration) + " on " + human.List(nodes) + "."
	case explain.Evicted:
		rule := step.Rule
		if setting := ruleSettings[rule]; setting != "" {
			rule += "; see " + setting
		}
		return cmp.Or(when(step.Pods > 0, "Had "+human.Plural(step.Pods, "pod")+" evicted"), "Lost its admission") +
			when(step.By != "", " for job "+human.Clip(step.By, 80)) + when(step.ByTeam != "", " of team "+named(step.ByTeam)) +
			when(rule != "", " (rule: "+rule+")") + when(step.Lost > 0, ", losing "+spanWords(step.Lost)+" of work") + "."
	}
	if len(step.Causes) == 1 {
		return "Waited " + spanWords(step.Duration) + " because " + step.Causes[0].Because + "."
	}
	return "Waited " + spanWords(step.Duration) + ":"
}

func (s story) footnotes() string {
	seen := map[string]explain.Span{}
	for _, step := range s.Steps {
		for _, cause := range step.Causes {
			seen[cause.Reason] += cause.Duration
		}
	}
	var booked []string
	for i, reason := range explain.Reasons {
		if wait := s.Booked[reason]; wait > 0 {
			booked = append(booked, spanWords(wait)+" to "+reasons[i].phrase)
		}
	}
	shared := slices.ContainsFunc(explain.Reasons[:], func(reason string) bool { return spanWords(seen[reason]) != spanWords(s.Booked[reason]) })
	text := sentences(
		when(len(seen) > 0, "A cause's figures are from one moment: the start of its longest time with no event."),
		when(shared, "The jobs table books "+human.List(booked)+", since it blames order and fragmentation only for the share of a backlog that they made."),
		when(s.Warmup, "The job came during warm-up, so it counts in none of the run's figures."))
	return when(text != "", hanging("", text))
}
