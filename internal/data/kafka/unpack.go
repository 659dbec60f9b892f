package kafka

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const codecGzip, codecSnappy, codecLZ4, codecZstd = 1, 2, 3, 4

// An unpacker decompresses one batch at a time. It keeps its readers, which are costly to make.
type unpacker struct {
	buffered bufio.Reader
	gzip     *gzip.Reader
	snappy   snappyReader
	lz4      *lz4.Reader
	zstd     *zstd.Decoder
}

func (u *unpacker) unpack(codec int16, packed io.Reader) (_ io.Reader, err error) {
	u.snappy.pending = nil
	switch codec {
	case codecGzip:
		if u.gzip == nil {
			u.gzip = new(gzip.Reader)
		}
		u.buffered.Reset(packed)
		return u.gzip, u.gzip.Reset(&u.buffered)
	case codecSnappy:
		u.buffered.Reset(packed)
		return &u.snappy, u.snappy.reset(&u.buffered)
	case codecLZ4:
		if u.lz4 == nil {
			u.lz4 = lz4.NewReader(nil)
		}
		u.lz4.Reset(packed)
		return u.lz4, nil
	case codecZstd:
		if u.zstd == nil { // With no concurrency it has no goroutine, and needs no Close.
			if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
				return nil, err
			}
		}
		return u.zstd, u.zstd.Reset(packed)
	}
	return nil, fmt.Errorf("its compression codec, number %d, is unknown", codec)
}

// Java writes Snappy as this magic, two version numbers, and blocks with their lengths. Others write one bare block.
const xerialMagic, xerialHeaderBytes = "\x82SNAPPY\x00", 16

// snappyReader holds one block at a time.
type snappyReader struct {
	source         *bufio.Reader
	packed         bytes.Buffer
	block, pending []byte
}

func (s *snappyReader) reset(source *bufio.Reader) error {
	s.source = source
	if head, _ := source.Peek(xerialHeaderBytes); !bytes.HasPrefix(head, []byte(xerialMagic)) {
		return s.readBlock(source)
	}
	_, err := source.Discard(xerialHeaderBytes)
	return err
}

func (s *snappyReader) readBlock(packed io.Reader) error {
	s.packed.Reset()
	if _, err := s.packed.ReadFrom(packed); err != nil {
		return err
	}
	size, err := s2.DecodedLen(s.packed.Bytes())
	if err == nil {
		s.pending, err = s2.Decode(resize(&s.block, size), s.packed.Bytes())
	}
	return err
}

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.pending) == 0 {
		var length [4]byte
		if _, err := io.ReadFull(s.source, length[:]); err != nil {
			return 0, err
		}
		if err := s.readBlock(io.LimitReader(s.source, int64(binary.BigEndian.Uint32(length[:])))); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
