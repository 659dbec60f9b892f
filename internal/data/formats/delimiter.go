package formats

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// delimiters are the ones that exported files commonly use. The default comes first.
	delimiters = ",;\t|"
	// sampledRecords is how many records likelierDelimiter judges by.
	sampledRecords = 20
)

// tally counts each of the delimiters in one record, outside quotes.
type tally [len(delimiters)]int

// likelierDelimiter returns a delimiter that explains the start of a file at least as well as a comma, or "".
// The guess is used only to refuse the file, never to parse it.
func likelierDelimiter(sample []byte, quote string) string {
	records := tallies(sample, quote)
	if len(records) == 0 {
		return ""
	}
	// steady is how often a delimiter occurs in every record, or 0 if that varies.
	steady := func(d int) int {
		if slices.ContainsFunc(records, func(t tally) bool { return t[d] != records[0][d] }) {
			return 0
		}
		return records[0][d]
	}
	for d := 1; d < len(delimiters); d++ {
		// Decimal commas give a semicolon file plenty of commas, but not in its header.
		if records[0][d] > 0 && records[0][0] == 0 || steady(d) >= max(steady(0), 1) {
			return delimiters[d : d+1]
		}
	}
	return ""
}

// tallies leaves out records with no delimiter at all, such as titles and blank lines.
// If such records are the majority, the file has one column and there is nothing to tally.
func tallies(sample []byte, quote string) []tally {
	var records []tally
	var current tally
	inQuotes, blank, plain := false, true, 0
	for i := 0; i <= len(sample) && len(records)+plain < sampledRecords; i++ {
		b := byte('\n')
		if i < len(sample) {
			b = sample[i]
		}
		d := strings.IndexByte(delimiters, b)
		ends := !inQuotes && (b == '\n' || b == '\r')
		switch {
		case quote != "" && bytes.HasPrefix(sample[i:], []byte(quote)):
			inQuotes = !inQuotes
		case d >= 0 && !inQuotes:
			current[d]++
		case ends && current != tally{}:
			records, current = append(records, current), tally{}
		case ends && !blank:
			plain++
		}
		blank = ends
	}
	if plain > len(records) {
		return nil
	}
	return records
}
