package tabular

import (
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	batchesPerRowGroup = 32
	pageBytes          = 128 << 10
)

var physicalTypes = [...]parquet.Type{
	Text: parquet.Types.ByteArray, Int: parquet.Types.Int64, Float: parquet.Types.Double, Bool: parquet.Types.Boolean,
}

type parquetEncoder struct {
	out     io.Writer
	columns []Column
	tags    []Tag
	file    *file.Writer
	group   file.BufferedRowGroupWriter
	batches int
	texts   []parquet.ByteArray
}

// start waits for the first batch, which shows where a dictionary pays.
func (e *parquetEncoder) start(first batch) error {
	properties := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithStats(false),
		parquet.WithBatchSize(batchRows), parquet.WithDataPageSize(pageBytes),
	}
	var fields schema.FieldList
	for i, col := range e.columns {
		var logical schema.LogicalType = schema.NoLogicalType{}
		if col.Kind == Text {
			logical = schema.StringLogicalType{}
			properties = append(properties, parquet.WithDictionaryFor(col.Name, repeatsItself(&first[i])))
		}
		field, err := schema.NewPrimitiveNodeLogical(col.Name, parquet.Repetitions.Optional, logical, physicalTypes[col.Kind], -1, -1)
		if err != nil {
			return err
		}
		fields = append(fields, field)
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	if err != nil {
		return err
	}
	unclosable := struct{ io.Writer }{e.out}
	e.file, err = file.NewParquetWriterWithError(unclosable, root, file.WithWriterProps(parquet.NewWriterProperties(properties...)))
	return err
}

func repeatsItself(c *cells) bool {
	distinct := map[string]bool{}
	for i := range c.ends {
		distinct[string(c.textAt(i))] = true
	}
	return len(distinct) <= len(c.present)/4
}

func (e *parquetEncoder) encode(b batch) (err error) {
	if e.file == nil {
		if err = e.start(b); err != nil {
			return err
		}
	}
	if b.rows() == 0 {
		return nil
	}
	if e.batches%batchesPerRowGroup == 0 {
		if e.group, err = e.file.AppendBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	e.batches++
	for i := range b {
		if err = e.encodeColumn(i, &b[i]); err != nil {
			return err
		}
	}
	return nil
}

func (e *parquetEncoder) encodeColumn(index int, c *cells) error {
	chunk, err := e.group.Column(index)
	switch chunk := chunk.(type) {
	case *file.Int64ColumnChunkWriter:
		_, err = chunk.WriteBatch(c.ints, c.present, nil)
	case *file.Float64ColumnChunkWriter:
		_, err = chunk.WriteBatch(c.floats, c.present, nil)
	case *file.BooleanColumnChunkWriter:
		_, err = chunk.WriteBatch(c.bools, c.present, nil)
	case *file.ByteArrayColumnChunkWriter:
		e.texts = e.texts[:0]
		for i := range c.ends {
			e.texts = append(e.texts, c.textAt(i))
		}
		_, err = chunk.WriteBatch(e.texts, c.present, nil)
	}
	return err
}

func (e *parquetEncoder) finish() error {
	for _, tag := range e.tags {
		if err := e.file.AppendKeyValueMetadata(tag.Key, tag.Value); err != nil {
			return err
		}
	}
	return e.file.Close()
}
