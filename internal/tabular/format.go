// Package tabular reads and writes flat tables as CSV, JSON Lines or Parquet.
package tabular

import (
	"path/filepath"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
)

// Format is a way to store a table.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	// SWF, the Standard Workload Format, is only read.
	SWF Format = "swf"
)

var (
	extensions = map[string]Format{".csv": CSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".parquet": Parquet}
	// People give tables these names too, but would expect other contents of a file that we wrote.
	readOnlyExtensions = map[string]Format{".tsv": CSV, ".txt": CSV, ".json": JSONLines, ".swf": SWF}
)

// FormatOf knows a file's format by its extension.
func FormatOf(path string) (format Format, gzipped bool, err error) { return formatOf(path, nil) }

func formatOf(path string, others map[string]Format) (Format, bool, error) {
	name, gzipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	for _, known := range []map[string]Format{extensions, others} {
		if format, ok := known[filepath.Ext(name)]; ok {
			return format, gzipped, nil
		}
	}
	return "", false, problem.Problem{File: path, Message: "the name of a table must end in .csv, .jsonl or .parquet, with or without .gz"}
}

// looksLikeFormula reports whether a spreadsheet would run text. Apostrophes in front do not
// count, so that adding one to such a cell can always be undone.
func looksLikeFormula[T string | []byte](text T) bool {
	for i := range len(text) {
		switch text[i] {
		case '\'':
		case '=', '+', '-', '@', '\t', '\r':
			return true
		default:
			return false
		}
	}
	return false
}
