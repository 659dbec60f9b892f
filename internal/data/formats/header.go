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

// Header is the first line or record of a file.
type Header struct {
	text string
	// columns are the names in it, without what makes no other column: case, quotes and spaces.
	// A title, which may differ from file to file, has none.
	columns []string
	// separator stands between the columns as the command sees them.
	separator string
}

// LinesHeader returns the line that Lines would skip, or nil if there is none.
func LinesHeader(r io.Reader, o Options) (*Header, error) {
	o.SkipHeader = false
	lines, err := Lines(r, o)
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(lines).ReadString('\n')
	if err != nil {
		return nil, unlessEOF(err)
	}
	h := &Header{text: strings.TrimSuffix(line, "\n")}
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

// CSVHeader returns the record that CSV would skip, or nil if there is none.
func CSVHeader(r io.Reader, o Options) (*Header, error) {
	c, err := newCSVReader(r, o)
	if err != nil {
		return nil, err
	}
	if err := c.nextFilled(); err != nil {
		return nil, unlessEOF(err)
	}
	record := strings.TrimSuffix(string(c.record), "\n")
	h := &Header{text: strings.ReplaceAll(record, "\t", c.delimiter), columns: columnNames(record, "\t")}
	if len(h.columns) < 2 && c.table.width > 1 {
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

// Agrees reports whether the records below two headers can be taken for one table.
func (h *Header) Agrees(other *Header) bool {
	if h.columns != nil || other.columns != nil {
		return h.separator == other.separator && slices.EqualFunc(h.columns, other.columns, sameName)
	}
	// The same words in another order are no two titles, but columns with spaces between them.
	words, others := strings.Fields(h.text), strings.Fields(other.text)
	return slices.Equal(words, others) || !slices.Equal(slices.Sorted(slices.Values(words)), slices.Sorted(slices.Values(others)))
}

// sameName ignores case, but only in UTF-8: EqualFold takes any two bytes that are not UTF-8 for the same.
func sameName(a, b string) bool {
	return a == b || utf8.ValidString(a) && strings.EqualFold(a, b)
}

// Contrast returns the two headers for a message. Long ones are cut down to where they first differ.
func (h *Header) Contrast(other *Header) (string, string) {
	same := 0
	for same < min(len(h.text), len(other.text)) && h.text[same] == other.text[same] {
		same++
	}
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
