package shuffle

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/wire"
)

// hashBuckets is how finely Hash divides output when the number of partitions is still open.
const hashBuckets = 4096

// A keyer gives each record a key, such that comparing keys as bytes gives the wanted order.
// A copy may be used at the same time as the original, provided that neither has been used yet.
type keyer struct {
	separator []byte
	fields    []field
	// If there are buckets, the key is the number of the one that the fields hash to.
	buckets uint64
	buffer  []byte
}

type field struct {
	// number counts from 1. Field 0 is the whole record.
	number              uint32
	numeric, descending bool
}

// keyFields returns the fields of the key. A file's key is not divided into fields.
func keyFields(how *wire.Shuffle, files bool) []field {
	if files {
		return []field{{}}
	}
	var fields []field
	for _, number := range how.GetKey() {
		fields = append(fields, field{number: number})
	}
	return fields
}

// bucketKeyer returns the keyer that divides records for Hash.
func bucketKeyer(how *wire.Shuffle, files bool) keyer {
	k := keyer{separator: []byte(how.GetSeparator()), fields: keyFields(how, files), buckets: hashBuckets}
	if partitions := how.GetPartitions(); partitions > 0 {
		k.buckets = uint64(partitions)
	}
	return k
}

// orderKeyer returns the keyer for the order that a reader sees, if that is not task order.
func orderKeyer(how *wire.Shuffle, files bool) (k keyer, sorted bool) {
	for _, by := range how.GetSortBy() {
		k.fields = append(k.fields, field{by.GetField(), by.GetNumeric(), by.GetDescending()})
	}
	k.separator = []byte(how.GetSeparator())
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		k.fields = append(keyFields(how, files), k.fields...)
		return k, !how.GetUnsorted()
	case wire.Shuffle_BY_RANGE:
		if len(k.fields) == 0 {
			k.fields = keyFields(how, files)
		}
		return k, true
	case wire.Shuffle_BY_SINGLE:
		return k, len(k.fields) > 0
	default:
		return k, false
	}
}

// key returns the key of a line that has no newline. Where the key is a piece of the line, which
// is the common case, offset is its place there. Otherwise offset is negative, and the key is valid
// until the next call.
func (k *keyer) key(line []byte) (key []byte, offset int) {
	if len(k.fields) == 1 && !k.fields[0].numeric && !k.fields[0].descending {
		key, offset = k.field(line, k.fields[0].number)
	} else {
		key, offset = k.encode(line), -1
	}
	if k.buckets > 0 {
		k.buffer = binary.BigEndian.AppendUint32(k.buffer[:0], uint32(xxh3.Hash(key)%k.buckets))
		return k.buffer, -1
	}
	return key, offset
}

func (k *keyer) field(line []byte, number uint32) (text []byte, offset int) {
	if number == 0 {
		return line, 0
	}
	for ; ; number-- {
		length := bytes.Index(line[offset:], k.separator)
		switch {
		case number == 1 && length < 0:
			return line[offset:], offset
		case number == 1:
			return line[offset : offset+length], offset
		case length < 0:
			return nil, 0
		}
		offset += length + len(k.separator)
	}
}

func (k *keyer) encode(line []byte) []byte {
	key := k.buffer[:0]
	for _, f := range k.fields {
		text, _ := k.field(line, f.number)
		if f.numeric {
			key = appendNumber(key, text, f.descending)
		} else {
			key = appendText(key, text, f.descending)
		}
	}
	k.buffer = key
	return key
}

// appendText ends the text with 0x00, having written its own 0x00 and 0x01 as two bytes each,
// so that a field sorts before every longer one that starts with it.
func appendText(key, text []byte, descending bool) []byte {
	start := len(key)
	if bytes.IndexByte(text, 0) < 0 && bytes.IndexByte(text, 1) < 0 {
		key = append(key, text...)
	} else {
		for _, b := range text {
			if b <= 1 {
				key = append(key, 1)
			}
			key = append(key, b)
		}
	}
	key = append(key, 0)
	if descending {
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
	}
	return key
}

// appendNumber writes a float's bits in an order-preserving form. No number gives all ones,
// in either direction, which leaves that value for what is not a number.
func appendNumber(key, text []byte, descending bool) []byte {
	number, ok := parseNumber(text)
	if !ok {
		return binary.BigEndian.AppendUint64(key, math.MaxUint64)
	}
	if descending {
		number = -number
	}
	bits := math.Float64bits(number)
	if number < 0 {
		bits = ^bits
	} else {
		bits |= 1 << 63 // This also makes the two zeros equal.
	}
	return binary.BigEndian.AppendUint64(key, bits)
}

// parseNumber accepts a decimal float or an infinity, with blanks around it such as `uniq -c` leaves.
// It checks the form itself because ParseFloat allocates an error for each word that it refuses.
func parseNumber(text []byte) (float64, bool) {
	text = bytes.TrimSpace(text)
	unsigned := skipSign(text)
	if !isDecimal(unsigned) && !bytes.EqualFold(unsigned, []byte("inf")) && !bytes.EqualFold(unsigned, []byte("infinity")) {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil || math.IsInf(number, 0)
}

func isDecimal(text []byte) bool {
	rest, digits := skipDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		var decimals int
		rest, decimals = skipDigits(rest[1:])
		digits += decimals
	}
	if digits > 0 && len(rest) > 0 && (rest[0] == 'e' || rest[0] == 'E') {
		rest, digits = skipDigits(skipSign(rest[1:]))
	}
	return digits > 0 && len(rest) == 0
}

func skipSign(text []byte) []byte {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func skipDigits(text []byte) (rest []byte, digits int) {
	for digits < len(text) && '0' <= text[digits] && text[digits] <= '9' {
		digits++
	}
	return text[digits:], digits
}

// prefixBytes is how much of a key its prefix holds.
const prefixBytes = 7

// prefixOf packs the start of a key, and in the last byte its length up to 8, into a number.
// Unequal prefixes compare as their keys do, and so do equal ones unless truncated.
func prefixOf(key []byte) uint64 {
	if len(key) > prefixBytes {
		return binary.BigEndian.Uint64(key)&^0xff | (prefixBytes + 1)
	}
	prefix := uint64(len(key))
	for i, b := range key {
		prefix |= uint64(b) << (56 - 8*i)
	}
	return prefix
}

func truncated(prefix uint64) bool { return prefix&0xff > prefixBytes }
