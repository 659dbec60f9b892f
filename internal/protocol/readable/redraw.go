package readable

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// dropRedrawn leaves only the last state of a progress bar. Any other carriage return stays, with the text on both its
// sides: it often comes from a file with Windows' line endings, and is then the very fault that the reader looks for.
func dropRedrawn(line string) string {
	var frames []string
	for frame := range strings.SplitSeq(line, "\r") {
		frame = applyBackspaces(frame)
		if last := len(frames) - 1; last >= 0 && isBlank(frame) {
			continue
		} else if last >= 0 && redraws(frames[last], frame) {
			frames = frames[:last]
		}
		frames = append(frames, frame)
	}
	return strings.Join(frames, "\r")
}

// redraws reports whether two frames look like states of one bar: both have a percentage, or the same first word.
func redraws(earlier, later string) bool {
	word := firstWord(earlier)
	return isBlank(earlier) || (word != "" && word == firstWord(later)) || (strings.Contains(earlier, "%") && strings.Contains(later, "%"))
}

func isBlank(text string) bool { return strings.Trim(text, " ") == "" }

func firstWord(text string) string {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return word
	}
	return ""
}

// applyBackspaces moves back one character for each backspace, and overwrites from there.
func applyBackspaces(text string) string {
	if !strings.Contains(text, "\b") {
		return text
	}
	var cells []string // Runes could not hold bytes that are not UTF-8.
	for column := 0; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\b':
			column = max(column-1, 0)
		case column < len(cells):
			cells[column], column = text[:size], column+1
		default:
			cells, column = append(cells, text[:size]), column+1
		}
		text = text[size:]
	}
	return strings.Join(cells, "")
}
