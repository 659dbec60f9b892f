package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// WholeRecord is the path of the object itself.
const WholeRecord = "."

// A JSONPicker makes a row of each JSON object, from the values at some dotted paths. With no paths, the row's only
// field is the object itself, on one line and with no escapes added.
type JSONPicker struct {
	names []string
	// wanted has the columns of each path. It also has every path that leads to one.
	wanted map[string]pathUse
	// Missing is each column's field for a record that lacks it.
	Missing [][]byte
	seen    []bool

	// Fields holds the rows since Reset, by column.
	Fields [][][]byte
	// spare holds the fields that are not pieces of their record.
	spare []byte
	path  []byte
}

type pathUse struct {
	columns []int
	leadsOn bool
}

// NewJSONPicker returns a picker of these paths. A dot may also be part of a key, and a number picks from an array.
func NewJSONPicker(paths []string) *JSONPicker {
	p := &JSONPicker{names: paths, wanted: map[string]pathUse{}, seen: make([]bool, len(paths)), Fields: make([][][]byte, max(len(paths), 1))}
	for column, path := range paths {
		use := p.wanted[path]
		p.wanted[path] = pathUse{append(use.columns, column), use.leadsOn}
		for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path, '.') {
			path = path[:dot]
			p.wanted[path] = pathUse{p.wanted[path].columns, true}
		}
		p.Missing = append(p.Missing, Null)
	}
	return p
}

// Rows counts the rows in Fields.
func (p *JSONPicker) Rows() int { return len(p.Fields[0]) }

// Reset drops the rows.
func (p *JSONPicker) Reset() {
	for i := range p.Fields {
		p.Fields[i] = p.Fields[i][:0]
	}
	p.spare = p.spare[:0]
}

// Add appends a record's row, which may point into the record. Its error follows the record's place in a sentence.
func (p *JSONPicker) Add(record []byte) error {
	if record = bytes.TrimSpace(record); !isJSON(record) {
		return fmt.Errorf("is not JSON: %w", syntaxError(record))
	}
	if record[0] != '{' {
		return fmt.Errorf("is not a JSON object: %s", Quote(record))
	}
	if len(p.names) == 0 {
		if bytes.IndexByte(record, '\n') >= 0 || bytes.IndexByte(record, '\t') >= 0 {
			record = p.keep(appendCompact(p.spare, record))
		}
		p.Fields[0] = append(p.Fields[0], record)
		return nil
	}
	for i := range p.Fields {
		p.Fields[i] = append(p.Fields[i], p.Missing[i])
	}
	for _, column := range p.wanted[WholeRecord].columns {
		p.Fields[column][p.Rows()-1], p.seen[column] = p.fieldOf(gjson.Result{Type: gjson.JSON}, record), true
	}
	// The string shares the record's bytes, and none of it outlives this call.
	p.pickFrom(gjson.Result{Type: gjson.JSON, Raw: unsafe.String(&record[0], len(record))}, record, 0)
	return nil
}

// isJSON leaves long records to encoding/json. That limits their nesting, where gjson would overflow its stack.
func isJSON(record []byte) bool {
	if len(record) > 64<<10 {
		return json.Valid(record)
	}
	return gjson.ValidBytes(record)
}

// syntaxError asks encoding/json, which is slower than gjson but says what is wrong.
func syntaxError(record []byte) error {
	if err := json.Unmarshal(record, new(json.RawMessage)); err != nil {
		return err
	}
	return errors.New("it is malformed")
}

// pickFrom visits an object or an array, whose own path and its dot take up so many bytes of p.path.
func (p *JSONPicker) pickFrom(parent gjson.Result, record []byte, prefix int) {
	parent.ForEach(func(key, value gjson.Result) bool {
		if p.path = append(p.path[:prefix], key.Str...); key.Type == gjson.Number {
			p.path = strconv.AppendInt(p.path, int64(key.Num), 10)
		}
		use := p.wanted[string(p.path)]
		for _, column := range use.columns {
			p.Fields[column][p.Rows()-1], p.seen[column] = p.fieldOf(value, record[value.Index:][:len(value.Raw)]), true
		}
		if use.leadsOn && value.Type == gjson.JSON {
			p.path = append(p.path, '.')
			p.pickFrom(value, record, len(p.path))
		}
		return true
	})
}

func (p *JSONPicker) fieldOf(value gjson.Result, raw []byte) []byte {
	switch {
	case value.Type == gjson.Null:
		return Null
	case value.Type == gjson.String && bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	case value.Type == gjson.String:
		return p.keep(AppendEscaped(p.spare, value.Str))
	case value.Type == gjson.JSON:
		compact := p.keep(appendCompact(p.spare, raw))
		return p.keep(AppendEscaped(p.spare, compact))
	}
	return raw
}

// keep takes spare with something appended, and returns that.
func (p *JSONPicker) keep(grown []byte) []byte {
	added := grown[len(p.spare):]
	p.spare = grown
	return added
}

// appendCompact appends valid JSON without the blanks between its tokens.
func appendCompact(to, valid []byte) []byte {
	inString := false
	for i := 0; i < len(valid); i++ {
		switch b := valid[i]; {
		case b == '\\':
			to, i = append(to, b, valid[i+1]), i+1
		case b > ' ' || inString:
			to, inString = append(to, b), inString != (b == '"')
		}
	}
	return to
}

// Unseen returns the paths that no record has had so far.
func (p *JSONPicker) Unseen() (paths []string) {
	for column, seen := range p.seen {
		if !seen {
			paths = append(paths, p.names[column])
		}
	}
	return paths
}

// PathsIn lists some dotted paths of a record, for a message.
func PathsIn(record []byte) (paths []string) {
	var visit func(object gjson.Result, prefix string)
	visit = func(object gjson.Result, prefix string) {
		object.ForEach(func(key, value gjson.Result) bool {
			if value.IsObject() && strings.Count(prefix, ".") < 4 {
				visit(value, prefix+key.Str+".")
			} else {
				paths = append(paths, prefix+key.Str)
			}
			return len(paths) <= maxNamesShown
		})
	}
	visit(gjson.ParseBytes(record), "")
	return paths
}

const maxNamesShown = 40

// ListNames shows the names of columns in a message.
func ListNames(names []string) string {
	shown := slices.Clone(names[:min(len(names), maxNamesShown)])
	for i := range shown {
		shown[i] = Quote([]byte(shown[i]))
	}
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > len(shown):
		return strings.Join(shown, ", ") + " and more"
	}
	return strings.Join(shown, ", ")
}

// jsonEscapes has what follows the backslash, for each byte that JSON does not allow in a string.
var jsonEscapes = func() (table [256]byte) {
	for c := range ' ' {
		table[c] = 'u'
	}
	table['"'], table['\\'], table['\n'], table['\r'], table['\t'] = '"', '\\', 'n', 'r', 't'
	return table
}()

// AppendJSONEscaped appends text as it stands between the quotes of a JSON string.
func AppendJSONEscaped(b, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	done := 0
	for i, c := range text {
		if escape := jsonEscapes[c]; escape != 0 {
			b, done = append(append(b, text[done:i]...), '\\', escape), i+1
			if escape == 'u' {
				b = append(b, '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
			}
		}
	}
	return append(b, text[done:]...)
}

// AppendJSONString appends text as a JSON string.
func AppendJSONString(b, text []byte) []byte {
	return append(AppendJSONEscaped(append(b, '"'), text), '"')
}
