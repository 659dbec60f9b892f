package formats

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// tableSample is how many records a table is measured by.
const tableSample = 1000

const (
	quotingRemedy = `set read.quote to "" if quotes are plain text, or set read.escape if the file escapes them`
	breakRemedy   = `put a field that holds a line break in quotes, or set read.escape if the file escapes it`
)

// A shapeChecker refuses records that a wrong quote or a stray line end may have joined or split.
//
// A file's records need not all have one width: titles stand above the table and totals below it. So the width is
// measured at the file's start, and a record that does not fit is refused only if a field may be in the wrong column.
// The measurements decide only whether to fail, with one exception: in a table of one column, a blank line is a row.
type shapeChecker struct {
	dialect
	origin      origin
	allowRagged bool
	// width is the usual number of fields, or 0 until it is known, and end the usual line end.
	width int
	end   token

	// begun holds once a record has had the table's width.
	begun bool
	// previous is the last record, and afterBlank holds if a blank line has followed it.
	previous   shape
	afterBlank bool
	// mayWiden holds if the last record is wider and has a blank line above it, as the header of a further table has.
	mayWiden bool
	// short describes the records since the last one of the table's width.
	short shortRun
}

type shortRun struct {
	// line is where the run starts, or 0 if the run is empty.
	line int
	// apart holds if a blank line sets the run off from the table.
	apart bool
	// delimiters counts the delimiters of all the run's records.
	delimiters int
	// fault is the error to report if the table goes on below the run, which shows that the run was not totals.
	fault error
}

// firstShapes parses a sample from a file's start, which is the entire file if `whole`. It ignores errors, which the real read reports.
func firstShapes(p *parser, whole bool) []shape {
	var shapes []shape
	for len(shapes) < tableSample && p.readRecord() == nil && (whole || p.shape.end != endOfFile) {
		if p.accept(); !p.shape.blank {
			shapes = append(shapes, p.shape)
		}
	}
	return shapes
}

func newShapeChecker(d dialect, shapes []shape, o options) shapeChecker {
	t := shapeChecker{dialect: d, allowRagged: o.AllowRagged, width: usualWidth(shapes), end: lf}
	// A skipped header sets the width, unless it has one field or a blank line below it, as a title has.
	if (o.SkipHeader || o.Columns != nil) && len(shapes) > 1 && shapes[0].fields > 1 && shapes[1].line == shapes[0].line+shapes[0].lines {
		t.width = shapes[0].fields
	}
	var ends [tokenKinds]int
	for _, s := range shapes {
		ends[s.end]++
	}
	switch {
	case ends[cr] > ends[lf]+ends[crlf]:
		t.end = cr
	case ends[crlf] > 0 && ends[crlf] >= ends[lf]:
		t.end = crlf
	}
	return t
}

func usualWidth(shapes []shape) int {
	votes, repeats := map[int]int{}, false
	for i, s := range shapes {
		votes[s.fields]++
		repeats = repeats || i > 0 && s.fields > 1 && s.fields == shapes[i-1].fields
	}
	wide := slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return s.fields == 1 })
	if len(wide) == 0 || !repeats && shapes[0].fields == 1 && votes[1] > len(wide) {
		return min(len(shapes), 1)
	}
	first := wide[0].fields
	usual := first
	for _, s := range wide {
		// Of two widths that are both common, the narrower is that of titles and totals.
		if n := votes[s.fields]; n > votes[usual] || n == votes[usual] && n > 2 && s.fields > usual {
			usual = s.fields
		}
	}
	// The first width wins if the usual one may come from split or joined records, which can outnumber the intact ones.
	halves := 2*usual-1 == first
	joined := slices.ContainsFunc(wide, func(s shape) bool { return s.hidesDelimiters(first) })
	if first > usual && (votes[first] > 1 || votes[usual] <= 2 || halves || joined) {
		return first
	}
	return usual
}

