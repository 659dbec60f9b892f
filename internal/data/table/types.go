package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// DecimalDigits is how many digits a Decimal has in all.
const DecimalDigits = 38

// A Scalar is a type whose values fit an int64: a float as its bits, a date as days and a timestamp as microseconds,
// both since 1970.
type Scalar struct {
	// Parse takes a field that is not void. Its error follows the value in a sentence.
	Parse func(field []byte) (int64, error)
	// Append writes a value in the one way that every reader takes.
	Append func(text []byte, value int64) []byte
}

// Scalars has every type but those of text and of exact numbers.
var Scalars = map[wire.Column_Type]Scalar{
	wire.Column_TYPE_INT:  {parseInt, func(text []byte, n int64) []byte { return strconv.AppendInt(text, n, 10) }},
	wire.Column_TYPE_BOOL: {parseBool, func(text []byte, n int64) []byte { return strconv.AppendBool(text, n != 0) }},
	wire.Column_TYPE_DATE: {parseDate, AppendDate},
	wire.Column_TYPE_FLOAT: {parseFloat, func(text []byte, n int64) []byte {
		return AppendFloat(text, math.Float64frombits(uint64(n)), 64)
	}},
	wire.Column_TYPE_TIMESTAMP: {parseTimestamp, func(text []byte, n int64) []byte { return AppendTimestamp(text, time.UnixMicro(n), true) }},
}

var (
	errNoInt       = errors.New("is not an Int, a whole number of 64 bits")
	errNoFloat     = errors.New("is not a Float")
	errNoBool      = errors.New("is not a Bool, such as true, false, 1 or 0")
	errNoDate      = errors.New("is not a Date, such as 2027-01-31")
	errNoTimestamp = errors.New("is not a Timestamp, such as 2027-01-31T23:59:59Z or 2027-01-31 23:59:59.5")
	errNanoseconds = errors.New("is finer than a Timestamp's microseconds; cut it, or write it as a String")
	errNoUTF8      = errors.New("is not UTF-8; set read.encoding, or convert it")
)

func parseInt(field []byte) (int64, error) {
	if units, scale, ok := ParseSmall(field); ok && scale == 0 {
		return units, nil
	}
	n, err := ParseNumber(field)
	if n, exact := n.WithScale(0); err == nil && exact && n.Big == nil {
		return n.Units, nil
	}
	return 0, errNoInt
}

func parseFloat(field []byte) (int64, error) {
	text := bytes.TrimSpace(field)
	// ParseFloat also takes hexadecimal, and digits with underscores.
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !math.IsNaN(f) && !new(Numeral).Parse(text) {
		return 0, errNoFloat
	}
	return int64(math.Float64bits(f)), nil
}

func parseBool(field []byte) (int64, error) {
	text := bytes.TrimSpace(field)
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
		if bytes.EqualFold(text, []byte(word)) {
			return int64(i % 2), nil
		}
	}
	return 0, errNoBool
}

const secondsPerDay = 24 * 60 * 60

func parseDate(field []byte) (int64, error) {
	text := bytes.TrimSpace(field)
	micros, err := parseTimestamp(text)
	if err != nil || len(text) != len(time.DateOnly) {
		return 0, errNoDate
	}
	return micros / (secondsPerDay * 1e6), nil
}

// parseTimestamp takes RFC 3339, and what databases and spreadsheets make of it: a space for the T, no seconds or no
// time at all, and a zone that is short or missing. A time with no zone is in UTC.
func parseTimestamp(field []byte) (int64, error) {
	text := bytes.TrimSpace(field)
	if len(text) < len(time.DateOnly) || len(text) > 48 {
		return 0, errNoTimestamp
	}
	clock, zone := []byte("00:00"), []byte(nil)
	if rest := text[len(time.DateOnly):]; len(rest) > 0 {
		if rest[0] != 'T' && rest[0] != ' ' {
			return 0, errNoTimestamp
		}
		clock = rest[1:]
		for i, b := range clock {
			if b-'0' > 9 && b != ':' && b != '.' {
				clock, zone = clock[:i], bytes.TrimPrefix(clock[i:], []byte{' '})
				break
			}
		}
	}
	var room [64]byte
	full := append(append(append(room[:0], text[:len(time.DateOnly)]...), 'T'), clock...)
	if len(clock) == len("00:00") {
		full = append(full, ":00"...)
	}
	switch {
	case len(zone) == 0 || string(zone) == "UTC":
		full = append(full, 'Z')
	case len(zone) == len("+00"):
		full = append(append(full, zone...), ":00"...)
	case len(zone) == len("+0000"):
		full = append(append(append(full, zone[:3]...), ':'), zone[3:]...)
	default:
		full = append(full, zone...)
	}
	var t time.Time
	if t.UnmarshalText(full) != nil {
		return 0, errNoTimestamp
	}
	if t.Nanosecond()%1000 != 0 {
		return 0, errNanoseconds
	}
	return t.UnixMicro(), nil
}

