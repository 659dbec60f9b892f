// Package charset converts text to UTF-8 from the encoding that a user names. The planner validates the name
// with [Named], and the runner converts with [Decode].
package charset

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// Named returns the encoding that has this label in the WHATWG's Encoding Standard.
func Named(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		return nil, fmt.Errorf("read.encoding %q is not known; use a name such as UTF-8, UTF-16LE, windows-1252, ISO-8859-2, Shift_JIS, EUC-KR, GBK or Big5", name)
	}
	return named, nil
}

// HasPlainLines reports whether the byte LF always ends a line, and each line can be decoded by itself.
// Only a file in such an encoding can be cut between tasks.
func HasPlainLines(e encoding.Encoding) bool {
	name, err := htmlindex.Name(e)
	return err == nil && name != "utf-16le" && name != "utf-16be" && name != "iso-2022-jp"
}

// Decode returns r's text in UTF-8, and fails at bytes that are not text in the encoding.
// offset is where r starts in its file, and is used only in that error.
func Decode(r io.Reader, e encoding.Encoding, offset int64) io.Reader {
	d := &strictDecoder{Transformer: e.NewDecoder(), offset: offset, line: 1}
	d.ownReplacement, _ = e.NewEncoder().Bytes(replacement) // Most encodings cannot encode U+FFFD, which leaves this empty.
	return transform.NewReader(r, d)
}

// replacement is what the library's decoders write in place of bytes that they cannot decode.
var replacement = []byte("\uFFFD")

// strictDecoder fails when a decoder writes a replacement character that the text did not hold.
type strictDecoder struct {
	transform.Transformer
	ownReplacement []byte
	offset         int64
	line           int
}

func (d *strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	good, _, replaced := bytes.Cut(dst[:written], replacement)
	if replaced && len(d.ownReplacement) > 0 && bytes.Count(dst[:written], replacement) <= bytes.Count(src[:read], d.ownReplacement) {
		good, replaced = dst[:written], false
	}
	d.line += bytes.Count(good, []byte("\n"))
	if !replaced {
		return written, read, err
	}
	place := fmt.Sprint("line ", d.line)
	if d.offset > 0 {
		place += fmt.Sprint(", counted from byte ", d.offset, ",")
	}
	return 0, 0, fmt.Errorf("%s holds bytes that are not text in the encoding that read.encoding or a byte-order mark names; "+
		"name the right one, mend the file, or use format Bytes", place)
}
