package formats

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/millrace-dev/millrace/internal/protocol/charset"
)

// headBytes is how much of a file's start is needed to tell its type. It is the size of a tar header.
const headBytes = 512

const utf8Mark = "\xef\xbb\xbf"

// wideMarks are the byte-order marks of UTF-32 and UTF-16. UTF-32 comes first, since its FF FE 00 00 begins like UTF-16's FF FE.
var wideMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// unmarkedUTF16 matches a first line in which every second byte is NUL.
var unmarkedUTF16 = regexp.MustCompile(`^(?:(?:[^\x00]\x00)+\n\x00|(?:\x00[^\x00])+\x00\n|\x00?(?:[^\x00]\x00){100})`)

// byteOrderMark returns the mark that a file starts with, if any, and the encoding if that is UTF-16 or UTF-32.
func byteOrderMark(head []byte) (mark string, wide encoding.Encoding) {
	for _, w := range wideMarks {
		if bytes.HasPrefix(head, []byte(w.mark)) {
			return w.mark, w.encoding
		}
	}
	if bytes.HasPrefix(head, []byte(utf8Mark)) {
		return utf8Mark, nil
	}
	return "", nil
}

// canCutLines reports whether decodeLinesBetween can read the file that r reads. It refuses a file that is not text,
// because the tasks of later ranges do not see the file's start and would pass binary data on.
func canCutLines(r io.Reader, o options) (bool, error) {
	head, err := io.ReadAll(io.LimitReader(r, headBytes))
	if err != nil {
		return false, err
	}
	if mark, wide := byteOrderMark(head); mark != "" {
		// Later ranges do not see the mark, so they would decode by o.Encoding alone.
		return wide == nil && o.Encoding == "", nil
	}
	if err := checkIsText(head, o); err != nil || o.Encoding == "" {
		return err == nil, err
	}
	named, err := charset.Named(o.Encoding)
	return charset.HasPlainLines(named), err
}

// text drops a byte-order mark, and converts to UTF-8 from the encoding that the mark or else the options name.
// If neither names one, bytes pass unchanged, valid UTF-8 or not.
func text(r io.Reader, bufferSize int, o options) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, bufferSize)
	head, err := peek(in, headBytes)
	if err != nil {
		return nil, err
	}
	mark, wide := byteOrderMark(head)
	_, _ = in.Discard(len(mark)) // Discarding peeked bytes cannot fail.
	switch {
	case wide != nil:
		return bufio.NewReaderSize(charset.Decode(in, wide, 0), bufferSize), nil
	case mark == "":
		if err := checkIsText(head, o); err != nil {
			return nil, err
		}
	case o.Encoding != "":
		o.Encoding = "UTF-8"
	}
	converted, err := decoded(in, o.Encoding, 0)
	return bufio.NewReaderSize(converted, bufferSize), err
}

func checkIsText(head []byte, o options) error {
	if err := refuseBinary(head, o.Name); err != nil {
		return err
	}
	if o.Encoding == "" && bytes.IndexByte(head, 0) >= 0 && unmarkedUTF16.Match(head) {
		return errors.New("every second byte is NUL, so it is not text in UTF-8; set read.encoding to UTF-16LE or UTF-16BE, or use format Bytes")
	}
	return nil
}

// decoded converts from the named encoding, if there is one. The text starts at this offset of its file.
func decoded(r io.Reader, name string, offset int64) (io.Reader, error) {
	if name == "" {
		return r, nil
	}
	named, err := charset.Named(name)
	if err != nil {
		return nil, err
	}
	return charset.Decode(r, named, offset), nil
}

// peek returns the next n bytes, or fewer at the end.
func peek(in *bufio.Reader, n int) ([]byte, error) {
	head, err := in.Peek(n)
	return head, unlessEOF(err)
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
