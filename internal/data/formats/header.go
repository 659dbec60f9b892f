package formats

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// header is the first line or record of a file.
type header struct {
	text string
	// columns are the names in the header, without quotes and surrounding spaces.
	// It is nil for a title, which may differ from file to file.
	columns []string
	// separator stands between the columns as the command sees them.
	separator string
}

// linesHeader returns the line that decodeLines would skip, or nil if there is none.
func linesHeader(r io.Reader, o options) (*header, error) {
	o.SkipHeader = false
	lines, err := decodeLines(r, o)
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(lines).ReadString('\n')
	if err != nil {
		return nil, unlessEOF(err)
	}
	h := &header{text: strings.TrimSuffix(line, "\n")}
	// Hive separates its fields by the byte 1.
	if at := strings.IndexAny(h.text, delimiters+"\x01"); at >= 0 {
		h.separator = h.text[at : at+1]
		h.columns = columnNames(h.text, h.separator)
	}
	if len(h.columns) < 2 {
		h.columns, h.separator = nil, ""
	}
	return h, nil
}

// csvHeader returns the record that read.skipHeader drops, or nil if there is none.
func csvHeader(r io.Reader, o options) (*header, error) {
	c, _, err := newCSVReader(r, nil, o)
	if err != nil {
		return nil, err
	}
	if err := c.nextNonBlank(); err != nil {
		return nil, unlessEOF(err)
	}
	record := strings.TrimSuffix(string(c.record), "\n")
	h := &header{text: strings.ReplaceAll(record, "\t", c.delimiter), columns: columnNames(record, "\t")}
	if len(h.columns) < 2 && c.shapes.width > 1 {
		h.columns = nil
	}
	return h, nil
}

func columnNames(header, separator string) []string {
	names := strings.Split(header, separator)
	for i, name := range names {
		names[i] = strings.TrimFunc(name, func(r rune) bool { return r == '"' || unicode.IsSpace(r) })
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}

// agrees reports whether the records below two headers can be taken for one table.
func (h *header) agrees(other *header) bool {
	if h.columns != nil || other.columns != nil {
		return h.separator == other.separator && slices.EqualFunc(h.columns, other.columns, sameName)
	}
	// Titles may differ. But the same words in another order must be columns with spaces between them.
	words, others := strings.Fields(h.text), strings.Fields(other.text)
	return slices.Equal(words, others) || !slices.Equal(slices.Sorted(slices.Values(words)), slices.Sorted(slices.Values(others)))
}

// sameName ignores case, but only in UTF-8: EqualFold takes any two bytes that are not UTF-8 for the same.
func sameName(a, b string) bool {
	return a == b || utf8.ValidString(a) && strings.EqualFold(a, b)
}

// contrast returns the two headers for a message. Long ones are cut down to where they first differ.
func (h *header) contrast(other *header) (string, string) {
	same := commonPrefix(h.text, other.text)
	if same < excerptBytes/2 {
		return excerpt(h.text), excerpt(other.text)
	}
	from := same - excerptBytes/4
	return "..." + excerpt(h.text[from:]), "..." + excerpt(other.text[from:])
}

// excerptBytes bounds what a message shows of a file.
const excerptBytes = 120

func excerpt(text string) string {
	if len(text) > excerptBytes {
		return text[:excerptBytes] + "..."
	}
	return text
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
