package tabular

import (
	"bytes"
	"errors"
	"io"

	"github.com/goccy/go-json/jsontext"
)

// lineCounter finds the line of any offset that a decoder has reached, and limits how far it reads for one row.
type lineCounter struct {
	rowLimiter
	// ahead is what was read from the offset on, which is on the line.
	ahead  bytes.Buffer
	offset int64
	line   int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.rowLimiter.Read(p[:min(len(p), bufferBytes)])
	c.ahead.Write(p[:n])
	return n, err
}

// lineOfNext returns the line of the first value at or after an offset.
func (c *lineCounter) lineOfNext(offset int64) int {
	c.line += bytes.Count(c.ahead.Next(int(offset-c.offset)), []byte("\n"))
	c.offset = offset
	rest := c.ahead.Bytes()
	return c.line + bytes.Count(rest[:len(rest)-len(bytes.TrimLeft(rest, ", \t\r\n"))], []byte("\n"))
}

// failing is a reader that has only an error left.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func (j *jsonReader) startSpread(text io.Reader) (err error) {
	j.spread = &lineCounter{rowLimiter: rowLimiter{Reader: text}, line: 1}
	if j.decoder = jsontext.NewDecoder(j.spread); j.inArray {
		_, err = j.decoder.ReadToken()
	}
	return err
}

// spreadObject is object for a file that is not laid out by lines, and so cannot be read past a fault.
func (j *jsonReader) spreadObject(visit func(column int, value jsontext.Value)) error {
	j.spread.drawn = 0
	kind := j.decoder.PeekKind()
	if kind == ']' && j.inArray {
		_, _ = j.decoder.ReadToken() // It has been seen.
		kind, j.inArray = j.decoder.PeekKind(), false
	}
	j.line = j.spread.lineOfNext(j.decoder.InputOffset())
	if kind == '{' {
		return notJSON(j.members(visit))
	}
	switch _, err := j.decoder.ReadToken(); {
	case err == nil:
		return errors.New("a table in JSON is an array of {...} objects, or one such object on each line")
	case errors.Is(err, io.EOF) && !j.inArray:
		return io.EOF
	default:
		return notJSON(err)
	}
}

// notJSON does not wrap an error, lest an io.EOF inside pass for the table's end.
func notJSON(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("this is not whole JSON: " + err.Error())
}
