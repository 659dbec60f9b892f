package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// dialect is how a file writes its fields. It may have no quote, and no escape.
type dialect struct {
	delimiter, quote, escape string
	// quoteAssumed and escapeAssumed hold if the user has not set them. A file that contradicts the default is then refused.
	quoteAssumed, escapeAssumed bool
}

// standard reports whether the dialect is RFC 4180's or Excel's, whose quotes are hardly ever plain text.
func (d dialect) standard() bool {
	return (d.delimiter == "," || d.delimiter == ";") && d.escape == ""
}

// chooseDialect takes the delimiter that the file's first line declares, as Excel does, else the user's, else a comma.
// It also returns the length of that declaration.
func chooseDialect(sample []byte, o options) (d dialect, declared int, err error) {
	d = dialect{delimiter: cmp.Or(o.Delimiter, ","), quote: `"`, quoteAssumed: o.Quote == nil, escapeAssumed: o.Escape == nil}
	if o.Quote != nil {
		d.quote = *o.Quote
	}
	if o.Escape != nil && *o.Escape != d.quote {
		d.escape = *o.Escape
	}
	first := sample
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 {
		first = sample[:end]
	}
	if bytes.IndexByte(first, 0) >= 0 {
		return d, 0, errors.New("line 1 holds NUL bytes, so it is not text; save it as CSV in UTF-8, or set read.encoding if it is UTF-16")
	}
	if own, declares := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), `"`)), "sep="); declares && len([]rune(own)) == 1 {
		d.delimiter, declared = own, len(first)
	} else if o.Delimiter == "" {
		if other := likelierDelimiter(sample, d.quote); other != "" {
			return d, 0, fmt.Errorf(`its fields seem to be separated by %q, not by commas; set read.delimiter to %q, or to "," if commas are right`, other, other)
		}
	}
	if d.delimiter == d.quote || d.delimiter == d.escape {
		return d, 0, fmt.Errorf("%q cannot be both the delimiter and the quote or the escape", d.delimiter)
	}
	return d, declared, nil
}
