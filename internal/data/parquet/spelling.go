package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// A spelling says how the values of a leaf become text.
type spelling struct {
	kind spellingKind
	// spell appends value i, with no escapes.
	spell func(text []byte, v *values, i int) []byte
}

type spellingKind int

const (
	// asBytes is a value's bytes as they are, and asInt its number in decimal digits.
	asBytes spellingKind = iota
	asInt
	// asLiteral is any other number, or true or false. asWords is the rest, which JSON puts in quotes.
	asLiteral
	asWords
)

func ofNumber(kind spellingKind, spell func(text []byte, n int64) []byte) spelling {
	return spelling{kind, func(text []byte, v *values, i int) []byte { return spell(text, v.numbers[i]) }}
}

func ofBytes(kind spellingKind, spell func(text, value []byte) []byte) spelling {
	return spelling{kind, func(text []byte, v *values, i int) []byte { return spell(text, v.bytes(i)) }}
}

// logicalTypeOf returns a leaf's annotation, which older writers give in another form.
func logicalTypeOf(leaf *node) format.LogicalTypeValue {
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch {
	case leaf.LogicalType.Value != nil:
		return leaf.LogicalType.Value
	case leaf.converted(deprecated.Decimal):
		return &format.DecimalType{Scale: leaf.Scale.V}
	case leaf.converted(deprecated.Date):
		return &format.DateType{}
	case leaf.converted(deprecated.TimeMillis):
		return &format.TimeType{Unit: millis}
	case leaf.converted(deprecated.TimeMicros):
		return &format.TimeType{Unit: micros}
	case leaf.converted(deprecated.TimestampMillis):
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case leaf.converted(deprecated.TimestampMicros):
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case leaf.converted(deprecated.Uint32, deprecated.Uint64):
		return &format.IntType{}
	}
	return nil
}

func spellingOf(leaf *node) spelling {
	switch logical := logicalTypeOf(leaf).(type) {
	case *format.DecimalType:
		return decimalSpelling(leaf, int(logical.Scale))
	case *format.DateType:
		return ofNumber(asWords, table.AppendDate)
	case *format.TimeType:
		return ofNumber(asWords, func(text []byte, n int64) []byte {
			return timeOf(n, logical.Unit).UTC().AppendFormat(text, "15:04:05.999999999")
		})
	case *format.TimestampType:
		return ofNumber(asWords, func(text []byte, n int64) []byte {
			return table.AppendTimestamp(text, timeOf(n, logical.Unit), logical.IsAdjustedToUTC)
		})
	case *format.IntType:
		if !logical.IsSigned {
			return unsignedSpelling(leaf)
		}
	case *format.UUIDType:
		return ofBytes(asWords, func(text, id []byte) []byte {
			return fmt.Appendf(text, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		})
	case *format.Float16Type:
		return ofBytes(asLiteral, func(text, half []byte) []byte {
			return table.AppendFloat(text, float64(float16.Frombits(binary.LittleEndian.Uint16(half)).Float32()), 32)
		})
	}
	if leaf.converted(deprecated.Interval) {
		return ofBytes(asWords, appendInterval)
	}
	return physicalSpelling(leaf.Type.V)
}

func physicalSpelling(physical format.Type) spelling {
	float := func(bits int) spelling {
		return ofNumber(asLiteral, func(text []byte, n int64) []byte {
			return table.AppendFloat(text, math.Float64frombits(uint64(n)), bits)
		})
	}
	switch physical {
	case format.Boolean:
		return ofNumber(asLiteral, func(text []byte, n int64) []byte { return strconv.AppendBool(text, n != 0) })
	case format.Int32, format.Int64:
		return ofNumber(asInt, func(text []byte, n int64) []byte { return strconv.AppendInt(text, n, 10) })
	case format.Int96:
		return ofBytes(asWords, appendInt96)
	case format.Float:
		return float(32)
	case format.Double:
		return float(64)
	}
	return ofBytes(asBytes, func(text, value []byte) []byte { return append(text, value...) })
}

func unsignedSpelling(leaf *node) spelling {
	mask := uint64(math.MaxUint64)
	if leaf.Type.V == format.Int32 {
		mask = math.MaxUint32
	}
	return ofNumber(asLiteral, func(text []byte, n int64) []byte { return strconv.AppendUint(text, uint64(n)&mask, 10) })
}

func decimalSpelling(leaf *node, scale int) spelling {
	if scale < 0 || scale > table.MaxDigits {
		panic("a decimal has an impossible scale") // damageAsError reports it.
	}
	if leaf.Type.V == format.Int32 || leaf.Type.V == format.Int64 {
		return ofNumber(asLiteral, func(text []byte, n int64) []byte { return table.Number{Units: n, Scale: scale}.Append(text) })
	}
	return ofBytes(asLiteral, func(text, units []byte) []byte { return decimalOf(units, scale).Append(text) })
}

// decimalOf reads units that are in two's complement, with the highest byte first.
func decimalOf(units []byte, scale int) table.Number {
	var n int64
	if len(units) > 0 {
		n = int64(int8(units[0])) >> 7
	}
	for _, b := range units {
		if n != n<<8>>8 {
			large := new(big.Int).SetBytes(units)
			if n < 0 {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(units))))
			}
			return table.NumberOf(large, scale)
		}
		n = n<<8 | int64(b)
	}
	return table.Number{Units: n, Scale: scale}
}

func timeOf(n int64, unit format.TimeUnit) time.Time {
	tick := unit.Value.Duration()
	perSecond := int64(time.Second / tick)
	return time.Unix(n/perSecond, n%perSecond*int64(tick))
}

// appendInt96 spells the timestamp of Impala, Hive and Spark: nanoseconds into the day, and then the Julian day.
func appendInt96(text, value []byte) []byte {
	const julianDayOf1970, secondsPerDay = 2440588, 24 * 60 * 60
	days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - julianDayOf1970
	return table.AppendTimestamp(text, time.Unix(days*secondsPerDay, int64(binary.LittleEndian.Uint64(value))), true)
}

// appendInterval spells months, days and milliseconds as ISO 8601 does.
func appendInterval(text, value []byte) []byte {
	text = fmt.Appendf(text, "P%dM%dDT", binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint32(value[4:]))
	return append(table.Number{Units: int64(binary.LittleEndian.Uint32(value[8:])), Scale: 3}.Append(text), 'S')
}
