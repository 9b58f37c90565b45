package tabular

import "strings"

// decimalMarks reads the numbers of a file whose separator leaves room for decimal commas.
// 1.234 and 1,234 may have decimals or thousands, and only the rest of the file can say which.
type decimalMarks struct{ comma, point markUse }

type markUse struct {
	seen, surelyDecimal bool
	doubtful            string // The first number that could be read in two ways.
	line                int
}

// withPoint returns cell with a decimal point, if it is a number with a comma.
func (m *decimalMarks) withPoint(cell string, line int) string {
	unsigned := strings.TrimPrefix(cell, "-")
	whole := leadingDigits(unsigned)
	if whole == 0 || whole == len(unsigned) || unsigned[whole] != '.' && unsigned[whole] != ',' {
		return cell
	}
	fraction := unsigned[whole+1:]
	decimals := leadingDigits(fraction)
	if decimals == 0 || decimals < len(fraction) && !strings.EqualFold(fraction[decimals:decimals+1], "e") {
		return cell
	}
	use := &m.point
	if unsigned[whole] == ',' {
		use = &m.comma
	}
	use.seen = true
	if whole > 3 || unsigned[0] == '0' || len(fraction) != 3 {
		use.surelyDecimal = true
	} else if use.doubtful == "" {
		use.doubtful, use.line = cell, line
	}
	return strings.Replace(cell, ",", ".", 1)
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// doubt returns a number that the whole file has left in doubt, or "".
// Semicolons come from locales with a decimal comma, and other separators mostly from those with a point.
func (m *decimalMarks) doubt(separator rune) (number string, line int) {
	usual, other := m.point, m.comma
	if separator == ';' {
		usual, other = other, usual
	}
	if other.doubtful != "" && (usual.seen || !other.surelyDecimal) {
		return other.doubtful, other.line
	}
	if other.seen {
		return usual.doubtful, usual.line
	}
	return "", 0
}
