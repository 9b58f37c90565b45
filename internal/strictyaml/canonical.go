package strictyaml

import (
	"slices"
	"strconv"
)

// Canonical writes the value at a path, overrides applied, so that two values are written alike only if they decode alike.
// Comments and layout leave no mark, and nor do the value's own fields that are named in except.
func (d *Document) Canonical(path string, except ...string) string {
	n, rest := d.root.find(path)
	if rest != "" {
		return ""
	}
	return string(n.appendCanonical(nil, except))
}

func (n *node) appendCanonical(text []byte, except []string) []byte {
	text = strconv.AppendBool(append(text, '0'+byte(n.kind)), n.quoted)
	text = append(strconv.AppendQuote(text, n.text), '(')
	for _, child := range n.children {
		if !slices.Contains(except, child.key) {
			text = child.appendCanonical(strconv.AppendQuote(text, child.key), nil)
		}
	}
	return append(text, ')')
}
