package table

import "bytes"

// Null is the field of a value that is missing. It must not be changed.
var Null = []byte(`\N`)

// IsNull reports whether a field is Null.
func IsNull(field []byte) bool { return len(field) == 2 && field[0] == '\\' && field[1] == 'N' }

// IsVoid reports whether a field has no value for a type other than text. CSV has no other null than an empty field.
func IsVoid(field []byte) bool { return len(field) == 0 || IsNull(field) }

// Escapes has what stands in a field for each byte that cannot stand for itself.
var Escapes = [256]string{'\t': `\t`, '\n': `\n`, '\r': `\r`, '\\': `\\`}

var unescapes = [256]byte{'t': '\t', 'n': '\n', 'r': '\r', '\\': '\\'}

// NeedsEscapes is quick on long text, such as a whole page of values.
func NeedsEscapes(text []byte) bool {
	return bytes.IndexByte(text, '\\') >= 0 || bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\t') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// AppendEscaped appends text as a field.
func AppendEscaped[Text []byte | string](field []byte, text Text) []byte {
	done := 0
	for i := range len(text) {
		if b := text[i]; (b <= '\r' || b == '\\') && Escapes[b] != "" {
			field, done = append(append(field, text[done:i]...), Escapes[b]...), i+1
		}
	}
	return append(field, text[done:]...)
}

// Unescape returns the text of a field. If that differs from the field, it is appended to *spare.
// A backslash that starts no escape is kept, since the command that printed it knew of none.
func Unescape(field []byte, spare *[]byte) []byte {
	at := bytes.IndexByte(field, '\\')
	if at < 0 {
		return field
	}
	text, start := append(*spare, field[:at]...), len(*spare)
	for ; at < len(field); at++ {
		b := field[at]
		if b == '\\' && at+1 < len(field) && unescapes[field[at+1]] != 0 {
			at++
			b = unescapes[field[at]]
		}
		text = append(text, b)
	}
	*spare = text
	return text[start:]
}
