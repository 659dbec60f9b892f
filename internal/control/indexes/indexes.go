// Package indexes encodes sets of task indexes: [Format] and [Parse] for API objects, [Marshal] and [Unmarshal] for
// the wire. The size is bounded however scattered the indexes are: a million take at most 175 KB.
package indexes

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const (
	bitmapPrefix = "roaring:"
	// maxRangeText is the length above which nobody would read a list of ranges, so a bitmap is used.
	maxRangeText = 256
)

// Below returns the indexes of a stage with this many tasks.
func Below(tasks int32) *roaring.Bitmap {
	all := roaring.New()
	all.AddRange(0, uint64(tasks))
	return all
}

// Format writes a set as ranges, such as "0-3,7", or as a bitmap in base64 if the ranges would be long.
func Format(set *roaring.Bitmap) v1alpha1.Indexes {
	var text []byte
	for first, end := range set.Ranges() {
		if len(text) > maxRangeText {
			return v1alpha1.Indexes(bitmapPrefix + base64.StdEncoding.EncodeToString(Marshal(set)))
		}
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendUint(text, uint64(first), 10)
		if end-1 > uint64(first) {
			text = strconv.AppendUint(append(text, '-'), end-1, 10)
		}
	}
	return v1alpha1.Indexes(text)
}

// Parse undoes Format.
func Parse(text v1alpha1.Indexes) (*roaring.Bitmap, error) {
	if encoded, ok := strings.CutPrefix(string(text), bitmapPrefix); ok {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("task indexes: %w", err)
		}
		return Unmarshal(data)
	}
	set := roaring.New()
	for span := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("task indexes: %q is not a range", span)
		}
		set.AddRange(first, last+1)
	}
	return set, nil
}

// Of is Parse for a set that the operator itself has written with Format. It takes anything else as empty.
func Of(text v1alpha1.Indexes) *roaring.Bitmap {
	set, err := Parse(text)
	if err != nil {
		return roaring.New()
	}
	return set
}

// Count is the size of the set that Of returns.
func Count(text v1alpha1.Indexes) int32 { return int32(Of(text).GetCardinality()) }

// Marshal gives a set's form on the wire. Equal sets give equal bytes.
func Marshal(set *roaring.Bitmap) []byte {
	compact := set.Clone()
	compact.RunOptimize()
	data, _ := compact.ToBytes() // It only writes to memory.
	return data
}

// Unmarshal undoes Marshal. It validates the bytes, so they need not be trusted.
func Unmarshal(data []byte) (*roaring.Bitmap, error) {
	set := roaring.New()
	if err := set.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("task indexes: %w", err)
	}
	if err := set.Validate(); err != nil {
		return nil, fmt.Errorf("task indexes: %w", err)
	}
	return set, nil
}
