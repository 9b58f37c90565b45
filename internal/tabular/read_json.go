package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/goccy/go-json/jsontext"
)

type jsonReader struct {
	*Reader
	lines   *bufio.Scanner
	current bytes.Buffer
	decoder *jsontext.Decoder
	columns map[string]int
	cells   []string
	// spread is set for an array of objects, or objects that span lines. The decoder then reads the file itself.
	spread  *lineCounter
	inArray bool
}

// startJSON reads the whole file once for its keys, since any row may bring a new one.
func (r *Reader) startJSON() error {
	j := &jsonReader{Reader: r, columns: map[string]int{}}
	j.decoder = jsontext.NewDecoder(&j.current)
	if err := j.rewind(); err != nil {
		return err
	}
	for len(r.header) <= maxColumns {
		err := j.object(func(int, jsontext.Value) {})
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	if err := j.rewind(); err != nil {
		return err
	}
	if len(r.header) == 0 {
		return errEmpty
	}
	j.cells, r.next = make([]string, len(r.header)), j.row
	return nil
}

func (j *jsonReader) rewind() error {
	if _, err := j.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	text, err := j.text()
	if err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(text, bufferBytes)
	head, failed := buffered.Peek(bufferBytes)
	text = buffered
	if failed != nil { // Peek has taken the error, which must still come after what was read.
		text = io.MultiReader(bytes.NewReader(head), failing{failed})
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	j.lines, j.line = bufio.NewScanner(text), 0
	j.lines.Buffer(make([]byte, bufferBytes), maxRowBytes)
	if j.inArray = bytes.HasPrefix(first, []byte("[")); j.inArray || string(bytes.TrimSpace(first)) == "{" {
		return j.startSpread(text)
	}
	return nil
}

func (j *jsonReader) nextLine() ([]byte, error) {
	for j.line++; j.lines.Scan(); j.line++ {
		if line := bytes.TrimSpace(j.lines.Bytes()); len(line) > 0 {
			return line, nil
		}
	}
	return nil, scanEnd(j.lines)
}

// object visits the members on the next line.
func (j *jsonReader) object(visit func(column int, value jsontext.Value)) error {
	if j.spread != nil {
		return j.spreadObject(visit)
	}
	line, err := j.nextLine()
	if err != nil {
		return err
	}
	if line[0] != '{' {
		return j.badRow("JSON Lines has one {...} object on each line")
	}
	j.current = *bytes.NewBuffer(line)
	j.decoder.Reset(&j.current)
	if err = j.members(visit); err != nil {
		return j.badRow("the line is not one whole JSON object: %v", errors.Join(j.lines.Err(), err))
	}
	if j.decoder.InputOffset() < int64(len(line)) {
		return j.badRow("something follows the object; JSON Lines has one on each line, with no comma after it")
	}
	return nil
}

func (j *jsonReader) members(visit func(column int, value jsontext.Value)) error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	for j.decoder.PeekKind() != '}' {
		key, err := j.decoder.ReadValue()
		if err != nil {
			return err
		}
		column := j.column(unquote(key))
		value, err := j.decoder.ReadValue()
		if err != nil {
			return err
		}
		visit(column, value)
	}
	_, err := j.decoder.ReadToken()
	return err
}

func (j *jsonReader) column(name []byte) int {
	column, known := j.columns[string(name)]
	if !known {
		column = len(j.header)
		j.columns[string(name)], j.header = column, append(j.header, string(name))
	}
	return column
}

func unquote(value jsontext.Value) []byte {
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // The decoder has checked it.
	return text
}

func (j *jsonReader) row() ([]string, error) {
	clear(j.cells)
	return j.cells, j.object(func(column int, value jsontext.Value) {
		switch {
		case column >= len(j.cells): // The file grew a key while it was being read.
		case value[0] == '"':
			j.cells[column] = trim(string(unquote(value)))
		case value[0] != 'n':
			j.cells[column] = string(value)
		}
	})
}
