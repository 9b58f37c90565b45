package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Parquet is read from its end, so a gzipped file must be held in memory.
const maxGunzippedBytes = 1 << 30

var errShortColumn = errors.New("a column has fewer values than the table has rows")

type parquetReader struct {
	*Reader
	source    *file.Reader
	durations map[string]arrow.TimeUnit
	group     int
	left      int64 // Rows left in the group.
	columns   []*parquetColumn
	cells     []string
}

func (r *Reader) startParquet() error {
	var content parquet.ReaderAtSeeker = r.file
	if r.gzipped {
		stream, err := r.content()
		if err != nil {
			return err
		}
		whole, err := io.ReadAll(io.LimitReader(stream, maxGunzippedBytes+1))
		if err != nil {
			return err
		}
		if len(whole) > maxGunzippedBytes {
			return errors.New("gzipped Parquet is limited to 1 GiB; gunzip it first")
		}
		content = bytes.NewReader(whole)
	}
	p := &parquetReader{Reader: r}
	r.next = p.row
	return damaged(catching(func() error { return p.readFooter(content) }))
}

// damaged words a failure of the library. It does not wrap it, lest an io.EOF inside pass for the table's end.
func damaged(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("this is not a Parquet file, or it is damaged: " + err.Error())
}

func (p *parquetReader) readFooter(content parquet.ReaderAtSeeker) (err error) {
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled = true // A row group may be the whole file.
	if p.source, err = file.NewParquetReader(content, file.WithReadProps(properties)); err != nil {
		return err
	}
	meta := p.source.MetaData()
	rows := int64(0)
	for i := range p.source.NumRowGroups() {
		rows += meta.RowGroup(i).NumRows()
	}
	if rows != p.source.NumRows() {
		return fmt.Errorf("it claims %d rows but holds %d", p.source.NumRows(), rows)
	}
	p.tags = map[string]string{}
	for _, pair := range meta.KeyValueMetadata() {
		p.tags[pair.GetKey()] = pair.GetValue()
	}
	for _, column := range meta.Schema.Columns() {
		name := column.Path()
		if root := column.ColumnPath()[0]; name == root+".list.element" || name == root+".list.item" {
			name = root
		}
		p.header = append(p.header, name)
	}
	p.cells = make([]string, len(p.header))
	p.durations, err = durationUnits(p.tags["ARROW:schema"])
	return err
}

func (p *parquetReader) row() ([]string, error) {
	for p.left <= 0 {
		if p.group == p.source.NumRowGroups() {
			return nil, io.EOF
		}
		if err := catching(p.openGroup); err != nil {
			return nil, damaged(err)
		}
	}
	p.left--
	p.line++
	for i, column := range p.columns {
		var err error
		if p.cells[i], err = column.cell(); err != nil {
			return nil, damaged(err)
		}
	}
	return p.cells, nil
}

func (p *parquetReader) openGroup() error {
	group := p.source.RowGroup(p.group)
	p.group++
	p.left, p.columns = group.NumRows(), p.columns[:0]
	for i, name := range p.header {
		chunk, err := group.Column(i)
		if err != nil {
			return err
		}
		column := &parquetColumn{descriptor: chunk.Descriptor(), definition: make([]int16, batchRows), repetition: make([]int16, batchRows)}
		unit, isDuration := p.durations[name]
		if column.read = column.readerFor(chunk, unit, isDuration); column.read == nil {
			return fmt.Errorf("column %s is of no known type", name)
		}
		p.columns = append(p.columns, column)
	}
	return nil
}

// parquetColumn walks one column of a row group, a batch at a time.
type parquetColumn struct {
	descriptor             *schema.Column
	read                   func() error // Refills the levels and values.
	definition, repetition []int16
	levels, level          int
	values                 []string
	value                  int
}

// more reports whether a level is left, reading a batch if need be.
func (c *parquetColumn) more() (bool, error) {
	if c.level < c.levels {
		return true, nil
	}
	c.level, c.levels, c.value = 0, 0, 0
	err := catching(c.read)
	return c.levels > 0 && err == nil, err
}

func (c *parquetColumn) take() (value string, present bool) {
	c.level++
	if c.definition[c.level-1] < c.descriptor.MaxDefinitionLevel() {
		return "", false
	}
	c.value++
	return c.values[c.value-1], true
}

func (c *parquetColumn) cell() (string, error) {
	more, err := c.more()
	if !more {
		return "", errors.Join(err, errShortColumn)
	}
	if c.descriptor.MaxRepetitionLevel() == 0 {
		value, _ := c.take()
		return value, nil
	}
	var list []byte
	for first := true; more && (first || c.repetition[c.level] > 0); first = false {
		if value, present := c.take(); present {
			list = appendJSONText(append(list, ','), []byte(value))
		}
		if len(list) > maxRowBytes {
			return "", errLongRow
		}
		more, err = c.more()
	}
	if list == nil {
		return "", err
	}
	return "[" + string(list[1:]) + "]", err
}

type batchReader[T any] interface {
	ReadBatch(size int64, values []T, definition, repetition []int16) (levels int64, count int, err error)
	Err() error
}

// readAs returns the function that refills c from chunk.
func readAs[T any](c *parquetColumn, chunk batchReader[T], format func(T) string) func() error {
	raw := make([]T, batchRows)
	return func() error {
		levels, count, err := chunk.ReadBatch(batchRows, raw, c.definition, c.repetition)
		c.levels, c.values = int(levels), c.values[:0]
		for _, value := range raw[:count] {
			c.values = append(c.values, format(value))
		}
		for _, level := range c.definition[:levels] {
			if level >= c.descriptor.MaxDefinitionLevel() {
				count--
			}
		}
		if count != 0 {
			return errShortColumn
		}
		return errors.Join(err, chunk.Err())
	}
}
