package shuffle

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// exampleBytes is how much of a record a message shows.
const exampleBytes = 120

// A Census records problems with the key and sort fields of some records. One task's output may be only
// a header line, so no task judges its own: each block stores a census, and a reader checks their sum.
type Census struct {
	// Lacking has bit i set if no record has the ith of censusFields, as a number if it is numeric.
	Lacking uint64 `json:"lacking,omitempty"`
	// First is the first record that is not blank. If there is none, every field is lacking.
	First *Example `json:"first,omitempty"`
	// Misread is the first record whose numeric field holds a number that cannot be parsed, such as 1,200.
	Misread *Example `json:"misread,omitempty"`
	// Unsplit has bit i set if every record has the ith of otherSeparators, and none has the separator.
	Unsplit uint8 `json:"unsplit,omitempty"`
}

// otherSeparators are the separators that people commonly use without setting shuffle.separator.
const otherSeparators = ",;| "

// An Example is a record for a message to show.
type Example struct {
	Task uint32 `json:"task"`
	// Start is up to exampleBytes of the record, and one more byte if the record is longer.
	Start []byte `json:"start"`
	// Field is the number of the misread field. Padded means that leading blanks are the cause.
	Field  uint32 `json:"field,omitempty"`
	Padded bool   `json:"padded,omitempty"`
}

// SumCensuses returns the census of the records of both. Nil is the census of no records.
func SumCensuses(a, b *Census) *Census {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b)
	}
	return &Census{
		Lacking: a.Lacking & b.Lacking, Unsplit: a.Unsplit & b.Unsplit,
		First: earlier(a.First, b.First), Misread: earlier(a.Misread, b.Misread),
	}
}

func earlier(a, b *Example) *Example {
	if a == nil || (b != nil && b.Task < a.Task) {
		return b
	}
	return a
}

// censusFields returns the fields that a shuffle looks at: those of its key, and then those of sortBy.
// The API allows 32 of each.
func censusFields(how *wire.Shuffle, files bool) (key, sortBy []field) {
	if how.GetBy() == wire.Shuffle_BY_HASH || how.GetBy() == wire.Shuffle_BY_RANGE || aggregates(how) {
		key = keyFields(how, files)
	}
	return key, sortFields(how)
}

// A censusTaker makes the Census of one layout of one task's output.
type censusTaker struct {
	Census
	task      uint32
	separator []byte
	fields    []field
	numeric   []field
	// atBlanks is true if the separator is a blank, which is also what tools pad numbers with.
	atBlanks bool
}

func newCensusTaker(how *wire.Shuffle, files bool, task uint32) *censusTaker {
	fields := slices.Concat(censusFields(how, files))
	c := &censusTaker{
		Census: Census{Lacking: 1<<len(fields) - 1},
		task:   task, separator: []byte(how.GetSeparator()), fields: fields, atBlanks: how.GetSeparator() == " ",
		numeric: slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !f.numeric }),
	}
	if how.GetCheckSeparator() && !files {
		c.Unsplit = 1<<len(otherSeparators) - 1
	}
	return c
}

// add counts a line that has no newline. Once every field has been seen, that costs next to nothing,
// unless numeric fields must be parsed. numbersParsed says that the caller has just parsed them all.
func (c *censusTaker) add(line []byte, numbersParsed bool) {
	if c.Lacking != 0 {
		c.seekLacking(line)
	}
	if len(c.numeric) > 0 && c.Misread == nil && !numbersParsed {
		c.seekMisread(line)
	}
	if c.Unsplit != 0 {
		c.seekSeparators(line)
	}
}

func (c *censusTaker) seekSeparators(line []byte) {
	switch text := bytes.TrimSpace(line); {
	case len(text) == 0:
	case bytes.Contains(line, c.separator):
		c.Unsplit = 0
	default:
		for i, other := range []byte(otherSeparators) {
			if bytes.IndexByte(text, other) < 0 {
				c.Unsplit &^= 1 << i
			}
		}
	}
}

func (c *censusTaker) seekLacking(line []byte) {
	if c.First == nil && !isBlank(line) {
		c.First = c.example(line)
	}
	for i, f := range c.fields {
		if c.Lacking&(1<<i) != 0 && c.has(line, f) {
			c.Lacking &^= 1 << i
		}
	}
}

func (c *censusTaker) has(line []byte, f field) bool {
	text, _ := fieldOf(line, c.separator, f.number)
	if f.numeric {
		return isNumber(text)
	}
	return text != nil && !isBlank(line) && !c.isPadding(line, text)
}

// isPadding reports whether a field is only the gap between two blanks at the start of a line.
func (c *censusTaker) isPadding(line, text []byte) bool {
	return c.atBlanks && text != nil && len(text) == 0 && bytes.HasPrefix(line, c.separator) && !isBlank(line)
}

// formattedNumber matches numbers that are formatted for people: 1,234.5 and 12,5, whose meaning depends
// on the locale, and 1 200, $30, 15%, 1.5M, (7), "7" and a number with the Unicode minus sign.
var formattedNumber = regexp.MustCompile(`^\s*["(]?[-+−]?\p{Sc}?\s?[-+]?` +
	`(\d[\d.]*(,\d+)+|\d{1,3}([ '’_.\x{a0}\x{202f}]\d{3})+|\d+)(\.\d+)?` +
	`[\s\x{a0}]?(\p{Sc}|%|[kKMGT](i?B)?|B)?[")]?\s*$`)

