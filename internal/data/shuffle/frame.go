package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

// ErrDamaged matches errors about bytes that are not a valid block.
var ErrDamaged = errors.New("damaged block")

func damaged(why string) error { return fmt.Errorf("%w: %s", ErrDamaged, why) }

// A frame is the unit of checking and of compression: its length and flags, a checksum, and a payload.
const (
	frameHeaderBytes = 8
	maxPayloadBytes  = chunkSize - frameHeaderBytes
	frameCompressed  = 1 << 31

	// Smaller payloads are not worth compressing.
	minCompressedBytes = 2 << 10
	// After a payload that did not shrink to half, this many payloads are written without trying to compress them.
	compressionPause = 63
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C of every structure in a block, and of a store's slots.
func Checksum(p []byte) uint32 { return crc32.Checksum(p, castagnoli) }

func frameChecksum(frame []byte) uint32 {
	return crc32.Update(Checksum(frame[:4]), castagnoli, frame[frameHeaderBytes:])
}

// frameLength returns the length of the frame that starts with this header.
func frameLength(header []byte) (int, error) {
	length := binary.LittleEndian.Uint32(header) &^ frameCompressed
	if length == 0 || length > maxPayloadBytes {
		return 0, damaged("a frame has an impossible length")
	}
	return frameHeaderBytes + int(length), nil
}

func checkFrame(frame []byte) error {
	if frameChecksum(frame) != binary.LittleEndian.Uint32(frame[4:]) {
		return damaged("a frame does not match its checksum")
	}
	return nil
}

// A frameWriter cuts a stream into frames.
type frameWriter struct {
	to io.Writer
	// stored counts the bytes of frames written, and payload the bytes accepted.
	stored, payload int64

	buffer     *chunk
	pending    int
	compressed []byte
	pause      int
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(w.buffer[frameHeaderBytes+w.pending:], rest)
		rest = rest[n:]
		if w.pending += n; w.pending == maxPayloadBytes {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	w.payload += int64(len(p))
	return len(p), nil
}

func (w *frameWriter) flush() error {
	if w.pending == 0 {
		return nil
	}
	frame, word := w.buffer[:frameHeaderBytes+w.pending], uint32(w.pending)
	if smaller := w.compress(frame[frameHeaderBytes:]); smaller != nil {
		frame, word = append(frame[:frameHeaderBytes], smaller...), uint32(len(smaller))|frameCompressed
	}
	binary.LittleEndian.PutUint32(frame, word)
	binary.LittleEndian.PutUint32(frame[4:], frameChecksum(frame))
	w.pending = 0
	w.stored += int64(len(frame))
	_, err := w.to.Write(frame)
	return err
}

// compress returns nil if the payload is not worth compressing.
func (w *frameWriter) compress(payload []byte) []byte {
	if len(payload) < minCompressedBytes {
		return nil
	}
	if w.pause > 0 {
		w.pause--
		return nil
	}
	//nolint:staticcheck // S2 is part of format version 1, and its successor would be one more module.
	w.compressed = s2.Encode(w.compressed[:cap(w.compressed)], payload)
	if len(w.compressed) > len(payload)/2 {
		w.pause = compressionPause
		return nil
	}
	return w.compressed
}

// A FrameReader reads a known amount of payload from frames. It returns no byte before it has checked the byte's frame.
type FrameReader struct {
	from             io.Reader
	left             int64
	count            *atomic.Int64
	ready            []byte
	stored, expanded *chunk
}

// NewFrameReader returns a reader that is at its end until Reset. It must be closed.
func NewFrameReader() *FrameReader { return &FrameReader{stored: newChunk(), expanded: newChunk()} }

// Reset starts on frames that hold this many bytes of payload. It reads nothing beyond them,
// and adds the payload to count as it arrives.
func (r *FrameReader) Reset(from io.Reader, payload int64, count *atomic.Int64) {
	r.from, r.left, r.count, r.ready = from, payload, count, nil
}

// Read implements io.Reader.
func (r *FrameReader) Read(p []byte) (int, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// WriteTo implements io.WriterTo.
func (r *FrameReader) WriteTo(w io.Writer) (written int64, err error) {
	for len(r.ready) > 0 || r.left > 0 {
		if err := r.fill(); err != nil {
			return written, err
		}
		n, err := w.Write(r.ready)
		written, r.ready = written+int64(n), nil
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (r *FrameReader) fill() error {
	if len(r.ready) > 0 {
		return nil
	}
	if r.left <= 0 {
		return io.EOF
	}
	if err := readFull(r.from, r.stored[:frameHeaderBytes]); err != nil {
		return err
	}
	length, err := frameLength(r.stored[:])
	if err != nil {
		return err
	}
	payload := r.stored[frameHeaderBytes:length]
	if err := readFull(r.from, payload); err != nil {
		return err
	}
	if err := checkFrame(r.stored[:length]); err != nil {
		return err
	}
	if binary.LittleEndian.Uint32(r.stored[:])&frameCompressed != 0 {
		if n, err := s2.DecodedLen(payload); err != nil || n == 0 || n > maxPayloadBytes {
			return damaged("a compressed frame has an impossible length")
		}
		if payload, err = s2.Decode(r.expanded[:], payload); err != nil {
			return damaged(err.Error())
		}
	}
	if int64(len(payload)) > r.left {
		return damaged("frames hold more than their index says")
	}
	r.ready, r.left = payload, r.left-int64(len(payload))
	r.count.Add(int64(len(payload)))
	return nil
}

// Close frees the reader's buffers.
func (r *FrameReader) Close() {
	chunks.Put(r.stored)
	chunks.Put(r.expanded)
	*r = FrameReader{}
}

// readFull reads bytes that must be there.
func readFull(from io.Reader, p []byte) error {
	_, err := io.ReadFull(from, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it is cut short")
	}
	return err
}

// CopyFrames copies an extent of a block as it is stored. It writes only whole frames that match their checksums.
func CopyFrames(to io.Writer, block io.ReaderAt, extent Extent) error {
	buffer := newChunk()
	defer chunks.Put(buffer)
	for offset, end := extent.Offset, extent.Offset+extent.Stored; offset < end; {
		frames := buffer[:min(chunkSize, end-offset)]
		if err := readAt(block, frames, offset); err != nil {
			return err
		}
		whole, err := checkFrames(frames)
		if err != nil {
			return err
		}
		if _, err := to.Write(frames[:whole]); err != nil {
			return err
		}
		offset += int64(whole)
	}
	return nil
}

// checkFrames returns the length of the whole frames at the start of p. It fails if there is none.
func checkFrames(p []byte) (whole int, err error) {
	for len(p)-whole >= frameHeaderBytes {
		length, err := frameLength(p[whole:])
		if err != nil {
			return 0, err
		}
		if whole+length > len(p) {
			break
		}
		if err := checkFrame(p[whole : whole+length]); err != nil {
			return 0, err
		}
		whole += length
	}
	if whole == 0 {
		return 0, damaged("a frame is cut short")
	}
	return whole, nil
}

// WriteDamage writes, in the place of a frame, what a FrameReader reports as ErrDamaged.
func WriteDamage(to io.Writer) error {
	_, err := to.Write(make([]byte, frameHeaderBytes))
	return err
}

// readAt reads stored bytes, and reports any failure as damage to the block.
func readAt(block io.ReaderAt, p []byte, offset int64) error {
	if n, err := block.ReadAt(p, offset); n < len(p) {
		return fmt.Errorf("%w: reading %d bytes at %d: %w", ErrDamaged, len(p), offset, err)
	}
	return nil
}
