package shuffle

import (
	"bytes"
	"encoding/binary"
)

const (
	bucketBytes  = 4
	ordinalBytes = 8
)

// A Span is the labels from Low up to, but not including, High. An empty end is open.
type Span struct {
	Low  []byte `json:"low,omitempty"`
	High []byte `json:"high,omitempty"`
}

func (s Span) contains(label []byte) bool {
	return bytes.Compare(label, s.Low) >= 0 && (len(s.High) == 0 || bytes.Compare(label, s.High) < 0)
}

// KeySpan is the span of one label.
func KeySpan(label []byte) Span { return Span{Low: label, High: successor(label)} }

// BucketSpan is the span of one hash bucket. With fixed partitions, that is one task's.
func BucketSpan(bucket uint32) Span { return KeySpan(binary.BigEndian.AppendUint32(nil, bucket)) }

// EntrySpan is the span of so many entries in a block that WriteEntries wrote.
func EntrySpan(first uint32, count int) Span {
	return Span{Low: OrdinalLabel(int64(first)), High: successor(OrdinalLabel(int64(first) + int64(count) - 1))}
}

// OrdinalLabel is the label of the nth record of a block, counted from 0.
func OrdinalLabel(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// OrdinalAfter returns the ordinal that follows a label from OrdinalLabel, or 0 if there is no label.
func OrdinalAfter(label []byte) int64 {
	if len(label) != ordinalBytes {
		return 0
	}
	return int64(binary.BigEndian.Uint64(label)) + 1
}

// successor returns the least label that is greater than this one.
func successor(label []byte) []byte { return append(bytes.Clone(label), 0) }

// capped returns the label of a key: its first maxLabelBytes. Labels are in the same order as their keys.
func capped(key []byte) []byte { return key[:min(len(key), maxLabelBytes)] }
