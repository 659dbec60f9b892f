// Package logbuffer holds the end of a log as readable text, so that a page can scroll and search millions of lines
// while it has only a few hundred itself. Add lines to a [Buffer], and read them through a [View].
package logbuffer

import (
	"bytes"
	"slices"
	"sort"
	"time"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/protocol/readable"
)

const (
	// maxBytes holds all that four stores keep.
	maxBytes = 160 << 20
	// chunkLines bounds the work of finding one line in a chunk.
	chunkLines = 128
	// chunkOverhead is about what a chunk costs beside its text.
	chunkOverhead = 128
)

// Origin says what printed a line, and when.
type Origin struct {
	Time    time.Time `json:"time"`
	Step    string    `json:"step"`
	Index   uint32    `json:"index"`
	Attempt uint32    `json:"attempt"`
}

// Line is one line of the log. Its number counts from the first that was added, and never changes.
type Line struct {
	Origin
	Number uint64 `json:"number"`
	Text   string `json:"text"`
}

// Part counts the lines that one step has printed in attempts of one number.
type Part struct {
	Step    string `json:"step"`
	Attempt uint32 `json:"attempt"`
	Lines   int    `json:"lines"`
}

// chunk is the lines from first to before end, which share an origin. Each ends in a line feed.
type chunk struct {
	Origin
	first, end uint64
	text       []byte
}

// Buffer keeps the latest lines that fit in maxBytes. Its zero value is empty. It is not safe for concurrent use.
type Buffer struct {
	chunks []*chunk
	// first and end are the numbers of the oldest line that is kept, and of the next to be added.
	first, end uint64
	size       int
	parts      []Part
	views      []*View
}

// Add appends a line.
func (b *Buffer) Add(line inspect.LogLine) {
	origin := Origin{line.Time, line.Step, line.Index, line.Attempt}
	if n := len(b.chunks); n == 0 || b.chunks[n-1].Origin != origin || b.end-b.chunks[n-1].first == chunkLines {
		b.chunks, b.size = append(b.chunks, &chunk{Origin: origin, first: b.end}), b.size+chunkOverhead
		b.moveToLastPart(origin)
	}
	last := b.chunks[len(b.chunks)-1]
	b.size -= cap(last.text)
	last.text = append(append(last.text, readable.Output(line.Text)...), '\n')
	b.size += cap(last.text)
	b.end++
	last.end = b.end
	b.parts[len(b.parts)-1].Lines++

	for b.size > maxBytes {
		oldest := b.chunks[0]
		b.chunks[0] = nil // The slice's array would keep it alive.
		b.chunks, b.first, b.size = b.chunks[1:], oldest.end, b.size-cap(oldest.text)-chunkOverhead
	}
}

func (b *Buffer) moveToLastPart(origin Origin) {
	part := Part{Step: origin.Step, Attempt: origin.Attempt}
	if i := slices.IndexFunc(b.parts, func(p Part) bool { return p.Step == part.Step && p.Attempt == part.Attempt }); i >= 0 {
		part = b.parts[i]
		b.parts = slices.Delete(b.parts, i, i+1)
	}
	b.parts = append(b.parts, part)
}

// Parts returns what the log is made of, with the part that printed last at the end.
func (b *Buffer) Parts() []Part { return slices.Clone(b.parts) }

// Dropped returns how many lines have made room for later ones.
func (b *Buffer) Dropped() uint64 { return b.first }

// chunksFrom returns the chunk that has a line, and all later ones.
func (b *Buffer) chunksFrom(number uint64) []*chunk {
	return b.chunks[sort.Search(len(b.chunks), func(i int) bool { return b.chunks[i].end > number }):]
}

func (b *Buffer) line(number uint64) Line {
	c := b.chunksFrom(number)[0]
	text := c.text
	for range number - c.first {
		text = text[bytes.IndexByte(text, '\n')+1:]
	}
	return Line{Origin: c.Origin, Number: number, Text: string(text[:bytes.IndexByte(text, '\n')])}
}
