package runner

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// taskLine describes the task to a resident command.
func (a *attempt) taskLine(step *wire.Step, in *input, paths taskPaths) []byte {
	line := append(make([]byte, 0, 256), '{')
	if !a.work.GetByInput() {
		line = append(strconv.AppendUint(append(line, `"index":`...), uint64(a.task.GetIndex()), 10), ',')
	}
	line = strconv.AppendUint(append(line, `"attempt":`...), uint64(a.task.GetAttempt()), 10)
	line = appendJSON(append(line, `,"key":`...), in.KeyText())
	if line = append(line, `,"item":`...); in.item == nil {
		line = append(line, "null"...)
	} else {
		line = appendJSON(line, *in.item)
	}
	for _, name := range slices.Sorted(maps.Keys(step.GetVariables())) {
		line = appendJSON(append(line, ','), strings.ToLower(strings.TrimPrefix(name, "MILLRACE_")))
		line = appendJSON(append(line, ':'), step.GetVariables()[name])
	}
	line = appendJSON(append(line, `,"input":`...), paths.input)
	line = appendJSON(append(line, `,"output":`...), paths.output)
	line = appendJSON(append(line, `,"inputs":`...), paths.inputs)
	return append(line, "}\n"...)
}

// appendJSON appends text as a JSON string of ASCII, which reads the same in any locale. encoding/json would replace a
// byte that is not UTF-8, and a file of that name could not be opened. Here it becomes a lone surrogate, as in
// Python's file names.
func appendJSON(line []byte, text string) []byte {
	line = append(line, '"')
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			line = fmt.Appendf(line, `\udc%02x`, text[0])
		case r == '"' || r == '\\':
			line = append(line, '\\', byte(r))
		case r >= ' ' && r < unicode.MaxASCII:
			line = append(line, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return append(line, '"')
}
