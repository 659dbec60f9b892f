package parquet

import (
	"errors"
	"math"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-dev/millrace/internal/data/table"
)

const int96Bytes = 12

// values are those of a page or a dictionary. Each is a number, with a float as its bits, or else some bytes.
type values struct {
	count   int
	numbers []int64
	// Value i is data[offsets[i]:offsets[i+1]]. plainText holds if no value needs an escape.
	data      []byte
	offsets   []uint32
	plainText bool

	int32s  []int32
	floats  []float32
	doubles []float64
}

func (v *values) bytes(i int) []byte { return v.data[v.offsets[i]:v.offsets[i+1]] }

func (v *values) longest() (length int) {
	for i := 1; i < len(v.offsets); i++ {
		length = max(length, int(v.offsets[i]-v.offsets[i-1]))
	}
	return length
}

// decode replaces the values by the first count of those that are encoded.
func (v *values) decode(leaf *node, how format.Encoding, encoded []byte, count int) (err error) {
	if v.count, v.numbers, v.offsets = count, v.numbers[:0], v.offsets[:0]; count == 0 {
		return nil
	}
	if v.data == nil {
		v.data = []byte{} // An empty value must not be nil, which stands for a field that is missing.
	}
	switch decoder := pq.LookupEncoding(how); leaf.Type.V {
	case format.ByteArray:
		v.data, v.offsets, err = decoder.DecodeByteArray(v.data[:0], encoded, v.offsets)
		v.plainText = !table.NeedsEscapes(v.data)
	case format.FixedLenByteArray:
		err = v.decodeFixed(decoder, encoded, int(leaf.TypeLength.V))
	case format.Int96:
		err = v.decodeFixed(decoder, encoded, int96Bytes)
	default:
		err = v.decodeNumbers(leaf.Type.V, decoder, encoded)
	}
	if err == nil && max(len(v.numbers), len(v.offsets)-1) < count {
		err = errors.New("a page has too few values")
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func (v *values) decodeFixed(decoder encoding.Encoding, encoded []byte, size int) (err error) {
	v.data, err = decoder.DecodeFixedLenByteArray(v.data[:0], encoded, size)
	for end := 0; end <= len(v.data) && len(v.offsets) <= v.count; end += size {
		v.offsets = append(v.offsets, uint32(end))
	}
	v.plainText = !table.NeedsEscapes(v.data)
	return err
}

func (v *values) decodeNumbers(physical format.Type, decoder encoding.Encoding, encoded []byte) (err error) {
	switch physical {
	case format.Int64:
		v.numbers, err = decoder.DecodeInt64(v.numbers, encoded)
	case format.Int32:
		if decoder.Encoding() == format.DeltaBinaryPacked { // DuckDB takes the differences of such numbers in 64 bits.
			v.numbers, err = decoder.DecodeInt64(v.numbers, encoded)
			for i, n := range v.numbers {
				v.numbers[i] = int64(int32(n))
			}
			return err
		}
		v.int32s, err = decoder.DecodeInt32(v.int32s[:0], encoded)
		for _, n := range v.int32s {
			v.numbers = append(v.numbers, int64(n))
		}
	case format.Float:
		v.floats, err = decoder.DecodeFloat(v.floats[:0], encoded)
		for _, f := range v.floats {
			v.numbers = append(v.numbers, int64(math.Float64bits(float64(f))))
		}
	case format.Double:
		v.doubles, err = decoder.DecodeDouble(v.doubles[:0], encoded)
		for _, f := range v.doubles {
			v.numbers = append(v.numbers, int64(math.Float64bits(f)))
		}
	case format.Boolean:
		v.data, err = decoder.DecodeBoolean(v.data[:0], encoded)
		for i := range min(8*len(v.data), v.count) {
			v.numbers = append(v.numbers, int64(v.data[i/8]>>(i%8)&1))
		}
	}
	return err
}
