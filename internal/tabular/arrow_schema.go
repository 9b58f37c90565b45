package tabular

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Places in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader = 8
	schemaFields  = 6
	fieldName     = 4
	fieldTypeCode = 8
	fieldType     = 10
	durationUnit  = 4

	durationTypeCode = 18
)

// durationUnits finds the columns that hold durations. Parquet has no such type, so Arrow notes them in a schema of its own.
// Arrow's ipc reader allocates whatever a damaged schema asks for, which ends the process. This only reads, and at worst panics.
func durationUnits(encoded string) (map[string]arrow.TimeUnit, error) {
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(message) == 0 {
		return nil, err
	}
	message = bytes.TrimPrefix(message, []byte{0xff, 0xff, 0xff, 0xff})[flatbuffers.SizeInt32:] // A marker, then the length.
	child := func(parent flatbuffers.Table, place flatbuffers.VOffsetT) (table flatbuffers.Table) {
		parent.Union(&table, flatbuffers.UOffsetT(parent.Offset(place)))
		return table
	}
	schema := child(flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}, messageHeader)
	fields := flatbuffers.UOffsetT(schema.Offset(schemaFields))
	found := map[string]arrow.TimeUnit{}
	for i := range schema.VectorLen(fields) {
		field := flatbuffers.Table{Bytes: message, Pos: schema.Indirect(schema.Vector(fields) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))}
		if field.GetByteSlot(fieldTypeCode, 0) == durationTypeCode {
			name, duration := field.String(field.Pos+flatbuffers.UOffsetT(field.Offset(fieldName))), child(field, fieldType)
			found[name] = arrow.TimeUnit(duration.GetInt16Slot(durationUnit, int16(arrow.Millisecond)))
		}
	}
	return found, nil
}
