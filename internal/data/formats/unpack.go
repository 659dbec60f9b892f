package formats

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

const (
	// maxWindowBytes bounds what a decompressor remembers of its output. It is what zstd --long=31 needs.
	maxWindowBytes = 2 << 30
	// longWindowBytes is what plain zstd --long needs.
	longWindowBytes = 128 << 20
)

var errTrailingData = errors.New("other data follows its end")

// An unpacker returns the content of a file whose magic has been checked. The caller closes the result if it is an io.Closer.
type unpacker func(in *bufio.Reader) (io.Reader, error)

// unpack returns the content of a file for whose name isCompressed holds.
func unpack(name string, r io.Reader) (*archive, error) {
	named, in := typesByExtension[extension(name)], bufio.NewReaderSize(r, 32<<10)
	head, err := peek(in, headBytes)
	if err != nil {
		return nil, err
	}
	if !named.starts(head) {
		if actual := typeOf(head); actual != nil {
			return nil, actual.refusal()
		}
		return nil, fmt.Errorf("it does not start as a %s archive does; take %s off its name if it is text, or %s", named.name, extension(name), bytesRemedy)
	}
	var frame zstd.Header
	a := &archive{longWindow: frame.Decode(head) == nil && frame.WindowSize >= longWindowBytes}
	if a.content, err = named.unpack(in); err != nil {
		return nil, a.explain(err)
	}
	return a, nil
}

// archive is the content of a compressed file. It adds the place and the remedy to a decompressor's errors.
type archive struct {
	// longWindow holds if the first Read takes much memory, however small the file.
	longWindow bool

	content io.Reader
	offset  int64
	err     error
}

func (a *archive) Read(p []byte) (n int, err error) {
	if a.err != nil {
		return 0, a.err
	}
	n, a.err = a.content.Read(p)
	a.offset += int64(n)
	if unlessEOF(a.err) != nil {
		a.err = a.explain(a.err)
	}
	return n, a.err
}

func (a *archive) explain(err error) error {
	_, largeDictionary := errors.AsType[*lzma.ErrDictSize](err)
	if largeDictionary || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("the archive needs a window larger than the limit of %d GiB, or is damaged; pack it with a smaller one, or %s", maxWindowBytes>>30, bytesRemedy)
	}
	// The cause may be io.EOF, which must not be taken for the end.
	return fmt.Errorf("the archive is truncated, damaged or packed with a rare option after %d unpacked bytes (%s); copy or pack it again, or %s", a.offset, err.Error(), bytesRemedy)
}

// Close returns the memory of a long window at once. The garbage collector would let the windows of several files pile up.
func (a *archive) Close() (err error) {
	if closer, ok := a.content.(io.Closer); ok {
		err = closer.Close()
	}
	a.content, a.err = nil, fs.ErrClosed
	if a.longWindow {
		debug.FreeOSMemory()
	}
	return err
}

// readerFunc makes a function an io.Reader.
type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// members reads the concatenated members of an archive, skipping the zeros with which tapes and block devices pad them.
// The first member is already open, and next resets `member` to each further one.
func members(in *bufio.Reader, member io.Reader, next func() error) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		for {
			n, err := member.Read(p)
			if !errors.Is(err, io.EOF) {
				return n, err
			}
			if err = skipZeros(in); err == nil && next() != nil {
				err = errTrailingData
			}
			if n > 0 || err != nil {
				return n, err
			}
		}
	})
}

// skipZeros returns io.EOF if nothing else follows.
func skipZeros(in *bufio.Reader) error {
	for {
		b, err := in.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return in.UnreadByte()
		}
	}
}

func unpackGzip(in *bufio.Reader) (io.Reader, error) {
	member := &gzip.Reader{}
	// unclosedBGZF holds if the latest member is a bgzip block other than the empty block that ends every bgzip file.
	unclosedBGZF := false
	open := func() error {
		err := member.Reset(in)
		member.Multistream(false)
		unclosedBGZF = bytes.HasPrefix(member.Extra, []byte("BC\x02\x00")) && string(member.Extra) != "BC\x02\x00\x1b\x00"
		return err
	}
	all := members(in, member, open)
	return readerFunc(func(p []byte) (int, error) {
		n, err := all.Read(p)
		if errors.Is(err, io.EOF) && unclosedBGZF {
			err = errors.New("bgzip's last block is missing")
		}
		return n, err
	}), open()
}

func unpackZlib(in *bufio.Reader) (io.Reader, error) {
	member, err := zlib.NewReader(in)
	return members(in, member, func() error { return member.(zlib.Resetter).Reset(in, nil) }), err
}

func unpackZstd(in *bufio.Reader) (io.Reader, error) {
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderMaxMemory(maxWindowBytes))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func unpackLZ4(in *bufio.Reader) (io.Reader, error) { return lz4.NewReader(in), nil }

func unpackSnappy(in *bufio.Reader) (io.Reader, error) {
	return s2.NewReader(in, s2.ReaderMaxBlockSize(64<<10)), nil
}

// tailReader remembers the last bytes that a decompressor has consumed. The bzip2 and xz libraries do not say
// where a member ends, and these bytes tell a proper end from a truncated file or trailing data.
type tailReader struct {
	in *bufio.Reader
	// zeros counts the zeros at the end, and last is the two bytes before them.
	zeros int
	last  [2]byte
}

func (t *tailReader) Read(p []byte) (int, error) {
	n, err := t.in.Read(p)
	filled := len(bytes.TrimRight(p[:n], "\x00"))
	for _, b := range p[max(filled-len(t.last), 0):filled] {
		t.note(b)
	}
	t.zeros += n - filled
	return n, err
}

func (t *tailReader) ReadByte() (byte, error) {
	b, err := t.in.ReadByte()
	if err == nil {
		t.note(b)
	}
	return b, err
}

func (t *tailReader) note(b byte) {
	if b == 0 {
		t.zeros++
		return
	}
	if t.zeros > 0 {
		t.last[1] = 0
	}
	t.zeros, t.last = 0, [2]byte{t.last[1], b}
}

// errNoBzip2Member is what the library says when it has read two bytes after a member that do not begin another.
const errNoBzip2Member = bzip2.StructuralError("bad magic value in continuation file")

func unpackBzip2(in *bufio.Reader) (io.Reader, error) {
	// Two zeros are appended, so that padding of any length ends in errNoBzip2Member.
	// They cannot hide a truncation, because the checksum would fail.
	t := &tailReader{in: bufio.NewReader(io.MultiReader(in, bytes.NewReader([]byte{0, 0})))}
	content := bzip2.NewReader(t)
	return readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if errors.Is(err, errNoBzip2Member) {
			if err = skipZeros(t.in); err == nil || t.zeros < 2 {
				err = errTrailingData
			}
		}
		return n, err
	}), nil
}

func unpackXZ(in *bufio.Reader) (io.Reader, error) {
	t := &tailReader{in: in}
	content, err := xz.ReaderConfig{DictCap: maxWindowBytes - 1}.NewReader(t)
	return readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		// The library takes a file that stops between two blocks for complete. A complete one ends in its footer's magic.
		if errors.Is(err, io.EOF) && string(t.last[:]) != "YZ" {
			err = io.ErrUnexpectedEOF
		}
		return n, err
	}), err
}
