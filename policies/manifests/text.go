package manifests

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// jsonEscape matches the escapes of JSON that the YAML parser lacks, and the one that could hide them.
var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u....`)

// asYAML returns a file's text, with the same lines, in a form that the YAML parser takes.
// Like kubectl, it takes any JSON, and several objects in a row.
func asYAML(text []byte) []byte {
	const mark = "\ufeff" // Joined files have one each.
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte(mark)), []byte("\n"+mark), []byte("\n"))

	list, end := []byte("["), int64(0)
	for values := json.NewDecoder(bytes.NewReader(text)); len(bytes.TrimSpace(text[end:])) > 0; end = values.InputOffset() {
		var value json.RawMessage
		if values.Decode(&value) != nil || value[0] != '{' && value[0] != '[' {
			return text
		}
		list = append(append(list, text[end:values.InputOffset()]...), ',')
	}
	if end == 0 {
		return text
	}
	return jsonEscape.ReplaceAllFunc(append(list, ']'), func(escape []byte) []byte {
		var char string
		if json.Unmarshal([]byte(`"`+string(escape)+`"`), &char) != nil || char == `\` {
			return escape
		}
		return []byte(char)
	})
}
