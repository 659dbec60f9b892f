package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// pages reads one leaf's chunk of a row group, a page at a time.
type pages struct {
	leaf  *node
	codec format.CompressionCodec
	in    *bufio.Reader
	// left counts the levels in the pages that have not been read.
	left         int64
	dictionary   values
	longestEntry int

	// The page has so many levels that have not been taken. definitions and repetitions are empty if all are the
	// highest, or all 0.
	levels                   int
	definitions, repetitions []byte
	// The page's values are those of `of`, by indexes if that is the dictionary. next is the first not yet taken.
	of      *values
	indexes []int32
	next    int

	plain                                                values
	stored, unpacked, definitionBuffer, repetitionBuffer []byte
}

// open starts on a chunk. Each read of the file asks for up to readBytes, and never for bytes outside the chunk.
func (p *pages) open(f *File, chunk *format.ColumnChunk, readBytes int) error {
	meta := &chunk.MetaData
	start := chunkStart(meta)
	switch {
	case chunk.CryptoMetadata.Value != nil:
		return errEncrypted
	case chunk.FilePath != "":
		return errors.New("it is a summary whose data is in other files; read those")
	case start < 0 || meta.TotalCompressedSize < 0 || start > f.size-meta.TotalCompressedSize:
		return damaged(errors.New("a column lies outside it"))
	}
	section := io.NewSectionReader(f.from, start, meta.TotalCompressedSize)
	if size := int(min(int64(readBytes), meta.TotalCompressedSize)); p.in == nil || p.in.Size() < size {
		p.in = bufio.NewReaderSize(section, size)
	} else {
		p.in.Reset(section)
	}
	p.codec, p.left, p.levels, p.dictionary.count = meta.Codec, meta.NumValues, 0, 0
	return nil
}

// fill makes sure that the page has a level left, and reports false at the chunk's end.
func (p *pages) fill() (bool, error) {
	for p.levels == 0 && p.left > 0 {
		if err := p.readPage(); err != nil {
			return false, err
		}
	}
	return p.levels > 0, nil
}

func (p *pages) readPage() error {
	var header format.PageHeader
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(p.in)).Decode(&header); err != nil {
		return damaged(err)
	}
	if max(uint32(header.CompressedPageSize), uint32(header.UncompressedPageSize)) > maxPageBytes {
		return damaged(errors.New("a page claims more than 1 GiB"))
	}
	p.stored = slices.Grow(p.stored[:0], int(header.CompressedPageSize))[:header.CompressedPageSize]
	if _, err := io.ReadFull(p.in, p.stored); err != nil {
		return damaged(err)
	}
	if header.CRC != 0 && crc32.ChecksumIEEE(p.stored) != uint32(header.CRC) {
		return damaged(errors.New("a page does not match its checksum"))
	}
	switch header.Type {
	case format.DictionaryPage:
		data, err := p.unpack(p.stored, int(header.UncompressedPageSize))
		if err != nil {
			return err
		}
		err = p.dictionary.decode(p.leaf, format.Plain, data, int(header.DictionaryPageHeader.V.NumValues))
		p.longestEntry = p.dictionary.longest()
		return err
	case format.DataPage:
		return p.decodeV1(&header)
	case format.DataPageV2:
		return p.decodeV2(&header)
	}
	return nil
}

// decodeV1 reads a page whose levels are packed with its values, each kind after its length.
func (p *pages) decodeV1(header *format.PageHeader) error {
	page := &header.DataPageHeader.V
	data, err := p.unpack(p.stored, int(header.UncompressedPageSize))
	if err != nil {
		return err
	}
	var levels [2][]byte
	for i, kind := range []struct {
		highest  byte
		encoding format.Encoding
	}{{p.leaf.repeats, page.RepetitionLevelEncoding}, {p.leaf.defined, page.DefinitionLevelEncoding}} {
		if kind.highest == 0 {
			continue
		}
		if kind.encoding != format.RLE {
			return fmt.Errorf("it has levels in the obsolete encoding %s; write it again with a newer tool", kind.encoding)
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		levels[i], data = data[4:end], data[end:]
	}
	return p.decode(int(page.NumValues), levels[0], levels[1], page.Encoding, data)
}

// decodeV2 reads a page of which only the values are packed.
func (p *pages) decodeV2(header *format.PageHeader) (err error) {
	page := &header.DataPageHeaderV2.V
	middle, end := page.RepetitionLevelsByteLength, page.RepetitionLevelsByteLength+page.DefinitionLevelsByteLength
	data := p.stored[end:]
	if !page.IsCompressed.Valid || page.IsCompressed.V {
		if data, err = p.unpack(data, int(header.UncompressedPageSize-end)); err != nil {
			return err
		}
	}
	return p.decode(int(page.NumValues), p.stored[:middle], p.stored[middle:end], page.Encoding, data)
}

func (p *pages) decode(levels int, repetitions, definitions []byte, encoding format.Encoding, data []byte) (err error) {
	if levels < 0 || int64(levels) > p.left {
		return damaged(errors.New("a page has more values than its column"))
	}
	if p.repetitionBuffer, err = decodeLevels(p.repetitionBuffer, repetitions, p.leaf.repeats, levels); err != nil {
		return err
	}
	if p.definitionBuffer, err = decodeLevels(p.definitionBuffer, definitions, p.leaf.defined, levels); err != nil {
		return err
	}
	present := levels
	if p.repetitions, p.definitions = p.repetitionBuffer, p.definitionBuffer; p.leaf.defined > 0 {
		present = bytes.Count(p.definitions, []byte{p.leaf.defined})
	}
	if present == levels {
		p.definitions = nil
	}
	p.left, p.levels, p.next, p.of = p.left-int64(levels), levels, 0, &p.plain
	if encoding != format.PlainDictionary && encoding != format.RLEDictionary { //nolint:staticcheck // Spark still writes the older encoding.
		return p.plain.decode(p.leaf, encoding, data, present)
	}
	if p.of = &p.dictionary; present == 0 {
		return nil
	}
	if p.indexes, err = pq.RLEDictionary.DecodeInt32(p.indexes[:0], data); err != nil {
		return damaged(err)
	}
	if len(p.indexes) < present || slices.ContainsFunc(p.indexes[:present], func(i int32) bool { return uint(i) >= uint(p.dictionary.count) }) {
		return damaged(errors.New("a page does not match its dictionary"))
	}
	return nil
}

func decodeLevels(buffer, encoded []byte, highest byte, count int) ([]byte, error) {
	if highest == 0 {
		return buffer[:0], nil
	}
	levels, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(buffer[:0], encoded)
	if err == nil && len(levels) < count {
		err = errors.New("a page has too few levels")
	}
	if err != nil {
		return nil, damaged(err)
	}
	return levels[:count], nil
}

// definition and repetition are the levels of the next value.
func (p *pages) definition() byte {
	if len(p.definitions) == 0 {
		return p.leaf.defined
	}
	return p.definitions[0]
}

func (p *pages) repetition() byte {
	if len(p.repetitions) == 0 {
		return 0
	}
	return p.repetitions[0]
}

// take passes one level. It returns the place of its value in p.of, or -1 if it has none.
func (p *pages) take() int {
	present := p.definition() == p.leaf.defined
	p.levels--
	p.definitions, p.repetitions = p.definitions[min(len(p.definitions), 1):], p.repetitions[min(len(p.repetitions), 1):]
	if !present {
		return -1
	}
	if p.next++; p.of == &p.dictionary {
		return int(p.indexes[p.next-1])
	}
	return p.next - 1
}
