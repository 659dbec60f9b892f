// Package records turns the bytes of one file into lines that each end in a single LF.
package records

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MarkBytes is the length of the longest byte-order mark.
const MarkBytes = 4

const utf8Mark = "\xef\xbb\xbf"

var unpackers = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":  func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	".zst": func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

// archiveMagic keeps packed bytes from passing for lines.
var archiveMagic = map[string]string{
	"\x1f\x8b\x08": "gzip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zX": "xz", "PK\x03\x04": "zip or .xlsx",
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// IsCompressed reports whether Unpack unpacks a file of this name.
func IsCompressed(name string) bool { return unpackers[extension(name)] != nil }

// IsCSV reports whether the name is that of a .csv file, compressed or not.
func IsCSV(name string) bool {
	if IsCompressed(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return extension(name) == ".csv"
}

// Unpack returns the content of a file for whose name IsCompressed holds.
func Unpack(name string, r io.Reader) (io.ReadCloser, error) {
	unpacked, err := unpackers[extension(name)](bufio.NewReaderSize(r, 32<<10))
	if err != nil {
		return nil, fmt.Errorf("it does not start as a %s archive does: %w", extension(name), err)
	}
	return &archive{ReadCloser: unpacked}, nil
}

// archive adds the place to a decompressor's errors.
type archive struct {
	io.ReadCloser
	offset int64
}

func (a *archive) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	a.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the archive is truncated or damaged after %d unpacked bytes: %w", a.offset, err)
	}
	return n, err
}

// IsWide reports whether a file that starts with head is UTF-16 or UTF-32, and so cannot be cut at an LF byte.
func IsWide(head []byte) bool { return wideEncoding(head) != nil }

func wideEncoding(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return nil
}

// text drops a byte-order mark and converts what it announces. Other bytes pass, valid UTF-8 or not.
func text(r io.Reader, bufferSize int) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, bufferSize)
	head, err := peek(in, MarkBytes)
	if err != nil {
		return nil, err
	}
	for magic, format := range archiveMagic {
		if bytes.HasPrefix(head, []byte(magic)) {
			return nil, fmt.Errorf("it holds %s data, not text; only files named .gz, .zst or .bz2 are unpacked, so rename it, or use format Bytes", format)
		}
	}
	if wide := wideEncoding(head); wide != nil {
		return bufio.NewReaderSize(wide.NewDecoder().Reader(in), bufferSize), nil
	}
	_, err = accept(in, utf8Mark)
	return in, err
}

// peek returns the next n bytes, or fewer at the end.
func peek(in *bufio.Reader, n int) ([]byte, error) {
	head, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// accept consumes want if it comes next.
func accept(in *bufio.Reader, want string) (bool, error) {
	head, err := peek(in, len(want))
	if err != nil || string(head) != want {
		return false, err
	}
	_, err = in.Discard(len(want))
	return true, err
}

// skipLine consumes bytes through the next LF, giving up once it has consumed `most`.
func skipLine(in *bufio.Reader, most int64) (skipped int64, err error) {
	for skipped < most {
		chunk, err := in.ReadSlice('\n')
		skipped += int64(len(chunk))
		if err == nil || errors.Is(err, io.EOF) {
			break
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return skipped, err
		}
	}
	return skipped, nil
}