// check must be given each record and blank line in turn.
func (t *shapeChecker) check(s *shape, record []byte) error {
	if t.isBlank(s, record) {
		t.afterBlank = true
		return nil
	}
	if t.width == 0 && s.fields > 1 {
		t.width = s.fields
	}
	if err := t.checkAssumptions(s); err != nil {
		return err
	}
	if !t.allowRagged && (s.fields != t.width || t.previous.fields != t.width) {
		if err := t.checkWidth(s, record); err != nil {
			return fmt.Errorf("%w; if the file is right as it is, set read.allowRagged", err)
		}
	}
	t.previous, t.afterBlank = *s, false
	return nil
}

// checkStrictly judges each record by itself. It must have the first `named` fields, and any beyond the table's width
// must be empty.
func (t *shapeChecker) checkStrictly(s *shape, record []byte, named int) error {
	if t.isBlank(s, record) {
		return nil
	}
	if err := t.checkAssumptions(s); err != nil {
		return err
	}
	t.width = cmp.Or(t.width, s.fields)
	if !t.allowRagged && (s.fields < cmp.Or(named, t.width) || s.fields > t.width && !t.endsInSpareDelimiters(s, record)) {
		remedy := cmp.Or(t.splitFieldRemedy(record), "put a field that holds the delimiter or a line break in quotes")
		return t.widthError(s, record, t.width, remedy+"; if the file is right as it is, set read.allowRagged")
	}
	t.previous.fields = t.width
	return nil
}

// isBlank also holds for a line of spaces, unless the table has one column.
func (t *shapeChecker) isBlank(s *shape, record []byte) bool {
	return s.blank || s.fields == 1 && t.width > 1 && len(bytes.TrimSpace(record)) == 0
}

// endsInSpareDelimiters reports whether a wide record has only empty fields to spare, which put none in the wrong column.
func (t *shapeChecker) endsInSpareDelimiters(s *shape, record []byte) bool {
	return bytes.HasSuffix(record, []byte(strings.Repeat("\t", s.fields-t.width)+"\n"))
}

// passPlain stands for the check of some plain records, which follow one of the table's width.
func (t *shapeChecker) passPlain(endsInCRLF bool) {
	if t.previous.end, t.afterBlank = lf, false; endsInCRLF {
		t.previous.end = crlf
	}
}

// resume makes the checker what it would be at a cut, which lies between two records of the table's width.
func (t *shapeChecker) resume() {
	t.begun, t.previous, t.afterBlank, t.mayWiden, t.short = true, shape{fields: t.width, end: t.end}, false, false, shortRun{}
}

// checkAssumptions refuses a record that another quote or escape would parse just as well, but differently.
func (t *shapeChecker) checkAssumptions(s *shape) error {
	switch {
	case s.backslashQuote && t.escapeAssumed:
		return fmt.Errorf(`line %d: a backslash seems to escape a quote; set read.escape to '\' if it does, or to "" if it is plain text`, t.origin.number(s.line))
	case s.linesLookLikeRecords && s.literalDelimiters > 0 && t.quoteAssumed && !t.standard():
		return fmt.Errorf(`lines %d to %d look like records of their own, but quotes join them into one; set read.quote to "" if quotes are plain text, or to '"' if they enclose fields`,
			t.origin.number(s.line), t.origin.number(s.line+s.lines-1))
	}
	return nil
}

// checkWidth judges a record if it, or the record before it, does not have the table's width.
func (t *shapeChecker) checkWidth(s *shape, record []byte) error {
	if t.followsOddEnd(s) {
		return fmt.Errorf("line %d ends unlike the other lines, and it or the next does not have the table's %d fields; %s", t.origin.number(s.line-1), t.width, breakRemedy)
	}
	if t.mayWiden && s.fields == t.previous.fields && !t.afterBlank {
		t.width, t.short = s.fields, shortRun{}
	}
	t.mayWiden = s.fields > t.width && t.afterBlank
	switch {
	case s.fields == t.width:
		// If every record is split in the same place, the narrower header would be mistaken for a title.
		if !t.begun && t.previous.fields > 1 && t.previous.fields < s.fields {
			if remedy := t.splitFieldRemedy(record); remedy != "" {
				return t.widthError(s, record, t.previous.fields, remedy)
			}
		}
		fault := t.short.fault
		t.begun, t.short = true, shortRun{}
		return fault
	case s.fields < t.width:
		return t.checkShort(s, record)
	case !t.begun:
		return t.checkLong(s, record, true)
	default:
		return t.checkLong(s, record, t.endsInSpareDelimiters(s, record) || t.afterBlank)
	}
}

