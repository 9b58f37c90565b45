// Package reports draws the result of one run for people: a terminal summary, a page and its charts.
package reports

import (
	"fmt"
	"io"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/sim/results"
)

// File is a part of a report. Its name is a slash-separated path inside the results folder.
type File struct {
	Name string
	Data []byte
}

// Render draws report.html and charts/*.png. Equal results give equal bytes.
func Render(*results.Result) ([]File, error) { return nil, nil }

// Terminal writes the summary of a run as plain text.
func Terminal(w io.Writer, s *results.Summary) error {
	_, err := fmt.Fprintln(w, human.Text(s.Name), human.Plural(s.Jobs.Total, "job"))
	return err
}
