package mapjob

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Items are part of the Job, which the API server must be able to store.
const (
	maxItems     = 100_000
	maxItemBytes = 1 << 20
	tooManyItems = "standard input has more than %s of items, which is all that a Job can hold; " +
		"split the list, or save it in a file and use --read FILE --split-size 64Ki with a command that reads lines"
)

// ReadItems returns the lines of a text that are not blank or, if nulSeparated, what lies between its NUL bytes. It takes
// UTF-8 or UTF-16, and either line end.
func ReadItems(r io.Reader, nulSeparated bool) (items []string, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxItemBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading items from standard input: %w", err)
	} else if len(text) > maxItemBytes {
		return nil, fmt.Errorf(tooManyItems, "1 MiB")
	}
	separator, unit := []byte("\n"), "line"
	if nulSeparated {
		separator, unit = []byte{0}, "item"
	}
	for i, item := range bytes.Split(text, separator) {
		if !nulSeparated {
			// Lists that were joined end to end have a byte-order mark where each began.
			item = bytes.TrimPrefix(bytes.TrimSuffix(item, []byte("\r")), []byte("\ufeff"))
		}
		switch {
		case bytes.IndexByte(item, 0) >= 0:
			return nil, fmt.Errorf("line %d of standard input has a NUL byte; add -0 if NULs separate the items, or else save the list as UTF-8", i+1)
		case !utf8.Valid(item):
			return nil, fmt.Errorf("%s %d of standard input is not UTF-8 text; convert the list with iconv", unit, i+1)
		case !nulSeparated && bytes.IndexByte(item, '\r') >= 0:
			return nil, fmt.Errorf(`line %d of standard input has a carriage return inside it; if that ends its lines, pipe the list through tr '\r' '\n'`, i+1)
		case len(item) == 0 || !nulSeparated && len(bytes.TrimSpace(item)) == 0:
			continue
		case len(items) == maxItems:
			return nil, fmt.Errorf(tooManyItems, "100,000 lines")
		}
		items = append(items, string(item))
	}
	return items, nil
}
