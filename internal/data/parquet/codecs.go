package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// unpack returns the content of a page, which should have so many bytes. It is valid until the next page is read.
func (p *pages) unpack(packed []byte, size int) (data []byte, err error) {
	if p.codec == format.Uncompressed || size == 0 {
		return packed[:min(len(packed), size)], nil
	}
	// With some room after its end, zstd takes its fastest way.
	p.unpacked = slices.Grow(p.unpacked[:0], size+64)
	switch data = p.unpacked[:size]; p.codec {
	case format.Snappy, format.Gzip, format.Brotli, format.Zstd:
		data, err = pq.LookupCompressionCodec(p.codec).Decode(data, packed)
	case format.Lz4, format.Lz4Raw:
		// Spark writes Hadoop's blocks under the name LZ4, and old releases of Arrow wrote one bare block.
		if p.codec == format.Lz4Raw || !unpackHadoopLZ4(data, packed) {
			var n int
			n, err = lz4.UncompressBlock(packed, data)
			data = data[:n]
		}
	default:
		return nil, fmt.Errorf("it is compressed with %s, which Millrace cannot read; write it again with Snappy or Zstd", p.codec)
	}
	if err == nil && len(data) != size {
		err = errors.New("a page does not unpack to its stated size")
	}
	if err != nil {
		return nil, damaged(err)
	}
	return data, nil
}

// unpackHadoopLZ4 fills data, and reports whether it could. Each block is its unpacked length and then some chunks,
// each after its packed length.
func unpackHadoopLZ4(data, packed []byte) bool {
	for owed := 0; len(packed) >= 4; {
		length := int(binary.BigEndian.Uint32(packed))
		if packed = packed[4:]; owed == 0 {
			owed = length
			continue
		}
		if length > len(packed) {
			return false
		}
		n, err := lz4.UncompressBlock(packed[:length], data)
		if err != nil || n > owed {
			return false
		}
		data, packed, owed = data[n:], packed[length:], owed-n
	}
	return len(data) == 0 && len(packed) == 0
}
