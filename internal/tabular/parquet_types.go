package tabular

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const zonelessLayout = "2006-01-02T15:04:05.999999999"

var timeUnits = map[schema.TimeUnitType]arrow.TimeUnit{
	schema.TimeUnitMillis: arrow.Millisecond, schema.TimeUnitMicros: arrow.Microsecond, schema.TimeUnitNanos: arrow.Nanosecond,
}

// readerFor chooses how a column's values become text.
func (c *parquetColumn) readerFor(chunk file.ColumnChunkReader, unit arrow.TimeUnit, isDuration bool) func() error {
	logical := c.descriptor.LogicalType()
	switch chunk := chunk.(type) {
	case *file.BooleanColumnChunkReader:
		return readAs(c, chunk, strconv.FormatBool)
	case *file.Int32ColumnChunkReader:
		format := intFormat(logical)
		return readAs(c, chunk, func(n int32) string { return format(int64(n)) })
	case *file.Int64ColumnChunkReader:
		if isDuration {
			return readAs(c, chunk, secondsFormat(unit))
		}
		return readAs(c, chunk, intFormat(logical))
	case *file.Int96ColumnChunkReader:
		return readAs(c, chunk, func(t parquet.Int96) string { return t.ToTime().Format(time.RFC3339Nano) })
	case *file.Float32ColumnChunkReader:
		return readAs(c, chunk, func(x float32) string { return strconv.FormatFloat(float64(x), 'f', -1, 32) })
	case *file.Float64ColumnChunkReader:
		return readAs(c, chunk, func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) })
	case *file.ByteArrayColumnChunkReader:
		return readAs(c, chunk, bytesFormat[parquet.ByteArray](logical))
	case *file.FixedLenByteArrayColumnChunkReader:
		return readAs(c, chunk, bytesFormat[parquet.FixedLenByteArray](logical))
	}
	return nil
}

func intFormat(logical schema.LogicalType) func(int64) string {
	switch logical := logical.(type) {
	case schema.TimestampLogicalType:
		layout, unit := zonelessLayout, timeUnits[logical.TimeUnit()]
		if logical.IsAdjustedToUTC() {
			layout = time.RFC3339Nano
		}
		return func(n int64) string { return arrow.Timestamp(n).ToTime(unit).Format(layout) }
	case schema.DateLogicalType:
		return func(n int64) string { return arrow.Date32(n).FormattedString() }
	case schema.TimeLogicalType:
		return secondsFormat(timeUnits[logical.TimeUnit()])
	case schema.DecimalLogicalType:
		return func(n int64) string { return withPoint(strconv.FormatInt(n, 10), int(logical.Scale())) }
	case schema.IntLogicalType:
		if !logical.IsSigned() {
			mask := ^uint64(0) >> (64 - logical.BitWidth())
			return func(n int64) string { return strconv.FormatUint(uint64(n)&mask, 10) }
		}
	}
	return func(n int64) string { return strconv.FormatInt(n, 10) }
}

func secondsFormat(unit arrow.TimeUnit) func(int64) string {
	decimals := map[arrow.TimeUnit]int{arrow.Millisecond: 3, arrow.Microsecond: 6, arrow.Nanosecond: 9}[unit]
	return func(n int64) string { return withPoint(strconv.FormatInt(n, 10), decimals) }
}

func bytesFormat[T ~[]byte](logical schema.LogicalType) func(T) string {
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		return func(b T) string {
			n := new(big.Int).SetBytes(b)
			if len(b) > 0 && b[0] >= 0x80 { // Two's complement.
				n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
			return withPoint(n.String(), int(logical.Scale()))
		}
	case schema.IntervalLogicalType:
		return func(b T) string {
			months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
			if months > 0 { // A month has no fixed length, so this is left for the caller to refuse.
				return fmt.Sprintf("%d months", months)
			}
			return withPoint(strconv.FormatInt(int64(days)*(24*time.Hour).Milliseconds()+int64(millis), 10), 3)
		}
	case schema.UUIDLogicalType:
		return func(b T) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]) }
	case schema.Float16LogicalType:
		return func(b T) string { return float16.FromLEBytes(b).String() }
	}
	return func(b T) string { return trim(strings.ToValidUTF8(string(b), "\uFFFD")) }
}

// withPoint divides a whole number by a power of ten, exactly.
func withPoint(number string, decimals int) string {
	digits := strings.TrimPrefix(number, "-")
	sign := number[:len(number)-len(digits)]
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	point := len(digits) - decimals
	return sign + digits[:point] + strings.TrimRight("."+strings.TrimRight(digits[point:], "0"), ".")
}
