package traces

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
)

// format is one layout of trace.
type format struct {
	name               string
	required, optional []string
	// unused are columns that it is known to have, so that ignoring them needs no remark.
	unused []string
	// whyRequired, if set, explains a missing column.
	whyRequired string
	// changes says how its columns were interpreted, where that is not plain.
	changes []string
	// timeless, if set, reads the same files for their requests alone.
	timeless *format
	// storage, if set, is how a file of no telling extension is stored, and headless the columns of a CSV file with no header.
	storage  tabular.Format
	headless []string
	// fileName, if set, is a part of a file's name that tells the format where its contents cannot.
	fileName string
	// anyHeader leaves it to bind to check the columns.
	anyHeader bool
	// bind looks up its columns and returns the function that adds the loader's current row.
	bind func(*loader) func()
}

var formats = []*format{&ownFormat, &philly, &alcf, &alibaba2023, &alibaba2020, &phillyLog, &helios, &acme, &swf}

// Formats lists the names that Options.Format may have.
func Formats() []string {
	list := make([]string, len(formats))
	for i, f := range formats {
		list[i] = f.name
	}
	return append(list, sacctFormat) // It is no table, and has its own reader.
}

func (f *format) read() []string    { return slices.Concat(f.required, f.optional) }
func (f *format) columns() []string { return slices.Concat(f.required, f.optional, f.unused) }

// recognize returns the first format that has all it requires in header, or else the one that most nearly has.
func recognize(header []string) *format {
	best, bestShare := &ownFormat, 0.0
	for _, f := range formats {
		found := 0
		for _, name := range f.required {
			if slices.Contains(header, name) {
				found++
			}
		}
		// Another format must be mostly there before its errors are more use than ours.
		if share := float64(found) / float64(len(f.required)); share > bestShare && (f == &ownFormat || share > 0.5) {
			best, bestShare = f, share
		}
	}
	return best
}

// columnName returns the usual spelling of a header cell.
func columnName(cell string) string {
	if isExtendedResource(cell) {
		return cell
	}
	return tabular.Canonical(cell)
}

// checkHeader returns what keeps f from reading a table, and a remark on the columns that it would ignore.
func (f *format) checkHeader(header []string) (problems problem.List, remark string) {
	if f.anyHeader {
		return nil, ""
	}
	var absent, ignored []string
	for _, name := range f.read() {
		if !slices.Contains(header, name) {
			absent = append(absent, name)
		}
	}
	lookalikes := map[string]string{}
	for i, name := range header {
		if slices.Contains(f.read(), name) || f == &ownFormat && isExtendedResource(name) {
			if slices.Index(header, name) < i {
				problems.Addf(name, "two columns have this name")
			}
			continue
		}
		if name == "" || slices.Contains(f.unused, name) { // A data frame's index has no name.
			continue
		}
		switch nearest := nearestColumn(name, absent); {
		case nearest == "":
			ignored = append(ignored, fmt.Sprintf("%q", name))
		case slices.Contains(f.required, nearest):
			lookalikes[nearest] = fmt.Sprintf(" (is it %q?)", name)
		case misspells(name, nearest) && nearest != "user": // Too many words are one slip from it.
			problems.Addf("", "unknown column %q (did you mean %q?); correct it, or name it differently to have it ignored", name, nearest)
		default:
			ignored = append(ignored, fmt.Sprintf("%q (did you mean %q?)", name, nearest))
		}
	}
	for _, name := range f.required {
		if slices.Contains(absent, name) {
			problems.Addf(name, "the column is missing%s; the %s format needs %s%s",
				lookalikes[name], f.name, strings.Join(f.required, ", "), f.whyRequired)
		}
	}
	if len(ignored) > 0 {
		remark = "columns ignored: " + strings.Join(ignored, ", ")
	}
	return problems, remark
}

// nearestColumn also sees memory in memory_gb, and gpus in num_gpus.
func nearestColumn(name string, candidates []string) string {
	for _, candidate := range candidates {
		if misspells(name, candidate) {
			return candidate
		}
	}
	for word := range strings.SplitSeq(name, "_") {
		for _, candidate := range candidates {
			if word == candidate || misspells(word, candidate) {
				return candidate
			}
		}
	}
	return problem.Nearest(name, candidates)
}

// misspells reports whether name is one slip of the finger from known, and so hardly another word.
func misspells(name, known string) bool {
	if len(known) < 3 || len(name) < 3 || len(name) > len(known)+1 || name[0] != known[0] {
		return false
	}
	for i := 1; i+1 < len(known); i++ {
		if name == known[:i]+known[i+1:i+2]+known[i:i+1]+known[i+2:] {
			return true
		}
	}
	return levenshtein.ComputeDistance(name, known) == 1
}
