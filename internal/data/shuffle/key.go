package shuffle

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// hashBuckets is how finely Hash divides output when the number of partitions is still open.
const hashBuckets = 4096

// wholeHash is the number of buckets that gives each hash its own.
const wholeHash = math.MaxUint64

// A keyer gives each record a key, such that comparing keys as bytes gives the wanted order.
// A copy may be used at the same time as the original, provided that neither has been used yet.
type keyer struct {
	separator []byte
	fields    []field
	// If there are buckets, the key is the number of the one that the fields hash to.
	buckets uint64
	buffer  []byte
	// numbersParsed is true if the last key was made of all the sort fields, and each numeric field held a number.
	numbersParsed bool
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
	} else if hashesWhole(how) {
		k.buckets = wholeHash
	}
	return k
}

func sortFields(how *wire.Shuffle) (fields []field) {
	for _, by := range how.GetSortBy() {
		fields = append(fields, field{by.GetField(), by.GetNumeric(), by.GetDescending()})
	}
	return fields
}

// orderKeyer returns the keyer for the order that a reader sees, if that is not task order.
func orderKeyer(how *wire.Shuffle, files bool) (k keyer, sorted bool) {
	k = keyer{separator: []byte(how.GetSeparator()), fields: sortFields(how)}
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		k.fields = append(keyFields(how, files), k.fields...)
		return k, !how.GetUnsorted()
	case wire.Shuffle_BY_RANGE:
		k.fields = append(rangeKeyFields(how, files), k.fields...)
		return k, true
	case wire.Shuffle_BY_SINGLE:
		return k, len(k.fields) > 0
	default:
		return k, false
	}
}

// rangeKeyFields returns the fields of a Range's key, if it has a key. If sortBy names a key field, that
// entry decides how the field compares. As a tie-breaker the entry would have no effect.
func rangeKeyFields(how *wire.Shuffle, files bool) (fields []field) {
	sortBy := sortFields(how)
	if files && len(sortBy) > 0 {
		return nil // The sort fields of a file are all pieces of its key.
	}
	for _, f := range keyFields(how, files) {
		if i := slices.IndexFunc(sortBy, func(by field) bool { return by.number == f.number }); i >= 0 {
			f = sortBy[i]
		}
		if fields = append(fields, f); f.numeric {
			// 1 and 1.0 are equal numbers but different keys, as are all texts that are not numbers. Comparing
			// the text next keeps the records of each key together.
			fields = append(fields, field{number: f.number})
		}
	}
	return fields
}

// A labeller returns the label of a line of a Range, given the line and its key from orderKeyer.
// Labels are in the order of the keys, and lines with equal labels go to the same task.
type labeller func(line, key []byte) []byte

func rangeLabeller(how *wire.Shuffle) labeller {
	k := keyer{separator: []byte(how.GetSeparator()), fields: rangeKeyFields(how, false)}
	if len(k.fields) == 0 || len(how.GetSortBy()) == 0 {
		return labelByKey
	}
	return func(line, _ []byte) []byte {
		key, _ := k.key(line)
		return capped(key)
	}
}

func labelByKey(_, key []byte) []byte { return capped(key) }

// key returns the key of a line that has no newline. Where the key is a piece of the line, which
// is the common case, offset is its place there. Otherwise offset is negative, and the key is valid
// until the next call.
func (k *keyer) key(line []byte) (key []byte, offset int) {
	if len(k.fields) == 1 && !k.fields[0].numeric && !k.fields[0].descending {
		key, offset = fieldOf(line, k.separator, k.fields[0].number)
	} else {
		key, offset = k.encode(line), -1
	}
	switch k.buckets {
	case 0:
		return key, offset
	case wholeHash:
		k.buffer = binary.BigEndian.AppendUint64(k.buffer[:0], xxh3.Hash(key))
	default:
		k.buffer = binary.BigEndian.AppendUint32(k.buffer[:0], uint32(xxh3.Hash(key)%k.buckets))
	}
	return k.buffer, -1
}

// fieldOf returns a field and its place in the line, or nil if the line has too few.
func fieldOf(line, separator []byte, number uint32) (text []byte, offset int) {
	if number == 0 {
		return line, 0
	}
	for ; ; number-- {
		length := bytes.Index(line[offset:], separator)
		switch {
		case number == 1 && length < 0:
			return line[offset:], offset
		case number == 1:
			return line[offset : offset+length], offset
		case length < 0:
			return nil, 0
		}
		offset += length + len(separator)
	}
}

func (k *keyer) encode(line []byte) []byte {
	key := k.buffer[:0]
	k.numbersParsed = k.buckets == 0
	for _, f := range k.fields {
		text, _ := fieldOf(line, k.separator, f.number)
		if f.numeric {
			lead := len(key)
			key = appendNumber(key, text, f.descending)
			k.numbersParsed = k.numbersParsed && key[lead] != leadNoNumber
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
		invert(key[start:])
	}
	return key
}

func invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}

// prefixBytes is how much of a key its prefix holds.
const prefixBytes = 7

// prefixOf packs the start of a key, and in the last byte its length up to 8, into a number.
// Unequal prefixes compare as their keys do. Equal prefixes mean equal keys, unless they are truncated.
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
