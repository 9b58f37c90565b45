package tabular

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// swfColumns names the fields of the Standard Workload Format, version 2.2.
var swfColumns = []string{
	"job_number", "submit_time", "wait_time", "run_time", "allocated_processors", "average_cpu_time", "used_memory", "requested_processors",
	"requested_time", "requested_memory", "status", "user", "group", "executable", "queue_number", "partition_number", "preceding_job", "think_time",
}

type swfReader struct {
	*Reader
	lines *bufio.Scanner
	// ahead is a row that has been read but not returned.
	ahead []string
	// width is how many of the fields the first row has. Some sites' logs stop short of the last, and some add their own.
	width int
	cells []string
}

// startSWF reads the comments at the top, whose "Key: value" lines become tags.
func (r *Reader) startSWF() error {
	content, err := r.content()
	if err != nil {
		return err
	}
	// Old logs have Latin-1 in their comments, which this replaces where the usual decoder would refuse it.
	s := &swfReader{Reader: r, lines: bufio.NewScanner(transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder()))), cells: make([]string, len(swfColumns))}
	s.lines.Buffer(make([]byte, bufferBytes), maxRowBytes)
	r.header, r.tags, r.next = swfColumns, map[string]string{}, s.row
	if s.ahead, err = s.fields(); errors.Is(err, io.EOF) {
		return nil
	}
	const throughProcessors = 5
	s.width = max(throughProcessors, min(len(s.ahead), len(swfColumns)))
	return err
}

func (s *swfReader) fields() ([]string, error) {
	for s.lines.Scan() {
		s.line++
		data, comment, _ := strings.Cut(s.lines.Text(), ";")
		if fields := strings.Fields(data); len(fields) > 0 && fields[0][0] != '#' {
			return fields, nil
		}
		if key, value, found := strings.Cut(comment, ":"); found && s.width == 0 {
			s.tags[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return nil, scanEnd(s.lines)
}

// row gives "" for -1, which stands for unknown.
func (s *swfReader) row() (_ []string, err error) {
	fields := s.ahead
	if s.ahead = nil; fields == nil {
		if fields, err = s.fields(); err != nil {
			return nil, err
		}
	}
	if len(fields) < s.width {
		return nil, s.badRow("the row has %d fields, not %d; SWF has spaces between them", len(fields), s.width)
	}
	clear(s.cells)
	for i, field := range fields[:min(len(fields), len(s.cells))] {
		if rest, negative := strings.CutPrefix(field, "-1"); !negative || rest != "" && strings.TrimRight(rest, "0") != "." {
			s.cells[i] = field
		}
	}
	return s.cells, nil
}

// scanEnd says why a scanner has stopped.
func scanEnd(lines *bufio.Scanner) error {
	switch err := lines.Err(); {
	case err == nil:
		return io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return errLongRow
	default:
		return err
	}
}