// followsOddEnd reports whether the line end before s seems to be part of a field.
func (t *shapeChecker) followsOddEnd(s *shape) bool {
	odd := t.previous.end
	if odd == t.end || odd == noToken || t.afterBlank {
		return false
	}
	// A script may put lines that end in LF above or below those that end in CRLF.
	return odd == cr || t.end == cr || t.end == crlf && s.end == crlf && t.begun
}

func (t *shapeChecker) checkLong(s *shape, record []byte, excused bool) error {
	remedy := t.splitFieldRemedy(record)
	if remedy == "" && excused {
		return nil
	}
	return t.widthError(s, record, t.width, cmp.Or(remedy, "put a field that holds the delimiter in quotes"))
}

// hidesDelimiters reports whether a record would have this width, line by line, if its quotes and escapes were plain text.
func (s *shape) hidesDelimiters(width int) bool {
	return s.literalDelimiters > 0 && s.fields-1+s.literalDelimiters == s.lines*(width-1)
}

func (t *shapeChecker) checkShort(s *shape, record []byte) error {
	hidesDelimiters := s.hidesDelimiters(t.width)
	const hiddenRemedy = `set read.quote to "" if quotes are plain text, or leave out read.escape if that is`
	if hidesDelimiters && (s.lines > 1 || t.begun && !t.standard()) {
		return t.widthError(s, record, t.width, hiddenRemedy)
	}
	if !t.begun {
		return nil
	}
	run := &t.short
	if run.line == 0 {
		run.line, run.apart = s.line, t.afterBlank
	}
	run.delimiters += s.fields - 1
	switch {
	case run.apart:
	case run.delimiters == t.width-1:
		return fmt.Errorf("lines %d to %d have the table's %d fields only between them; %s", t.origin.number(run.line), t.origin.number(s.line), t.width, breakRemedy)
	case run.fault != nil:
	case hidesDelimiters:
		run.fault = t.widthError(s, record, t.width, hiddenRemedy)
	case s.fields == 1 && !t.afterBlank:
		run.fault = t.widthError(s, record, t.width, breakRemedy)
	}
	return nil
}

func (t *shapeChecker) widthError(s *shape, record []byte, want int, remedy string) error {
	shown := strings.ReplaceAll(excerpt(string(record[:len(record)-1])), "\t", t.delimiter)
	return fmt.Errorf("line %d has %d where other records have %d fields: %q; %s", t.origin.number(s.line), s.fields, want, shown, remedy)
}

// splitFieldRemedy looks for a field that was split at a delimiter inside it, and says what to set. It returns "" if it finds none.
func (t *shapeChecker) splitFieldRemedy(record []byte) string {
	fields := strings.Split(string(record), "\t")
	for _, field := range fields[:len(fields)-1] {
		field = strings.TrimLeft(field, " ")
		last, size := utf8.DecodeLastRuneInString(field)
		switch {
		// The parser has taken this byte for an accented letter, but it may be half of a character after all.
		case last == utf8.RuneError && size == 1 && t.delimiter >= "@":
			return "it is not UTF-8, so set read.encoding"
		case last == '\\' && t.escape == "":
			return `set read.escape to '\' if a backslash escapes what follows it`
		case strings.HasPrefix(field, "'") && strings.Count(field, "'") == 1:
			return `set read.quote to "'" if that encloses fields`
		case strings.Count(field, `"`)%2 == 1, strings.Count(field, "“") > strings.Count(field, "”"):
			return "put the whole field in the quotes that read.quote names, or set read.escape if the file escapes them"
		}
	}
	return ""
}
