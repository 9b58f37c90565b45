package traces

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
)

// SacctFields are those that sacct should be asked for.
const SacctFields = "JobID,Cluster,User,Account,Partition,QOS,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,State,NNodes,ReqTRES,AllocTRES"

// xdmodFields is the order in which Open XDMoD has sacct write a log, with no header.
const xdmodFields = "jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,eligible,start,end,elapsed,exitcode,state," +
	"nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname"

const (
	maxSacctRowBytes = 1 << 20
	// titleLines is how far down a header is looked for.
	titleLines = 100
)

var (
	// freeText are the fields that users write. sacct quotes nothing, so these may hold the delimiter or a line's end.
	freeText   = []string{"jobname", "submitline", "comment", "admincomment", "systemcomment", "constraints", "workdir", "extra"}
	sacctStart = regexp.MustCompile(`^\s*"?[A-Za-z][\w-]*(?: [A-Za-z]+)?"?\s*([^\w\s"]+|\t)`)
	sacctID    = regexp.MustCompile(`(?i)\bjob[ _]?id( ?raw)?\b`)
	sacctTime  = regexp.MustCompile(`(?i)\b(submit|start|elapsed)\b`)
	xdmodRow   = regexp.MustCompile(`^\d[^|]*\|\d+(\|[^|]*){8}(\|\d{4}-[^|]+)(\|[^|]*){14}\|`)
)

// IsSacct reports whether text is the start of sacct's output.
func IsSacct(text string) bool {
	lines := strings.SplitN(strings.ReplaceAll(text, "\r", "\n"), "\n", titleLines+1)
	return xdmodRow.MatchString(text) || slices.ContainsFunc(lines[:min(len(lines), titleLines)], isSacctHeader)
}

func isSacctHeader(line string) bool {
	return !strings.HasPrefix(line, "#") && !strings.Contains(line, "=") && sacctID.MatchString(line) &&
		(sacctTime.MatchString(line) || strings.Contains(line, "ExitCode"))
}

// sacctRows cuts sacct's output into cells.
type sacctRows struct {
	path      string
	lines     *bufio.Scanner
	header    []string
	headerRow string
	delimiter string
	// quoted is whether a spreadsheet may have saved it.
	quoted bool
	free   []int
	// line is where the latest row began, and read how many lines have been taken.
	line, read int
	held       string // A line to take again.
	cells      []string
}

// openSacct reads up to the first row. Fields name the columns of output that has no header.
func openSacct(path string, text io.Reader, fields string) (*sacctRows, error) {
	r := &sacctRows{path: path, lines: tabular.Lines(text), delimiter: "|"}
	for r.header == nil && r.read < titleLines {
		line, ok := r.take()
		r.line = r.read
		switch start := sacctStart.FindStringSubmatch(line); {
		case !ok:
			r.read = titleLines
		case isSacctHeader(line) && start == nil:
			return nil, r.problemf("sacct has cut these columns to a fixed width, which loses text; run it again with --parsable2")
		case isSacctHeader(line):
			r.delimiter, r.headerRow = start[1], line
			r.quoted = len(r.delimiter) == 1 && (strings.ContainsAny(r.delimiter, ",;\t") || strings.Contains(line, `"`))
			r.header = slices.Clone(r.split(line))
		case fields != "" && strings.Contains(line, "|"):
			r.header, r.held = strings.Split(fields, ","), line
		case xdmodRow.MatchString(line):
			r.header, r.held = strings.Split(xdmodFields, ","), line
		}
	}
	if err := r.failure(); err != nil {
		return nil, err
	} else if r.header == nil {
		return nil, problem.Problem{File: path, Message: "has no header of sacct's; run sacct with --parsable2 and without --noheader, or name the fields with --fields"}
	}
	for i, name := range r.header {
		name, _, _ = strings.Cut(name, "%") // A width.
		if r.header[i] = strings.ReplaceAll(tabular.Canonical(name), "_", ""); slices.Contains(freeText, r.header[i]) {
			r.free = append(r.free, i)
		}
	}
	return r, nil
}

func (r *sacctRows) problemf(format string, args ...any) problem.Problem {
	p := problem.Newf(format, args...)
	p.File, p.Line = r.path, r.line
	return p
}

func (r *sacctRows) take() (line string, ok bool) {
	if r.held != "" {
		line, r.held = r.held, ""
		return line, true
	}
	r.read++
	ok = r.lines.Scan()
	return r.lines.Text(), ok
}

func (r *sacctRows) failure() error {
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		r.line = r.read
		return r.problemf("the line is over the limit of 1 MiB")
	}
	return r.lines.Err()
}

func (r *sacctRows) split(row string) []string {
	if r.quoted && strings.Contains(row, `"`) {
		parser := csv.NewReader(strings.NewReader(row))
		parser.Comma, parser.LazyQuotes, parser.TrimLeadingSpace = rune(r.delimiter[0]), true, r.delimiter != "\t"
		if cells, err := parser.Read(); err == nil {
			return cells
		}
	}
	r.cells = r.cells[:0]
	for cell := range strings.SplitSeq(row, r.delimiter) {
		r.cells = append(r.cells, cell)
	}
	return r.cells
}

// next returns a row's cells, which may be more or fewer than the header's, or nil at the end.
func (r *sacctRows) next() []string {
	for {
		row, ok := r.take()
		if r.line = r.read; !ok {
			return nil
		}
		if row == "" || row[0] == '#' || row == r.headerRow || strings.Trim(row, " \t"+r.delimiter) == "" {
			continue
		}
		cells := r.split(row)
		if count := len(cells); count < len(r.header) && slices.Contains(r.free, count-1) {
			cells = r.split(r.continued(row, count))
		}
		return cells
	}
}

// continued adds to a row that stops in free text the lines that belong to it.
func (r *sacctRows) continued(start string, cells int) string {
	row := []byte(start)
	for cells < len(r.header) && len(row) < maxSacctRowBytes {
		more, ok := r.take()
		delimiters := strings.Count(more, r.delimiter)
		if !ok || delimiters >= len(r.header)-1 && cells > 1 {
			r.held = more
			break
		}
		row, cells = append(append(row, ' '), more...), cells+delimiters
	}
	return string(row)
}

// mended returns a row that has too many cells with the extra ones taken as part of one column.
func (r *sacctRows) mended(cells []string, column int) []string {
	return slices.Concat(cells[:column+1], cells[column+1+len(cells)-len(r.header):])
}
