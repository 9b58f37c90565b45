package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/reports/page"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/figure"
)

// The files that a gate writes beside its ruling.
const (
	JUnitFile    = "junit.xml"
	MarkdownFile = "gate.md"
)

// mostGateRows keeps the Markdown within the 65,536 characters of a comment on GitHub.
const mostGateRows = 100

// gateCheck is one check in words.
type gateCheck struct {
	class, name string
	outcome     study.Outcome
	sentence    string
	row         page.Row
}

func requirementChecks(r *study.Ruling) (checks []gateCheck) {
	for _, check := range r.Requirements {
		first, mean, interval := amount(check.Unit, check.First), amount(check.Unit, check.Mean), amountRange(check.Unit, check.Estimate)
		limit := string(check.Relation) + " " + amount(check.Unit, check.Limit)
		sentence := fmt.Sprintf("%s must be %s, and is %s", figureTitle(check.Figure), limit, cmp.Or(when(check.First.IsEmpty(), "empty"), first))
		if r.Replicates > 1 && !check.First.IsEmpty() {
			sentence += fmt.Sprintf(" %s and %s on average (%s)", cmp.Or(when(r.Recorded, "on the recorded trace"), "in replicate 0"), mean, interval)
		}
		if check.Unserved > 0 {
			sentence = fmt.Sprintf("%s must be %s, and %s", figureTitle(check.Figure), limit, neverServed(check.Estimate, r.Replicates))
		}
		checks = append(checks, gateCheck{
			"requirements", check.String(), check.Outcome, sentence + ".",
			textRow(figureTitle(check.Figure), limit, first, mean, interval),
		})
	}
	return checks
}

// neverServed says why a service's latency has no value.
func neverServed(e figure.Estimate, replicates int) string {
	return "falls among requests that were never served" + when(replicates > 1, fmt.Sprintf(", in %d of %d replicates", e.Unserved, replicates))
}

func regressionChecks(r *study.Ruling) (checks []gateCheck) {
	for _, check := range r.Regressions {
		before, after := amount(check.Unit, check.Baseline.Mean), amount(check.Unit, check.Candidate.Mean)
		by, interval, allowed := shift(check.Unit, check.Difference.Mean), shiftRange(check.Unit, check.Difference), shift(check.Unit, check.Allowed)
		sentence := fmt.Sprintf("%s, from %s to %s: %s%s, where %s is allowed.", figureTitle(check.Figure), before, after, by, when(check.Difference.Error > 0, " ("+interval+")"), allowed)
		if check.Difference.Mean.IsEmpty() {
			sentence = figureTitle(check.Figure) + " was " + before + ", and " + cmp.Or(when(check.Difference.Unserved > 0, "now "+neverServed(check.Candidate, r.Replicates)), "is now empty") + "."
		}
		checks = append(checks, gateCheck{"baseline", check.Path, check.Outcome, sentence, textRow(figureTitle(check.Figure), before, after, by, interval, allowed)})
	}
	return checks
}

func textRow(texts ...string) (row page.Row) {
	for _, text := range texts {
		row = append(row, page.Text(text))
	}
	return row
}

// gateChecks has the check on shedding, and then all the others.
func gateChecks(r *study.Ruling) []gateCheck {
	work := gateCheck{class: "work", name: "no work is shed", outcome: study.Passed}
	if r.Sheds != "" {
		work.outcome, work.sentence = study.Failed, "The scenario leaves work undone: "+r.Sheds+"."
	}
	return slices.Concat([]gateCheck{work}, requirementChecks(r), regressionChecks(r))
}

func withOutcome(checks []gateCheck, outcome study.Outcome) []gateCheck {
	return slices.DeleteFunc(slices.Clone(checks), func(check gateCheck) bool { return check.outcome != outcome })
}

// gateTables has the requirements, and the figures against the baseline. If there are too many, those that passed give way.
func gateTables(r *study.Ruling) (tables []*page.Table, left int) {
	add := func(checks []gateCheck, first string, titles ...string) {
		table := &page.Table{Columns: slices.Concat(page.ColumnsOf(page.Words, first), page.ColumnsOf(page.Numbers, titles...), page.ColumnsOf(page.Words, "Outcome"))}
		if len(checks) > mostGateRows {
			left += len(checks) - mostGateRows
			checks = firstOf(slices.Concat(withOutcome(checks, study.Failed), withOutcome(checks, study.Undecided), withOutcome(checks, study.Passed)), mostGateRows)
		}
		for _, check := range checks {
			table.Rows = append(table.Rows, append(check.row, page.Text(strings.Replace(string(check.outcome), "fail", "FAIL", 1))))
		}
		if r.Replicates == 1 {
			table.Drop("Mean", "Interval")
		}
		if len(checks) > 0 {
			tables = append(tables, table)
		}
	}
	add(requirementChecks(r), "Requirement", "Limit", cmp.Or(when(r.Recorded, "Recorded"), "Replicate 0"), "Mean", "Interval")
	add(regressionChecks(r), "Figure", "Baseline", "Now", "Change", "Interval", "Allowed")
	return tables, left
}

