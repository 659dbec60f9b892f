package table

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// A Numeral is the pieces of a decimal number, as they were written.
type Numeral struct {
	Negative, Infinite, NegativeExponent bool
	Whole, Fraction, Exponent            []byte
}

// Parse accepts a decimal number or an infinity, with blanks around it such as `uniq -c` leaves.
func (d *Numeral) Parse(text []byte) bool {
	rest := bytes.TrimSpace(text)
	d.Negative, rest = cutSign(rest)
	if d.Whole, rest = cutDigits(rest); len(rest) > 0 && rest[0] == '.' {
		d.Fraction, rest = cutDigits(rest[1:])
	} else if len(d.Whole) == 0 {
		d.Infinite = bytes.EqualFold(rest, []byte("inf")) || bytes.EqualFold(rest, []byte("infinity"))
		return d.Infinite
	}
	if len(rest) > 0 && (rest[0] == 'e' || rest[0] == 'E') {
		d.NegativeExponent, rest = cutSign(rest[1:])
		if d.Exponent, rest = cutDigits(rest); len(d.Exponent) == 0 {
			return false
		}
	}
	return len(rest) == 0 && len(d.Whole)+len(d.Fraction) > 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

const (
	// MaxDigits bounds a number's digits on each side of its point, so that 1e999999999 takes no time. Every float fits.
	MaxDigits = 1000
	// maxSmallDigits is how many digits always fit an int64.
	maxSmallDigits = 18
)

var (
	errNoNumber      = errors.New("is not a number")
	errTooManyDigits = errors.New("has more than 1,000 digits before or after its point")
)

// A Number is exact: it is its units divided by ten to the power of Scale. Operations never change their operands.
type Number struct {
	// Units counts unless Big is set.
	Units int64
	Big   *big.Int
	Scale int
}

// ParseNumber reads a finite Numeral. The result's scale is the number of digits that it has after the point.
func ParseNumber(text []byte) (Number, error) {
	return parseAnyNumber(text, MaxDigits)
}

// ParseSum is ParseNumber for a sum of such numbers, which may be somewhat longer.
func ParseSum(text []byte) (Number, error) {
	return parseAnyNumber(text, 2*MaxDigits)
}

// ParseSmall reads only the usual kind of number: a few digits, perhaps with a minus sign and a point.
func ParseSmall(text []byte) (units int64, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > maxSmallDigits {
		return 0, 0, false
	}
	for i, b := range text {
		if b-'0' <= 9 {
			units = 10*units + int64(b-'0')
		} else if b == '.' && scale == 0 && i+1 < len(text) {
			scale = len(text) - i - 1
		} else {
			return 0, 0, false
		}
	}
	if negative {
		units = -units
	}
	return units, scale, true
}

func parseAnyNumber(text []byte, most int) (Number, error) {
	if units, scale, ok := ParseSmall(text); ok {
		return Number{Units: units, Scale: scale}, nil
	}
	var d Numeral
	if !d.Parse(text) || d.Infinite {
		return Number{}, errNoNumber
	}
	exponent := 0
	for _, digit := range d.Exponent {
		exponent = min(10*exponent+int(digit-'0'), math.MaxInt32/10)
	}
	if d.NegativeExponent {
		exponent = -exponent
	}
	whole, scale := bytes.TrimLeft(d.Whole, "0"), len(d.Fraction)-exponent
	if scale > most || len(whole)+exponent > most {
		return Number{}, errTooManyDigits
	}
	var room [2 * maxSmallDigits]byte
	digits := append(room[:0], '+', '0')
	if d.Negative {
		digits[0] = '-'
	}
	digits = append(append(digits, whole...), d.Fraction...)
	n := Number{Scale: scale}
	var err error
	if n.Units, err = strconv.ParseInt(string(digits), 10, 64); err != nil {
		n.Big, _ = new(big.Int).SetString(string(digits), 10) // They are all digits.
	}
	return n.scaledUp(max(scale, 0)), nil
}

var powersOfTen = func() (powers [maxSmallDigits + 1]uint64) {
	for i := range powers {
		powers[i] = uint64(math.Pow10(i))
	}
	return powers
}()

func bigPowerOfTen(n int) *big.Int {
	if n <= maxSmallDigits {
		return new(big.Int).SetUint64(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// BigUnits returns the units, however many they are. The result must not be changed.
func (n Number) BigUnits() *big.Int {
	if n.Big != nil {
		return n.Big
	}
	return big.NewInt(n.Units)
}

// NumberOf returns the number that has these units.
func NumberOf(units *big.Int, scale int) Number {
	if units.IsInt64() {
		return Number{Units: units.Int64(), Scale: scale}
	}
	return Number{Big: units, Scale: scale}
}

// scaledUp returns the same number with a scale that is at least its own.
func (n Number) scaledUp(scale int) Number {
	more := scale - n.Scale
	if more == 0 {
		return n
	}
	if n.Big == nil && more <= maxSmallDigits {
		if high, low := bits.Mul64(magnitude(n.Units), powersOfTen[more]); high == 0 && low <= math.MaxInt64 {
			return Number{Units: n.Units * int64(powersOfTen[more]), Scale: scale}
		}
	}
	power := bigPowerOfTen(more)
	return NumberOf(power.Mul(power, n.BigUnits()), scale)
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// WithScale returns the same number with so many digits after its point, unless that would round it.
func (n Number) WithScale(scale int) (scaled Number, exact bool) {
	if scale >= n.Scale {
		return n.scaledUp(scale), true
	}
	if fewer := n.Scale - scale; n.Big == nil && fewer <= maxSmallDigits {
		power := int64(powersOfTen[fewer])
		return Number{Units: n.Units / power, Scale: scale}, n.Units%power == 0
	}
	units, rest := new(big.Int).QuoRem(n.BigUnits(), bigPowerOfTen(n.Scale-scale), new(big.Int))
	return NumberOf(units, scale), rest.Sign() == 0
}

// Add returns the sum, which has the larger scale of the two.
func (n Number) Add(other Number) Number {
	scale := max(n.Scale, other.Scale)
	a, b := n.scaledUp(scale), other.scaledUp(scale)
	if sum := a.Units + b.Units; a.Big == nil && b.Big == nil && (sum > a.Units) == (b.Units > 0) {
		return Number{Units: sum, Scale: scale}
	}
	return NumberOf(new(big.Int).Add(a.BigUnits(), b.BigUnits()), scale)
}

// Compare compares by value, so 1.0 equals 1.
func (n Number) Compare(other Number) int {
	scale := max(n.Scale, other.Scale)
	a, b := n.scaledUp(scale), other.scaledUp(scale)
	if a.Big == nil && b.Big == nil {
		return cmp.Compare(a.Units, b.Units)
	}
	return a.BigUnits().Cmp(b.BigUnits())
}

// Append writes the number with all the digits of its scale, and no exponent.
func (n Number) Append(text []byte) []byte {
	start := len(text)
	if n.Big != nil {
		text = n.Big.Append(text, 10)
	} else {
		text = strconv.AppendInt(text, n.Units, 10)
	}
	if n.Scale == 0 {
		return text
	}
	if text[start] == '-' {
		start++
	}
	if zeros := n.Scale + 1 - (len(text) - start); zeros > 0 {
		text = slices.Insert(text, start, bytes.Repeat([]byte{'0'}, zeros)...)
	}
	return slices.Insert(text, len(text)-n.Scale, '.')
}
