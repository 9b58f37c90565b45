package human

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// Text makes a user's text safe to show on one line. Characters that would steer a terminal
// or reorder what follows are written as escapes, so that different names stay different.
func Text(text string) string {
	var safe strings.Builder
	for _, r := range text { // Ranging turns invalid UTF-8 into U+FFFD.
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Clip is Text within so many terminal columns. It cuts the middle, since long names often differ only at the end.
func Clip(text string, columns int) string {
	text = Text(text)
	excess := uniseg.StringWidth(text) - columns
	if excess <= 0 {
		return text
	}
	head, rest := cut(text, (columns-1)*2/3)
	for excess++; excess > 0 && rest != ""; { // The ellipsis takes a column too.
		var width int
		_, rest, width, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		excess -= width
	}
	return head + "…" + rest
}

// cut splits text between characters, with at most so many columns before the cut.
func cut(text string, columns int) (head, rest string) {
	for rest = text; rest != ""; {
		_, next, width, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if columns -= width; columns < 0 {
			break
		}
		rest = next
	}
	return text[:len(text)-len(rest)], rest
}

// Wrap breaks Text into lines of at most so many columns, at spaces where it can.
func Wrap(text string, columns int) []string {
	var lines []string
	for text = Text(text); text != ""; {
		line, rest := cut(text, max(2, columns))
		if space := strings.LastIndexByte(line, ' '); rest != "" && rest[0] != ' ' && space > 0 {
			line, rest = text[:space], text[space:]
		}
		if line == "" { // One character is wider than the line.
			line, rest, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
		}
		lines, text = append(lines, line), strings.TrimLeft(rest, " ")
	}
	return lines
}

// List joins items as a sentence does: "a, b and c".
func List(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Columns lays rows out as a terminal table, passing each cell through Text. The alignment has
// a letter for each column, l or r. Unlike text/tabwriter, it knows how wide a character is.
func Columns(alignment string, rows [][]string) string {
	widths := make([]int, len(alignment))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(Text(cell)))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = Text(cell)
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if cells[i] = cell + padding; alignment[i] == 'r' {
				cells[i] = padding + cell
			}
		}
		table.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return table.String()
}