// gateWords returns the headline, what did not pass, and the caveats.
func gateWords(r *study.Ruling) (headline string, reasons, caveats []string) {
	const mostReasons = 8
	checks := gateChecks(r)
	deciding := withOutcome(checks, r.Outcome)
	on := ", on " + replicatesPhrase(r.Replicates, r.Recorded) + when(r.Baseline != "", ", against "+variantName(r.Baseline)) + "."
	switch count := human.Count(len(deciding)) + " of " + human.Plural(len(checks), "check"); r.Outcome {
	case study.Passed:
		headline, deciding = "All "+human.Plural(len(checks), "check")+" passed"+on, nil
	case study.Failed:
		headline = count + " failed" + on
	default:
		headline = count + " could not be told from the limit" + on + " Raise --max-replicates, or loosen the limit."
	}
	for _, check := range firstOf(deciding, mostReasons) {
		reasons = append(reasons, check.sentence)
	}
	if r.OtherDemand != "" {
		caveats = append(caveats, "The baseline "+r.OtherDemand+", so a difference may come from the demand.")
	}
	if r.Unschedulable > 0 && r.Sheds == "" {
		caveats = append(caveats, "Left out of the waits, as they could never fit: "+human.Plural(r.Unschedulable, "job")+". To forbid that, require 'jobs.unschedulable<=0'.")
	}
	return headline, reasons, caveats
}

func moreChecks(left int) string {
	return when(left > 0, human.Plural(left, "more check")+" can be found in "+study.GateFile+".")
}

// Ruling writes a gate's ruling as plain text.
func Ruling(w io.Writer, r *study.Ruling) error {
	headline, reasons, caveats := gateWords(r)
	var lines string
	for _, caveat := range caveats {
		lines += hanging("! ", caveat)
	}
	for _, reason := range reasons {
		lines += hanging("- ", reason)
	}
	paragraphs := []string{hanging("", variantName(r.Name)+": "+string(r.Outcome)+". "+headline) + RoleLines(r.Policy), lines}
	tables, left := gateTables(r)
	for _, table := range tables {
		paragraphs = append(paragraphs, tableLines(table))
	}
	return writeParagraphs(w, append(paragraphs, when(left > 0, moreChecks(left)+"\n"), when(r.Replicates == 1, oneSample+"\n"))...)
}

var (
	markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>#|~&$]")
	// GitHub makes links of these, and mentions people, however they are escaped.
	markdownLinks = regexp.MustCompile(`@|\\#|:/|(?i:www)\.|:\w`)
)

// markdownText keeps text from being read as Markdown, HTML, a link or a mention.
func markdownText(text string) string {
	const wordJoiner = "&#8288;"
	return markdownLinks.ReplaceAllStringFunc(markdownMarks.ReplaceAllString(human.Text(text), `\$0`), func(link string) string {
		if link == "@" || link == `\#` {
			return link + wordJoiner
		}
		return link[:len(link)-1] + wordJoiner + link[len(link)-1:]
	})
}

// RulingMarkdown writes a gate's ruling for a pull request.
func RulingMarkdown(r *study.Ruling) []byte {
	headline, reasons, caveats := gateWords(r)
	page := fmt.Appendf(nil, "### Rackcast gate on %s: %s\n\n%s\n", markdownText(variantName(r.Name)), r.Outcome, markdownText(headline))
	if items := slices.Concat(reasons, caveats); len(items) > 0 {
		page = append(page, '\n')
		for _, item := range items {
			page = fmt.Appendf(page, "- %s\n", markdownText(item))
		}
	}
	tables, left := gateTables(r)
	for _, table := range tables {
		page = append(page, markdownTable(table)...)
	}
	notes := []string{moreChecks(left)}
	for _, role := range roleTerms(r.Policy) {
		notes = append(notes, when(role.Upstream != "", role.title+": "+describeRole(role.Role)+"."))
	}
	return fmt.Appendf(page, "\n%s\n", markdownText(sentences(append(notes, replicatesDoubt(r.Replicates, r.Recorded))...)))
}

func markdownTable(table *page.Table) string {
	var titles, rules []string
	for _, column := range table.Columns {
		titles, rules = append(titles, column.Title), append(rules, "---"+when(column.Kind == page.Numbers, ":"))
	}
	lines := []string{strings.Join(titles, " | "), strings.Join(rules, " | ")}
	for _, row := range table.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, markdownText(cell.Text))
		}
		if outcome := &cells[len(cells)-1]; *outcome != string(study.Passed) {
			*outcome = "**" + *outcome + "**"
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return "\n| " + strings.Join(lines, " |\n| ") + " |\n"
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string      `xml:"classname,attr"`
	Name    string      `xml:"name,attr"`
	Failure *junitFault `xml:"failure"`
	Skipped *junitFault `xml:"skipped"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Type    study.Outcome `xml:"type,attr,omitempty"`
	Message string        `xml:"message,attr"`
	Text    string        `xml:",chardata"`
}

// RulingJUnit writes a gate's ruling with a test for each check. An inconclusive one fails, unless another has failed outright.
func RulingJUnit(r *study.Ruling) ([]byte, error) {
	suite := junitSuite{Name: "rackcast gate " + human.Text(r.Name)}
	for _, check := range gateChecks(r) {
		test, sentence := junitCase{Class: human.Text(r.Name) + "." + check.class, Name: human.Text(check.name)}, human.Text(check.sentence)
		switch check.outcome {
		case study.Passed:
			test.Output = sentence
		case r.Outcome:
			test.Failure = &junitFault{check.outcome, string(check.outcome) + ": " + sentence, sentence}
			suite.Failures++
		default:
			test.Skipped = &junitFault{Message: "inconclusive: " + sentence}
			suite.Skipped++
		}
		suite.Cases, suite.Tests = append(suite.Cases, test), suite.Tests+1
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}