// AppendFloat writes the fewest digits that give the same float of so many bits again.
func AppendFloat(text []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(text, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(text, f, 'f', -1, bits)
}

// IsNotFinite reports whether AppendFloat has written a word, for which JSON has no number.
func IsNotFinite(spelt []byte) bool {
	return string(spelt) == "NaN" || bytes.HasSuffix(spelt, []byte("Infinity"))
}

// AppendDate writes the day that is so many after 1970-01-01.
func AppendDate(text []byte, days int64) []byte {
	text = AppendTimestamp(text, time.Unix(days*secondsPerDay, 0), false)
	return text[:len(text)-len("T00:00:00")]
}

// AppendTimestamp writes RFC 3339 in UTC. A time that is no instant, but what some clock showed, gets no Z.
func AppendTimestamp(text []byte, t time.Time, instant bool) []byte {
	if text = t.UTC().AppendFormat(text, time.RFC3339Nano); !instant {
		return text[:len(text)-1]
	}
	return text
}

var decimalLimit = bigPowerOfTen(DecimalDigits)

// ParseDecimal reads a field that is not void as a Decimal of this scale. It never rounds.
func ParseDecimal(field []byte, scale int) (Number, error) {
	n, err := ParseNumber(field)
	if err != nil {
		return n, err
	}
	n, exact := n.WithScale(scale)
	switch {
	case !exact:
		return n, fmt.Errorf("has more than the Decimal's %d digits after the point", scale)
	case n.Big != nil && n.Big.CmpAbs(decimalLimit) >= 0:
		return n, fmt.Errorf("has more than the Decimal's %d digits before the point", DecimalDigits-scale)
	}
	return n, nil
}

// A Speller appends a field in the usual spelling of its column's type. For null it appends nothing.
type Speller func(text, field []byte) (spelt []byte, null bool, err error)

// SpellerOf returns the Speller of a column. Text keeps its escapes.
func SpellerOf(column *wire.Column) Speller {
	scalar, scale := Scalars[column.GetType()], int(column.GetScale())
	return func(text, field []byte) (_ []byte, null bool, err error) {
		var n Number
		switch kind := column.GetType(); {
		case IsNull(field) || len(field) == 0 && kind != wire.Column_TYPE_STRING:
			return text, true, nil
		case kind == wire.Column_TYPE_STRING && column.GetUtf8() && !utf8.Valid(field):
			return text, false, errNoUTF8
		case kind == wire.Column_TYPE_STRING:
			return append(text, field...), false, nil
		case kind == wire.Column_TYPE_DECIMAL:
			n, err = ParseDecimal(field, scale)
		case kind == wire.Column_TYPE_NUMBER:
			n, err = ParseNumber(field)
		default:
			value, err := scalar.Parse(field)
			return scalar.Append(text, value), false, err
		}
		return n.Append(text), false, err
	}
}

// Misfit says that a field does not fit its column, and why.
func Misfit(column *wire.Column, field []byte, why error) error {
	if column.GetName() == "" {
		return fmt.Errorf("field %d: %s %w", column.GetField(), Quote(field), why)
	}
	return fmt.Errorf("column %s: %s %w", wire.Printable(column.GetName()), Quote(field), why)
}

// BadRow is the failure of a task that has met a row which it cannot take.
func BadRow(at Place, why error) error { return wire.Fatalf(wire.ReasonBadInput, "%s, %v", at, why) }

// A Checker tells whether rows fit some columns.
type Checker struct {
	columns  []*wire.Column
	spellers []Speller
	spare    []byte
}

// NewChecker returns a Checker. A field may be in any number of the columns.
func NewChecker(columns []*wire.Column) *Checker {
	c := &Checker{columns: columns}
	for _, column := range columns {
		c.spellers = append(c.spellers, SpellerOf(column))
	}
	return c
}

// Check returns the first Misfit of one row.
func (c *Checker) Check(fields [][][]byte, row int) (err error) {
	for i, column := range c.columns {
		if int(column.GetField()) > len(fields) {
			return fmt.Errorf("field %d: the row has only %d", column.GetField(), len(fields))
		}
		field := fields[column.GetField()-1][row]
		if c.spare, _, err = c.spellers[i](c.spare[:0], field); err != nil {
			return Misfit(column, field, err)
		}
	}
	return nil
}

// CheckAll returns the failure for the first row of a batch that does not fit.
func (c *Checker) CheckAll(b *Batch) error {
	fields := b.Fields(nil)
	for row := range b.Rows {
		if err := c.Check(fields, row); err != nil {
			return BadRow(b.Place(row), err)
		}
	}
	return nil
}
