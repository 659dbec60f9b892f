package shuffle

import (
	"encoding/binary"
	"strconv"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// The first byte of a number's key places it among the others by sign and size. These are the bytes of
// positive numbers. A negative number has the key of its opposite with every bit inverted.
const (
	leadZero = 0x80
	// After leadTiny and leadHuge comes an exponent in full. The bytes between them are exponents themselves.
	leadTiny     = 0x81
	leadHuge     = 0xfd
	leadInfinity = 0xfe
	// leadNoNumber is last in either direction.
	leadNoNumber = 0xff

	maxShortExponent = (leadHuge-leadTiny)/2 - 1
	// An exponent of this many digits still fits an int64 after the length of any record is added to it.
	maxIntDigits = 18
)

func isNumber(text []byte) bool { return new(table.Numeral).Parse(text) }

// appendNumber appends a key that orders numbers exactly, is the same for every spelling of one number,
// and is never a prefix of another number's key. The key is at most a few bytes longer than the text.
func appendNumber(key, text []byte, descending bool) []byte {
	var d table.Numeral
	if !d.Parse(text) {
		return append(key, leadNoNumber)
	}
	// The number is 0.DIGITS times 10^(exponent+point), where DIGITS has no zero at either end.
	whole, fraction := trimLeadingZeros(d.Whole), trimTrailingZeros(d.Fraction)
	point := len(whole)
	if len(fraction) == 0 {
		whole = trimTrailingZeros(whole)
	} else if len(whole) == 0 {
		digits := trimLeadingZeros(fraction)
		point, fraction = len(digits)-len(fraction), digits
	}

	start := len(key)
	switch {
	case d.Infinite:
		key = append(key, leadInfinity)
	case len(whole)+len(fraction) == 0:
		return append(key, leadZero)
	default:
		key = appendDigits(appendExponent(key, &d, int64(point)), whole, fraction)
	}
	if d.Negative != descending {
		invert(key[start:])
	}
	return key
}

// appendExponent writes the sum of the number's exponent and point.
func appendExponent(key []byte, d *table.Numeral, point int64) []byte {
	written := trimLeadingZeros(d.Exponent)
	if d.NegativeExponent {
		point = -point
	}
	if len(written) > maxIntDigits {
		return appendLongExponent(key, d.NegativeExponent, written, point)
	}
	var size int64
	for _, digit := range written {
		size = 10*size + int64(digit-'0')
	}
	exponent := size + point
	if d.NegativeExponent {
		exponent = -exponent
	}
	if size = max(exponent, -exponent); size <= maxShortExponent {
		return append(key, byte((leadTiny+leadHuge)/2+exponent))
	}
	var digits [maxIntDigits + 1]byte
	return appendLongExponent(key, exponent < 0, strconv.AppendInt(digits[:0], size, 10), 0)
}

// appendLongExponent writes an exponent whose size is digits plus change: its length, and then its digits.
// Adding by hand takes linear time, which converting to a big.Int would not.
func appendLongExponent(key []byte, negative bool, digits []byte, change int64) []byte {
	const lengthBytes = 4
	start := len(key) + 1
	key = append(append(key, leadHuge, 0, 0, 0, 0, '0'), digits...)
	sum := key[start+lengthBytes:]
	for i := len(sum) - 1; change != 0; i-- {
		change += int64(sum[i] - '0')
		digit := (change%10 + 10) % 10
		sum[i], change = '0'+byte(digit), (change-digit)/10
	}
	length := copy(sum, trimLeadingZeros(sum))
	binary.BigEndian.PutUint32(key[start:], uint32(length))
	key = key[:start+lengthBytes+length]
	if negative {
		key[start-1] = leadTiny
		invert(key[start:])
	}
	return key
}

// appendDigits packs digits two to a byte, each as its value plus one, and ends them with a zero.
func appendDigits(key, whole, fraction []byte) []byte {
	var open byte
	for _, digits := range [...][]byte{whole, fraction} {
		for _, digit := range digits {
			if half := digit - '0' + 1; open == 0 {
				open = half << 4
			} else {
				key, open = append(key, open|half), 0
			}
		}
	}
	return append(key, open)
}

func trimLeadingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func trimTrailingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}
