// Package readable makes text from users and their commands safe to show, on a terminal or in a page. Such text can
// then neither control the terminal nor reorder what stands around it.
//
// [Output] is for what a command has printed, and [Text] for all else.
package readable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Text drops colours and other escape sequences. It writes control characters, those that change the direction of
// text, and bytes that are not UTF-8 as Go would in a string: \r, \u202e, \xff. Tabs and line feeds stay.
func Text(text string) string {
	if isPlain(text) {
		return text
	}
	return markHidden(strings.ReplaceAll(dropEscapes(text), "\r\n", "\n"))
}

// Output is Text, but first lets backspaces and progress bars overwrite what they would on a terminal.
func Output(text string) string {
	if isPlain(text) {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = markHidden(dropRedrawn(dropEscapes(line)))
	}
	return strings.Join(lines, "\n")
}

// isPlain spares most lines of a large log the other passes.
func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isHidden(r) })
}

// isHidden leaves out the joiners, which emoji and several scripts need.
func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	const zeroWidthSpace, byteOrderMark = '\u200b', '\ufeff'
	return r == zeroWidthSpace || r == byteOrderMark || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func markHidden(text string) string {
	var marked strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if character := text[:size]; isHidden(r) || (r == utf8.RuneError && size == 1) {
			marked.WriteString(strings.Trim(strconv.QuoteToASCII(character), `"`))
		} else {
			marked.WriteString(character)
		}
		text = text[size:]
	}
	return marked.String()
}

// dropEscapes keeps a sequence that does not end on its own line. ansi.Strip would drop all the text after it.
func dropEscapes(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		for start := strings.IndexByte(line, ansi.ESC); start >= 0; start = strings.IndexByte(line, ansi.ESC) {
			_, _, length, state := ansi.DecodeSequence(line[start:], ansi.NormalState, nil)
			if state != ansi.NormalState || length == 1 || isCutShort(line[start:start+length]) {
				start, length = start+1, 0
			}
			kept.WriteString(line[:start])
			line = line[start+length:]
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// isCutShort reports whether a sequence that carries a string, such as a window's title, lacks its terminator.
func isCutShort(sequence string) bool {
	return strings.ContainsAny(sequence[1:2], "]PX^_") && !strings.HasSuffix(sequence, "\a") && !strings.HasSuffix(sequence, "\x1b\\")
}