// seekMisread looks for a number that does not parse, and so would be sorted last whatever its size.
func (c *censusTaker) seekMisread(line []byte) {
	for _, f := range c.numeric {
		text, _ := fieldOf(line, c.separator, f.number)
		if padded := c.isPadding(line, text); padded || (!isNumber(text) && formattedNumber.Match(text)) {
			c.Misread = c.example(line)
			c.Misread.Field, c.Misread.Padded = f.number, padded
			return
		}
	}
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

func (c *censusTaker) example(line []byte) *Example {
	return &Example{Task: c.task, Start: bytes.Clone(line[:min(len(line), exampleBytes+1)])}
}

// settled reports whether no further record can change the census.
func (c *censusTaker) settled() bool { return c.Lacking == 0 && c.Unsplit == 0 && len(c.numeric) == 0 }

// result returns the census if it has found a problem, and otherwise nil.
func (c *censusTaker) result() *Census {
	if c.Lacking == 0 && c.Misread == nil && c.Unsplit == 0 {
		return nil
	}
	return &c.Census
}

// Check returns the failure of a shuffle whose input has this census, or nil. A joined input need have
// only its key: sortBy numbers the fields of `from`, and a joined step seldom has the same fields.
func (c *Census) Check(how *wire.Shuffle, input *wire.Input) error {
	if c == nil {
		return nil
	}
	key, sortBy := censusFields(how, input.GetFiles())
	keySetting, joined := "shuffle.key", input.GetRole() == wire.Input_ROLE_JOIN
	if joined {
		keySetting, sortBy = "shuffle.joinKeys", nil
	}
	fail := func(fault string, example *Example, remedy string) error {
		return wire.Fatalf(wire.ReasonBadInput, "%s. Its task %d gave %s, and the separator is %s; %s",
			fault, example.Task, example.quoted(), describeSeparator(how.GetSeparator()), remedy)
	}
	for i, f := range slices.Concat(key, sortBy) {
		if c.Lacking&(1<<i) == 0 || c.First == nil {
			continue
		}
		fault, setting := fmt.Sprintf("no record of step %q has field %d", input.GetStep(), f.number), keySetting
		if f.numeric {
			fault = fmt.Sprintf("no record of step %q has a number in field %d", input.GetStep(), f.number)
		}
		if i >= len(key) {
			setting = "shuffle.sortBy"
		}
		if bytes.HasPrefix(c.First.Start, []byte(" ")) {
			return fail(fault, c.First, paddingRemedy+", or else correct shuffle.separator or "+setting)
		}
		if text, _ := fieldOf(c.First.Start, []byte(how.GetSeparator()), f.number); f.numeric && text != nil && len(text) < len(c.First.Start) {
			return fail(fault, c.First, fmt.Sprintf("that field is %q, so %s, or leave out numeric, or correct %s", text, plainNumbersRemedy, setting))
		}
		return fail(fault, c.First, "set shuffle.separator to what is between the fields, or correct "+setting)
	}
	switch other, misread := c.likelierSeparator(joined), c.Misread; {
	case other != "" && how.GetCheckSeparator():
		return fail(fmt.Sprintf("every record of step %q has %q and none has a tab, so the join would take each whole line for its key", input.GetStep(), other),
			c.First, fmt.Sprintf(`set shuffle.separator to %q, or to "\t" if whole lines are the keys`, other))
	case misread == nil || joined:
		return nil
	case misread.Padded:
		return fail(fmt.Sprintf("blanks at the start of a record of step %q leave its numeric field %d empty", input.GetStep(), misread.Field),
			misread, paddingRemedy)
	default:
		return fail(fmt.Sprintf("the numeric field %d of step %q has a number with a comma, a unit or other marks", misread.Field, input.GetStep()),
			misread, plainNumbersRemedy+", or set shuffle.separator if one of the marks is between fields")
	}
}

// likelierSeparator returns what seems to be between the fields of records that lack the separator, or "".
// A joined step may be a list of names that contain blanks, so blanks do not count there.
func (c *Census) likelierSeparator(joined bool) string {
	if c.Unsplit == 0 || c.First == nil {
		return ""
	}
	other := string(otherSeparators[bits.TrailingZeros8(c.Unsplit)])
	if joined && other == " " {
		return ""
	}
	return other
}

const plainNumbersRemedy = "print numbers as 1234.5"

const paddingRemedy = `pass fields that are lined up with blanks, like those of uniq -c, through awk -v OFS='\t' '{ $1 = $1; print }' and use a tab`

func (e *Example) quoted() string {
	if len(e.Start) > exampleBytes {
		return fmt.Sprintf("%q...", e.Start[:exampleBytes])
	}
	return fmt.Sprintf("%q", e.Start)
}

func describeSeparator(separator string) string {
	if separator == "\t" {
		return `a tab ("\t")`
	}
	return fmt.Sprintf("%q", separator)
}
